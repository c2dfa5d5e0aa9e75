package git

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Removal says how a worktree is to be removed.
type Removal struct {
	// Claim identifies the command, so that a repeat finds its receipt.
	Claim registry.Claim
	// Force accepts the loss of work.
	Force bool
	// DropBranch deletes the branch that was made for the worktree, even if it has commits of its own.
	DropBranch bool
	// keepBranch is for making room for a new worktree, which may be of the same branch.
	keepBranch bool
}

// Remove removes a linked worktree, a leftover or an Unregistered folder, and the branch that was made for it unless
// that has commits of its own. Without force it refuses to lose any work.
func (w Worktrees) Remove(ctx context.Context, worktree wire.Workspace, how Removal) (warnings []string, err error) {
	path := worktree.Path
	if path == worktree.Repo {
		return nil, wire.Errorf(wire.CodeForbidden, "%s is not a linked worktree, and is never removed", path)
	}
	if err := w.Git.In(worktree.Repo).Check(ctx); err != nil {
		return nil, err
	}
	lock, err := w.Registry.LockRepo(worktree.Repo)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	err = w.locked(path, func() (err error) {
		if done, err := w.Registry.Removal(how.Claim); done != nil || err != nil {
			return err
		}
		if warnings, err = w.recover(ctx, path, how.Force); err != nil {
			return err
		}
		gitDir, err := gitDirOf(worktree)
		if err != nil {
			return err
		}
		if gitDir == "" && (!exists(path) || os.Remove(path) == nil) {
			_ = w.Registry.NoteRemoval(how.Claim, worktree)
			return nil
		}
		warnings, err = w.remove(ctx, worktree, gitDir, how)
		return err
	})
	return warnings, err
}

// gitDirOf returns the git folder that goes with a worktree, or "" if git has forgotten the worktree.
func gitDirOf(worktree wire.Workspace) (string, error) {
	if gitDir := workspace.GitDir(worktree.Path); workspace.Linked(worktree.Path) {
		if link := workspace.LinkAt(gitDir); link.Intact() && !sameFile(link.Path, worktree.Path) {
			return "", wire.Errorf(wire.CodeForbidden, "%s is a copy of the worktree %s, and shares its git files; delete the copy by hand", worktree.Path, link.Path)
		}
		return gitDir, nil
	}
	for _, link := range workspace.Links(worktree.Repo) {
		if link.Path != worktree.Path {
			continue
		}
		found, err := relink(link)
		if err == nil && found != "" && found != link.Path {
			err = wire.Errorf(wire.CodeSelectorNotFound, "the worktree %s has been moved to %s; name it there", link.Path, found)
		}
		return link.GitDir, err
	}
	return "", nil
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// Unregistered describes a folder that lies among a repository's worktrees, and that git has forgotten.
func Unregistered(path string) (wire.Workspace, bool) {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return wire.Workspace{}, false
	}
	for dir := path; dir != filepath.Dir(dir) && workspace.GitDir(dir) == ""; dir = filepath.Dir(dir) {
		if stem, holds := strings.CutSuffix(filepath.Dir(dir), folderSuffix); holds {
			for _, repo := range []string{stem, stem + ".git"} {
				if workspace.GitDir(repo) == "" {
					continue
				}
				for _, link := range workspace.Links(repo) {
					if link.Path != "" && link.Path != path && (workspace.Within(link.Path, path) || workspace.Within(path, link.Path)) {
						return wire.Workspace{}, false
					}
				}
				return workspace.Planned(path, workspace.RepoKey(repo), ""), true
			}
		}
	}
	return wire.Workspace{}, false
}

