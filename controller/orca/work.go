package orca

import (
	"cmp"
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (c *Client) site(host, dir string) ops.Site {
	site := c.ops.OnHost(cmp.Or(host, hosts.Local))
	site.Folder = dir
	return site
}

// Diff returns what differs in a session's worktree from its base, committed or not.
// An empty base is the branch that the worktree was made from, or else the commit that the session started at.
func (c *Client) Diff(ctx context.Context, session, base string) (wire.Diff, error) {
	return c.ops.Diff(ctx, ops.DiffRequest{Session: api.Target{Session: session}, Base: base})
}

// Fetch fast-forwards a branch of the clone in the current folder to a session's, and gives its name.
// An empty branch has the name of the session's.
func (c *Client) Fetch(ctx context.Context, session, branch string) (string, error) {
	fetched, err := c.ops.Fetch(ctx, ops.FetchRequest{Session: session, Branch: branch, Env: c.ops.Origin.Env})
	return fetched.Branch, err
}

// Worktrees lists the workspaces of the repository that holds dir or, if that is empty, all that the host knows of.
func (c *Client) Worktrees(ctx context.Context, host, dir string) ([]wire.Workspace, error) {
	all, err := c.site(host, "").Worktrees(ctx, dir)
	return all.Worktrees, err
}

// AddWorktree makes a worktree of the repository that holds dir, and sets it up as the repository's
// .orca-ctl.toml says. If only the set-up fails, both the worktree and the error are returned.
func (c *Client) AddWorktree(ctx context.Context, host, dir string, worktree wire.Worktree) (wire.Workspace, error) {
	made, err := c.site(host, dir).AddWorktree(ctx, c.id, worktree)
	if made == nil {
		return wire.Workspace{}, err
	}
	return made.Workspace, err
}

// RemoveWorktree removes the worktree with a branch or path, unless a session is in it.
// It fails with wire.CodeUnsavedWork if work would be lost, unless force is set.
func (c *Client) RemoveWorktree(ctx context.Context, host, worktree string, force bool) error {
	_, err := c.site(host, "").RemoveWorktree(ctx, ops.RemoveWorktree{ID: c.id, Selector: worktree, Force: force})
	return err
}

// Tickets lists those of the workspace that holds dir, without their bodies.
func (c *Client) Tickets(ctx context.Context, host, dir string) ([]wire.Ticket, error) {
	_, tickets, err := c.site(host, dir).Tickets(ctx)
	return tickets, err
}

// StartTicket gives Go to a ready ticket of the workspace at spec's Host and Dir: one session, in a
// worktree of its own, with the ticket as its prompt.
func (c *Client) StartTicket(ctx context.Context, ticket string, spec Spec) (wire.Session, error) {
	start := c.startOf(spec)
	started, err := c.site(spec.Host, spec.Dir).Go(ctx, ticket, start.Session, start.Launch)
	if started == nil {
		return wire.Session{}, err
	}
	return *started.Session, err
}

// NewTicket writes a ticket in the workspace that holds dir: a draft, or one that is ready for Go.
func (c *Client) NewTicket(ctx context.Context, host, dir, title, body string, ready bool) (wire.Ticket, error) {
	return ticketOf(c.site(host, dir).NewTicket(ctx, ops.NewTicket{ID: c.id, Title: title, Body: body, Ready: ready}))
}

// FinishTicket marks a ticket of the workspace that holds dir as done.
func (c *Client) FinishTicket(ctx context.Context, host, dir, ticket string) (wire.Ticket, error) {
	return ticketOf(c.site(host, dir).FinishTicket(ctx, c.id, ticket))
}

func ticketOf(changed *ops.ChangedTicket, err error) (wire.Ticket, error) {
	if err != nil {
		return wire.Ticket{}, err
	}
	return changed.Ticket, nil
}
