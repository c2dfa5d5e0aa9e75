package orca

import (
	"cmp"
	"context"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// RaceOptions describe a race. Name, With and Prompt are needed.
type RaceOptions struct {
	// Host is this machine if it is empty.
	Host, Cwd, Name string
	// With has a PROVIDER or PROVIDER:MODEL for each entry.
	With   []string
	Prompt string
	// Base is the revision that all begin at. Empty means what Cwd has checked out.
	Base string
	// Check is shell text that the host runs in each worktree after each turn, for at most CheckTimeout.
	Check        string
	CheckTimeout time.Duration
	Permissions  wire.Permissions
	// Env holds NAME=VALUE pairs for every entry.
	Env []string
}

// RaceEntry is one session of a race, with its standing and the size of its changes.
type RaceEntry struct {
	Session wire.Session
	wire.Standing
	wire.Changes
}

// Race gives one prompt to several providers or models, each in a new worktree, and returns once all have started.
// If only some have, they are returned with the error.
func (c *Client) Race(ctx context.Context, race RaceOptions) ([]RaceEntry, error) {
	return raceEntries(c.ops.Race(ctx, ops.Race{
		Host: cmp.Or(race.Host, hosts.Local), Cwd: race.Cwd, Name: race.Name, With: race.With, Prompt: wire.Prompt{Text: race.Prompt}, Base: race.Base,
		Check: race.Check, CheckTimeout: race.CheckTimeout, Permissions: race.Permissions, Launch: ops.Launch{ID: c.id, Env: race.Env},
	}))
}

// Compare returns the entries of the race NAME or HOST/NAME, best first. With wait set, it first waits for their turns and checks.
func (c *Client) Compare(ctx context.Context, race string, wait bool) ([]RaceEntry, error) {
	if wait {
		return raceEntries(c.ops.Compare(ctx, race, new(ops.Wait)))
	}
	return raceEntries(c.ops.Compare(ctx, race, nil))
}

func raceEntries(comparison *ops.Comparison, err error) (entries []RaceEntry, _ error) {
	if comparison != nil {
		for _, entry := range comparison.Entries {
			entries = append(entries, RaceEntry{entry.Session, entry.Standing, entry.Changes})
		}
	}
	return entries, err
}
