package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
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

// halfMade reports whether a linked worktree's git folder shows that its checkout is not whole.
// One that was added with --no-checkout has no index either, but was meant to be so.
func halfMade(gitDir string) bool {
	has := func(name string) bool { return exists(filepath.Join(gitDir, name)) }
	return initializing(gitDir) || !has("index") && (has("index.lock") || has(originFile))
}

// recover finishes or clears what an interrupted command left at path. The caller holds both locks.
// For a worktree that is about to be discarded, no files are checked out and no hook is run.
func (w Worktrees) recover(ctx context.Context, path string, discarding bool) (warnings []string, err error) {
	change, recorded := w.change(path)
	if err := change.Check(); err != nil {
		return nil, err
	}
	switch gitDir := workspace.GitDir(path); {
	case change.Worktree.State == wire.WorktreeRemoving:
		return w.finishRemoving(ctx, change)
	case recorded:
		return w.recoverMaking(ctx, change, discarding)
	case gitDir == "" || !initializing(gitDir) && (!workspace.Linked(path) || exists(filepath.Join(gitDir, "index"))):
		return nil, nil
	case gitRunsIn(path):
		return nil, wire.Errorf(wire.CodeFailed, "git is still checking out %s; try again when it has finished", path)
	case !w.unborn(ctx, path) && !discarding:
		return w.Git.In(path).finishCheckout(ctx, false)
	case w.unborn(ctx, path) && initializing(gitDir):
		// A repository that git refuses makes every worktree look unborn.
		if err := w.Git.In(workspace.LinkAt(gitDir).Workspace().Repo).Check(ctx); err != nil {
			return nil, err
		}
		return nil, dropUnborn(workspace.LinkAt(gitDir))
	}
	return nil, nil
}

// unborn reports whether git was stopped before it had given the worktree a commit.
func (w Worktrees) unborn(ctx context.Context, path string) bool {
	return !workspace.Linked(path) || !exists(filepath.Join(workspace.GitDir(path), "index")) && w.Git.In(path).Commit(ctx, "HEAD") == ""
}

func (w Worktrees) recoverMaking(ctx context.Context, change registry.Change, discarding bool) (warnings []string, err error) {
	path := change.Worktree.Path
	proc.Family{Root: proc.Identity{PID: -1}, Mark: processMark(change)}.End(killTimeout)
	if common := workspace.CommonDir(change.Worktree.Repo); common != "" {
		if warnings, err = dropEmptied(change, common); err != nil {
			return nil, err
		}
		// A repository that git refuses would make every worktree look unborn.
		if err := w.Git.In(change.Worktree.Repo).Check(ctx); err != nil {
			return nil, err
		}
		_ = os.Remove(filepath.Join(common, "refs", "heads", change.Worktree.Branch+".lock"))
	}
	if w.unborn(ctx, path) {
		return warnings, w.undoMaking(ctx, change)
	}
	// If a session has run there, the creation had finished, and only the record of that was lost.
	if gitDir := workspace.GitDir(path); !discarding && !exists(filepath.Join(gitDir, sessionsFolder)) {
		hookDue := readOrigin(gitDir).Version == 0 // The origin is written after the hook has run.
		if warnings, err = w.Git.In(path).withEnv(processMark(change)).finishCheckout(ctx, hookDue); err != nil {
			return nil, err
		}
	}
	copied, err := w.finishMaking(ctx, change)
	return append(warnings, copied...), err
}

// dropEmptied removes a worktree in the making whose links to its repository a power cut has left empty.
// git cannot use such a one. Its empty files go, and those that had reached the disk are moved out of the way.
func dropEmptied(change registry.Change, common string) (warnings []string, err error) {
	path := change.Worktree.Path
	if ref := filepath.Join(common, "refs", "heads", change.Branch); emptyFile(ref) {
		_ = os.Remove(ref)
	}
	dotGit := filepath.Join(path, ".git")
	emptied := emptyFile(dotGit)
	for _, link := range workspace.LinksIn(common) {
		isEmpty := func(name string) bool { return emptyFile(filepath.Join(link.GitDir, name)) }
		if belongsTo(link, path) && (emptied || slices.ContainsFunc([]string{"gitdir", "commondir", "HEAD"}, isEmpty)) {
			emptied, _ = true, os.Remove(dotGit)
			if err := removeTree(link.GitDir); err != nil {
				return nil, err
			}
		}
	}
	if !emptied {
		return nil, nil
	}
	if removeEmpty(path); !exists(path) {
		return nil, nil
	}
	aside := path + ".interrupted-" + time.Now().Format("20060102-150405")
	return []string{"a power cut left part of a checkout in " + path + "; it is now in " + aside + "; look there for files of your own before you delete it"}, os.Rename(path, aside)
}

// belongsTo reports whether an entry is that of the worktree at path. git names an entry after its folder before it notes the path.
func belongsTo(link workspace.Link, path string) bool {
	return link.Path == path || link.Path == "" && strings.HasPrefix(filepath.Base(link.GitDir), filepath.Base(path))
}

// removeEmpty deletes the empty files below dir, and the folders that this leaves empty.
func removeEmpty(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.IsDir() {
			removeEmpty(path)
		} else if emptyFile(path) {
			_ = os.Remove(path)
		}
	}
	_ = os.Remove(dir)
}

// clearWay cleans up what a crash, git or a person has left in the way of a new worktree at path for a branch. It
// reports which worktrees had been interrupted. The caller holds the repository's lock.
func (w Worktrees) clearWay(ctx context.Context, repo, path, branch string) (interrupted map[string]bool, warnings []string, err error) {
	interrupted = map[string]bool{}
	resolve := func(other wire.Workspace, step func() ([]string, error)) {
		failure := w.locked(other.Path, func() error {
			more, err := step()
			warnings = append(warnings, more...)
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
			resolve(other, func() ([]string, error) { return w.recover(ctx, other.Path, false) })
		}
	}
	for _, link := range workspace.Links(repo) {
		switch other := link.Workspace(); {
		case err != nil || link.Path == "" || link.Path != path && other.Branch != branch:
		case !link.Intact():
			resolve(other, func() ([]string, error) {
				switch relinked, err := relink(link); {
				case err == nil && relinked == link.Path:
					// Whatever deleted the .git file, such as an `rm -r` that failed half way, may have deleted other
					// files too.
					return w.Git.In(relinked).finishCheckout(ctx, false)
				case err != nil || relinked != "":
					return nil, err
				}
				return w.remove(ctx, other, link.GitDir, Removal{keepBranch: true})
			})
		default:
			interrupted[link.Path] = interrupted[link.Path] || halfMade(link.GitDir)
			resolve(other, func() ([]string, error) { return w.recover(ctx, link.Path, false) })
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
