package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
)

// scratchIndex is git with a copy of a worktree's index, in which no flag hides a change to a file.
type scratchIndex struct {
	Git
	// submodules are the paths of the index's submodules.
	submodules []string
	// folder holds the copy, if one was made.
	folder string
}

func (s scratchIndex) close() { _ = os.RemoveAll(s.folder) }

// scratchIndex copies the index, so that the worktree's own stays as it is.
func (g Git) scratchIndex(ctx context.Context) (scratchIndex, error) { return g.readIndex(ctx, true) }

// readIndex is scratchIndex, but unless the caller will write to it, it makes a copy only if a flag must be
// cleared. So a worktree can be checked and removed on a full disk.
func (g Git) readIndex(ctx context.Context, writable bool) (index scratchIndex, err error) {
	// In a sparse checkout git would pass over the files outside its patterns.
	g = g.withConfig("core.sparseCheckout=false", "index.sparse=false")
	entries, err := g.output(ctx, "ls-files", "-v", "--stage", "-z")
	if err != nil {
		return index, err
	}
	index.Git = g
	var flagged []string
	for _, entry := range split(entries, 0) {
		fields, path, _ := strings.Cut(entry, "\t")
		if strings.Contains(fields, " 160000 ") {
			index.submodules = append(index.submodules, path)
		}
		// S is skip-worktree, and lower case is assume-unchanged. A file that a sparse checkout leaves out is not deleted.
		if tag := entry[0]; tag == 'h' || (tag == 'S' || tag == 's') && exists(filepath.Join(g.Dir, path)) {
			flagged = append(flagged, path)
		}
	}
	if len(flagged) == 0 && !writable {
		return index, nil
	}
	gitDir := workspace.GitDir(g.Dir)
	if index.folder, err = os.MkdirTemp(gitDir, "orca-ctl-"); err != nil {
		return index, err
	}
	file := filepath.Join(index.folder, "index")
	index.Git = g.withEnv("GIT_INDEX_FILE=" + file)
	err = copyIndex(filepath.Join(gitDir, "index"), file)
	for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
		if err == nil && len(flagged) > 0 {
			_, err = index.filter(ctx, joined(flagged, "\x00"), "update-index", flag, "-z", "--stdin")
		}
	}
	if err != nil {
		index.close()
	}
	return index, err
}

// skipUnreadable has git pass over the new and changed files that the user may not read, and returns their paths.
func (s scratchIndex) skipUnreadable(ctx context.Context) (skipped []string) {
	for _, kind := range []struct{ filter, flag string }{{"A", "--force-remove"}, {"MT", "--assume-unchanged"}} {
		changed, _ := s.output(ctx, "diff-files", "--name-only", "-z", "--ignore-submodules", "--diff-filter="+kind.filter)
		paths := slices.DeleteFunc(split(changed, 0), func(path string) bool { return !unreadable(filepath.Join(s.Dir, path)) })
		if _, err := s.filter(ctx, joined(paths, "\x00"), "update-index", kind.flag, "-z", "--stdin"); err == nil {
			skipped = append(skipped, paths...)
		}
	}
	return skipped
}

// unreadable reports whether path is a regular file that the user may not open.
func unreadable(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, fs.ErrPermission)
}

// copyIndex keeps the index's modification time, which git uses to decide which entries it must check again.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	// git replaces an index and never writes into one, so a link is as good as a copy.
	if errors.Is(err, fs.ErrNotExist) || os.Link(from, to) == nil {
		return nil
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
