package ops

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Race is one prompt for several providers or models, each in a new worktree.
type Race struct {
	Host, Cwd, Name string
	// With has a PROVIDER or PROVIDER:MODEL for each entry.
	With   []string
	Prompt wire.Prompt
	// Base is the revision that all begin at. Empty means what Cwd has checked out.
	Base string
	// Check is shell text that the host runs in each worktree after each turn.
	Check string
	// CheckTimeout is wire.DefaultCheckTimeout if it is zero.
	CheckTimeout time.Duration
	Permissions  wire.Permissions
	// Launch has the race's id, and the variables for every entry.
	Launch Launch
	// Wait is nil to return once all have started. Its Event is not used.
	Wait *Wait
}

// Race starts a race, after the host has found that every entry can be started. If one fails all the same, the others
// go on, and are returned with the error. Repeating the id then starts those that are missing.
func (c *Client) Race(ctx context.Context, race Race) (*Comparison, error) {
	race.Launch.ID = cmp.Or(race.Launch.ID, client.NewID())
	starts, err := c.raceStarts(race)
	if err != nil {
		return nil, err
	}
	commit, err := c.planRace(ctx, race, starts)
	if err != nil {
		return nil, err
	}
	sessions, err := c.startEntries(ctx, starts, commit)
	if wire.CodeOf(err) == wire.CodeConflict {
		return nil, wire.Errorf(wire.CodeConflict, "the id %q was already used for a different race; choose a new id, or repeat that command exactly", race.Launch.ID)
	}
	if err != nil {
		err = fmt.Errorf("%w\n%d of %d entries have started; repeating the command with --id %s starts the rest", err, len(sessions), len(starts), plain.Quote(race.Launch.ID))
	} else if race.Wait != nil {
		return c.AwaitRace(ctx, sessions, race.Wait.Timeout)
	}
	if len(sessions) == 0 {
		return nil, err
	}
	comparison, failure := c.Rank(ctx, sessions, false)
	return comparison, cmp.Or(err, failure)
}

// raceStarts works out the start of each entry, and refuses what the controller can tell is wrong.
func (c *Client) raceStarts(race Race) ([]Start, error) {
	switch {
	case len(race.With) == 0:
		return nil, wire.Errorf(wire.CodeUsage, "name the providers that race, as in --with claude --with codex")
	case c.Several(race.Host):
		return nil, wire.Errorf(wire.CodeUsage, "%s may be several hosts; a race runs on one", race.Host)
	case !c.Config.Structured:
		return nil, wire.Errorf(wire.CodeUnsupported, "a race needs chats, and config.toml has structured = false")
	}
	shared := &wire.Race{Name: race.Name, Entries: len(race.With), Check: race.Check, CheckSeconds: int(math.Ceil(race.CheckTimeout.Seconds()))}
	var starts []Start
	for i, with := range race.With {
		provider, model, _ := strings.Cut(strings.TrimSpace(with), ":")
		if provider = strings.ToLower(provider); provider == "" || provider == wire.ProviderTerminal {
			return nil, wire.Errorf(wire.CodeUsage, "%q cannot race; name a provider, as in claude or codex:MODEL", with)
		}
		name := entryName(race.Name, provider, model, starts)
		start := Start{
			Host: race.Host, Launch: race.Launch, Worktree: &wire.Worktree{Branch: name, Base: race.Base},
			Session: wire.Start{Name: name, Provider: provider, Cwd: race.Cwd, Prompt: &race.Prompt, Race: shared, Options: wire.Options{Model: model, Permissions: race.Permissions}},
		}
		start.Launch.ID, start.Launch.Want = "race-"+digest(race.Launch.ID)[:24]+"-"+strconv.Itoa(i+1), wire.Structured
		c.Config.Complete(race.Host, &start.Session)
		if err := (&wire.Call{ID: race.Launch.ID, Start: &start.Session}).Check(); err != nil {
			return nil, err
		}
		starts = append(starts, start)
	}
	return starts, nil
}

