package git

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// folderSuffix turns a repository's path into that of the folder for its worktrees.
const folderSuffix = ".worktrees"

// Created is a worktree that was made or found.
type Created struct {
	wire.Made
	// Replayed says that the same command made it before.
	Replayed bool
	// SetupSession is the set-up's, if that has been started and has not failed.
	SetupSession *wire.Session
}

// Create makes a worktree of the repository that source belongs to, or finds the one that want accepts.
func (w Worktrees) Create(ctx context.Context, source wire.Workspace, want wire.Worktree, claim registry.Claim) (result Created, err error) {
	if err := w.Git.In(source.Path).CheckBranchName(ctx, want.Branch); err != nil {
		return result, err
	}
	return w.create(ctx, source, want, claim)
}

// CheckBranchName refuses what cannot name a branch.
func (g Git) CheckBranchName(ctx context.Context, name string) error {
	if _, err := g.output(ctx, "check-ref-format", "refs/heads/"+name); err != nil || name == "HEAD" || strings.HasPrefix(name, "-") {
		return wire.Errorf(wire.CodeUsage, "%q cannot name a branch; use letters, digits, - and /, as in fix/login", name)
	}
	return nil
}

// WorktreePath is where the worktree of a branch goes, unless its user says otherwise.
func WorktreePath(repo, branch string) string {
	return workspace.Canonical(filepath.Join(strings.TrimSuffix(repo, ".git")+folderSuffix, branch))
}

func (w Worktrees) create(ctx context.Context, source wire.Workspace, want wire.Worktree, claim registry.Claim) (result Created, err error) {
	// git fails on a half-made worktree, so only one change runs in a repository at a time.
	lock, err := w.Registry.LockRepo(workspace.RepoKey(source.Path))
	if err != nil {
		return result, err
	}
	defer lock.Close()
	path := workspace.Canonical(cmp.Or(want.Path, WorktreePath(source.Repo, want.Branch)))
	interrupted, warnings, err := w.clearWay(ctx, source.Path, path, want.Branch)
	if err != nil {
		return result, err
	}
	if result, err = w.find(source, want, claim, interrupted); err != nil {
		return result, err
	}
	err = w.locked(cmp.Or(result.Workspace.Path, path), func() (err error) {
		if result.Workspace.Path == "" {
			if result.Warnings, err = w.add(ctx, path, source, want, claim); err != nil {
				return err
			}
			result.Workspace, _ = workspace.Resolve(path, nil)
		}
		setup, err := w.updateSetup(result.Workspace.Path, want.Setup)
		result.Setup, result.SetupSession = &wire.Setup{ID: setup.ID}, setup.Session
		return err
	})
	result.Created, result.Warnings = readOrigin(workspace.GitDir(result.Workspace.Path)).Created, append(warnings, result.Warnings...)
	return result, err
}

func noBase(source wire.Workspace, base string) error {
	return wire.Remedy{Action: wire.ActionChooseBase}.Errorf(wire.CodeFailed, "%s has no commit %s to start from; commit first", source.Path, cmp.Or(base, "HEAD"))
}

// find looks for an existing worktree that satisfies a request. One that never became ready is reused even without
// Reuse.
func (w Worktrees) find(source wire.Workspace, want wire.Worktree, claim registry.Claim, interrupted map[string]bool) (found Created, err error) {
	repo, _ := workspace.Resolve(source.Repo, nil)
	for _, existing := range workspace.Worktrees(repo) {
		switch before := readOrigin(workspace.GitDir(existing.Path)); {
		case before.Claim == claim:
			return Created{Made: wire.Made{Workspace: existing}, Replayed: true}, nil
		case before.Claim.ID == claim.ID:
			return Created{}, registry.Conflict(claim.ID)
		case existing.Branch != want.Branch || want.Branch == "" || existing.Kind == wire.WorkspaceBare:
		case existing.Path != existing.Repo && (want.Reuse || interrupted[existing.Path] || want.Setup != nil && w.Setup(existing.Path).State != ""):
			found.Workspace, found.Reused = existing, true
		default:
			err = wire.Errorf(wire.CodeNameInUse, "the branch %s is checked out in %s; work there, or choose another branch", want.Branch, existing.Path)
		}
	}
	return found, err
}

