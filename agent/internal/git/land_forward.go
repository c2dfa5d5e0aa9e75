package git

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/wire"
)

// forward is the fast-forward of a checkout of the base. It is on disk from before git starts until the files are durable.
type forward struct {
	Checkout string `json:"checkout"`
	Branch   string `json:"branch"`
	From     string `json:"from"`
	To       string `json:"to"`
}

func (l *Landing) noteForward(f *forward) error {
	landed := readLandings(l.gitDir)
	landed.Forward = f
	return landed.write(l.gitDir)
}

// fastForward moves a checkout of the base from tip to commit. git refuses if that would overwrite any file.
func (l *Landing) fastForward(ctx context.Context, checkout, tip, commit string) error {
	in := l.Git.In(checkout)
	if in.branch(ctx) != l.base || in.Commit(ctx, "HEAD") != tip {
		return wire.Errorf(wire.CodeFailed, "%s has changed meanwhile, so nothing was landed; try again", checkout)
	}
	staged, err := in.output(ctx, "write-tree")
	if err != nil {
		return err
	}
	if err := l.noteForward(&forward{Checkout: checkout, Branch: l.base, From: tip, To: commit}); err != nil {
		return err
	}
	defer func() {
		if disk.Flush(checkout) == nil {
			_ = l.noteForward(nil) // If it stays, the next landing finds nothing to repair.
		}
	}()
	output, err := in.withConfig("merge.autoStash=false", "submodule.recurse=false").
		step(ctx, "", "merge", "--quiet", "--ff-only", "--no-squash", "--no-overwrite-ignore", commit)
	if err == nil || in.isAncestor(ctx, commit, "HEAD") {
		l.Updated = checkout
		return nil
	}
	// git writes the files before it moves the branch, which a hook or a lock can still prevent.
	if now, err := in.output(ctx, "write-tree"); err == nil && now != staged {
		_, _ = in.output(ctx, "read-tree", "-m", "-u", now, staged)
	}
	if files, _ := in.uncommittedBetween(ctx, tip, commit); len(files) > 0 {
		return wire.Errorf(wire.CodeFailed, "the merge would overwrite uncommitted changes in %s, so nothing was landed; commit or stash them there: %s", checkout, named(files))
	}
	return wire.Errorf(wire.CodeFailed, "%s cannot be updated in %s, so nothing was landed:\n%s", l.base, checkout, output)
}

// uncommittedBetween lists the files that differ between two commits, and that have uncommitted changes too.
func (g Git) uncommittedBetween(ctx context.Context, from, to string) ([]string, error) {
	changed, err := g.output(ctx, "diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", from, to)
	if err != nil {
		return nil, err
	}
	status, err := g.status(ctx)
	dirty := setOf(status.changed)
	return slices.DeleteFunc(split(changed, 0), func(path string) bool { return !dirty[path] }), err
}

// repairForward makes a checkout whose fast-forward a crash cut short agree with its HEAD again, whether or not that has
// moved. A file that someone has edited since stays as it is.
func (l *Landing) repairForward(ctx context.Context) error {
	f := readLandings(l.gitDir).Forward
	if f == nil {
		return nil
	}
	in := l.Git.In(f.Checkout)
	head := in.Commit(ctx, "HEAD")
	if in.branch(ctx) != f.Branch || head != f.From && head != f.To {
		return l.noteForward(nil)
	}
	removeStaleLocks(f.Checkout, f.Branch)
	paths, err := in.halfWritten(ctx, *f)
	if err == nil && len(paths) > 0 {
		err = in.restorePaths(ctx, paths)
	}
	if err = errors.Join(err, disk.Flush(f.Checkout)); err != nil {
		return wire.Errorf(wire.CodeFailed, "an earlier landing was cut short in %s, and cannot be repaired now: %v", f.Checkout, err)
	}
	return l.noteForward(nil)
}

// removeStaleLocks removes those that a git of ours has left in a checkout when it died, unless another git runs there.
func removeStaleLocks(checkout, branch string) {
	if gitRunsIn(checkout) {
		return
	}
	for _, name := range []string{"index", "HEAD", "ORIG_HEAD"} {
		_ = os.Remove(filepath.Join(workspace.GitDir(checkout), name+".lock"))
	}
	_ = os.Remove(filepath.Join(workspace.CommonDir(checkout), "refs", "heads", branch+".lock"))
}

// halfWritten lists the files of a fast-forward that differ from HEAD, and hold nothing that its two commits lack.
func (g Git) halfWritten(ctx context.Context, f forward) (paths []string, err error) {
	dirty, err := g.uncommittedBetween(ctx, f.From, f.To)
	version := func(commit, path string) []byte {
		var content bytes.Buffer
		_ = run(g.Command(ctx, "cat-file", "--filters", commit+":"+path), &content)
		return content.Bytes()
	}
	for _, path := range dirty {
		content, failure := readFileOrLink(filepath.Join(g.Dir, path))
		if errors.Is(failure, fs.ErrNotExist) || failure == nil && (bytes.HasPrefix(version(f.To, path), content) || bytes.Equal(version(f.From, path), content)) {
			paths = append(paths, path)
		}
	}
	return paths, err
}

func readFileOrLink(path string) ([]byte, error) {
	if target, err := os.Readlink(path); err == nil {
		return []byte(target), nil
	}
	return os.ReadFile(path)
}

// restorePaths gives files, in the index and on disk, the state that they have in HEAD.
func (g Git) restorePaths(ctx context.Context, paths []string) error {
	if _, err := g.filter(ctx, joined(paths, "\x00"), "--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD"); err != nil {
		return err
	}
	listed, err := g.output(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	tracked := setOf(split(listed, 0))
	var kept []string
	for _, path := range paths {
		_ = os.Remove(filepath.Join(g.Dir, path))
		if tracked[path] {
			kept = append(kept, path)
		}
	}
	_, err = g.filter(ctx, joined(kept, "\x00"), "checkout-index", "--force", "--index", "-z", "--stdin")
	return err
}
