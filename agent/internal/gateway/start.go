package gateway

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

// start makes a session and runs it. All checks are made before the id and name are claimed, so a failed start leaves
// nothing behind.
func (g *gateway) start(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	if call.Move != nil {
		return g.arrive(ctx, call)
	}
	claim := registry.Claim{ID: call.ID, Hash: registry.Hash(call)}
	folder, err := g.registry.Claimed(claim)
	if err != nil {
		return nil, err
	}
	if folder != "" {
		return g.runAgain(ctx, folder, call)
	}
	record, err := g.describe(ctx, call)
	if err != nil {
		return nil, err
	}
	waited, warnings, err := g.awaitWorktrees(ctx, call, record.Session)
	if err == nil && waited {
		record, err = g.describe(ctx, call)
	}
	if err != nil {
		return nil, err
	}
	plan, err := g.planner.Plan(ctx, record, call.Launch)
	if err != nil {
		return nil, err
	}
	if err := g.branchAt(ctx, record, call.Start); err != nil {
		return nil, err
	}
	crash.At(crash.StartPlanned)
	if to := g.registry.MovedAway(call.Start.Adopt); to != nil && call.Start.Adopt != "" {
		warnings = append(warnings, "this conversation was moved to "+to.Host+", and may go on there too; the copy here lacks what was said since")
	}
	warnings = append(warnings, plan.Warnings...)
	record.Claim = claim
	if folder, err = g.create(record); err != nil {
		return nil, err
	}
	crash.At(crash.StartClaimed)
	// The claim is made: from here on a lost link must not leave a session that never ran.
	ctx = context.WithoutCancel(ctx)
	if made, err := folder.Read(); err == nil && made.Claim != claim {
		return g.existing(folder), nil
	}
	return warn(warnings)(g.runFirst(ctx, folder, holder.Call{Call: call, Plan: plan}))
}

// create records a new session under the locks of the worktrees around its folder.
// From then on it is not proved to have exited, so none of them can be removed.
func (g *gateway) create(record *registry.Record) (registry.Folder, error) {
	entry, err := g.worktrees(git.Git{}).Enter(record.Session.Cwd)
	if err != nil {
		return "", err
	}
	defer entry.Close()
	folder, err := g.registry.Create(record, namePrefix(record))
	if err == nil {
		entry.Note(folder.ID())
	}
	return folder, err
}

// warn adds warnings to a reply.
func warn(warnings []string) func(*wire.Reply, error) (*wire.Reply, error) {
	return func(reply *wire.Reply, err error) (*wire.Reply, error) {
		if reply != nil {
			reply.Warnings = append(reply.Warnings, warnings...)
		}
		return reply, err
	}
}

// runFirst has a new session's holder start its first run.
func (g *gateway) runFirst(ctx context.Context, folder registry.Folder, call holder.Call) (*wire.Reply, error) {
	var handoffErr error
	if handoff := call.Start.Handoff; handoff != nil {
		call.Peer, handoffErr = g.introduce(ctx, folder, handoff)
	}
	reply, err := g.ask(ctx, folder, call)
	crash.At(crash.StartAnswered)
	switch {
	case err == nil && handoffErr != nil:
		reply.Warning = handoffErr.Error()
	case err != nil && !errors.Is(err, holder.ErrDied):
		g.discard(ctx, folder, call.ID)
	}
	return reply, err
}

// existing answers the start of an Orchestrator with the one that already exists. Its holder, which may be frozen, is
// not asked.
func (g *gateway) existing(folder registry.Folder) *wire.Reply {
	session := g.publisher.awaitStarted(folder)
	return &wire.Reply{Replayed: true, Session: &session}
}

// discard frees the id and name of a session that never ran.
func (g *gateway) discard(ctx context.Context, folder registry.Folder, id string) {
	_, err := g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: wire.OpRemove, ID: id}, Discard: true})
	if record, _ := folder.Read(); wire.CodeOf(err) == wire.CodeDiskFull && record != nil && record.Run == nil {
		_ = folder.Discard() // The disk was too full to start a holder.
	}
}

