package daemon

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// sessionFor is like find, but lets a repeated removal through to the host, which has recorded its outcome.
func (conn *connection) sessionFor(c *caller, target api.Target) (*wire.Session, error) {
	session, err := conn.find(c.ctx, target)
	if mayBeRepeatedRemoval(c, target, session, err) {
		if gone := conn.removedBy(c.ctx, c.Call.ID); gone != nil {
			return gone, nil
		}
	}
	return session, err
}

// mayBeRepeatedRemoval reports whether a removal has found no session, or one that its word may only name since the first try.
func mayBeRepeatedRemoval(c *caller, target api.Target, found *wire.Session, err error) bool {
	return c.Call.Op == wire.OpRemove && (wire.CodeOf(err) == wire.CodeSessionNotFound || err == nil && namedByBranch(found, target.Session))
}

func (conn *connection) removedBy(ctx context.Context, id string) *wire.Session {
	before, _ := conn.ask(ctx, wire.Call{Op: wire.OpOutcome, ID: id})
	// The id may belong to a start instead, whose session has had a process.
	if before.Session == nil || before.Session.Fence > 0 || !before.Replayed || sanitizeReply(before) != nil {
		return nil
	}
	return before.Session
}

// removedBefore looks on the connected hosts for the session that the caller's id has removed.
func (f *fleet) removedBefore(c *caller) *wire.Session {
	for _, name := range f.names() {
		var conn *connection
		f.mu.Lock()
		if r := f.remotes[f.known[name].Key]; r != nil {
			conn = r.conn
		}
		f.mu.Unlock()
		if conn == nil {
			continue
		}
		// One unresponsive host must not hold up the command.
		ctx, cancel := context.WithTimeout(c.ctx, searchTimeout)
		gone := conn.removedBy(ctx, c.Call.ID)
		if cancel(); gone != nil {
			gone.Host = name
			return gone
		}
	}
	return nil
}

// forget serves `rm --forget` for a session that no host can be asked about. For any other call it returns why.
func (r *remote) forget(c *caller, target api.Target, why error) error {
	found := r.lastSeen(target)
	if c.Call.Op != wire.OpRemove || !c.Call.Force || len(found) != 1 || c.ctx.Err() != nil {
		return why
	}
	r.updateAndSave(func() {
		delete(r.Sessions, found[0].ID)
		delete(r.Orphans, found[0].ID)
	})
	return c.reply(target.Host, wire.Reply{Session: &found[0]})
}
