package ops

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/wire"
)

// HoldQueue lets the running turn end, and starts no other until ReleaseQueue.
func (c *Client) HoldQueue(ctx context.Context, command Command) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpHold})
}

// ReleaseQueue ends the hold that the session shows. A provider that was rate limited or logged out is tried now.
func (c *Client) ReleaseQueue(ctx context.Context, command Command) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpRelease})
}

// Retry has the last failed turn taken up again by a new prompt, ahead of all that waits. Its result is as Send's.
func (c *Client) Retry(ctx context.Context, command Command, wait *Wait) (*Result, error) {
	return c.sendPrompt(ctx, command, wire.Call{Op: wire.OpRetry}, wait)
}

// EditPrompt replaces the text of a waiting prompt. That keeps its place and its images, and gets the command's id.
func (c *Client) EditPrompt(ctx context.Context, command Command, prompt, text string) (*Result, error) {
	return c.sendPrompt(ctx, command, wire.Call{Op: wire.OpEditPrompt, Target: prompt, Prompt: &wire.Prompt{Text: text}}, nil)
}

// MovePrompt gives a waiting prompt a place among those that wait, from 1. A place past the end is the last.
func (c *Client) MovePrompt(ctx context.Context, command Command, prompt string, position int) (*Result, error) {
	if position < 1 {
		return nil, wire.Errorf(wire.CodeUsage, "a place in the queue is a number from 1, which is sent next")
	}
	return c.change(ctx, command, wire.Call{Op: wire.OpMovePrompt, Target: prompt, Position: position})
}

// warnOfHold says why a session's queue does not move, unless last says the same. It returns what holds now.
func (c *Client) warnOfHold(session *wire.Session, last string) string {
	advice := inbox.HoldAdvice(session)
	if advice != "" && advice != last {
		c.warn("%s is %s", Label(session), advice)
	}
	return advice
}
