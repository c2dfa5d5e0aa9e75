package gateway

import (
	"context"
	"errors"
	"syscall"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// stop has the holder end the session. A frozen holder is killed, and a new one does it.
func (g *gateway) stop(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return nil, err
	}
	reply, err := g.ask(ctx, folder, holder.Call{Call: call})
	if record, _ := folder.Read(); errors.Is(err, holder.ErrFrozen) && record != nil && record.Unended() && record.ThisBoot() {
		record.Run.Holder.Signal(syscall.SIGKILL)
		return g.ask(ctx, folder, holder.Call{Call: call})
	}
	return reply, err
}

// remove deletes an exited session. One that no holder can serve, because it is another machine's or cannot be read, is
// removed only with Force.
func (g *gateway) remove(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	if gone, done := g.registry.RemovedBy(call.ID); done {
		// A repeat still refers to the first removal, even if a new session has taken the name since.
		if named, _ := g.record(call.Session); named != nil && named.Session.Name != gone.Name {
			return nil, registry.Conflict(call.ID)
		}
		return &wire.Reply{Replayed: true, Session: gone}, nil
	}
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return nil, err
	}
	defer g.reporter.BeforeRemoval(context.WithoutCancel(ctx), folder)()
	reply, err := g.ask(ctx, folder, holder.Call{Call: call})
	if code := wire.CodeOf(err); err == nil || code == wire.CodeSessionLive || code == wire.CodeSessionNotFound {
		return reply, err
	}
	session, _ := judge(folder)
	noRoom := wire.CodeOf(err) == wire.CodeDiskFull && session.Verdict == wire.Exited
	if !noRoom && (!call.Force || session.Verdict == wire.Live) {
		return nil, err
	}
	return &wire.Reply{Session: &session}, folder.Remove(call.ID)
}

// outcome says whether a command was admitted. Without a session it is a start.
func (g *gateway) outcome(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	if session, done := g.registry.RemovedBy(call.ID); done && (call.Session == "" || call.Session == session.ID) {
		return &wire.Reply{Replayed: true, Session: session}, nil
	}
	folder, err := g.registry.Folder(call.Session)
	if call.Session == "" {
		if folder, err = g.registry.Claimed(registry.Claim{ID: call.ID}); folder == "" {
			return &wire.Reply{}, err
		}
	}
	if err != nil {
		return nil, err
	}
	return g.ask(ctx, folder, holder.Call{Call: call})
}