// entryName names an entry's session and branch after its race, provider and model, with a number if an earlier one has that name.
func entryName(race, provider, model string, earlier []Start) string {
	words := strings.FieldsFunc(strings.ToLower(provider+" "+model), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	stem := strings.TrimRight(plain.Head(race+"-"+strings.Join(words, "-"), wire.MaxName-len("-16")), "-")
	name := stem
	for n := 2; slices.ContainsFunc(earlier, func(s Start) bool { return s.Session.Name == name }); n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	return name
}

// planRace has the host check every entry, and returns the commit that all begin at.
func (c *Client) planRace(ctx context.Context, race Race, starts []Start) (string, error) {
	first := starts[0].Session
	call := wire.Call{Op: wire.OpPlanRace, Place: &wire.Place{Path: first.Cwd}, Base: race.Base, Race: first.Race}
	for _, start := range starts {
		call.Entries = append(call.Entries, wire.PlannedEntry{ID: start.Launch.ID, Name: start.Session.Name, Provider: start.Session.Provider, Options: start.Session.Options})
	}
	c.progress(race.Host, "checking the providers")
	reply, err := c.withLaunch(ctx, api.Target{Host: race.Host}, call, race.Launch)
	if first.Cwd == "" && wire.CodeOf(err) == wire.CodeSelectorNotFound {
		host := plain.Quote(race.Host)
		err = wire.Errorf(wire.CodeSelectorNotFound, "a race needs a repository; name its folder on %s with --cwd. `orca-ctl push %s` sends the clone that you are in, and says where to", race.Host, host)
	}
	return reply.Commit, err
}

// startEntries starts all at once. It returns those that have started, and the first failure.
func (c *Client) startEntries(ctx context.Context, starts []Start, commit string) (sessions []wire.Session, err error) {
	each := c.warningOnce()
	each.Progress, each.SetupOutput = nil, nil // The entries' output would be mixed up.
	if c.Trust != nil {
		var once sync.Once
		var trusted bool
		var asked string
		each.Trust = func(repo, command string) bool {
			once.Do(func() { asked, trusted = command, c.Trust(repo, command) })
			return trusted && command == asked
		}
	}
	outcomes := make([]Outcome, len(starts))
	failures := make([]error, len(starts))
	c.forEach(outcomes, "starting", func(i int, o *Outcome) error {
		starts[i].Worktree.Commit = commit
		result, err := each.Start(ctx, starts[i])
		if result != nil {
			o.Result = *result
		}
		if err != nil {
			failures[i] = fmt.Errorf("start %s: %w", starts[i].Session.Name, err)
		}
		return err
	})
	for _, outcome := range outcomes {
		if outcome.Session != nil {
			sessions = append(sessions, *outcome.Session)
		}
	}
	return sessions, cmp.Or(failures...)
}

// Others returns the entries of the race NAME or HOST/NAME as they stand now, without the session keep if that is not empty.
func (c *Client) Others(ctx context.Context, race, keep string) (*Comparison, error) {
	sessions, err := c.FindRace(ctx, race)
	if err != nil {
		return nil, err
	}
	if keep != "" {
		kept := slices.IndexFunc(sessions, func(s wire.Session) bool { return keep == s.Name || keep == s.ID || keep == Label(&s) })
		if kept < 0 {
			return nil, wire.Errorf(wire.CodeSessionNotFound, "the race %s has no session %q; `orca-ctl compare %s` lists them", race, keep, plain.Quote(race))
		}
		sessions = slices.Delete(sessions, kept, kept+1)
	}
	return c.Rank(ctx, sessions, false)
}

// ClearRace throws entries of a race away: their sessions with their histories, and their worktrees and branches with
// all the work in them. It goes on after a failure, and returns the first.
func (c *Client) ClearRace(ctx context.Context, entries []wire.Session) error {
	failures := make([]error, len(entries))
	c.forEach(make([]Outcome, len(entries)), "clearing", func(i int, _ *Outcome) error {
		if err := c.discardEntry(ctx, entries[i]); err != nil {
			failures[i] = fmt.Errorf("clear %s: %w", entries[i].Name, err)
		}
		return failures[i]
	})
	return cmp.Or(failures...)
}

func (c *Client) discardEntry(ctx context.Context, session wire.Session) error {
	if _, err := c.Stop(ctx, On(session)); err != nil {
		return err
	}
	_, err := c.Do(ctx, api.Of(session), wire.Call{Op: wire.OpDiscardEntry, Place: new(wire.Place)})
	if err == nil {
		_, err = c.Remove(ctx, On(session))
	}
	return err
}
