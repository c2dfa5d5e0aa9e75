// Package orca drives orca-ctl's sessions from Go, on any host.
//
// A Client talks to the user's background controller, and starts it from the
// installed orca-ctl if need be. It asks no questions: a host that needs a
// password must have been reached from a terminal. Errors have a wire.Code.
//
// A session is named as on the command line: HOST/NAME, a name or an id.
package orca

import (
	"cmp"
	"context"
	"iter"
	"os"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Options says which orca-ctl to use. ORCA_CTL_HOME and ORCA_CTL_SSH_CONFIG are read from its environment.
type Options = runtimes.Options

// Spec describes a session to start.
type Spec = runtimes.Spec

// Client is safe for concurrent use. It holds no connection between calls, and needs no closing.
type Client struct {
	inner *client.Client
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
	inner, err := client.New(program, options.Env)
	if err != nil {
		return nil, err
	}
	return &Client{inner: inner}, nil
}

// Start starts a session through the routing decision. It takes effect at most
// once for one id; with an empty id, once for this call. If the session runs but
// its prompt was rejected, both the session and an error are returned.
func (c *Client) Start(ctx context.Context, id string, spec Spec) (wire.Session, error) {
	host := cmp.Or(spec.Host, hosts.Local)
	if spec.After != 0 {
		return c.resume(ctx, wire.Session{Host: host, ID: spec.Name, Fence: spec.After}, spec)
	}
	if host == hosts.Local {
		spec.Dir = cmp.Or(spec.Dir, ".") // Not the folder that config.toml prefers.
	}
	start := wire.Start{Name: spec.Name, Owner: spec.Owner, Provider: spec.Provider, Command: spec.Command, Cwd: spec.Dir, Options: spec.Options}
	if spec.Prompt != "" {
		start.Prompt = &wire.Prompt{Text: spec.Prompt}
	}
	reply, err := c.inner.Start(ctx, host, start, client.Launch{ID: id, Want: spec.Route, Env: spec.Env})
	if err != nil {
		return wire.Session{}, err
	}
	return *reply.Session, client.Undelivered(reply.Session, reply.Delivery)
}

func (c *Client) resume(ctx context.Context, ended wire.Session, spec Spec) (wire.Session, error) {
	if spec.Name == "" {
		return wire.Session{}, wire.Errorf(wire.CodeUsage, "Spec.After needs the Name of the session to continue")
	}
	reply, err := c.inner.Resume(ctx, ended, client.Launch{ID: client.ResumeID(ended), Want: spec.Route, Env: spec.Env})
	if err != nil {
		return wire.Session{}, err
	}
	return *reply.Session, nil
}

// Session asks a session's host how it stands.
func (c *Client) Session(ctx context.Context, session string) (wire.Session, error) {
	return c.change(ctx, session, wire.Call{Op: wire.OpShow})
}

// Prompt returns once the prompt is on the host's disk. After
// wire.CodeOutcomeUnknown, repeating it with the same id is safe. Its turn can
// be followed from the delivery's cursor, and has its id.
func (c *Client) Prompt(ctx context.Context, session, id string, prompt wire.Prompt) (wire.Delivery, error) {
	reply, err := c.inner.Do(ctx, api.Target{Session: session}, wire.Call{Op: wire.OpPrompt, ID: id, Prompt: &prompt})
	if err != nil {
		return wire.Delivery{}, err
	}
	return *reply.Delivery, client.Undelivered(reply.Session, reply.Delivery)
}

// Follow gives every event behind a cursor, or from the start, once and in
// order. It outlasts lost links, and ends when the session has exited.
func (c *Client) Follow(ctx context.Context, session string, after wire.Cursor) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		for events, err := range c.inner.Events(ctx, api.Target{Session: session}, wire.Read{After: after, Follow: true}) {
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

// Answer approves, denies or answers a pending request.
func (c *Client) Answer(ctx context.Context, session string, answer wire.Answer) (wire.Session, error) {
	return c.change(ctx, session, wire.Call{Op: wire.OpAnswer, Answer: &answer})
}

// Interrupt ends the running turn; in a terminal it presses Ctrl-C.
func (c *Client) Interrupt(ctx context.Context, session string) (wire.Session, error) {
	return c.change(ctx, session, wire.Call{Op: wire.OpInterrupt})
}

// StopTask ends one of the tasks in the session's Background, and nothing else.
func (c *Client) StopTask(ctx context.Context, session, task string) (wire.Session, error) {
	return c.change(ctx, session, wire.Call{Op: wire.OpStopTask, Target: task})
}

// Stop ends the session's process and all that it started, and returns with the proof.
func (c *Client) Stop(ctx context.Context, session string) (wire.Session, error) {
	return c.change(ctx, session, wire.Call{Op: wire.OpStop})
}

func (c *Client) change(ctx context.Context, session string, call wire.Call) (wire.Session, error) {
	reply, err := c.inner.Do(ctx, api.Target{Session: session}, call)
	if err != nil {
		return wire.Session{}, err
	}
	return *reply.Session, nil
}

// Condition is something to wait for.
type Condition string

// The conditions.
const (
	// Idle means no turn, no request and an empty queue.
	Idle Condition = "idle"
	// Input means that a request waits for an answer.
	Input Condition = "input"
	Exit  Condition = "exit"
)

// Wait waits for a condition until ctx ends, and outlasts lost links. It fails
// with wire.CodeSessionExited if the session exits without meeting it.
func (c *Client) Wait(ctx context.Context, session string, condition Condition) (wire.Session, error) {
	found, err := c.inner.Find(ctx, session)
	if err != nil {
		return found, err
	}
	return c.inner.Await(ctx, found, string(condition))
}
