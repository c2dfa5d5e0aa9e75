package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/move"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/upkeep"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

// moveCheck refuses a session that could not run here, and otherwise gives it its id. For a move that has been decided,
// it only says how. It changes nothing.
func (g *gateway) moveCheck(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	step, offer := &wire.MoveStep{Move: call.Move.Move}, call.Move.Offer
	reply := &wire.Reply{Move: step}
	if step.From.Registry == g.registryID || step.To.Registry != "" && step.To.Registry != g.registryID {
		// This is the session's own host, or not the one that the move is for. The caller sees which.
		step.To = wire.Location{Host: step.To.Host, Registry: g.registryID}
		return reply, nil
	}
	if step.To.ID == "" {
		step.To.Registry, step.To.ID = g.registryID, registry.ArrivalID(g.registryID, step.From.ID, offer.Attempt)
	}
	arrival, err := g.registry.Arrival(step.To.ID)
	if err != nil {
		return nil, err
	}
	if step.Outcome, err = arrival.Outcome(); step.Outcome != "" || err != nil || offer.Provider == "" {
		return reply, err
	}
	if err := g.registry.CheckArrival(wire.Session{ID: step.To.ID, Name: offer.Name, Conversation: offer.Conversation}, g.left(offer.Earlier)); err != nil {
		return nil, err
	}
	if free, err := upkeep.FreeSpace(string(g.registry)); err == nil && free < uint64(offer.Bytes) {
		return nil, wire.Errorf(wire.CodeDiskFull, "the session's history needs %d MiB, and %s has %d MiB free", offer.Bytes>>20+1, g.registry, free>>20)
	}
	reply.Warnings, err = g.checkProvider(ctx, offer, call.Launch)
	return reply, err
}

// left returns those of the ids whose sessions have left this host.
func (g *gateway) left(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		record, err := g.record(id)
		return err != nil || !record.Left()
	})
}

func (g *gateway) checkProvider(ctx context.Context, offer *wire.MoveOffer, with *wire.Launch) (warnings []string, err error) {
	proof, err := g.planner.Prove(ctx, offer.Provider, with)
	switch {
	case err != nil:
		return nil, err
	case proof.Error != nil:
		return nil, proof.Error
	case proof.Catalog.LoggedOut:
		return nil, wire.Remedy{Action: wire.ActionLogIn, Args: []string{offer.Provider}}.Errorf(wire.CodeLoggedOut, "%s is not logged in there, and a login is never copied", offer.Provider)
	case launch.Older(proof.Catalog.Version, offer.Needs) && proof.Catalog.Version != offer.Version:
		return nil, wire.Errorf(wire.CodeProviderTooOld, "it has %s %s, which may drop the earlier part of this conversation; update it to %s or later", offer.Provider, proof.Catalog.Version, offer.Needs)
	case launch.Older(proof.Catalog.Version, offer.Version):
		warnings = append(warnings, fmt.Sprintf("the target has %s %s, which is older than the source's %s", offer.Provider, proof.Catalog.Version, offer.Version))
	}
	return warnings, provider.CheckOptions(offer.Provider, proof.Catalog, offer.Options)
}

// lockArrival takes the lock of a move to this host.
func (g *gateway) lockArrival(step *wire.MoveStep) (registry.Arrival, *os.File, error) {
	if step.To.Registry != g.registryID {
		return "", nil, wire.Errorf(wire.CodeConflict, "the move is for another machine, or this one's state folder has been deleted since")
	}
	arrival, err := g.registry.Arrival(step.To.ID)
	if err != nil {
		return "", nil, err
	}
	lock, err := arrival.Lock()
	return arrival, lock, err
}

// moveReceive takes a pass. Its first reply has nothing Staged if the move is past that.
func (g *gateway) moveReceive(ctx context.Context, conn *wire.Conn, call wire.Call) error {
	arrival, lock, err := g.lockArrival(call.Move)
	if err != nil {
		return err
	}
	defer lock.Close()
	outcome, err := arrival.Outcome()
	if err != nil {
		return err
	}
	if _, err := arrival.Folder().Read(); err == nil || outcome != "" {
		return conn.Send(wire.TypeReply, wire.Reply{Move: &wire.MoveStep{Outcome: outcome}})
	}
	placed := wire.Session{Cwd: call.Place.Path}
	if enclosing, err := g.enclosing(placed.Cwd); err == nil {
		placed.Workspace = &enclosing
	}
	receiver, err := move.NewReceiver(arrival, g.storeOpener(ctx, call, &placed))
	if err != nil {
		return err
	}
	defer receiver.Close()
	if err := conn.Send(wire.TypeReply, wire.Reply{Move: &wire.MoveStep{Staged: &receiver.Staged}}); err != nil {
		return err
	}
	if err := receiver.Receive(ctx, conn); err != nil {
		if wire.CodeOf(registry.StorageError(err)) == wire.CodeDiskFull {
			receiver.Close()
			_ = arrival.Clear()
		}
		return err
	}
	crash.At(crash.MoveReceived)
	return conn.Send(wire.TypeReply, wire.Reply{})
}

