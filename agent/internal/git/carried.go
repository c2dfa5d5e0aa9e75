package git

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Base returns what another host needs to compare and land this checkout's work as this one would.
func (g Git) Base(ctx context.Context) (base wire.Base) {
	made := readOrigin(workspace.GitDir(g.Dir))
	if made.Base != "" {
		base.Commit = g.mergeBase(ctx, g.branchPoint(ctx, made.BaseName, made.Base, g.Commit(ctx, "HEAD")))
	}
	if made.BaseName != "" && !strings.HasPrefix(made.BaseName, "HEAD") {
		base.Branch, _ = g.branchNamed(ctx, made.BaseName)
	}
	if base.Branch == "" {
		base.Branch = g.defaultBranch(ctx)
	}
	if base.Tip = g.mergeBase(ctx, "refs/heads/"+base.Branch); base.Tip == "" {
		base.Tip = g.mergeBase(ctx, made.BaseName)
	}
	return base
}

// HasBranch reports whether a name stands for a branch, here or on origin.
func (g Git) HasBranch(ctx context.Context, name string) bool {
	branch, _ := g.branchNamed(ctx, name)
	return branch != ""
}

// NoteBase records what a checkout that continues another's work is compared with, and whether a set-up is due in it.
func NoteBase(path string, base wire.Base, setup bool) error {
	if base.Commit == "" {
		base.Branch = "" // It is the default branch, which need not be recorded.
	}
	gitDir := workspace.GitDir(path)
	o := readOrigin(gitDir)
	if o.Version == 0 {
		o = origin{Version: originVersion, Created: time.Now().UTC()}
	}
	if o.Base, o.BaseName = base.Commit, base.Branch; setup && o.Setup == "" {
		o.Setup = newSetupID()
	}
	return o.write(gitDir)
}

// CreateAt is Create for a worktree at a given path that no command id names. Without a branch its HEAD is detached.
func (w Worktrees) CreateAt(ctx context.Context, source wire.Workspace, want wire.Worktree) (Created, error) {
	return w.create(ctx, source, want, registry.Claim{ID: rand.Text()})
}

// UpdateSetup is what Create does about the set-up of a worktree that exists already.
func (w Worktrees) UpdateSetup(path string, wanted bool) (setup Setup, err error) {
	err = w.locked(path, func() (err error) {
		setup, err = w.updateSetup(path, &wanted)
		return err
	})
	return setup, err
}

// Marked returns the same git with a variable by which ClearAfter finds its processes.
func (g Git) Marked(token string) Git { return g.withEnv(processMark(registry.Change{Token: token})) }

// ClearAfter ends the marked processes that a dead gateway has left, and removes the locks that they held on the
// index, HEAD and a branch. Locks stay while any other git is at work here.
func (g Git) ClearAfter(token, branch string) {
	proc.Family{Root: proc.Identity{PID: -1}, Mark: processMark(registry.Change{Token: token})}.End(killTimeout)
	if gitDir := workspace.GitDir(g.Dir); gitDir != "" && !gitRunsIn(g.Dir) {
		_ = os.Remove(filepath.Join(gitDir, "index.lock"))
		_ = os.Remove(filepath.Join(gitDir, "HEAD.lock"))
		_ = os.Remove(filepath.Join(workspace.CommonDir(g.Dir), "refs", "heads", branch+".lock"))
	}
}

// CutShort reports whether the file at a path of the index holds only the start of what git would write there.
func (g Git) CutShort(ctx context.Context, name string) bool {
	return g.isTruncated(ctx, filepath.Join(g.Dir, name), ":0")
}
