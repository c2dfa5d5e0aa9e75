package git

import (
	"crypto/rand"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Setup is how far a worktree's set-up has come. The set-up is a session that
// a controller starts under the id, so its state follows from that session's verdict.
type Setup struct {
	// State is empty if it has succeeded, or if there is none.
	State wire.WorktreeState
	ID    string
	// Session is nil until the set-up has been started, and again once its session has been removed.
	Session *wire.Session
}

func newSetupID() string { return "setup-" + rand.Text() }

// Setup looks at the set-up of the worktree at path.
func (w Worktrees) Setup(path string) Setup {
	o := readOrigin(workspace.GitDir(path))
	if o.Setup == "" {
		return Setup{Session: w.session(o.SetupSession)}
	}
	setup := Setup{ID: o.Setup, State: wire.WorktreeSetupDue}
	folder, err := w.Registry.Claimed(registry.Claim{ID: setup.ID})
	if wire.CodeOf(err) == wire.CodeConflict {
		setup.State = wire.WorktreeSetupFailed // Its session was removed before anyone saw it succeed.
	}
	if folder == "" {
		return setup
	}
	record, err := folder.Read()
	if err != nil || record.Run == nil {
		return setup
	}
	session := folder.Judge(record)
	switch setup.Session = &session; {
	case session.Verdict != wire.Exited:
		setup.State = wire.WorktreeSettingUp
	case record.Run.Exit == nil && record.ThisBoot() && !record.Run.Holder.Gone():
		setup.State = wire.WorktreeSettingUp // Its holder is about to record the exit code.
	case session.ExitCode == nil || *session.ExitCode != 0 || session.Stopped:
		setup.State = wire.WorktreeSetupFailed
	default:
		return Setup{Session: &session}
	}
	return setup
}

// updateSetup records a success, so that it outlasts the set-up's session. If wanted is given, it also prepares a new
// attempt after a failure, or drops a set-up that the repository no longer has. The caller holds the worktree's lock.
func (w Worktrees) updateSetup(path string, wanted *bool) (Setup, error) {
	setup := w.Setup(path)
	switch {
	case wanted == nil || setup.State == wire.WorktreeSettingUp:
	case !*wanted:
		setup = Setup{}
	case setup.State == wire.WorktreeSetupFailed:
		setup = Setup{State: wire.WorktreeSetupDue, ID: newSetupID()}
	}
	gitDir := workspace.GitDir(path)
	if o := readOrigin(gitDir); o.Setup != setup.ID {
		if o.Setup = setup.ID; setup.Session != nil {
			o.SetupSession = setup.Session.ID
		}
		return setup, o.write(gitDir)
	}
	return setup, nil
}

// SetupEnded records the outcome of an ended session, if that was the set-up of a worktree.
func (w Worktrees) SetupEnded(record *registry.Record) {
	if path := record.Session.Cwd; readOrigin(workspace.GitDir(path)).Setup == record.Claim.ID {
		// If this fails, the set-up is run once more.
		_ = w.locked(path, func() error {
			_, err := w.updateSetup(path, nil)
			return err
		})
	}
}

// session returns the session with this id, or nil.
func (w Worktrees) session(id string) *wire.Session {
	folder, err := w.Registry.Folder(id)
	if err != nil {
		return nil
	}
	record, err := folder.Read()
	if err != nil {
		return nil
	}
	return new(folder.Judge(record))
}
