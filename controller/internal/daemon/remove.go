package daemon

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// sessionFor is find, but lets a repeated removal through to the host, which remembers it.
func (conn *connection) sessionFor(c *caller, target api.Target) (*wire.Session, error) {
	session, err := conn.find(c.ctx, target)
	if c.Call.Op == wire.OpRemove && wire.CodeOf(err) == wire.CodeSessionNotFound {
		if gone := conn.removedBy(c.ctx, c.Call.ID); gone != nil {
			return gone, nil
		}
	}
	return session, err
}

func (conn *connection) removedBy(ctx context.Context, id string) *wire.Session {
	before, _ := conn.ask(ctx, wire.Call{Op: wire.OpOutcome, ID: id})
	// The id of a start is answered too, with a session that has a process.
	if before.Session == nil || before.Session.Fence > 0 || !before.Replayed || vetReply(before) != nil {
		return nil
	}
	return before.Session
}

// removedBefore looks on the connected hosts for the session that the caller's id has removed.
func (f *fleet) removedBefore(c *caller, notFound error) (*wire.Session, error) {
	for _, name := range f.names() {
		var conn *connection
		f.mu.Lock()
		if p := f.peers[f.known[name].Key]; p != nil {
			conn = p.conn
		}
		f.mu.Unlock()
		if conn == nil {
			continue
		}
		// One host's silence must not hold up the command.
		ctx, cancel := context.WithTimeout(c.ctx, searchTimeout)
		gone := conn.removedBy(ctx, c.Call.ID)
		if cancel(); gone != nil {
			gone.Host = name
			return gone, nil
		}
	}
	return nil, notFound
}

// forget serves `rm --forget` for a session that no host can be asked about. For any other call it returns why.
func (p *peer) forget(c *caller, target api.Target, why error) error {
	found := p.lastSeen(target)
	if c.Call.Op != wire.OpRemove || !c.Call.Force || len(found) != 1 || c.ctx.Err() != nil {
		return why
	}
	p.remember(func() {
		delete(p.Sessions, found[0].ID)
		delete(p.Strays, found[0].ID)
	})
	return c.reply(target.Host, wire.Reply{Session: &found[0]})
}
