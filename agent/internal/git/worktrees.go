package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Worktrees manages the life cycle of a host's linked worktrees.
type Worktrees struct {
	// Git's folder does not matter. Only Create, Remove and Recover run it.
	Git      Git
	Registry registry.Registry
	// CheckUnused fails if a session may be running in the worktree at path, whose git files are in gitDir.
	CheckUnused func(path, gitDir string) error
}

// change returns the unended change to the worktree at path.
func (w Worktrees) change(path string) (registry.Change, bool) {
	changes := w.Registry.Changes()
	if at := slices.IndexFunc(changes, func(c registry.Change) bool { return c.Worktree.Path == path }); at >= 0 {
		return changes[at], true
	}
	return registry.Change{}, false
}

// Enclosing returns the linked worktrees that hold dir, outermost first, with those that are being made or removed.
func (w Worktrees) Enclosing(dir string) (paths []string) {
	changes := w.Registry.Changes()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if workspace.Linked(dir) || slices.ContainsFunc(changes, func(c registry.Change) bool { return c.Worktree.Path == dir }) {
			paths = append(paths, dir)
		}
	}
	slices.Reverse(paths)
	return paths
}

// Changing returns wire.WorktreeMaking or wire.WorktreeRemoving for a worktree
// that is in the middle of either, interrupted or not, and otherwise "".
func (w Worktrees) Changing(path string) wire.WorktreeState {
	if change, found := w.change(path); found {
		return change.Worktree.State
	}
	if workspace.Linked(path) && halfMade(workspace.GitDir(path)) {
		return wire.WorktreeMaking
	}
	return ""
}

// State says where the worktree at path is in its life cycle.
func (w Worktrees) State(path string) wire.WorktreeState {
	if state := w.Changing(path); state != "" {
		return state
	}
	return w.Setup(path).State
}

// Leftovers lists the worktrees of a repository that have no checkout to work in.
func (w Worktrees) Leftovers(repo string) (all []wire.Workspace) {
	key := workspace.RepoKey(repo)
	for _, change := range w.Registry.Changes() {
		if change.Worktree.Repo == key && !workspace.Linked(change.Worktree.Path) {
			all = append(all, change.Worktree)
		}
	}
	for _, link := range workspace.Links(repo) {
		if link.Path != "" && !link.Intact() && !slices.ContainsFunc(all, func(other wire.Workspace) bool { return other.Path == link.Path }) {
			missing := link.Workspace()
			missing.State = wire.WorktreeMissing
			all = append(all, missing)
		}
	}
	return all
}

// Entry keeps the worktrees around a folder from being removed, until it is closed.
type Entry struct {
	locks   []*os.File
	gitDirs []string
}

// Enter locks the worktrees that hold dir, for a session to be started there.
func (w Worktrees) Enter(dir string) (*Entry, error) {
	entry := new(Entry)
	for _, path := range w.Enclosing(dir) {
		lock, err := w.Registry.LockWorktree(path)
		if err == nil {
			entry.locks, entry.gitDirs = append(entry.locks, lock), append(entry.gitDirs, workspace.GitDir(path))
			_, err = w.updateSetup(path, nil)
		}
		if state := w.Changing(path); err == nil && state != "" {
			err = wire.Errorf(wire.CodeFailed, "the worktree %s is not ready (%s); try again", path, state)
		}
		if err != nil {
			entry.Close()
			return nil, err
		}
	}
	if !exists(dir) {
		entry.Close()
		return nil, wire.Errorf(wire.CodeFolderNotFound, "the folder %s has just been removed; name another", dir)
	}
	return entry, nil
}

// Note records the session among the git files of each worktree, so that it is found there after a move.
func (e *Entry) Note(session string) {
	for _, gitDir := range e.gitDirs {
		// A session may run where it cannot write. It is then known by its folder alone.
		if folder := filepath.Join(gitDir, sessionsFolder); gitDir != "" && os.MkdirAll(folder, 0o777) == nil {
			_ = os.WriteFile(filepath.Join(folder, session), nil, 0o600)
		}
	}
}

// Close releases the locks. It may be called again.
func (e *Entry) Close() {
	for _, lock := range e.locks {
		lock.Close()
	}
	e.locks = nil
}

// Recover waits for a change to the worktree at path, and finishes it if it was interrupted.
func (w Worktrees) Recover(ctx context.Context, path string) (warnings []string, err error) {
	repo := workspace.RepoKey(path)
	if change, found := w.change(path); found {
		repo = change.Worktree.Repo
	}
	lock, err := w.Registry.LockRepo(repo)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	err = w.locked(path, func() (err error) {
		warnings, err = w.recover(ctx, path, false)
		return err
	})
	return warnings, err
}

// locked runs a step under a worktree's lock.
func (w Worktrees) locked(path string, step func() error) error {
	lock, err := w.Registry.LockWorktree(path)
	if err != nil {
		return err
	}
	return errors.Join(step(), lock.Close())
}
