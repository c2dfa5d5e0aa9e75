package orca

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Start starts a session through the routing decision. It takes effect at most
// once for one id; with an empty id, once for this call. If the session runs but
// its prompt was rejected, both the session and an error are returned.
func (c *Client) Start(ctx context.Context, id string, spec Spec) (wire.Session, error) {
	start := c.WithID(cmp.Or(id, c.id)).startOf(spec)
	if spec.After == 0 {
		if start.Host == hosts.Local && !spec.Push {
			start.Session.Cwd = cmp.Or(spec.Dir, ".") // Not the folder that config.toml prefers.
		}
		return sessionOf(c.ops.Start(ctx, start))
	}
	if spec.Name == "" {
		return wire.Session{}, wire.Errorf(wire.CodeUsage, "Spec.After needs the Name of the session to continue")
	}
	return sessionOf(c.ops.ResumeRun(ctx, wire.Session{Host: start.Host, ID: spec.Name, Fence: spec.After}, start.Launch))
}

func (c *Client) startOf(spec Spec) ops.Start {
	start := ops.Start{
		Host:    cmp.Or(spec.Host, hosts.Local),
		Session: wire.Start{Name: spec.Name, Owner: spec.Owner, Provider: spec.Provider, Command: spec.Command, Cwd: spec.Dir, Options: spec.Options, OnLimit: spec.OnLimit},
		Launch:  ops.Launch{ID: c.id, Want: spec.Route, Env: spec.Env},
	}
	start.Push = spec.Push
	if spec.Prompt != "" {
		start.Session.Prompt = &wire.Prompt{Text: spec.Prompt}
	}
	if spec.Worktree != "" {
		start.Worktree = &wire.Worktree{Branch: spec.Worktree, Reuse: true}
	}
	return start
}

// Fork is Start from a copy of a session's conversation. The host, the provider and
// whatever spec leaves empty are the parent's.
func (c *Client) Fork(ctx context.Context, parent string, spec Spec) (wire.Session, error) {
	return sessionOf(c.ops.Fork(ctx, parent, c.startOf(spec)))
}

// Conversations lists those on a host that were begun outside orca-ctl, newest first.
func (c *Client) Conversations(ctx context.Context, host string) ([]wire.Conversation, error) {
	return c.ops.Adoptable(ctx, cmp.Or(host, hosts.Local))
}

// Adopt is Start for one of the Conversations of spec's host, named by its id.
func (c *Client) Adopt(ctx context.Context, conversation string, spec Spec) (wire.Session, error) {
	return sessionOf(c.ops.Adopt(ctx, conversation, c.startOf(spec)))
}

// Resume runs an exited session again, on the same conversation. Of spec it takes Env,
// Route, and Dir if the session is to go on in another folder.
func (c *Client) Resume(ctx context.Context, session string, spec Spec) (wire.Session, error) {
	return sessionOf(c.ops.Resume(ctx, ops.Resume{Session: api.Target{Session: session}, Cwd: spec.Dir, Launch: c.startOf(spec).Launch}))
}

// Restore resumes every session that a reboot ended, on the named hosts or on all known ones.
// Each gets those of env that it was started with. With an error it returns the sessions that it did resume.
func (c *Client) Restore(ctx context.Context, env []string, hosts ...string) ([]wire.Session, error) {
	restored, err := c.ops.Restore(ctx, ops.Restore{Hosts: hosts, Launch: ops.Launch{Env: env}})
	if restored == nil {
		return nil, err
	}
	return restored.Sessions, err
}

// Up starts the agents of a manifest that are missing, and resumes those that were stopped or lost.
// It returns the sessions that the manifest has, and the errors of those that failed, joined.
func (c *Client) Up(ctx context.Context, manifest string) ([]wire.Session, error) {
	return sessionsOf(c.ops.Up(ctx, ops.Manifest{Path: manifest}))
}

// Down stops the agents of a manifest, and returns as Up does.
func (c *Client) Down(ctx context.Context, manifest string) ([]wire.Session, error) {
	return sessionsOf(c.ops.Down(ctx, ops.Manifest{Path: manifest}))
}

func sessionsOf(outcomes []ops.Outcome, err error) ([]wire.Session, error) {
	var sessions []wire.Session
	for _, o := range outcomes {
		if o.Session != nil {
			sessions = append(sessions, *o.Session)
		}
		if o.Error != nil {
			err = errors.Join(err, fmt.Errorf("%s/%s: %w", o.Host, o.Name, o.Error))
		}
	}
	return sessions, err
}
