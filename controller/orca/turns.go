package orca

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Turns lists a session's turns, oldest first, with what each has changed.
func (c *Client) Turns(ctx context.Context, session string) ([]wire.Turn, error) {
	return c.ops.Turns(ctx, api.Target{Session: session})
}

// DiffTurns returns what changed in a session's workspace from the start of the turn first to the end of the turn last.
// It fails with wire.CodeNoCheckpoint if the host lacks either snapshot.
func (c *Client) DiffTurns(ctx context.Context, session string, first, last int) (wire.Diff, error) {
	return c.ops.Diff(ctx, ops.DiffRequest{Session: api.Target{Session: session}, Turns: &wire.TurnRange{First: first, Last: last}})
}
