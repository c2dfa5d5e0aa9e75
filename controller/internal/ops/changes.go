package ops

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// DiffRequest asks what a session has changed.
type DiffRequest struct {
	Session api.Target
	// Base is the revision to compare with. Empty means the default.
	Base string
	// Turns, if set, replaces Base: the diff is that of these turns.
	Turns *wire.TurnRange
	// New replaces Base with the files as they were last marked as reviewed, if they ever were.
	New bool
	// Summary leaves the patch out.
	Summary bool
}

// Diff returns what differs in a session's worktree from its base, committed or not.
func (c *Client) Diff(ctx context.Context, request DiffRequest) (wire.Diff, error) {
	reply, err := c.Do(ctx, request.Session, wire.Call{Op: wire.OpDiff, Base: request.Base, Turns: request.Turns, SinceReview: request.New, Summary: request.Summary})
	if err != nil {
		return wire.Diff{}, err
	}
	diff := *reply.Diff
	if request.Summary { // An older host sends the patch anyway.
		diff.Patch, diff.TooLarge = nil, false
	}
	return diff, nil
}
