package orca

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// MoveOptions are the choices of a move.
type MoveOptions struct {
	// Dir, if set, is where the workspace goes.
	Dir string
	// Now interrupts a running turn, where the move would wait for its end.
	Now bool
	// Env holds NAME=VALUE pairs. They must include the variables that the session was started with.
	Env []string
}

// Move takes a session to another host, with its conversation and its work, and returns it as it is there.
// After wire.CodeUnverifiable or wire.CodeOutcomeUnknown, repeating the call finishes the move.
func (c *Client) Move(ctx context.Context, session, host string, options MoveOptions) (wire.Session, error) {
	command := ops.Command{Session: api.Target{Session: session}, ID: c.id}
	moved, err := c.ops.Move(ctx, ops.Move{Command: command, Host: host, Cwd: options.Dir, Now: options.Now, Env: options.Env})
	if err != nil {
		return wire.Session{}, err
	}
	return *moved.Session, nil
}

// MoveAll moves all the sessions of a host. With an error it returns those that did move.
func (c *Client) MoveAll(ctx context.Context, from, host string, options MoveOptions) ([]wire.Session, error) {
	outcomes, err := c.ops.MoveAll(ctx, from, ops.Move{Command: ops.Command{ID: c.id}, Host: host, Cwd: options.Dir, Now: options.Now, Env: options.Env})
	if err != nil {
		return nil, err
	}
	return succeeded(outcomes)
}
