package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Comparison is the entries of a race, best first. Scripts depend on its JSON fields.
type Comparison struct {
	Entries []RaceEntry `json:"entries"`
}

// Sessions lists the entries' sessions.
func (c *Comparison) Sessions() (sessions []wire.Session) {
	for _, entry := range c.Entries {
		sessions = append(sessions, entry.Session)
	}
	return sessions
}

// Listing gives an indented line for each entry, with its changes and its outcome.
func (c *Comparison) Listing() string {
	var lines []string
	for _, entry := range c.Entries {
		lines = append(lines, fmt.Sprintf("  %s: %s, %s", plain.Line(entry.Session.Name), entry.Size(), entry.Outcome()))
	}
	return strings.Join(lines, "\n")
}

// RaceEntry is one session of a race.
type RaceEntry struct {
	Session wire.Session `json:"session"`
	wire.Standing
	wire.Changes
	// CostUSD is nil if the provider has reported no cost.
	CostUSD *float64 `json:"costUsd,omitempty"`
}

// Finished reports whether the entry's place can change only with a new turn.
func (e *RaceEntry) Finished() bool {
	return e.State != wire.EntryWorking && e.State != wire.EntryChecking
}

// Passed reports whether the check has passed on the entry's last turn.
func (e *RaceEntry) Passed() bool { return e.Check != nil && e.Check.ExitCode == 0 }

// Size counts the changed files and lines.
func (e *RaceEntry) Size() string {
	return fmt.Sprintf("%s, +%d -%d", plain.Count(e.Files, "file"), e.Added, e.Removed)
}

// Outcome says in a few words how the check went, or why it has no result.
func (e *RaceEntry) Outcome() string {
	text := string(e.State)
	switch {
	case e.State == wire.EntryWorking && e.Session.Activity == wire.NeedsInput:
		return "needs input"
	case e.State == wire.EntryWorking && e.Session.Hold != nil:
		return "held"
	case e.State == wire.EntryWorking:
		return text
	case e.Passed():
		text = "passed"
	case e.Check != nil && e.Check.TimedOut:
		text = "timed out"
	case e.Check != nil:
		text = fmt.Sprintf("failed (exit %d)", e.Check.ExitCode)
	}
	if e.Turn != "" && e.Turn != wire.StateCompleted {
		text += ", turn " + string(e.Turn)
	}
	return text
}

// compareEntries puts a passed check before none, and none before a failed one. Among equals a completed turn comes first,
// then having changed anything, since doing nothing may pass a check too, then fewer changed lines, then less time.
func compareEntries(a, b RaceEntry) int {
	prefer := func(good func(*RaceEntry) bool) int {
		switch {
		case good(&a) == good(&b):
			return 0
		case good(&a):
			return -1
		}
		return 1
	}
	return cmp.Or(
		prefer((*RaceEntry).Passed),
		prefer(func(e *RaceEntry) bool { return e.Check == nil }),
		prefer(func(e *RaceEntry) bool { return e.State != wire.EntryWorking && e.Turn == wire.StateCompleted }),
		prefer(func(e *RaceEntry) bool { return e.Files > 0 }),
		cmp.Compare(a.Added+a.Removed, b.Added+b.Removed),
		cmp.Compare(a.Seconds, b.Seconds),
		strings.Compare(a.Session.Name, b.Session.Name),
	)
}

// FindRace returns the sessions of the race that NAME or HOST/NAME stands for.
func (c *Client) FindRace(ctx context.Context, race string) ([]wire.Session, error) {
	host, name := "", race
	if slash := strings.LastIndexByte(race, '/'); slash >= 0 {
		host, name = race[:slash], race[slash+1:]
	}
	// If the race is known to be on one host, the others are not waited for.
	if host == "" {
		known, _ := c.Hosts(ctx)
		if sessions := entriesOf(known, name); len(sessions) > 0 && onOneHost(sessions) {
			host = sessions[0].Host
		}
	}
	var found []api.Host
	var err error
	if host == "" {
		found, err = c.List(ctx, List{Timeout: ReportTimeout})
	} else if one, failure := c.Connect(ctx, host, api.Forever); failure == nil {
		found = []api.Host{*one}
	} else {
		err = failure
	}
	if err != nil {
		return nil, err
	}
	sessions := entriesOf(found, name)
	silent := slices.IndexFunc(found, func(h api.Host) bool { return h.Contact != api.Connected })
	switch {
	case len(sessions) == 0 && silent >= 0:
		return nil, wire.Errorf(wire.CodeHostUnreachable, "no host that answered has a race %q, but %s did not answer", name, found[silent].Name)
	case len(sessions) == 0:
		return nil, wire.Errorf(wire.CodeSessionNotFound, "there is no race %q; name its host too, as in HOST/%s, if that is new to this machine", name, name)
	case !onOneHost(sessions):
		return nil, wire.Errorf(wire.CodeAmbiguous, "several hosts have a race %q; name one, as in %s/%s", name, sessions[0].Host, name)
	}
	return sessions, nil
}

