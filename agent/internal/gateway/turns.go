package gateway

import (
	"cmp"
	"context"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// checkpoints returns the store of the call's session.
func (g *gateway) checkpoints(ctx context.Context, call wire.Call) (*checkpoint.Store, error) {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return nil, err
	}
	record, err := folder.Read()
	if err != nil {
		return nil, err
	}
	return g.storeOpener(ctx, call, &record.Session)(folder)
}

// storeOpener gives the function that opens a folder's store for the workspace of this session.
func (g *gateway) storeOpener(ctx context.Context, call wire.Call, session *wire.Session) func(registry.Folder) (*checkpoint.Store, error) {
	return func(folder registry.Folder) (*checkpoint.Store, error) {
		in, err := g.git(ctx, call, "")
		return checkpoint.Open(folder.Checkpoints(), in.In(checkpoint.Root(session, environ.Home(in.Program.Env)))), err
	}
}

// turnSnapshots returns the snapshots between which the call's turns ran. For a turn that still runs, it takes one.
func (g *gateway) turnSnapshots(ctx context.Context, call wire.Call, store *checkpoint.Store) (from, to checkpoint.ID, err error) {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return "", "", err
	}
	listed, err := g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: wire.OpTurns, Session: call.Session}})
	if err != nil {
		return "", "", err
	}
	first, firstErr := wire.FindTurn(listed.Turns, max(call.Turns.First, 1))
	last, lastErr := wire.FindTurn(listed.Turns, call.Turns.Last)
	switch {
	case firstErr != nil || lastErr != nil:
		return "", "", cmp.Or(firstErr, lastErr)
	case first.Start == "":
		return "", "", first.NoCheckpointError()
	case last.State == wire.StateStarted:
		now, err := store.Take(ctx, nil)
		if err != nil {
			return "", "", err
		}
		return checkpoint.ID(first.Start), now.ID, nil
	case last.End == "":
		return "", "", last.NoCheckpointError()
	}
	return checkpoint.ID(first.Start), checkpoint.ID(last.End), nil
}
