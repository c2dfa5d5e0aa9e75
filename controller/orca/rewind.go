package orca

import (
	"context"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Rewind takes a session's files and conversation back to the end of a turn, or undoes the last rewind.
// The caveats say what it could not take back, and name the other live sessions in its folder.
func (c *Client) Rewind(ctx context.Context, session string, rewind wire.Rewind) (after wire.Session, caveats []string, err error) {
	result, err := c.ops.Rewind(ctx, c.on(session), rewind)
	if err != nil {
		return wire.Session{}, nil, err
	}
	return *result.Session, result.Caveats(), nil
}

// ForkAt is Fork from the conversation as it was when a turn ended. A worktree that spec names gets that turn's files.
func (c *Client) ForkAt(ctx context.Context, parent string, turn int, spec Spec) (wire.Session, error) {
	start := c.startOf(spec)
	start.Session.At = &turn
	return sessionOf(c.ops.Fork(ctx, parent, start))
}
