package orca

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

func commentsOf(all ops.Comments, err error) ([]wire.Comment, error) { return all.Comments, err }

// Comments lists a session's review comments that have not been delivered, oldest first.
func (c *Client) Comments(ctx context.Context, session string) ([]wire.Comment, error) {
	return commentsOf(c.ops.Comments(ctx, api.Target{Session: session}))
}

// AddComment keeps a comment on the host, and returns all of them. It needs a Path, a Line and a Text.
func (c *Client) AddComment(ctx context.Context, session string, comment wire.Comment) ([]wire.Comment, error) {
	return commentsOf(c.ops.AddComment(ctx, c.on(session), comment))
}

// EditComment replaces the text of the comment with an id, and returns all of them.
func (c *Client) EditComment(ctx context.Context, session, comment, text string) ([]wire.Comment, error) {
	return commentsOf(c.ops.EditComment(ctx, c.on(session), comment, text))
}

// DeleteComment drops the comment with an id, and returns the rest.
func (c *Client) DeleteComment(ctx context.Context, session, comment string) ([]wire.Comment, error) {
	return commentsOf(c.ops.DeleteComment(ctx, c.on(session), comment))
}

// SendComments sends the comments as one prompt, and returns as Prompt does. They are cleared once it is accepted.
func (c *Client) SendComments(ctx context.Context, session string) (wire.Delivery, error) {
	return deliveryOf(c.ops.SendComments(ctx, c.on(session), nil))
}