func entriesOf(hosts []api.Host, race string) []wire.Session {
	return slices.DeleteFunc(Flatten(hosts, true).Sessions, func(s wire.Session) bool { return s.Race == nil || s.Race.Name != race })
}

func onOneHost(sessions []wire.Session) bool {
	return !slices.ContainsFunc(sessions, func(s wire.Session) bool { return s.Host != sessions[0].Host })
}

// Compare ranks the entries of the race that NAME or HOST/NAME stands for. wait is nil to take them as they stand now.
func (c *Client) Compare(ctx context.Context, race string, wait *Wait) (*Comparison, error) {
	sessions, err := c.FindRace(ctx, race)
	if err != nil {
		return nil, err
	}
	if wait != nil {
		return c.AwaitRace(ctx, sessions, wait.Timeout)
	}
	return c.Rank(ctx, sessions, false)
}

// Rank asks where each session of a race stands. With cached set, the changes are those that the host counted when each
// one's last turn ended, which costs it nothing.
func (c *Client) Rank(ctx context.Context, sessions []wire.Session, cached bool) (*Comparison, error) {
	entries := make([]RaceEntry, len(sessions))
	var group errgroup.Group
	for i, session := range sessions {
		group.Go(func() (err error) {
			if entries[i], err = c.standing(ctx, session, false); err != nil || cached && entries[i].Session.Changes != nil {
				return err
			}
			// If the worktree has been removed, the last count stands.
			if diff, err := c.Diff(ctx, DiffRequest{Session: api.Of(session), Summary: true}); err == nil {
				entries[i].Changes = wire.Changes{Files: len(diff.Files)}
				for _, file := range diff.Files {
					entries[i].Added += file.Added
					entries[i].Removed += file.Removed
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(entries, compareEntries)
	return &Comparison{Entries: entries}, nil
}

// standing asks where one session stands. With wait set, the host first waits for a check that runs.
func (c *Client) standing(ctx context.Context, session wire.Session, wait bool) (RaceEntry, error) {
	reply, err := c.Do(ctx, api.Of(session), wire.Call{Op: wire.OpStanding, Place: new(wire.Place), Wait: wait})
	if err != nil {
		return RaceEntry{}, err
	}
	entry := RaceEntry{Session: *reply.Session, Standing: *reply.Standing, Changes: *cmp.Or(reply.Session.Changes, new(wire.Changes))}
	if usage := entry.Session.Usage; usage != nil && usage.CostUSD > 0 {
		entry.CostUSD = new(usage.CostUSD)
	}
	return entry, nil
}

// AwaitRace waits until every entry's turn has ended and its check has run, through any outage, and then ranks them.
// An entry that is removed meanwhile is left out. After a timeout, the entries as they stand come with the error.
func (c *Client) AwaitRace(ctx context.Context, sessions []wire.Session, timeout time.Duration) (*Comparison, error) {
	limited, cancel := Within(ctx, timeout, "the race")
	defer cancel()
	for {
		failures := make([]error, len(sessions))
		c.forEach(make([]Outcome, len(sessions)), "finished", func(i int, _ *Outcome) error {
			failures[i] = c.awaitEntry(limited, sessions[i])
			return failures[i]
		})
		var left []wire.Session
		var err error
		for i, failure := range failures {
			if wire.CodeOf(failure) != wire.CodeSessionNotFound {
				left, err = append(left, sessions[i]), cmp.Or(err, failure)
			}
		}
		if sessions = left; len(sessions) == 0 {
			return nil, failures[0]
		}
		comparison, failure := c.Rank(ctx, sessions, false)
		switch {
		case limited.Err() != nil:
			return comparison, context.Cause(limited)
		case err != nil:
			return comparison, err
		case failure != nil && !linkLost(failure):
			return nil, failure
		case failure == nil && !slices.ContainsFunc(comparison.Entries, func(e RaceEntry) bool { return !e.Finished() }):
			return comparison, nil
		}
	}
}

func (c *Client) awaitEntry(ctx context.Context, session wire.Session) error {
	for {
		if _, err := c.Await(ctx, session, "idle,exit"); err != nil {
			return err
		}
		entry, err := c.standing(ctx, session, true)
		if err == nil && entry.Finished() || err != nil && !linkLost(err) {
			return err
		}
	}
}

// linkLost reports whether a call that changes nothing has failed for want of a link to its host.
func linkLost(err error) bool {
	code := wire.CodeOf(err)
	return code == wire.CodeHostUnreachable || code == wire.CodeRuntimeUnavailable
}
