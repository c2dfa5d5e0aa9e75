package orca

import (
	"cmp"
	"context"
	"iter"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Session asks a session's host for its current state.
func (c *Client) Session(ctx context.Context, session string) (wire.Session, error) {
	return c.ops.Show(ctx, api.Target{Session: session})
}

// Prompt returns once the prompt is on the host's disk. After
// wire.CodeOutcomeUnknown, repeating it with the same id is safe. Its turn can
// be followed from the delivery's cursor, and has its id.
func (c *Client) Prompt(ctx context.Context, session, id string, prompt wire.Prompt) (wire.Delivery, error) {
	return deliveryOf(c.ops.Send(ctx, ops.Send{Command: c.WithID(cmp.Or(id, c.id)).on(session), Prompt: prompt}))
}

// Ask sends a prompt, waits for that prompt's own turn through any outage, and returns what the provider said in it.
// A turn that does not complete fails with wire.CodeTurnFailed.
func (c *Client) Ask(ctx context.Context, session string, prompt wire.Prompt) (string, error) {
	result, err := c.ops.Send(ctx, ops.Send{Command: c.on(session), Prompt: prompt, Wait: new(ops.Wait)})
	if result == nil {
		return "", err
	}
	return result.Text, err
}

// Withdraw takes a waiting prompt off the queue, or dismisses one of unknown delivery.
func (c *Client) Withdraw(ctx context.Context, session, prompt string) (wire.Session, error) {
	return sessionOf(c.ops.Withdraw(ctx, c.on(session), prompt))
}

// Resend queues a prompt of unknown delivery again. The provider may then get it twice.
func (c *Client) Resend(ctx context.Context, session, prompt string) (wire.Delivery, error) {
	return deliveryOf(c.ops.Resend(ctx, c.on(session), prompt))
}

func deliveryOf(result *ops.Result, err error) (wire.Delivery, error) {
	if result == nil {
		return wire.Delivery{}, err
	}
	return *result.Delivery, err
}

// Follow gives every event after a cursor, or from the start, once and in order. It outlasts lost links, and ends when
// the session has exited.
func (c *Client) Follow(ctx context.Context, session string, after wire.Cursor) iter.Seq2[wire.Event, error] {
	return c.Read(ctx, session, wire.Read{After: after, Follow: true})
}

// Read returns the events that read selects, once and in order.
func (c *Client) Read(ctx context.Context, session string, read wire.Read) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		for events, err := range c.ops.Events(ctx, api.Target{Session: session}, read) {
			for _, event := range events {
				if !yield(event, nil) {
					return
				}
			}
			if err != nil {
				yield(wire.Event{}, err)
			}
		}
	}
}

// Answer approves, denies or answers a pending request. Name the request, or use WithID:
// otherwise a repeat decides whichever request is pending by then.
func (c *Client) Answer(ctx context.Context, session string, answer wire.Answer) (wire.Session, error) {
	return sessionOf(c.ops.Answer(ctx, c.on(session), answer))
}

// SetOptions changes the options that are not empty.
func (c *Client) SetOptions(ctx context.Context, session string, options wire.Options) (wire.Session, error) {
	return sessionOf(c.ops.SetOptions(ctx, c.on(session), options))
}

// ChangeTab renames, moves, closes or reopens a session's tab, or marks its news as seen.
func (c *Client) ChangeTab(ctx context.Context, session string, change wire.TabChange) (wire.Session, error) {
	return sessionOf(c.ops.ChangeTab(ctx, c.on(session), change))
}

// Type types keys into a terminal session.
func (c *Client) Type(ctx context.Context, session string, keys []byte) (wire.Session, error) {
	return sessionOf(c.ops.Type(ctx, c.on(session), keys))
}

// Screen returns a terminal session's screen as it is drawn, a line for each row.
func (c *Client) Screen(ctx context.Context, session string) ([]string, error) {
	_, rows, err := c.ops.Screen(ctx, api.Target{Session: session})
	return rows, err
}

// Interrupt ends the running turn; in a terminal it presses Ctrl-C.
func (c *Client) Interrupt(ctx context.Context, session string) (wire.Session, error) {
	return sessionOf(c.ops.Interrupt(ctx, c.on(session)))
}

// StopTask ends one of the tasks in the session's Background, and nothing else.
func (c *Client) StopTask(ctx context.Context, session, task string) (wire.Session, error) {
	return sessionOf(c.ops.StopTask(ctx, c.on(session), task))
}

// Stop ends the session's process and all that it started, and returns with the proof.
func (c *Client) Stop(ctx context.Context, session string) (wire.Session, error) {
	return sessionOf(c.ops.Stop(ctx, c.on(session)))
}

// Remove deletes an exited session and its history.
func (c *Client) Remove(ctx context.Context, session string) error {
	_, err := c.ops.Remove(ctx, c.on(session))
	return err
}

// Forget is Remove that also drops an unverifiable session, without calling it exited.
func (c *Client) Forget(ctx context.Context, session string) error {
	_, err := c.ops.Forget(ctx, c.on(session))
	return err
}

// Condition is something to wait for.
type Condition string

// The conditions.
const (
	// Idle means no turn, no request and an empty queue.
	Idle Condition = "idle"
	// Input means that a request waits for an answer.
	Input Condition = "input"
	// Held means that the session has a Hold.
	Held Condition = "hold"
	Exit Condition = "exit"
)

// Wait waits for a condition until ctx ends, and outlasts lost links. It fails
// with wire.CodeSessionExited if the session exits without meeting it.
func (c *Client) Wait(ctx context.Context, session string, condition Condition) (wire.Session, error) {
	return sessionOf(c.ops.Wait(ctx, session, string(condition)))
}