// add runs git, and rolls everything back if the checkout fails.
func (w Worktrees) add(ctx context.Context, path string, source wire.Workspace, want wire.Worktree, claim registry.Claim) (warnings []string, err error) {
	if exists(path) && !emptyFolder(path) {
		return nil, wire.Remedy{Action: wire.ActionChoosePath}.Errorf(wire.CodeNameInUse, "%s exists already; move it away, choose another branch", path)
	}
	g := w.Git.In(source.Path)
	o := origin{Version: originVersion, Claim: claim, Created: time.Now().UTC(), BaseName: cmp.Or(want.Base, source.Branch), Base: g.Commit(ctx, cmp.Or(want.Commit, want.Base, "HEAD"))}
	if o.BaseName == "" { // In a reftable repository only git knows the branch.
		o.BaseName = g.branch(ctx)
	}
	if o.Base == "" {
		return nil, cmp.Or(g.Check(ctx), noBase(source, want.Base))
	}
	if want.Fork != nil && g.Commit(ctx, "refs/heads/"+want.Branch) != "" {
		return nil, wire.Errorf(wire.CodeNameInUse, "the branch %s exists already; a fork needs a new one", want.Branch)
	}
	if want.Setup != nil && *want.Setup {
		o.Setup = newSetupID()
	}
	start := o.Base
	if want.Fork != nil {
		// A fork is another way to do its source's work, so it is compared with, and lands on, the same base.
		inherited := readOrigin(workspace.GitDir(source.Path))
		o.Base, o.BaseName = cmp.Or(inherited.Base, o.Base), cmp.Or(inherited.BaseName, source.Branch)
	}
	change := registry.Change{Worktree: workspace.Planned(path, workspace.RepoKey(source.Path), want.Branch), Claim: claim, Token: rand.Text(), Source: source.Path, Copy: want.Copy}
	change.Worktree.State = wire.WorktreeMaking
	// Checking out in parallel is the larger part of the time on a large repository.
	args := []string{"-c", "checkout.workers=0", "worktree", "add", "--quiet"}
	remotes, _ := g.output(ctx, "for-each-ref", "--format=%(refname)", "refs/remotes/*/"+want.Branch)
	switch {
	case want.Branch == "":
		args = append(args, "--detach", path, o.Base)
	case g.Commit(ctx, "refs/heads/"+want.Branch) != "":
		args = append(args, path, want.Branch)
	case want.Base == "" && want.Commit == "" && remotes != "" && !strings.Contains(remotes, "\n"):
		args, o.Branch, change.Commit = append(args, "--track", "-b", want.Branch, path, remotes), want.Branch, g.Commit(ctx, remotes)
	default:
		args, o.Branch, change.Commit = append(args, "-b", want.Branch, path, start), want.Branch, start
	}
	change.Branch = o.Branch
	if change.Origin, err = wire.Marshal(o); err != nil {
		return nil, err
	}
	if err := w.Registry.BeginChange(change); err != nil {
		return nil, err
	}
	if _, err := g.withEnv(processMark(change)).output(ctx, args...); err != nil {
		// git unlocks a worktree once it is checked out, and only then runs the hook. It removes one that fails sooner.
		if gitDir := workspace.GitDir(path); !workspace.Linked(path) || exists(filepath.Join(gitDir, "locked")) || !exists(filepath.Join(gitDir, "index")) {
			return nil, errors.Join(err, w.undoMaking(ctx, change))
		}
		warnings = []string{hookFailed(path, err)}
	}
	copied, err := w.finishMaking(ctx, change)
	return append(warnings, copied...), err
}

func hookFailed(path string, err error) string {
	return fmt.Sprintf("the worktree %s was made, but the repository's post-checkout hook failed: %s", path, plain.Line(err.Error()))
}

// finishMaking takes the steps that follow the checkout. Each may be repeated.
func (w Worktrees) finishMaking(ctx context.Context, change registry.Change) (warnings []string, err error) {
	path := change.Worktree.Path
	if gitDir := workspace.GitDir(path); readOrigin(gitDir).Version == 0 {
		var o origin
		if err := json.Unmarshal(change.Origin, &o); err != nil {
			return nil, err
		}
		// A branch that was there before may lie behind the base, whose later commits are not its changes.
		o.Base = cmp.Or(w.Git.In(path).mergeBase(ctx, o.Base), o.Base)
		if err := o.write(gitDir); err != nil {
			return nil, err
		}
	}
	warnings = copyFiles(change.Source, path, change.Copy)
	// git syncs no checkout. Without this, a power cut could leave a worktree that counts as ready with empty files.
	if err := errors.Join(disk.Flush(path), disk.Flush(workspace.GitDir(path))); err != nil {
		return warnings, err
	}
	return warnings, w.Registry.EndChange(path)
}

// undoMaking rolls back a creation that did not get as far as a checkout. A file that someone has put there stays.
func (w Worktrees) undoMaking(ctx context.Context, change registry.Change) error {
	path := change.Worktree.Path
	for _, link := range workspace.Links(change.Worktree.Repo) {
		if belongsTo(link, path) && !exists(filepath.Join(link.GitDir, "index")) {
			if err := dropUnborn(link); err != nil {
				return err
			}
		}
	}
	_ = os.Remove(path)
	w.cleanUpAfter(ctx, change)
	return w.Registry.EndChange(path)
}

// dropUnborn deletes the entry of a worktree that never had a checkout, with the .git file that points at it.
func dropUnborn(link workspace.Link) error {
	dotGit := filepath.Join(link.Path, ".git")
	if info, err := os.Lstat(dotGit); link.Path != "" && err == nil && info.Mode().IsRegular() && (link.Intact() || info.Size() == 0) {
		if err := os.Remove(dotGit); err != nil {
			return err
		}
	}
	return removeTree(link.GitDir)
}

// deleteBranch deletes a branch that is at commit, unless it is checked out. `git branch -D` replaces the repository's
// config without a sync, so that a power cut can empty it. It is used only for a branch that has settings there.
func (g Git) deleteBranch(ctx context.Context, branch, commit string) {
	ref := "refs/heads/" + branch
	settings, _ := g.output(ctx, "config", "--local", "--get-regexp", `^branch\.`+regexp.QuoteMeta(branch)+`\.`)
	if user, err := g.output(ctx, "for-each-ref", "--format=%(worktreepath)", ref); err == nil && user == "" && settings == "" {
		_, _ = g.output(ctx, "update-ref", "-d", ref, commit)
		return
	}
	_, _ = g.output(ctx, "branch", "-D", branch)
	_ = disk.Flush(g.Dir)
}

// cleanUpAfter removes what was made for a worktree that is gone: its branch, unless that has moved, and the empty
// folders above it.
func (w Worktrees) cleanUpAfter(ctx context.Context, change registry.Change) {
	if repo := w.Git.In(change.Worktree.Repo); change.Branch != "" && repo.Commit(ctx, "refs/heads/"+change.Branch) == change.Commit {
		repo.deleteBranch(ctx, change.Branch, change.Commit)
	}
	for dir := filepath.Dir(change.Worktree.Path); strings.Contains(dir, folderSuffix) && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
}

func emptyFolder(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}
