package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/racecheck"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// checkPollInterval is how often a caller that waits for a check looks at it.
const checkPollInterval = 100 * time.Millisecond

// planRace refuses a race of which any entry could not be started, and otherwise returns the commit that all begin at.
// Entries that the same command has started before are accepted.
func (g *gateway) planRace(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	source, in, err := g.checkout(ctx, call)
	if err != nil {
		return nil, err
	}
	records, err := g.registry.Records()
	if err != nil {
		return nil, err
	}
	toStart := slices.Clone(call.Entries)
	for _, record := range records {
		own := func(entry wire.PlannedEntry) bool { return entry.ID == record.Claim.ID }
		session := record.Session
		switch at := slices.IndexFunc(call.Entries, own); {
		case at >= 0 && (session.Name != call.Entries[at].Name || session.Race == nil || *session.Race != *call.Race):
			return nil, registry.Conflict(call.ID)
		case at >= 0:
			toStart = slices.DeleteFunc(toStart, own)
		case session.Race != nil && session.Race.Name == call.Race.Name:
			return nil, wire.Errorf(wire.CodeNameInUse, "the host has a race %s already, with the session %s; choose another name", call.Race.Name, session.Name)
		case slices.ContainsFunc(call.Entries, func(entry wire.PlannedEntry) bool { return entry.Name == session.Name }):
			return nil, wire.Errorf(wire.CodeNameInUse, "the name %s is in use on this host; give the race another", session.Name)
		}
	}
	commit, err := in.RaceBase(ctx, source, call.Base, call.Entries, toStart)
	if err != nil {
		return nil, err
	}
	dir, _ := g.folder(call)
	launch := *call.Launch
	launch.Route = wire.Structured
	var group errgroup.Group
	for _, entry := range toStart {
		group.Go(func() error {
			if _, err := g.registry.Claimed(registry.Claim{ID: entry.ID}); err != nil {
				return err
			}
			_, err := g.planner.Plan(ctx, &registry.Record{Session: wire.Session{Provider: entry.Provider, Options: entry.Options, Cwd: dir}}, &launch)
			return err
		})
	}
	return &wire.Reply{Commit: commit}, group.Wait()
}

// standing says where a session stands in its race. It starts a check that is due, as it is after a crash or a stop.
func (g *gateway) standing(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return nil, err
	}
	var started <-chan error
	for {
		record, err := g.settledRecord(ctx, folder)
		if err != nil {
			return nil, err
		}
		session := folder.Judge(record)
		standing, err := standingOf(folder, record, session)
		if err != nil {
			return nil, err
		}
		if standing.State == wire.EntryChecking && started == nil && !racecheck.Running(folder) {
			started = g.startCheck(ctx, call, folder, record)
		}
		select {
		case err := <-started:
			if started = nil; err == nil {
				continue
			}
			standing.State, standing.Reason = wire.EntryUnchecked, err.Error()
		default:
		}
		if standing.State != wire.EntryChecking || !call.Wait {
			return &wire.Reply{Session: &session, Standing: standing}, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(checkPollInterval):
		}
	}
}

// settledRecord reads a record. If a crash has cut a turn short, a holder first writes down that turn's end.
func (g *gateway) settledRecord(ctx context.Context, folder registry.Folder) (*registry.Record, error) {
	record, err := folder.Read()
	if err != nil || !record.Unended() || folder.Judge(record).Verdict != wire.Exited {
		return record, err
	}
	if _, err := g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: holder.OpAwaitExit}}); err != nil {
		return nil, err
	}
	return folder.Read()
}

func standingOf(folder registry.Folder, record *registry.Record, session wire.Session) (*wire.Standing, error) {
	if session.Race == nil {
		return nil, wire.Errorf(wire.CodeUsage, "%s is in no race", session.Name)
	}
	result, err := racecheck.Result(folder, record)
	standing := &wire.Standing{State: wire.EntryDone, Turn: record.Turns.LastState, Seconds: record.Turns.Took.Round(time.Millisecond).Seconds(), Check: result}
	switch {
	case session.Verdict != wire.Exited && (record.Session.InTurn || session.Activity == wire.Starting):
		standing.State = wire.EntryWorking
	case result != nil || session.Race.Check == "":
	case !racecheck.Wanted(record):
		standing.State, standing.Reason = wire.EntryUnchecked, "no turn has ended"
	case !isFolder(session.Cwd):
		standing.State, standing.Reason = wire.EntryUnchecked, "its folder is gone"
	case session.Verdict == wire.Unverifiable:
		standing.State, standing.Reason = wire.EntryUnchecked, session.Evidence
	default:
		standing.State = wire.EntryChecking
	}
	return standing, err
}

// startCheck starts the session's check in a process that outlasts this gateway. The channel gets that one's outcome.
func (g *gateway) startCheck(ctx context.Context, call wire.Call, folder registry.Folder, record *registry.Record) <-chan error {
	done := make(chan error, 1)
	env, complete := g.sessionEnvironment(ctx, call, record)
	if !complete {
		done <- fmt.Errorf("the check needs the variables that %s was started with; resume it", record.Session.Name)
		return done
	}
	cmd := racecheck.Command(g.agent, folder, env)
	cmd.Mode = spawn.Detached
	if err := cmd.Start(); err != nil {
		done <- err
		return done
	}
	go func() {
		if err := cmd.Wait(); err != nil {
			done <- fmt.Errorf("the check ended without a result: %w", err)
		}
		close(done)
	}()
	return done
}

// discardEntry removes the worktree and branch that a race made for a session, with all the work in them.
func (g *gateway) discardEntry(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	record, err := g.record(call.Session)
	if err != nil {
		return nil, err
	}
	found, in, err := g.checkout(ctx, call)
	if wire.CodeOf(err) == wire.CodeSelectorNotFound {
		return &wire.Reply{}, nil // It has been removed already.
	}
	if err != nil {
		return nil, err
	}
	// The session may have been resumed in another folder since.
	if record.Session.Race == nil || !git.MadeBy(found.Path, record.Claim.ID) {
		return nil, wire.Errorf(wire.CodeForbidden, "%s was not made for %s by a race, so it stays", found.Path, record.Session.Name)
	}
	warnings, err := g.worktrees(in).Remove(context.WithoutCancel(ctx), found, git.Removal{Force: true, DropBranch: true})
	return &wire.Reply{Warnings: warnings}, err
}
