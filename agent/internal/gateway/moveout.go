package gateway

import (
	"context"
	"math"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/move"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// moveOffer describes a session for a target's checks, or refuses one that cannot move. It changes nothing.
func (g *gateway) moveOffer(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	folder, record, files, err := g.departing(ctx, call)
	if err != nil {
		return nil, err
	}
	session := folder.Judge(record)
	step := &wire.MoveStep{Offer: &wire.MoveOffer{
		Name: session.Name, Provider: session.Provider, Conversation: session.Conversation, Options: session.Options, Env: session.Env,
		Earlier: record.EarlierIDs(), Attempt: record.RefusedMoves, Needs: files.Needs, Bytes: move.Size(folder, files),
	}}
	step.From = wire.Location{ID: session.ID, Registry: g.registryID}
	reply := &wire.Reply{Session: &session, Move: step}
	if reply.Replayed, err = g.movedBefore(ctx, folder, record, call.Move.Move); err != nil {
		return nil, err
	}
	// A source that has lost its provider can still be left.
	if proof, err := g.planner.Prove(ctx, session.Provider, call.Launch); err == nil {
		step.Offer.Version = proof.Catalog.Version
	}
	return reply, nil
}

// movedBefore reports whether a move with this command id has taken effect.
func (g *gateway) movedBefore(ctx context.Context, folder registry.Folder, record *registry.Record, asked wire.Move) (bool, error) {
	if asked.Command == "" {
		return false, nil
	}
	for _, hop := range record.Hops {
		if hop.Command == asked.Command && (hop.To.Host != asked.To.Host || hop.Dir != asked.Dir) {
			return false, registry.Conflict(asked.Command)
		}
		if hop.Command == asked.Command {
			return true, nil
		}
	}
	other, err := g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: wire.OpOutcome, ID: asked.Command}})
	if err == nil && other.Replayed {
		err = registry.Conflict(asked.Command)
	}
	return false, err
}

// departing gives a session that can move, with the files that it would take along.
func (g *gateway) departing(ctx context.Context, call wire.Call) (folder registry.Folder, record *registry.Record, files move.Files, err error) {
	if folder, err = g.registry.Folder(call.Session); err != nil {
		return "", nil, files, err
	}
	// The record is read first. If it says that nothing can change any more, the holder then writes the Departure.
	if record, err = folder.Read(); err == nil {
		err = holder.CheckMovable(record)
	}
	if err != nil {
		return "", nil, files, err
	}
	exported, err := g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: holder.OpExport, Move: call.Move}})
	if err == nil {
		files, err = move.List(folder, record, exported.Lines)
	}
	return folder, record, files, err
}

// moveSend sends what the target lacks of a session.
func (g *gateway) moveSend(ctx context.Context, conn *wire.Conn, call wire.Call) error {
	folder, record, files, err := g.departing(ctx, call)
	if err != nil {
		return err
	}
	if err := conn.Send(wire.TypeReply, wire.Reply{}); err != nil {
		return err
	}
	staged := *call.Move.Staged
	return move.Send(ctx, conn, move.Pass{
		Folder: folder, Record: record, Files: files.Paths, Staged: staged,
		Events:      g.reporter.Journal(ctx, folder)(staged.Events, math.MaxInt64),
		Checkpoints: g.storeOpener(ctx, call, &record.Session),
	})
}
