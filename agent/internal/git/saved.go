package git

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	landingsFile = "orca-ctl.landed.json"
	// maxRemembered is how many squashes and exports of a worktree are kept. A later one nearly always has the earlier ones' work.
	maxRemembered = 20
	// maxSquashCandidates bounds the commits of a base that are tested for being the squash of a branch.
	maxSquashCandidates = 30
)

// landings records where a worktree's commits have gone, where git's own history does not show that.
// It is stored among the worktree's git files.
type landings struct {
	registry.Versioned
	Squashes []squash `json:"squashes,omitempty"`
	// Exported are the commits that another repository has, though no ref here says so.
	Exported []string `json:"exported,omitempty"`
	// Pushed is the last of them that went to origin.
	Pushed string `json:"pushed,omitempty"`
	// Forward is set while the files of the base's checkout may be half written.
	Forward *forward `json:"forward,omitempty"`
	// unreadable is set for a file of a newer format, which must not be replaced.
	unreadable error
}

// squash says that Commit has all the work up to Tip. It is written before any branch gets Commit.
type squash struct {
	Tip    string `json:"tip"`
	Commit string `json:"commit"`
}

func readLandings(gitDir string) *landings {
	l := new(landings)
	switch err := registry.Load(filepath.Join(gitDir, landingsFile), l); {
	case wire.CodeOf(err) == wire.CodeNewerFormat:
		return &landings{unreadable: err}
	case err != nil:
		return new(landings)
	}
	return l
}

func (l *landings) write(gitDir string) error {
	if l.unreadable != nil {
		return l.unreadable
	}
	l.Squashes, l.Exported = l.Squashes[max(len(l.Squashes)-maxRemembered, 0):], l.Exported[max(len(l.Exported)-maxRemembered, 0):]
	return registry.Store(filepath.Join(gitDir, landingsFile), l)
}

// NoteFetched records that the user's own clone has a commit of this worktree.
func (g Git) NoteFetched(ctx context.Context, commit string) error {
	gitDir := workspace.GitDir(g.Dir)
	landed := readLandings(gitDir)
	// A main checkout is never removed, so it needs no record.
	if !workspace.Linked(g.Dir) || g.Commit(ctx, commit) != commit || slices.Contains(landed.Exported, commit) {
		return nil
	}
	landed.Exported = append(landed.Exported, commit)
	return landed.write(gitDir)
}

// notePushed records a push that no remote-tracking branch shows, as in a clone of a single branch.
// It cannot fail the landing, since the push has happened.
func (g Git) notePushed(ctx context.Context, commit string) {
	if untracked, _ := g.unreachable(ctx, []string{commit}, nil, "--remotes"); len(untracked) > 0 {
		gitDir := workspace.GitDir(g.Dir)
		landed := readLandings(gitDir)
		landed.Exported, landed.Pushed = append(landed.Exported, commit), commit
		_ = landed.write(gitDir)
	}
}

// squashedTips returns the tips whose squashes are in the history of a commit.
func (g Git) squashedTips(ctx context.Context, landed *landings, commit string) (tips []string) {
	for _, s := range landed.Squashes {
		if !slices.Contains(tips, s.Tip) && g.isAncestor(ctx, s.Commit, commit) && g.Commit(ctx, s.Tip) != "" {
			tips = append(tips, s.Tip)
		}
	}
	return tips
}

// unsaved is unshared without the commits that were squashed into another branch. If exported is set, those that
// another repository has are left out too. g is for the worktree's git folder.
func (g Git) unsaved(ctx context.Context, gitDir, branch string, exported bool, tips ...string) ([]string, error) {
	lost, err := g.unshared(ctx, branch, nil, tips...)
	if err != nil || len(lost) == 0 {
		return lost, err
	}
	landed := readLandings(gitDir)
	var kept []string
	if exported {
		kept = slices.Clone(landed.Exported)
	}
	for _, s := range landed.Squashes {
		// The squash counts only while something has it. Its branch may have been reset since.
		if loose, err := g.unshared(ctx, branch, kept, s.Commit); err == nil && len(loose) == 0 && g.Commit(ctx, s.Commit) != "" {
			kept = append(kept, s.Tip)
		}
	}
	if lost, err = g.unshared(ctx, branch, kept, tips...); err != nil || len(lost) == 0 {
		return lost, err
	}
	if head := g.Commit(ctx, "HEAD"); slices.Contains(lost, head) && g.squashedElsewhere(ctx, branch, head) {
		return g.unshared(ctx, branch, append(kept, head), tips...)
	}
	return lost, nil
}

// squashedElsewhere reports whether another branch has a commit that is exactly the merge of head into its parent, as
// `git merge --squash` and a forge make it. git before 2.38 cannot tell.
func (g Git) squashedElsewhere(ctx context.Context, branch, head string) bool {
	own, _ := g.unshared(ctx, branch, nil, head)
	if len(own) == 0 {
		return false
	}
	// A squash changes every file that the branch has changed, so any one of them narrows the search.
	start := own[len(own)-1] + "^"
	changed, _ := g.output(ctx, "diff-tree", "-r", "-z", "--name-only", start, head)
	touched, _ := g.filter(ctx, joined(own, "\n"), "diff-tree", "--stdin", "--no-commit-id", "-r", "-z", "--name-only")
	ownFiles := setOf(split(touched, 0))
	paths := split(changed, 0)
	at := slices.IndexFunc(paths, func(path string) bool { return ownFiles[path] })
	if at < 0 {
		return false
	}
	listed, _ := g.output(ctx, "--literal-pathspecs", "log", "--no-show-signature", "--no-follow", "--no-merges", "--full-history", "--format=%T %P", "-n", strconv.Itoa(maxSquashCandidates),
		"--exclude="+branch, "--branches", "--remotes", "^"+head, "--", paths[at])
	return slices.ContainsFunc(split(listed, '\n'), func(line string) bool {
		tree, parent, _ := strings.Cut(line, " ")
		merged, err := g.output(ctx, "merge-tree", "--write-tree", parent, head)
		return err == nil && merged == tree
	})
}
