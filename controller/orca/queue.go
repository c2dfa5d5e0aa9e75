package orca

import (
	"context"

	"orca-ctl.invalid/orca-ctl/wire"
)

// HoldQueue lets the running turn end, and starts no other until ReleaseQueue.
func (c *Client) HoldQueue(ctx context.Context, session string) (wire.Session, error) {
	return sessionOf(c.ops.HoldQueue(ctx, c.on(session)))
}

// ReleaseQueue ends the session's Hold. A provider that was rate limited or logged out is tried now.
func (c *Client) ReleaseQueue(ctx context.Context, session string) (wire.Session, error) {
	return sessionOf(c.ops.ReleaseQueue(ctx, c.on(session)))
}

// Retry has the last failed turn taken up again by a new prompt, ahead of all that waits. It returns as Prompt does.
func (c *Client) Retry(ctx context.Context, session string) (wire.Delivery, error) {
	return deliveryOf(c.ops.Retry(ctx, c.on(session), nil))
}

// EditPrompt replaces the text of a waiting prompt. That keeps its place and its images, and has the delivery's id from now on.
func (c *Client) EditPrompt(ctx context.Context, session, prompt, text string) (wire.Delivery, error) {
	return deliveryOf(c.ops.EditPrompt(ctx, c.on(session), prompt, text))
}

// MovePrompt gives a waiting prompt a place among those that wait, from 1.
func (c *Client) MovePrompt(ctx context.Context, session, prompt string, position int) (wire.Session, error) {
	return sessionOf(c.ops.MovePrompt(ctx, c.on(session), prompt, position))
}
