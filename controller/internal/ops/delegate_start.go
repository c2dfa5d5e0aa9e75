package ops

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// DelegatedStart is a chat that an agent asks for.
type DelegatedStart struct {
	ID, Host, Name, Provider, Model, Cwd, Worktree, Prompt string
	Permissions                                            wire.Permissions
}

// Start starts a chat, never a terminal. A set-up command runs only if the user has trusted it before.
func (d *Delegate) Start(ctx context.Context, request DelegatedStart, warn func(string)) (*Result, error) {
	if d.nested {
		return nil, wire.Errorf(wire.CodeForbidden, "you were started by another agent, and so may not start sessions; do the work yourself, or say what is missing")
	}
	if err := cmp.Or(d.checkHost(ctx, request.Host), checkMode(request.Permissions)); err != nil {
		return nil, err
	}
	widest := slices.Index(modes, d.widest(request.Host))
	if slices.Index(modes, request.Permissions) > widest {
		return nil, wire.Errorf(wire.CodeForbidden, "the user allows only these permission modes on %s: %v", request.Host, modes[:widest+1])
	}
	mode := cmp.Or(request.Permissions, modes[min(slices.Index(modes, d.usualMode(request.Host)), widest)])
	start := Start{
		Host:    request.Host,
		Session: wire.Start{Name: request.Name, Owner: d.owner, Provider: request.Provider, Cwd: request.Cwd, Options: wire.Options{Model: request.Model, Permissions: mode}},
		Launch:  Launch{ID: d.commandID(request.ID), Want: wire.Structured},
	}
	if d.client.Config.Complete(start.Host, &start.Session); start.Session.Provider == wire.ProviderTerminal {
		return nil, wire.Errorf(wire.CodeForbidden, "you may not start a terminal; name a provider, such as claude or codex")
	}
	if request.Prompt != "" {
		if err := checkText(request.Prompt); err != nil {
			return nil, err
		}
		start.Session.Prompt = &wire.Prompt{Text: request.Prompt}
	}
	start.Launch.admit = func(ctx context.Context) (io.Closer, error) { return d.admit(ctx, start.Host, start.Launch.ID) }
	if request.Worktree != "" {
		// Asked early too, so that a refusal does not follow a long set-up.
		if err := d.checkRoom(ctx, start.Host, start.Launch.ID); err != nil {
			return nil, err
		}
		start.Worktree = &wire.Worktree{Branch: request.Worktree, Reuse: true}
	}
	c := d.client.Copy()
	c.Warn = warn
	return c.Start(ctx, start)
}

// admit checks that there is room for a start, and keeps the agent's other starts, in any process, out until the lock is closed.
func (d *Delegate) admit(ctx context.Context, host, id string) (io.Closer, error) {
	folder := filepath.Join(d.client.Config.Paths.State, "mcp")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	lock, err := lockfile.Take(filepath.Join(folder, digest(d.owner)[:16]+".lock"))
	if err != nil {
		return nil, err
	}
	if err := d.checkRoom(ctx, host, id); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

// checkRoom refuses a start past MaxSessions. One that is repeated needs no room.
func (d *Delegate) checkRoom(ctx context.Context, host, id string) error {
	before, err := d.client.Do(ctx, api.Target{Host: host}, wire.Call{Op: wire.OpOutcome, ID: id})
	if err != nil || before.Replayed {
		return err
	}
	known, err := d.client.Hosts(ctx)
	if err != nil {
		return err
	}
	// Any host may have a session that is newer than the list last seen.
	names := []string{host}
	for _, other := range known {
		if other.Name != host && (other.Contact == api.Connected || len(d.running([]api.Host{other}, id)) > 0) {
			names = append(names, other.Name)
		}
	}
	now, err := d.client.Survey(ctx, names, delegateListTimeout, nil)
	if running := d.running(now, id); err == nil && len(running) >= d.MaxSessions {
		return wire.Errorf(wire.CodeForbidden, "the user allows you %s at a time, and you have %d %q; send your next task to one of those, or stop one first",
			plain.Count(d.MaxSessions, "session"), len(running), running)
	}
	return err
}

// running names the agent's sessions that may have a process, with its starts of unknown outcome other than id.
func (d *Delegate) running(hosts []api.Host, id string) (names []string) {
	var own []wire.Session
	for _, s := range api.Sessions(hosts) {
		if d.Owns(s.Session) {
			own = append(own, *s.Session)
		}
	}
	for _, s := range api.WithoutSuperseded(own) {
		// One that is between two hosts has no process, but is about to have one.
		if s.Move != nil || s.Verdict != wire.Exited && (s.LastKnown == nil || s.LastKnown.Verdict != wire.Exited) {
			names = append(names, Label(&s))
		}
	}
	for _, host := range hosts {
		for _, command := range host.Unsettled {
			if command.Op == wire.OpStart && !command.Absent && command.ID != id && strings.HasPrefix(command.ID, d.idPrefix()) {
				names = append(names, "a start on "+host.Name+" of unknown outcome")
			}
		}
	}
	return names
}
