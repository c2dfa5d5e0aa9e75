package ops

import (
	"context"

	"orca-ctl.invalid/orca-ctl/wire"
)

// MarkViewed tells the host that a person has read a session up to the event with this number.
// The mark only moves forward. A host or holder that is too old to keep it answers CodeUnsupported.
func (c *Client) MarkViewed(ctx context.Context, command Command, seq uint64) (*Result, error) {
	return c.ChangeTab(ctx, command, wire.TabChange{Viewed: seq})
}
