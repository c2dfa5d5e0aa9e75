// Package orca does from Go what the orca-ctl command does, on any host.
//
// A Client talks to the user's background controller, and starts it from the
// installed orca-ctl if need be. It asks no questions: a host that needs a
// password must have been reached from a terminal. Errors have a wire.Code.
//
// A session is named as on the command line: HOST/NAME, a name or an id.
// An empty host is this machine.
package orca

import (
	"cmp"
	"os"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Options says which orca-ctl to use. ORCA_CTL_HOME and ORCA_CTL_SSH_CONFIG are read from its environment.
type Options = runtimes.Options

// Spec describes a session to start.
type Spec = runtimes.Spec

// Client is safe for concurrent use. It holds no connection between calls, and needs no closing.
type Client struct {
	ops *ops.Client
	// id is that of the changes made through this client, or empty for a new one each time.
	id string
}

// New makes a client. It contacts nothing yet.
func New(options Options) (*Client, error) {
	program, err := spawn.LookPath(cmp.Or(options.Program, "orca-ctl"))
	if err != nil {
		return nil, wire.Errorf(wire.CodeRuntimeUnavailable, "%v; install orca-ctl, or set Options.Program", err)
	}
	if options.Env == nil {
		options.Env = os.Environ()
	}
	inner, err := ops.New(program, options.Env)
	if err != nil {
		return nil, err
	}
	inner.Trust, inner.Warn = options.Trust, options.Warn
	return &Client{ops: inner}, nil
}

// WithID returns a client for one change, which takes effect at most once however often it is
// repeated with this id. Do repeat it after wire.CodeOutcomeUnknown. Another change to the same
// session under the same id fails with wire.CodeConflict.
func (c *Client) WithID(id string) *Client { return &Client{ops: c.ops, id: id} }

func (c *Client) on(session string) ops.Command {
	return ops.Command{Session: api.Target{Session: session}, ID: c.id}
}

// sessionOf returns the session of an operation's result, also beside an error.
func sessionOf(result *ops.Result, err error) (wire.Session, error) {
	if result == nil || result.Session == nil {
		return wire.Session{}, err
	}
	return *result.Session, err
}