func (g *gateway) resume(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return nil, err
	}
	return g.runAgain(ctx, folder, call)
}

// runAgain has the holder of an existing session start a run, unless this command has done so.
func (g *gateway) runAgain(ctx context.Context, folder registry.Folder, call wire.Call) (*wire.Reply, error) {
	before, err := g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: wire.OpOutcome, ID: call.ID}})
	if err != nil {
		return nil, err
	}
	var plan *launch.Plan
	var warnings []string
	if !before.Replayed && before.Session.Verdict != wire.Live {
		record, err := folder.Read()
		if err != nil {
			return nil, err
		}
		if err := record.Session.MovedError(); err != nil && call.Move == nil {
			return nil, err
		}
		newFolder, err := g.resumeFolder(record, call)
		if err != nil {
			return nil, err
		}
		if _, warnings, err = g.awaitWorktrees(ctx, call, record.Session); err != nil {
			return nil, err
		}
		if err := g.checkFree(record.Session); err != nil {
			return nil, err
		}
		if plan, err = g.planner.Plan(ctx, record, call.Launch); err != nil {
			return nil, err
		}
		plan.NewFolder = newFolder
		crash.At(crash.ResumePlanned)
		warnings = append(warnings, plan.Warnings...)
		// The session counts as exited until its holder has recorded the run, so the locks are held until then.
		entry, err := g.worktrees(git.Git{}).Enter(record.Session.Cwd)
		if err != nil {
			return nil, err
		}
		defer entry.Close()
		entry.Note(folder.ID())
	}
	if call.Op == wire.OpStart && plan != nil {
		return warn(warnings)(g.runFirst(ctx, folder, holder.Call{Call: call, Plan: plan}))
	}
	// Without a plan the holder can only repeat the outcome, or say that the session is live.
	return warn(warnings)(g.ask(ctx, folder, holder.Call{Call: call, Plan: plan}))
}

// resumeFolder puts the folder that a resume names into the record. Without one, it checks that the old folder is still there.
func (g *gateway) resumeFolder(record *registry.Record, call wire.Call) (*launch.NewFolder, error) {
	session := &record.Session
	if call.Place == nil {
		if _, err := os.Stat(session.Cwd); errors.Is(err, fs.ErrNotExist) && call.Op == wire.OpResume {
			return nil, wire.Remedy{Action: wire.ActionResumeElsewhere, Session: session.Name}.Errorf(wire.CodeFolderNotFound, "the folder of %s, %s, is gone; put it back", session.Name, session.Cwd)
		}
		return nil, nil
	}
	cwd, err := launch.Folder(call.Place.Path, call.Launch)
	if err != nil {
		return nil, err
	}
	session.Cwd, session.Workspace = cwd, nil
	if enclosing, err := g.enclosing(cwd); err == nil {
		session.Workspace = &enclosing
	}
	return &launch.NewFolder{Cwd: cwd, Workspace: session.Workspace}, nil
}

// checkFree refuses a conversation that a process other than the session's own may be writing to.
func (g *gateway) checkFree(session wire.Session) error {
	if session.Conversation == "" {
		return nil
	}
	process, found := proc.WithArgument(session.Conversation)
	// Read after the process table, so that a run which another controller has just begun is recognised.
	records, err := g.registry.Records()
	for _, other := range records {
		if other.Session.ID == session.ID {
			found = found && other.Session.Fence == session.Fence
			continue
		}
		folder, _ := g.registry.Folder(other.Session.ID)
		if other.Session.Conversation == session.Conversation && !other.Left() && folder.Judge(other).Verdict != wire.Exited {
			return wire.Errorf(wire.CodeConversationInUse, "the session %s has this conversation open; stop that one first, or fork it", other.Session.Name)
		}
	}
	if found {
		return wire.Errorf(wire.CodeConversationInUse, "pid %d on the host has this conversation open outside orca-ctl; end it first", process.PID)
	}
	return err
}
