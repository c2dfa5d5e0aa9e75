package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// killTimeout is how long the git of a gateway that died has to end by itself.
const killTimeout = 2 * time.Second

// processMark is the variable by which the processes of a change are found once their gateway has died.
func processMark(change registry.Change) string { return "ORCA_CTL_WORKTREE=" + change.Token }

// initializing reports whether git has locked a worktree for its first checkout. The
// reason is in the user's language, so an unfinished index counts too.
func initializing(gitDir string) bool {
	reason, err := os.ReadFile(filepath.Join(gitDir, "locked"))
	return err == nil && (strings.TrimSpace(string(reason)) == "initializing" ||
		!exists(filepath.Join(gitDir, "index")) && exists(filepath.Join(gitDir, "index.lock")))
}

// recover finishes or clears what an interrupted command left at path. The caller holds both locks.
func (w Worktrees) recover(ctx context.Context, path string) (warnings []string, err error) {
	change, ours := w.change(path)
	if err := change.Check(); err != nil {
		return nil, err
	}
	switch gitDir := workspace.GitDir(path); {
	case change.Worktree.State == wire.WorktreeRemoving:
		return w.finishRemoving(ctx, change)
	case ours:
		return w.recoverMaking(ctx, change)
	case gitDir == "" || !initializing(gitDir):
		return nil, nil
	case gitRunsIn(path):
		return nil, wire.Errorf(wire.CodeFailed, "git is still checking out %s; try again when it has finished", path)
	case w.unborn(ctx, path):
		return nil, dropUnborn(workspace.LinkAt(gitDir))
	}
	return w.finishCheckout(ctx, w.Git.In(path), false)
}

// unborn reports whether git was stopped before it had given the worktree a commit.
func (w Worktrees) unborn(ctx context.Context, path string) bool {
	return !workspace.Linked(path) || !exists(filepath.Join(workspace.GitDir(path), "index")) && w.Git.In(path).Commit(ctx, "HEAD") == ""
}

func (w Worktrees) recoverMaking(ctx context.Context, change registry.Change) (warnings []string, err error) {
	path := change.Worktree.Path
	proc.Family{Root: proc.Identity{PID: -1}, Mark: processMark(change)}.End(killTimeout)
	if common := workspace.CommonDir(change.Worktree.Repo); common != "" {
		// A repository that git refuses would make every worktree look unborn.
		if err := w.Git.In(change.Worktree.Repo).Check(ctx); err != nil {
			return nil, err
		}
		_ = os.Remove(filepath.Join(common, "refs", "heads", change.Worktree.Branch+".lock"))
	}
	if w.unborn(ctx, path) {
		return nil, w.undoMaking(ctx, change)
	}
	// The origin is written after the hook has run.
	if readOrigin(workspace.GitDir(path)).Version == 0 {
		if warnings, err = w.finishCheckout(ctx, w.Git.In(path).withEnv(processMark(change)), true); err != nil {
			return nil, err
		}
	}
	copied, err := w.finishMaking(ctx, change)
	return append(warnings, copied...), err
}

// finishCheckout does the rest of `git worktree add`. Someone may have worked
// there since, so it overwrites only the files that git had not finished writing.
func (w Worktrees) finishCheckout(ctx context.Context, g Git, hookDue bool) (warnings []string, err error) {
	gitDir := workspace.GitDir(g.Dir)
	stale := []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock"}
	if initializing(gitDir) {
		// Written back, the reason marks the worktree for a recovery that is interrupted in turn.
		if err := os.WriteFile(filepath.Join(gitDir, "locked"), []byte("initializing\n"), 0o666); err != nil {
			return nil, err
		}
		stale = append(stale, "locked")
	}
	// git writes the index last.
	if tracked, err := g.output(ctx, "ls-files"); err != nil || tracked == "" {
		if err := g.checkOutRest(ctx); err != nil {
			return nil, fmt.Errorf("finish the interrupted checkout of %s (`orca-ctl worktree rm --force` removes it): %w", g.Dir, err)
		}
		hookDue, warnings = true, []string{"the checkout of " + g.Dir + " had been interrupted, and has now been finished"}
	}
	for _, name := range stale {
		_ = os.Remove(filepath.Join(gitDir, name))
	}
	if hookDue {
		if err := g.postCheckout(ctx); err != nil {
			warnings = append(warnings, hookFailed(g.Dir, err))
		}
	}
	return warnings, nil
}

