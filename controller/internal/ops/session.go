package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Show asks a session's host for its current state.
func (c *Client) Show(ctx context.Context, session api.Target) (wire.Session, error) {
	reply, err := c.Do(ctx, session, wire.Call{Op: wire.OpShow})
	if err != nil {
		return wire.Session{}, err
	}
	return *reply.Session, nil
}

// Reconnect dials a session's host now, and returns once the session has answered. It changes nothing.
func (c *Client) Reconnect(ctx context.Context, session wire.Session) error {
	_, err := c.Do(ctx, api.Of(session), wire.Call{Op: wire.OpOutcome, ID: client.NewID()})
	return err
}

// Answer approves, denies or answers a pending request.
func (c *Client) Answer(ctx context.Context, command Command, answer wire.Answer) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpAnswer, Answer: &answer})
}

// Interrupt ends the running turn; in a terminal it presses Ctrl-C.
func (c *Client) Interrupt(ctx context.Context, command Command) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpInterrupt})
}

// StopTask ends one of the session's background tasks, and nothing else.
func (c *Client) StopTask(ctx context.Context, command Command, task string) (*Result, error) {
	if task == "" {
		return nil, wire.Errorf(wire.CodeUsage, "name a background task by its id; `orca-ctl ps` shows them")
	}
	return c.change(ctx, command, wire.Call{Op: wire.OpStopTask, Target: task})
}

// Stop ends a session's process and all that it started, and returns with the proof.
func (c *Client) Stop(ctx context.Context, command Command) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpStop})
}

// Remove deletes an exited session and its history.
func (c *Client) Remove(ctx context.Context, command Command) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpRemove})
}

// Forget is Remove that also drops an unverifiable session, without calling it exited.
func (c *Client) Forget(ctx context.Context, command Command) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpRemove, Force: true})
}

// SetOptions changes the options that are not empty.
func (c *Client) SetOptions(ctx context.Context, command Command, options wire.Options) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpSet, Options: &options})
}

// ChangeTab edits a session's tab, or marks its news as seen.
func (c *Client) ChangeTab(ctx context.Context, command Command, change wire.TabChange) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpTab, Tab: &change})
}

// SwitchTo opens a session's tab, and has every open panel show it.
func (c *Client) SwitchTo(ctx context.Context, command Command) (*Result, error) {
	result, err := c.ChangeTab(ctx, command, wire.TabChange{Closed: new(false)})
	if err != nil {
		return nil, err
	}
	return result, c.Focus(ctx, *result.Session)
}

// StopAndClose stops a session and closes its tab.
func (c *Client) StopAndClose(ctx context.Context, command Command) (*Result, error) {
	stopped, err := c.Stop(ctx, command)
	if err != nil || stopped.Replayed && stopped.Session.Verdict != wire.Exited {
		return stopped, err // It has been resumed since the first time.
	}
	return c.ChangeTab(ctx, On(*stopped.Session), wire.TabChange{Closed: new(true)})
}

// Request reads the whole of a pending request, whose event lies just after the cursor.
func (c *Client) Request(ctx context.Context, session api.Target, id string, after wire.Cursor) (*wire.Request, error) {
	for events, err := range c.Events(ctx, session, wire.Read{After: after}) {
		for _, e := range events {
			if e.Kind == wire.KindRequest && e.ID == id && e.Request != nil {
				if e.Cut > 0 {
					e.Request.Summary += fmt.Sprintf(" (%d bytes of this request were too many to keep, and are not shown)", e.Cut)
				}
				return e.Request, nil
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("it is not in the journal; open the session")
}

// CompletePath lists the paths that start with typed, on a host or in a session's folder.
// It leaves out those with characters that cannot be typed.
func (c *Client) CompletePath(ctx context.Context, target api.Target, typed string) ([]string, error) {
	reply, err := c.Do(ctx, target, wire.Call{Op: wire.OpComplete, Place: &wire.Place{Path: typed}})
	return slices.DeleteFunc(reply.Lines, func(path string) bool { return plain.Line(path) != path }), err
}
