package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// moveSurveyTimeout bounds the wait for the sessions of a host that is to be left.
const moveSurveyTimeout = time.Minute

// Move asks for a session to continue on another host.
type Move struct {
	Command
	Host string
	// Cwd, if set, is where the workspace goes.
	Cwd string
	// Now interrupts a running turn, where the move would wait for its end.
	Now bool
	// Env holds NAME=VALUE pairs. They must include the variables that the session was started with.
	Env []string
}

// Moved is a session on its new host, and on its old one. Scripts depend on its JSON fields.
type Moved struct {
	Session *wire.Session `json:"session"`
	// From is nil if the old one has been removed, or if the move was called off.
	From *wire.Session `json:"from,omitempty"`
	// Replayed says that the session had moved before this call.
	Replayed bool `json:"replayed,omitempty"`
	// CalledOff says that the call named the host that an unfinished move began on, and that the session stays there.
	CalledOff bool `json:"calledOff,omitempty"`
}

// Summary says in a sentence where the session is.
func (m *Moved) Summary() string {
	switch s := m.Session; {
	case m.CalledOff:
		return "Called the move off: " + s.Name + " stays on " + s.Host + "."
	case m.Replayed:
		return s.Name + " is on " + s.Host + " already, in " + s.Cwd + "."
	default:
		return "Moved " + s.Name + " to " + s.Host + ", in " + s.Cwd + "."
	}
}

// MoveTargets lists the hosts to offer for a session's move: the target of an unfinished one, the host that it came
// from, and then the other known and configured hosts.
func (c *Client) MoveTargets(ctx context.Context, session wire.Session) []string {
	first := cmp.Or(session.MovedFrom, new(wire.Location)).Host
	if session.Move != nil {
		first = session.Move.To.Host
	}
	targets := []string{}
	for _, name := range c.hostNames(ctx) {
		switch {
		case name == session.Host && session.Move == nil:
		case name == first:
			targets = slices.Insert(targets, 0, name)
		default:
			targets = append(targets, name)
		}
	}
	return targets
}

// hostNames lists the known and the configured hosts.
func (c *Client) hostNames(ctx context.Context) (names []string) {
	known, _ := c.Hosts(ctx)
	for _, host := range known {
		names = append(names, host.Name)
	}
	return append(names, c.OtherHosts(known)...)
}

// Move takes a session to another host, with its conversation and its workspace. If it fails, the session is still on
// its source, or else the error is wire.CodeUnverifiable or wire.CodeOutcomeUnknown. Repeating it then finishes it.
func (c *Client) Move(ctx context.Context, request Move) (*Moved, error) {
	m := &mover{client: c, Move: request, carrying: new(sync.Mutex)}
	if m.source, m.err = c.Show(ctx, request.Session); m.err == nil {
		moveTogether(ctx, []*mover{m})
	}
	return m.result, m.err
}

// MoveAll moves every session of the host from. Each gets those of request.Env that it was started with.
// Terminals that have ended are passed over.
func (c *Client) MoveAll(ctx context.Context, from string, request Move) ([]Outcome, error) {
	// A plain word that is new to us is more likely a session's name with a typo than a host to be emptied.
	if !strings.ContainsAny(from, "@:.") && !slices.Contains(c.hostNames(ctx), from) {
		return nil, wire.Errorf(wire.CodeSessionNotFound, "no session or known host is named %s; `orca-ctl ps` lists them, and `orca-ctl ps HOST` adds a host", from)
	}
	found, err := c.Survey(ctx, []string{from}, moveSurveyTimeout, nil)
	if err != nil {
		return nil, err
	}
	if host := found[0]; host.Contact != api.Connected {
		return nil, wire.Errorf(cmp.Or(host.Code, wire.CodeHostUnreachable), "%s: %s", from, cmp.Or(host.Reason, "it does not answer"))
	}
	var movers []*mover
	each := c.warningOnce()
	byFolder, carrying := map[string][]*mover{}, new(sync.Mutex)
	for _, session := range found[0].Sessions {
		if session.MovedTo != nil || session.Provider == wire.ProviderTerminal && session.Verdict == wire.Exited {
			continue
		}
		m := &mover{client: each, Move: request, source: session, carrying: carrying}
		m.Env = slices.DeleteFunc(slices.Clone(request.Env), func(pair string) bool { return !slices.Contains(session.Env, environ.Name(pair)) })
		folder := cmp.Or(session.Workspace, &wire.Workspace{Path: session.Cwd}).Path
		movers, byFolder[folder] = append(movers, m), append(byFolder[folder], m)
	}
	if request.Cwd != "" && len(byFolder) > 1 {
		return nil, wire.Errorf(wire.CodeUsage, "the sessions of %s are in %d workspaces, and --cwd names one folder; leave it out, or move them one by one", from, len(byFolder))
	}
	var groups sync.WaitGroup
	for _, group := range byFolder {
		groups.Go(func() { moveTogether(ctx, group) })
	}
	groups.Wait()
	outcomes := make([]Outcome, len(movers))
	for i, m := range movers {
		outcomes[i] = Outcome{Host: from, Name: m.source.Name, OK: m.err == nil, Error: wire.ErrorOf(m.err)}
		if m.result != nil {
			outcomes[i].Session, outcomes[i].From, outcomes[i].Replayed = m.result.Session, m.result.From, m.result.Replayed
		}
	}
	return outcomes, nil
}

// moveTogether moves sessions that share a workspace. All have stopped before its last pass, and none runs again until after it.
func moveTogether(ctx context.Context, group []*mover) {
	for _, step := range []func(*mover, context.Context) error{(*mover).prepare, (*mover).leave, (*mover).sendRest, (*mover).arrive} {
		var steps sync.WaitGroup
		for _, m := range group {
			if m.err == nil && m.result == nil {
				steps.Go(func() {
					if m.err = step(m, ctx); m.err != nil && m.mayBeFenced {
						m.err = m.recoverFrom(ctx, m.err)
					}
				})
			}
		}
		steps.Wait()
	}
}
