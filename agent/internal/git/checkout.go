package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// finishCheckout does the rest of `git worktree add`. Someone may have worked
// there since, so it overwrites only the files that git had not finished writing.
func (g Git) finishCheckout(ctx context.Context, hookDue bool) (warnings []string, err error) {
	gitDir := workspace.GitDir(g.Dir)
	locked := initializing(gitDir)
	if locked {
		// With this reason in it, the lock marks the worktree as unfinished if this recovery is interrupted too.
		if err := os.WriteFile(filepath.Join(gitDir, "locked"), []byte("initializing\n"), 0o666); err != nil {
			return nil, err
		}
	}
	for _, name := range []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock"} {
		_ = os.Remove(filepath.Join(gitDir, name))
	}
	var restored bool
	// git writes the index last. After a power cut, files may be missing or empty all the same.
	if tracked, failure := g.output(ctx, "ls-files"); failure != nil || tracked == "" {
		restored, hookDue, err = true, true, g.rebuildIndex(ctx)
	} else {
		restored, err = g.restoreFiles(ctx, emptyFile)
	}
	if err != nil {
		return nil, wire.Remedy{Action: wire.ActionDiscardWorktree, Args: []string{g.Dir}}.Errorf(wire.CodeOf(err), "finish the interrupted checkout of %s: %v", g.Dir, err)
	}
	if restored {
		warnings = append(warnings, "the checkout of "+g.Dir+" was incomplete, and has now been finished")
	}
	if locked {
		_ = os.Remove(filepath.Join(gitDir, "locked"))
	}
	if hookDue {
		if err := g.postCheckout(ctx); err != nil {
			warnings = append(warnings, hookFailed(g.Dir, err))
		}
	}
	return warnings, nil
}

// rebuildIndex writes the files of HEAD that are missing or cut short, and then the index.
func (g Git) rebuildIndex(ctx context.Context) error {
	gitDir := workspace.GitDir(g.Dir)
	index := filepath.Join(gitDir, "orca-ctl.index")
	_, _ = os.Remove(index), os.Remove(index+".lock")
	g = g.withEnv("GIT_INDEX_FILE=" + index)
	if _, err := g.withConfig("core.ignoreStat=false").output(ctx, "read-tree", "--no-recurse-submodules", "HEAD"); err != nil {
		return err
	}
	if sparse, _ := g.output(ctx, "config", "--bool", "core.sparseCheckout"); sparse == "true" {
		// This marks the files outside the patterns, so that they are not missing.
		if _, err := g.output(ctx, "read-tree", "--no-recurse-submodules", "-m", "-u", "HEAD"); err != nil {
			return err
		}
	}
	if _, err := g.restoreFiles(ctx, func(path string) bool { return emptyFile(path) || g.isTruncated(ctx, path, "HEAD") }); err != nil {
		return err
	}
	return os.Rename(index, filepath.Join(gitDir, "index"))
}

// restoreFiles checks out the index's files that are missing, and the changed ones that are unfinished. It reports whether there were any.
func (g Git) restoreFiles(ctx context.Context, unfinished func(path string) bool) (bool, error) {
	if _, err := g.output(ctx, "update-index", "-q", "--unmerged", "--refresh"); err != nil {
		return false, err
	}
	changes, err := g.output(ctx, "diff-files", "--name-status", "--diff-filter=DM", "-z")
	if err != nil {
		return false, err
	}
	var names []string
	for fields := split(changes, 0); len(fields) >= 2; fields = fields[2:] {
		path := filepath.Join(g.Dir, fields[1])
		if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) || fields[0] == "M" && unfinished(path) && os.Remove(path) == nil {
			names = append(names, fields[1])
		}
	}
	_, err = g.withConfig("checkout.workers=0").filter(ctx, joined(names, "\x00"), "checkout-index", "--index", "-z", "--stdin")
	return len(names) > 0, err
}

func emptyFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

// isTruncated reports whether a file holds only a prefix of what git would write there, from a commit or a stage of the index.
func (g Git) isTruncated(ctx context.Context, path, from string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	name, _ := filepath.Rel(g.Dir, path)
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	comparison := prefixCheck{file: file}
	_ = run(g.Command(ctx, "cat-file", "--filters", from+":"+filepath.ToSlash(name)), &comparison)
	return comparison.isPrefix
}

// prefixCheck finds out whether a file is a proper prefix of what is written to it. Write fails as soon as it knows.
type prefixCheck struct {
	file     io.Reader
	isPrefix bool
}

func (c *prefixCheck) Write(p []byte) (int, error) {
	have := make([]byte, len(p))
	n, err := io.ReadFull(c.file, have)
	if string(have[:n]) != string(p[:n]) {
		return 0, io.ErrShortWrite
	}
	c.isPrefix = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	return n, err
}

// postCheckout runs the hook as `git worktree add` does. git before 2.36 cannot, and says so.
func (g Git) postCheckout(ctx context.Context) error {
	hook, err := g.output(ctx, "rev-parse", "--git-path", "hooks/post-checkout")
	if !filepath.IsAbs(hook) {
		hook = filepath.Join(g.Dir, hook)
	}
	if err != nil || !exists(hook) {
		return err
	}
	head := g.Commit(ctx, "HEAD")
	_, err = g.output(ctx, "hook", "run", "--ignore-missing", "post-checkout", "--", strings.Repeat("0", len(head)), head, "1")
	return err
}
