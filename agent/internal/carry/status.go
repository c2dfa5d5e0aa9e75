package carry

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The modes that git gives to entries.
const (
	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

// status is what git says of a checkout. The zero value stands for a plain folder.
type status struct {
	head, branch string
	changes      map[string]change
	// nested lists the untracked folders that are repositories.
	nested []string
	// index has the lines of `git ls-files -v --stage`, which are sorted by path.
	index []string
}

// change says how a path differs from HEAD.
type change struct {
	staged, unstaged, intended bool
	// mode is the file's, as git sees it on a file system without modes or links.
	mode string
}

// readStatus writes nothing, not even the index.
func readStatus(ctx context.Context, g git.Git, untracked bool) (s status, err error) {
	var index string
	var indexErr error
	var listing sync.WaitGroup
	listing.Go(func() { index, indexErr = run(ctx, g, "ls-files", "-v", "--stage", "-z") })
	show := "--untracked-files=no"
	if untracked {
		show = "--untracked-files=all"
	}
	output, err := run(ctx, g, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty", show)
	listing.Wait()
	s.index, s.changes = records(index), map[string]change{}
	for _, line := range records(output) {
		s.parse(line)
	}
	return s, errors.Join(err, indexErr)
}

func (s *status) parse(line string) {
	kind, rest, _ := strings.Cut(line, " ")
	switch kind {
	case "#":
		if head, ok := strings.CutPrefix(rest, "branch.oid "); ok && head != "(initial)" {
			s.head = head
		} else if branch, ok := strings.CutPrefix(rest, "branch.head "); ok && branch != "(detached)" {
			s.branch = branch
		}
	case "1":
		if f := strings.SplitN(rest, " ", 8); len(f) == 8 && len(f[0]) == 2 {
			s.changes[f[7]] = change{staged: f[0][0] != '.' || f[0][1] == 'A', unstaged: f[0][1] != '.', intended: f[0][1] == 'A', mode: f[4]}
		}
	case "u":
		if f := strings.SplitN(rest, " ", 10); len(f) == 10 {
			s.changes[f[9]] = change{staged: true, unstaged: true, mode: f[5]}
		}
	case "?":
		if name, isRepo := strings.CutSuffix(rest, "/"); isRepo {
			s.nested = append(s.nested, name)
		} else {
			s.changes[rest] = change{staged: s.changes[rest].staged, unstaged: true}
		}
	}
}

func indexedPath(line string) string { return line[strings.IndexByte(line, '\t')+1:] }

// indexed returns what the index holds at a path.
func (s status) indexed(name string) wire.PathState {
	state := wire.PathState{Path: wire.RawPath(name), Intended: s.changes[name].intended}
	at := sort.Search(len(s.index), func(i int) bool { return indexedPath(s.index[i]) >= name })
	for ; !state.Intended && at < len(s.index) && indexedPath(s.index[at]) == name; at++ {
		f := strings.SplitN(s.index[at], " ", 4)
		state.Index = append(state.Index, wire.IndexEntry{Mode: f[1], Object: f[2], Stage: int(f[3][0] - '0')})
		state.Assumed, state.Skipped = f[0] == "h" || f[0] == "s", f[0] == "S" || f[0] == "s"
	}
	return state
}

// sameIndex compares what two states have in the index.
func sameIndex(a, b wire.PathState) bool {
	return slices.Equal(a.Index, b.Index) && a.Intended == b.Intended && a.Assumed == b.Assumed && a.Skipped == b.Skipped
}

// gitFileWords returns the words of one of git's files, such as its list of shallow commits.
func gitFileWords(gitDir, name string) []string {
	content, _ := os.ReadFile(filepath.Join(gitDir, name))
	return strings.Fields(string(content))
}

func shallowCommits(dir string) []string { return gitFileWords(workspace.CommonDir(dir), "shallow") }

func mergingCommits(dir string) []string { return gitFileWords(workspace.GitDir(dir), "MERGE_HEAD") }

// checkNotRebasing refuses a checkout whose state is partly in the files of an unfinished rebase.
func checkNotRebasing(dir string) error {
	for _, name := range []string{"rebase-merge", "rebase-apply"} {
		if _, err := os.Stat(filepath.Join(workspace.GitDir(dir), name)); err == nil {
			return wire.Errorf(wire.CodeUnsavedWork, "a rebase is in progress in %s; finish or abort it first", dir)
		}
	}
	return nil
}
