package ops

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// PromptEvent reads the event of the prompt with this id, wherever it lies in the journal.
func (c *Client) PromptEvent(ctx context.Context, session api.Target, id string) (wire.Event, error) {
	// The prompt's event follows its cursor closely, unless that part of the journal has been dropped.
	const maxDistance = 100
	notFound := wire.Errorf(wire.CodePromptNotFound, "that prompt is no longer in the session's history")
	reply, err := c.Do(ctx, session, wire.Call{Op: wire.OpOutcome, ID: id})
	if err != nil {
		return wire.Event{}, err
	}
	if reply.Delivery == nil {
		return wire.Event{}, notFound
	}
	read := 0
	for events, err := range c.Events(ctx, session, wire.Read{After: reply.Delivery.Cursor}) {
		for _, e := range events {
			if e.Kind == wire.KindPrompt && e.ID == id {
				return e, nil
			}
		}
		if err != nil {
			return wire.Event{}, err
		}
		if read += len(events); read > maxDistance {
			break
		}
	}
	return wire.Event{}, notFound
}

// SetupCommand returns the repository's set-up command, or "" if it has none, and whether this host trusts it.
func (s Site) SetupCommand(ctx context.Context) (command string, trusted bool, err error) {
	reply, err := s.call(ctx, wire.Call{Op: wire.OpRepoFile})
	if err != nil {
		return "", false, err
	}
	config, err := parseRepoFile(reply.RepoFile)
	return config.Worktree.Setup, reply.RepoFile.Trusted == digest(config.Worktree.Setup), err
}
