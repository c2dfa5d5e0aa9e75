package ops

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Turns lists a session's turns, oldest first, with what each has changed.
func (c *Client) Turns(ctx context.Context, session api.Target) ([]wire.Turn, error) {
	reply, err := c.Do(ctx, session, wire.Call{Op: wire.OpTurns})
	if err != nil {
		return nil, err
	}
	return append([]wire.Turn{}, reply.Turns...), nil
}
