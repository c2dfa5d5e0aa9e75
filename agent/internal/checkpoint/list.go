package checkpoint

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// mergeFiles are the files of a git folder that say that a merge, cherry-pick or revert is under way.
var mergeFiles = []string{"MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD"}

// readHead returns what the repository has checked out.
func (s *Store) readHead(ctx context.Context) (Head, error) {
	out, err := output(ctx, s.user, "", "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
	if lines := strings.Split(out, "\n"); err == nil && len(lines) > 1 {
		if !strings.HasPrefix(lines[1], "refs/") {
			return Head{Commit: lines[0]}, nil
		}
		return Head{Commit: lines[0], Branch: lines[1]}, nil
	}
	branch, err := output(ctx, s.user, "", "symbolic-ref", "HEAD")
	return Head{Branch: branch}, err
}

func (s *Store) readMergeFiles() map[string][]byte {
	files, gitDir := map[string][]byte{}, workspace.GitDir(s.root())
	for _, name := range mergeFiles {
		if content, err := os.ReadFile(filepath.Join(gitDir, name)); err == nil {
			files[name] = content
		}
	}
	return files
}

// indexListing is git's index. cached has, for each entry, the times and size that its file had when git last read it.
type indexListing struct {
	entries []entry
	cached  []stat
}

// readIndex lists the index. Only --debug shows all flags and times without running the user's filters.
func (s *Store) readIndex(ctx context.Context) (*indexListing, error) {
	// The listing is up to three times the size of the index. Growing to that in steps costs as much as git's own work.
	var out strings.Builder
	out.Grow(3 * int(statIn(workspace.GitDir(s.root()), "index").size))
	if err := s.user.Pipe(ctx, nil, &out, "ls-files", "--stage", "--debug", "-z"); err != nil {
		return nil, err
	}
	return parseIndex(out.String())
}

// The flags of git's index entries.
const (
	gitAssumeUnchanged = 1 << 15
	gitIntentToAdd     = 1 << 29
	gitSkipWorktree    = 1 << 30
)

// parseIndex reads entries such as "100644 OBJECT 0\tPATH\x00  ctime: 1:2\n  mtime: 1:2\n … size: 3\tflags: 0\n".
func parseIndex(out string) (*indexListing, error) {
	count := strings.Count(out, "\x00")
	list := &indexListing{make([]entry, 0, count), make([]stat, 0, count)}
	var failed bool
	upTo := func(separator string) (text string) {
		var found bool
		text, out, found = strings.Cut(out, separator)
		failed = failed || !found
		return text
	}
	number := func(text string, base int) int64 {
		n, err := strconv.ParseInt(text, base, 64)
		failed = failed || err != nil
		return n
	}
	moment := func(label string) int64 {
		upTo(label)
		return number(upTo(":"), 10)*1e9 + number(upTo("\n"), 10)
	}
	for out != "" {
		mode, object, stage, path := slices.Index(indexModes, upTo(" ")), upTo(" "), number(upTo("\t"), 10), upTo("\x00")
		cached := stat{changed: moment("ctime: "), modified: moment("mtime: ")}
		upTo("size: ")
		cached.size = number(upTo("\tflags: "), 10)
		var text string
		text, out, _ = strings.Cut(out, "\n")
		flags, gitFlags := byte(stage), number(text, 16)
		for _, flag := range [...][2]int64{{gitAssumeUnchanged, assumeUnchanged}, {gitIntentToAdd, intentToAdd}, {gitSkipWorktree, skipWorktree}} {
			if gitFlags&flag[0] != 0 {
				flags |= byte(flag[1])
			}
		}
		var buffer [3 + 32]byte
		encoded, err := hex.AppendDecode(append(buffer[:0], flags, byte(mode), byte(len(object)/2)), []byte(object))
		if failed || mode < 0 || err != nil {
			return nil, fmt.Errorf("git lists the index entry of %q in an unknown form", path)
		}
		if last := len(list.entries) - 1; last >= 0 && list.entries[last].path == path {
			list.entries[last].index += string(encoded)
			continue
		}
		list.entries, list.cached = append(list.entries, entry{path: path, index: string(encoded)}), append(list.cached, cached)
	}
	return list, nil
}

// listUntracked lists the files that are neither tracked nor ignored. A nested repository is one path, with a slash.
func (s *Store) listUntracked(ctx context.Context) ([]string, error) {
	in, most := s.user, s.limits.newFiles
	tooMany := fmt.Sprintf("%s has more than %d untracked files; have git ignore some", s.root(), most)
	if !s.isRepo() {
		in, most = in.With("GIT_DIR="+s.dir, "GIT_WORK_TREE="+s.root()), s.limits.folderFiles
		tooMany = fmt.Sprintf("%s is no git repository, and has more than %d files", s.root(), most)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, folderListTimeout)
		defer cancel()
	}
	out, err := output(ctx, in, "", "ls-files", "--others", "--exclude-standard", "-z")
	if strings.Count(out, "\x00") > most || err != nil && !s.isRepo() && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, wire.Errorf(wire.CodeTooLarge, "%s", tooMany)
	}
	return fields(out), err
}

// listNested gives entries for the repositories at the paths, and for their tracked and new files.
func (s *Store) listNested(ctx context.Context, repos []string) []entry {
	var entries []entry
	for room := s.limits.folderFiles; len(repos) > 0; repos = repos[1:] {
		repo, dir := repos[0], s.abs(repos[0])
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || workspace.GitDir(dir) == "" {
			continue
		}
		var paths []string
		// A linked worktree is likely to be another session's.
		included := !workspace.Linked(dir)
		if included {
			out, err := output(ctx, s.user.In(dir), "", "ls-files", "--cached", "--others", "--exclude-standard", "-z")
			paths = fields(out)
			included = err == nil && len(paths) <= room
		}
		if !included {
			entries = append(entries, entry{path: repo, file: file{kind: skippedRepo}})
			continue
		}
		room -= len(paths)
		entries = append(entries, entry{path: repo, file: file{kind: nestedRepo}})
		modules, _ := os.ReadFile(filepath.Join(dir, ".gitmodules"))
		for _, path := range paths {
			path, isRepo := strings.CutSuffix(path, "/")
			if isRepo || len(modules) > 0 && strings.Contains(string(modules), path) {
				repos = append(repos, repo+"/"+path)
			}
			entries = append(entries, entry{path: repo + "/" + path})
		}
	}
	return entries
}