// arrive is the start of a session that moves here. Its provider is given no prompt until the move is decided.
func (g *gateway) arrive(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	arrival, lock, err := g.lockArrival(call.Move)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	// All has been sent, so the caller may go away.
	ctx = context.WithoutCancel(ctx)
	outcome, err := arrival.Outcome()
	if err != nil {
		return nil, err
	}
	if outcome == wire.MoveRefused {
		return nil, wire.Errorf(wire.CodeConflict, "the move has been called off")
	}
	var warnings []string
	if outcome == "" {
		if warnings, err = g.runArrival(ctx, arrival, call); err != nil {
			return nil, err
		}
	}
	return warn(warnings)(g.commitArrival(ctx, arrival))
}

// runArrival makes the session, and resumes it if it is to run.
func (g *gateway) runArrival(ctx context.Context, arrival registry.Arrival, call wire.Call) (warnings []string, err error) {
	record, err := arrival.Folder().Read()
	if wire.CodeOf(err) == wire.CodeSessionNotFound {
		record, warnings, err = g.createArrival(ctx, arrival, call)
	}
	if err != nil || record.Session.Move == nil || !record.Session.Move.Resume || arrival.Folder().Judge(record).Verdict == wire.Live {
		return warnings, err
	}
	call.Op, call.ID, call.Start = wire.OpResume, "move-"+rand.Text(), nil
	resumed, err := g.runAgain(ctx, arrival.Folder(), call)
	if err != nil {
		return nil, err
	}
	crash.At(crash.MoveResumed)
	return append(warnings, resumed.Warnings...), nil
}

func (g *gateway) createArrival(ctx context.Context, arrival registry.Arrival, call wire.Call) (record *registry.Record, warnings []string, err error) {
	cwd, err := launch.Folder(call.Start.Cwd, call.Launch)
	if err != nil {
		return nil, nil, err
	}
	incoming, err := move.Unpack(arrival, cwd)
	if err != nil {
		return nil, nil, err
	}
	record = incoming.Record
	session := &record.Session
	record.KeepDays = call.Launch.KeepDays
	if enclosing, err := g.enclosing(cwd); err == nil {
		session.Workspace = &enclosing
	}
	if session.Root, record.RootSet, err = g.planner.Root(session.Provider, cwd, call.Launch); err != nil {
		return nil, nil, err
	}
	if err := errors.Join(g.registry.CheckArrival(*session, g.left(record.EarlierIDs())), g.checkFree(*session)); err != nil {
		return nil, nil, err
	}
	if warnings, err = incoming.Install(); err != nil {
		return nil, nil, err
	}
	crash.At(crash.MoveInstalled)
	entry, err := g.worktrees(git.Git{}).Enter(cwd)
	if err != nil {
		return nil, nil, err
	}
	defer entry.Close()
	if err := arrival.Create(record); err != nil {
		return nil, nil, err
	}
	entry.Note(session.ID)
	crash.At(crash.MoveCreated)
	return record, warnings, nil
}

// commitArrival has the holder decide that the session has arrived. It then removes what the session left behind here
// when it moved away, since the new one has all that history.
func (g *gateway) commitArrival(ctx context.Context, arrival registry.Arrival) (*wire.Reply, error) {
	reply, err := g.ask(ctx, arrival.Folder(), holder.Call{Call: wire.Call{Op: holder.OpArrive}})
	if err != nil {
		return nil, err
	}
	if record, err := arrival.Folder().Read(); err == nil {
		for _, id := range g.left(record.EarlierIDs()) {
			_, _ = g.remove(ctx, wire.Call{Op: wire.OpRemove, Session: id, ID: "returned-" + id, Force: true})
		}
	}
	_ = arrival.Clear()
	return reply, nil
}

// moveSettle decides a move that has not been decided, against it. It answers only once nothing of a refused session runs here.
func (g *gateway) moveSettle(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	arrival, lock, err := g.lockArrival(call.Move)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	ctx = context.WithoutCancel(ctx)
	_ = arrival.Clear() // On a full disk this makes room for the decision.
	step := &wire.MoveStep{Move: call.Move.Move}
	if step.Outcome, err = arrival.Decide(wire.MoveRefused); err != nil {
		return nil, err
	}
	reply := new(wire.Reply)
	if step.Outcome == wire.MoveArrived {
		reply, err = g.commitArrival(ctx, arrival)
	} else {
		crash.At(crash.MoveRefused)
		err = g.dropArrival(ctx, arrival.Folder(), step)
	}
	switch {
	case wire.CodeOf(err) == wire.CodeSessionNotFound:
		reply = new(wire.Reply)
	case err != nil:
		return nil, err
	}
	reply.Move = step
	return reply, nil
}

func (g *gateway) dropArrival(ctx context.Context, folder registry.Folder, step *wire.MoveStep) error {
	id := "move-" + rand.Text()
	_, err := g.stop(ctx, wire.Call{Op: wire.OpStop, Session: folder.ID(), ID: id, Move: step})
	if err == nil {
		_, err = g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: wire.OpRemove, ID: id}, Discard: true})
	}
	if record, _ := folder.Read(); wire.CodeOf(err) == wire.CodeDiskFull && record != nil && !record.Unended() {
		return folder.Discard() // The disk was too full to start a holder.
	}
	return err
}
