package orca

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// LandOptions say how to land a session's work. Only Way is needed.
type LandOptions struct {
	Way wire.LandWay
	// Into is the base branch, if not the one that the worktree was made from.
	Into string
	// As is the branch of the clone in the current folder, for wire.LandHere, if not the same name as on the host.
	As string
	// Message is made from the session's first prompt if it is empty.
	Message string
	Squash  bool
	// Remove stops the session afterwards, and removes its worktree.
	Remove bool
}

// Land commits what a session has left uncommitted, and merges, pushes or fetches its branch. After a conflict or a
// failed hook nothing has changed, and the error's remedy has a prompt for the agent as its argument.
// If only the removal fails, both the outcome and the error are returned.
func (c *Client) Land(ctx context.Context, session string, options LandOptions) (wire.Landed, error) {
	landed, err := c.ops.Land(ctx, ops.Land{
		Command: ops.Command{Session: api.Target{Session: session}, ID: c.id},
		Way:     options.Way, Into: options.Into, As: options.As, Message: options.Message, Squash: options.Squash, Remove: options.Remove,
	})
	if landed == nil {
		return wire.Landed{}, err
	}
	return landed.Landed, err
}
