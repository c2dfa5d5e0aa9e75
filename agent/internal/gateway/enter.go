package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// setupTimeout is how long a start that names a worktree's folder waits for its set-up.
	// It is short because the caller sees no progress. A start with --worktree shows the set-up, and has no limit.
	setupTimeout = time.Minute
	// setupPoll is the pause between checks of a set-up.
	setupPoll = 100 * time.Millisecond
)

// awaitWorktrees waits until the worktrees around a session's folder are made and set up, and finishes
// what a crash left of their making or removal. It reports whether any of them was not ready at first.
func (g *gateway) awaitWorktrees(ctx context.Context, call wire.Call, session wire.Session) (waited bool, warnings []string, err error) {
	worktrees := g.worktrees(git.Git{})
	for _, path := range worktrees.Enclosing(session.Cwd) {
		if worktrees.Changing(path) != "" {
			in, err := g.git(ctx, call, path)
			if err != nil {
				return false, nil, err
			}
			recovered, err := g.worktrees(in).Recover(context.WithoutCancel(ctx), path)
			if err != nil {
				return false, nil, err
			}
			waited, warnings = true, append(warnings, recovered...)
		}
		setup := worktrees.Setup(path)
		switch {
		case setup.State == "" || isSetup(call, session, setup):
		case setup.State == wire.WorktreeSettingUp && !isShell(session):
			if err := awaitSetup(ctx, worktrees, path); err != nil {
				return false, nil, err
			}
			waited = true
		default:
			warnings = append(warnings, unfinished(path, setup))
		}
	}
	return waited, warnings, nil
}

// isSetup reports whether a start is the set-up's own, or comes from the set-up's command.
func isSetup(call wire.Call, session wire.Session, setup git.Setup) bool {
	return call.ID == setup.ID || setup.Session != nil && (session.ID == setup.Session.ID ||
		slices.ContainsFunc(call.Launch.Inherit, func(pair string) bool { return strings.HasPrefix(pair, "ORCA_CTL_RUN="+setup.Session.ID) }))
}

// isShell reports whether a session is a plain terminal, which a person may need to look into a set-up that hangs.
func isShell(session wire.Session) bool {
	return session.Provider == wire.ProviderTerminal && len(session.Command) == 0
}

func awaitSetup(ctx context.Context, worktrees git.Worktrees, path string) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	for {
		setup := worktrees.Setup(path)
		switch {
		case setup.State == "":
			return nil
		case setup.State != wire.WorktreeSettingUp:
			return wire.Errorf(wire.CodeSetupFailed, "nothing was started, since %s", unfinished(path, setup))
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return wire.Remedy{Action: wire.ActionAwaitExit, Session: setup.Session.Name}.Errorf(wire.CodeTimeout, "nothing was started, since %s", unfinished(path, setup))
		case ctx.Err() != nil:
			return ctx.Err()
		}
		select {
		case <-ctx.Done():
		case <-time.After(setupPoll):
		}
	}
}

// unfinished says why a worktree is not set up, and what to do.
func unfinished(path string, setup git.Setup) string {
	switch {
	case setup.State == wire.WorktreeSettingUp:
		return fmt.Sprintf("the set-up of %s is still running, as the session %s", path, setup.Session.Name)
	case setup.Session != nil:
		return fmt.Sprintf("the set-up of %s failed (%s); a start that names the worktree's branch runs it again", path, setup.Session.Evidence)
	}
	return fmt.Sprintf("the set-up of %s has not been run; a start that names the worktree's branch runs it", path)
}

// keepSetupOutcome is called before a session is removed. If it was a worktree's set-up, its record is the only proof of success.
func (g *gateway) keepSetupOutcome(folder registry.Folder) {
	if record, err := folder.Read(); err == nil && record.Run != nil && record.Run.Exit != nil {
		g.worktrees(git.Git{}).SetupEnded(record)
	}
}
