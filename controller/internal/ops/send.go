package ops

import (
	"context"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Wait has an operation wait for its prompt's turn, or for its command to exit.
type Wait struct {
	// Timeout is none if it is zero.
	Timeout time.Duration
	// Event, if set, gets the turn's events or the command's output as they come.
	// Without it, a request that waits is reported as a warning, and a command's last lines are the result's Text.
	Event func(wire.Event)
}

// Within returns a context that times out with an error that names what. A zero timeout means none.
func Within(ctx context.Context, timeout time.Duration, what string) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, wire.Errorf(wire.CodeTimeout, "gave up waiting for %s after %v; the session goes on", what, timeout))
}

// CheckPrompt refuses a prompt that is empty or past a limit.
func CheckPrompt(prompt wire.Prompt) error { return (&wire.Call{Prompt: &prompt}).Check() }

// Send is a prompt for a session.
type Send struct {
	Command
	Prompt wire.Prompt
	// Wait is nil to return once the prompt is on the host's disk.
	Wait *Wait
}

// Send queues a prompt. There is a result if the host has the prompt, also if that was then rejected or its turn failed.
// One that is waited for is tried even during a usage limit, unless others wait or it is to hold on a failure.
func (c *Client) Send(ctx context.Context, send Send) (*Result, error) {
	call := wire.Call{Op: wire.OpPrompt, Prompt: &send.Prompt, TryNow: send.Wait != nil && !send.Prompt.HoldOnFailure}
	return c.sendPrompt(ctx, send.Command, call, send.Wait)
}

// sendPrompt makes a call that queues a prompt, and waits for its turn unless wait is nil.
func (c *Client) sendPrompt(ctx context.Context, command Command, call wire.Call, wait *Wait) (*Result, error) {
	result, err := c.change(ctx, command, call)
	if err != nil {
		return nil, err
	}
	if err := result.undelivered(); err != nil || wait == nil {
		return result, err
	}
	return result, c.awaitTurn(ctx, result, *wait, call.Prompt != nil && call.Prompt.Steer)
}

// Withdraw takes a waiting prompt off the queue, or dismisses one of unknown delivery.
func (c *Client) Withdraw(ctx context.Context, command Command, prompt string) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpWithdraw, Target: prompt})
}

// Resend queues a prompt of unknown delivery again, under the command's id.
func (c *Client) Resend(ctx context.Context, command Command, prompt string) (*Result, error) {
	return c.sendPrompt(ctx, command, wire.Call{Op: wire.OpResend, Target: prompt}, nil)
}

func (r *Result) undelivered() error { return undelivered(r.Session, r.Delivery) }

// undelivered returns an error if a prompt was rejected, or its delivery is unknown.
func undelivered(session *wire.Session, delivery *wire.Delivery) error {
	name := Label(session)
	switch {
	case delivery == nil:
	case delivery.State == wire.StateRejected:
		return wire.Errorf(wire.CodePromptRejected, "the prompt for %s was rejected: %s; open the session with `orca-ctl attach %s`", name, delivery.Reason, plain.Quote(name))
	case delivery.State == wire.StateUnknown:
		return wire.Errorf(wire.CodeOutcomeUnknown, "the delivery of prompt %s is unknown: %s; to send it again deliberately, run `orca-ctl queue resend %s %s`",
			delivery.ID, delivery.Reason, plain.Quote(name), plain.Quote(delivery.ID))
	}
	return nil
}