// checkOutRest writes the files of HEAD that are missing or cut short, and then the index.
func (g Git) checkOutRest(ctx context.Context) error {
	gitDir := workspace.GitDir(g.Dir)
	index := filepath.Join(gitDir, "orca-ctl.index")
	_, _ = os.Remove(index), os.Remove(index+".lock")
	g = g.withEnv("GIT_INDEX_FILE=" + index)
	if _, err := g.output(ctx, "-c", "core.ignoreStat=false", "read-tree", "--no-recurse-submodules", "HEAD"); err != nil {
		return err
	}
	if _, err := g.output(ctx, "update-index", "-q", "--refresh"); err != nil {
		return err
	}
	differing, err := g.output(ctx, "diff-files", "--name-only", "--diff-filter=M", "--ignore-submodules", "-z")
	if err != nil {
		return err
	}
	for _, name := range split(differing, 0) {
		if g.cutShort(ctx, name) {
			if err := os.Remove(filepath.Join(g.Dir, name)); err != nil {
				return err
			}
		}
	}
	if sparse, _ := g.output(ctx, "config", "--bool", "core.sparseCheckout"); sparse == "true" {
		// This marks the files outside the patterns, so that they are not missing.
		if _, err := g.output(ctx, "read-tree", "--no-recurse-submodules", "-m", "-u", "HEAD"); err != nil {
			return err
		}
	}
	missing, err := g.output(ctx, "ls-files", "--deleted", "-z")
	if err != nil {
		return err
	}
	if _, err := g.filter(ctx, strings.NewReader(missing), "-c", "checkout.workers=0", "checkout-index", "--index", "-z", "--stdin"); err != nil {
		return err
	}
	return os.Rename(index, filepath.Join(gitDir, "index"))
}

// cutShort reports whether a file holds nothing but the start of what git would write there.
func (g Git) cutShort(ctx context.Context, name string) bool {
	path := filepath.Join(g.Dir, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err == nil && info.Mode().IsRegular()
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	comparison := prefixCheck{file: file}
	_ = run(g.Command(ctx, "cat-file", "--filters", "HEAD:"+name), &comparison)
	return comparison.isPrefix
}

// prefixCheck finds out whether a file is a shorter start of what is written to it. It fails once it knows.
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

// clearWay settles what a crash, git or a person has left in the way of a new worktree at path for
// a branch. It reports which worktrees had been interrupted. The caller holds the repository's lock.
func (w Worktrees) clearWay(ctx context.Context, repo, path, branch string) (interrupted map[string]bool, warnings []string, err error) {
	interrupted = map[string]bool{}
	settle := func(other wire.Workspace, step func() ([]string, error)) {
		failure := w.locked(other.Path, func() error {
			said, err := step()
			warnings = append(warnings, said...)
			return err
		})
		if other.Path == path || other.Branch == branch {
			err = cmp.Or(err, failure)
		} else if failure != nil {
			warnings = append(warnings, failure.Error())
		}
	}
	for _, change := range w.Registry.Changes() {
		if other := change.Worktree; other.Repo == workspace.RepoKey(repo) || other.Path == path {
			interrupted[other.Path] = other.State == wire.WorktreeMaking
			settle(other, func() ([]string, error) { return w.recover(ctx, other.Path) })
		}
	}
	for _, link := range workspace.Links(repo) {
		switch other := link.Workspace(); {
		case err != nil || link.Path == "" || link.Path != path && other.Branch != branch:
		case !link.Intact():
			settle(other, func() ([]string, error) {
				if relinked, err := relink(link); relinked != "" || err != nil {
					return nil, err
				}
				return w.remove(ctx, other, link.GitDir, Removal{keepBranch: true})
			})
		case initializing(link.GitDir):
			interrupted[link.Path] = true
			settle(other, func() ([]string, error) { return w.recover(ctx, link.Path) })
		}
	}
	return interrupted, warnings, err
}

// relink joins an entry and its folder again, as `git worktree repair` does, and gives the folder.
// It finds one that has lost its .git file, whose repository has moved, or that was renamed by hand.
func relink(link workspace.Link) (string, error) {
	dotGit := filepath.Join(link.Path, ".git")
	if entries, _ := os.ReadDir(link.Path); len(entries) > 0 && workspace.GitDir(link.Path) == "" && exists(filepath.Join(link.GitDir, "index")) {
		return link.Path, os.WriteFile(dotGit, []byte("gitdir: "+filepath.ToSlash(link.GitDir)+"\n"), 0o666)
	}
	for _, parent := range []string{filepath.Dir(link.Path), filepath.Dir(filepath.Dir(link.Path)), filepath.Dir(link.Workspace().Repo)} {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			if path := filepath.Join(parent, entry.Name()); entry.IsDir() && workspace.GitDir(path) == link.GitDir {
				return path, os.WriteFile(filepath.Join(link.GitDir, "gitdir"), []byte(filepath.ToSlash(path)+"/.git\n"), 0o666)
			}
		}
	}
	return "", nil
}
