package orca

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// WaitAll is Wait for sessions that are named, or that match a pattern such as fix-* or gpu1/*.
// With an error it returns those that did meet the condition.
func (c *Client) WaitAll(ctx context.Context, condition Condition, sessions ...string) ([]wire.Session, error) {
	outcomes, err := c.ops.WaitAll(ctx, c.ops.SelectSessions(ctx, sessions), string(condition), false)
	if err != nil {
		return nil, err
	}
	return succeeded(outcomes)
}

// WaitAny is WaitAll that returns the first session to meet the condition.
func (c *Client) WaitAny(ctx context.Context, condition Condition, sessions ...string) (wire.Session, error) {
	if len(sessions) == 0 {
		return wire.Session{}, wire.Errorf(wire.CodeUsage, "name at least one session")
	}
	outcomes, err := c.ops.WaitAll(ctx, c.ops.SelectSessions(ctx, sessions), string(condition), true)
	if err != nil {
		return wire.Session{}, err
	}
	met, err := succeeded(outcomes)
	if err != nil {
		return wire.Session{}, err
	}
	return met[0], nil
}

// StopAll is Stop for names and patterns. With an error it returns those that did stop.
func (c *Client) StopAll(ctx context.Context, sessions ...string) ([]wire.Session, error) {
	return succeeded(c.ops.ChangeAll(ctx, c.ops.SelectSessions(ctx, sessions), c.id, (*ops.Client).Stop))
}

// RemoveAll is Remove for names and patterns. It returns those that it removed, also with an error.
func (c *Client) RemoveAll(ctx context.Context, sessions ...string) ([]wire.Session, error) {
	return succeeded(c.ops.ChangeAll(ctx, c.ops.SelectForRemoval(ctx, sessions), c.id, (*ops.Client).Remove))
}

// succeeded returns the sessions of the outcomes that are OK, and joins the errors of the others.
func succeeded(outcomes []ops.Outcome) (sessions []wire.Session, err error) {
	for _, o := range outcomes {
		if o.OK {
			sessions = append(sessions, *o.Session)
		} else {
			err = errors.Join(err, fmt.Errorf("%s: %w", strings.TrimPrefix(o.Host+"/"+o.Name, "/"), o.Error))
		}
	}
	return sessions, err
}
