package orca

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/patch"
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

// DiffSinceReview returns what has changed since MarkReviewed, or all changes if that has never been called.
func (c *Client) DiffSinceReview(ctx context.Context, session string) (wire.Diff, error) {
	return c.ops.Diff(ctx, ops.DiffRequest{Session: api.Target{Session: session}, New: true})
}

// MarkReviewed makes the session's present files the start of what is new.
func (c *Client) MarkReviewed(ctx context.Context, session string) error {
	return c.ops.MarkReviewed(ctx, api.Target{Session: session}, nil)
}

// Revert takes back a file's change, after a snapshot, or only its hunk with this number from 1. shown is what Diff
// returned for the default base. It fails with wire.CodeFileChanged if the file has changed since.
func (c *Client) Revert(ctx context.Context, session string, shown wire.Diff, path string, hunk int) error {
	for _, file := range patch.Parse(shown) {
		if file.Path == path {
			return c.ops.Revert(ctx, ops.Revert{Command: c.on(session), Path: path, From: file.From, Digest: file.Digest(), Hunk: hunk})
		}
	}
	return wire.Errorf(wire.CodeFileNotFound, "the diff has no file %s", path)
}

// UndoRevert takes back the last Revert that has not been undone, and returns its file's path.
func (c *Client) UndoRevert(ctx context.Context, session string) (string, error) {
	return c.ops.UndoRevert(ctx, c.on(session))
}