// remove checks a worktree, and deletes it. The caller holds both locks.
func (w Worktrees) remove(ctx context.Context, worktree wire.Workspace, gitDir string, how Removal) (warnings []string, err error) {
	path := worktree.Path
	// Another repository may have taken a missing worktree's place. Then only the entry goes.
	ownsFolder := exists(path) && (gitDir == "" || workspace.GitDir(path) == gitDir)
	if err := w.CheckUnused(path, gitDir); err != nil {
		return nil, err
	}
	if reason, err := os.ReadFile(filepath.Join(gitDir, "locked")); gitDir != "" && err == nil && !initializing(gitDir) {
		return nil, wire.Errorf(wire.CodeForbidden, "%s is locked (%q); to let it go, run `git worktree unlock %s`", path, strings.TrimSpace(string(reason)), plain.Quote(path))
	}
	change := registry.Change{Worktree: worktree, Claim: how.Claim, Token: rand.Text(), GitDir: gitDir}
	change.Worktree.State = wire.WorktreeRemoving
	if !how.Force {
		if lost := w.Git.unsavedWork(ctx, worktree, gitDir, ownsFolder, how.keepBranch); lost != "" {
			return nil, wire.Remedy{Action: wire.ActionDiscardWorktree, Args: []string{path}}.Errorf(wire.CodeUnsavedWork, "%s has work that would be lost:%s\nCommit and merge or push it", path, lost)
		}
	}
	if own := w.Git.inGitDir(gitDir); gitDir != "" && !how.keepBranch {
		branch, head := own.branch(ctx), own.Commit(ctx, "HEAD")
		// A branch that was only fetched stays, since the clone that fetched it may be this repository.
		if unmerged, err := own.unsaved(ctx, gitDir, branch, false, head); err == nil && (len(unmerged) == 0 || how.DropBranch) && branch == readOrigin(gitDir).Branch {
			change.Branch, change.Commit = branch, head
		}
	}
	// Removing a worktree is how a full disk gets room, so it must do without the record.
	if err := w.Registry.BeginChange(change); err != nil && !disk.Full(err) {
		return nil, err
	}
	// The rename is the point of no return. A crash leaves the worktree whole, or out of the way.
	if ownsFolder {
		if err := os.Rename(path, trash(change)); err != nil {
			return nil, errors.Join(fmt.Errorf("remove %s, which has been left as it was: %w", path, err), w.Registry.EndChange(path))
		}
	} else {
		_ = os.Remove(path) // It may be an empty folder.
	}
	return w.finishRemoving(ctx, change)
}

// trash is where a worktree's folder lies while it is being deleted.
func trash(change registry.Change) string {
	return filepath.Join(filepath.Dir(change.Worktree.Path), ".orca-ctl-removed-"+change.Token)
}

// finishRemoving takes the steps that follow the rename. Each may be repeated.
// A worktree that was not yet renamed stays, since someone may have worked there since.
func (w Worktrees) finishRemoving(ctx context.Context, change registry.Change) (warnings []string, err error) {
	path, link := change.Worktree.Path, workspace.Link{}
	if change.GitDir != "" {
		link = workspace.LinkAt(change.GitDir)
	}
	if !exists(trash(change)) && exists(path) && (change.GitDir == "" || workspace.GitDir(path) == change.GitDir) {
		return nil, w.Registry.EndChange(path)
	}
	// An entry that is intact has been moved since, or belongs to a new worktree.
	if change.GitDir != "" && !link.Intact() {
		if err := removeTree(change.GitDir); err != nil {
			return nil, fmt.Errorf("remove the git files of %s: %w", path, err)
		}
		_ = os.Remove(filepath.Dir(change.GitDir))
	}
	if err := removeTree(trash(change)); err != nil {
		warnings = append(warnings, fmt.Sprintf("some files of %s could not be deleted (%v); delete %s as their owner", path, err, trash(change)))
	}
	w.cleanUpAfter(ctx, change)
	change.Worktree.State = ""
	_ = w.Registry.NoteRemoval(change.Claim, change.Worktree) // Without it, a repeat finds no such worktree.
	return warnings, w.Registry.EndChange(path)
}

// removeTree deletes a folder, even where it holds folders that are read-only, as Go's and Bazel's caches are.
func removeTree(root string) error {
	if registry.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return registry.RemoveAll(root)
}
