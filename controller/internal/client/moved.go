package client

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Successor returns the session that has taken the place of one that has moved. It is looked for by its id on the known
// hosts, because a host's word must not lead to a new connection, and another controller may have another name for the target.
func (c *Client) Successor(ctx context.Context, moved wire.Session) (wire.Session, error) {
	next, err := c.Find(ctx, moved.MovedTo.ID)
	if wire.CodeOf(err) == wire.CodeSessionNotFound || err == nil && (next.ID != moved.MovedTo.ID || next.MovedFrom == nil || next.MovedFrom.ID != moved.ID) {
		return moved, moved.MovedError()
	}
	return next, err
}

// redirect gives the new target for a prompt that a session has turned away because it has just moved.
// A user who named the old session by its host or its id is told instead.
func (c *Client) redirect(ctx context.Context, asked, bound api.Target) (api.Target, bool) {
	reply, err := c.Do(ctx, bound, wire.Call{Op: wire.OpShow})
	if err != nil || reply.Session.MovedTo == nil || asked.Host == "" && asked.Session != reply.Session.Name {
		return asked, false
	}
	next, err := c.Successor(ctx, *reply.Session)
	return api.Of(next), err == nil
}
