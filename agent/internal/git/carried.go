package git

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Base returns the commit that the worktree at path began at, and the branch that was there, if Create made it.
func Base(path string) (commit, branch string) {
	o := readOrigin(workspace.GitDir(path))
	return o.Base, o.BaseName
}

// NoteBase records what a checkout that continues another's work is compared with, and whether a set-up is due in it.
func NoteBase(path, commit, branch string, setup bool) error {
	gitDir := workspace.GitDir(path)
	o := readOrigin(gitDir)
	if o.Version == 0 {
		o = origin{Version: originVersion, Created: time.Now().UTC()}
	}
	if o.Base, o.BaseName = commit, branch; setup && o.Setup == "" {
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
