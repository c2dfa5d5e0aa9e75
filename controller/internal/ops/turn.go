package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// turn picks the events that belong to one prompt out of a session's journal.
type turn struct {
	delivery *wire.Delivery
	// steered says that the prompt may join a turn that another began.
	steered bool
	running bool
	// gap says that events are missing.
	gap  bool
	text strings.Builder
	// end is the event that ended the turn.
	end *wire.Event
}

// add takes the next event, and reports whether it is part of the turn's content.
func (t *turn) add(event wire.Event) bool {
	forPrompt := event.ID == t.delivery.ID
	t.gap = t.gap || event.Kind == wire.KindGap
	switch {
	case event.Kind == wire.KindDelivery && forPrompt:
		t.delivery.State, t.delivery.Reason = event.State, event.Reason
		t.running = t.running || t.steered && event.State == wire.StateAccepted
	case event.Kind == wire.KindTurn && event.State == wire.StateStarted:
		t.running = t.running || forPrompt
	case event.Kind == wire.KindTurn && (forPrompt || t.running && t.steered):
		t.end = &event
	case event.Kind == wire.KindText && t.running:
		t.text.WriteString(event.Text)
		return true
	case event.Kind != wire.KindPrompt && event.Kind != wire.KindDelivery:
		return t.running
	}
	return false
}

// over reports whether the prompt's turn has ended, or the prompt was rejected.
func (t *turn) over() bool { return t.end != nil || t.delivery.State == wire.StateRejected }

// failure says why a turn that is over did not complete, if it did not.
func (t *turn) failure(session *wire.Session) error {
	if err := undelivered(session, t.delivery); err != nil || t.end.State == wire.StateCompleted {
		return err
	}
	how := "failed"
	if t.end.State == wire.StateInterrupted {
		how = "was interrupted"
	}
	return wire.Errorf(wire.CodeTurnFailed, "the turn in %s %s: %s", Label(session), how, cmp.Or(t.end.Reason, "see `orca-ctl logs`"))
}

// awaitTurn waits for the turn of the result's prompt, and brings the result up to date. A turn that does not complete is a failure.
func (c *Client) awaitTurn(ctx context.Context, result *Result, wait Wait, steered bool) error {
	ctx, cancel := Within(ctx, wait.Timeout, "the turn")
	defer cancel()
	session, t := result.Session, turn{delivery: result.Delivery, steered: steered}
	defer func() { result.Text = t.text.String() }()
	// A turn that ended before this command may have been trimmed from the journal. Following would then wait for ever.
	endedBefore := result.Replayed && !session.InTurn && t.delivery.State == wire.StateAccepted
	var hold string
	if t.delivery.State == wire.StateQueued {
		hold = c.warnOfHold(session, hold)
	}
	for events, err := range c.Quiet().Events(ctx, api.Of(*session), wire.Read{After: t.delivery.Cursor, Follow: !endedBefore}) {
		if err != nil {
			return err
		}
		for _, event := range events {
			switch content := t.add(event); {
			case wait.Event != nil && content:
				wait.Event(event)
			case wait.Event == nil && event.Request != nil:
				c.warn("%s waits for an answer to %s: %s", Label(session), event.ID, event.Request.Summary)
			}
			if t.over() {
				c.refresh(ctx, result)
				return t.failure(session)
			}
		}
		if t.delivery.State == wire.StateUnknown {
			break
		}
		if t.delivery.State == wire.StateQueued && slices.ContainsFunc(events, mayHold) {
			c.refresh(ctx, result)
			hold = c.warnOfHold(result.Session, hold)
		}
	}
	c.refresh(ctx, result)
	if err := undelivered(session, t.delivery); err != nil {
		return err
	}
	if endedBefore {
		return wire.Errorf(wire.CodeOutcomeUnknown, "the prompt was accepted and its turn is over, but %s no longer has the history that says how it ended", Label(session))
	}
	return wire.Errorf(wire.CodeSessionExited, "%s exited before the prompt's turn; the prompt is %s, and `orca-ctl resume` goes on from there", Label(session), t.delivery.State)
}

// mayHold reports whether the queue can have come to a hold with this event.
func mayHold(event wire.Event) bool {
	return event.Kind == wire.KindStatus || event.Kind == wire.KindTurn && event.State != wire.StateStarted && event.State != wire.StateCompleted
}

// refresh updates the result's session after a wait.
func (c *Client) refresh(ctx context.Context, result *Result) {
	// The record may lag behind the events that were just read. The holder, which this call asks, does not.
	reply, err := c.Quiet().Do(ctx, api.Of(*result.Session), wire.Call{Op: wire.OpOutcome, ID: result.Delivery.ID})
	if err == nil && reply.Session != nil && reply.Session.MovedTo != nil {
		if next, err := c.Successor(ctx, *reply.Session); err == nil {
			result.Session = &next
			c.refresh(ctx, result)
			return
		}
	}
	if err == nil {
		result.Session = reply.Session
	}
}
