package ops

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// delegatePrefix begins the Owner of each session that a Delegate started.
	delegatePrefix = "mcp:"
	// DefaultMaxSessions is enough to hand out a few tasks, and too few to run up a bill unnoticed.
	DefaultMaxSessions = 4
	// delegateListTimeout is how long a Delegate waits for a host's list. After it, the sessions last seen count.
	delegateListTimeout = 10 * time.Second
	// maxHops ends the search for a moved session if hosts name each other as its place.
	maxHops = 100
)

// modes are the permission modes, from the narrowest to the widest.
var modes = []wire.Permissions{wire.PermitPlan, wire.PermitAsk, wire.PermitEdits, wire.PermitFull}

// Ceiling is what a user lets an agent do with the fleet.
type Ceiling struct {
	// Hosts holds names, patterns and groups. Empty means the known hosts, the SSH config's aliases and this machine.
	Hosts []string
	// Permissions is the widest mode. Empty means each host's in config.toml.
	Permissions wire.Permissions
	// MaxSessions bounds the agent's sessions that have not exited.
	MaxSessions int
	MayApprove  bool
}

// Check refuses a ceiling that means nothing.
func (c Ceiling) Check() error {
	switch {
	case slices.ContainsFunc(c.Hosts, func(host string) bool { return strings.Trim(host, ", ") == "" }):
		return wire.Errorf(wire.CodeUsage, "a host is empty; name one, or leave the flag out to allow all")
	case c.MaxSessions < 0:
		return wire.Errorf(wire.CodeUsage, "the number of sessions is %d; give 0 or more", c.MaxSessions)
	}
	return checkMode(c.Permissions)
}

func checkMode(mode wire.Permissions) error {
	if mode != "" && !slices.Contains(modes, mode) {
		return wire.Errorf(wire.CodeUsage, "%.40q is not a permission mode; use plan, ask, edits or full", mode)
	}
	return nil
}

// StartedBy names the agent that started a session through a Delegate. It is empty for any other session.
func StartedBy(session *wire.Session) string {
	if name, is := strings.CutPrefix(session.Owner, delegatePrefix); is {
		return name
	}
	return ""
}

// Delegate runs operations for an agent, within a Ceiling. It reads any session on the
// allowed hosts, and changes only those that an agent of its name started. It keeps no state.
type Delegate struct {
	Ceiling
	client *Client
	owner  string
	// nested says that the agent was itself started by another.
	nested bool
}

// Delegate returns the operations of the agent with this name. within is the session that the agent runs in, or nil.
func (c *Client) Delegate(name string, within *wire.Session, ceiling Ceiling) *Delegate {
	owner := delegatePrefix + plain.Line(name)
	if len(owner) > wire.MaxTitle {
		owner = plain.Head(owner, wire.MaxTitle-20) + "… " + digest(owner)[:12]
	}
	return &Delegate{Ceiling: ceiling, client: c.Quiet(), owner: owner, nested: within != nil && StartedBy(within) != ""}
}

// Owns reports whether this agent started a session.
func (d *Delegate) Owns(session *wire.Session) bool { return session.Owner == d.owner }

// AllowedHosts lists the hosts under the ceiling. A name that an agent made up is never among them, and so is never dialled.
func (d *Delegate) AllowedHosts(ctx context.Context) ([]string, error) {
	words := d.Hosts
	if len(words) == 0 {
		words = []string{"@all", "*", hosts.Local}
	}
	var allowed []string
	for _, word := range words {
		names, err := d.client.Expand(ctx, word)
		if err != nil && wire.CodeOf(err) != wire.CodeHostUnknown {
			return nil, err
		}
		allowed = append(allowed, names...)
	}
	return slices.Compact(slices.Sorted(slices.Values(allowed))), nil
}

func (d *Delegate) checkHost(ctx context.Context, host string) error {
	allowed, err := d.AllowedHosts(ctx)
	if err != nil || slices.Contains(allowed, host) {
		return err
	}
	if len(allowed) == 0 {
		return wire.Errorf(wire.CodeForbidden, "the user allows only the hosts %q, and no host fits that; tell the user", d.Hosts)
	}
	return wire.Errorf(wire.CodeForbidden, "the user has not allowed the host %.80q; use one of: %s", host, plain.Brief(strings.Join(allowed, ", "), 1000))
}

// known gives the allowed hosts that are in use, as last seen. The user's named hosts count even before they are.
func (d *Delegate) known(ctx context.Context) ([]api.Host, error) {
	allowed, err := d.AllowedHosts(ctx)
	if err != nil {
		return nil, err
	}
	all, err := d.client.Hosts(ctx)
	all = slices.DeleteFunc(all, func(host api.Host) bool { return !slices.Contains(allowed, host.Name) })
	for _, name := range allowed {
		if len(d.Hosts) > 0 && !slices.ContainsFunc(all, func(host api.Host) bool { return host.Name == name }) {
			all = append(all, api.Host{Name: name})
		}
	}
	return all, err
}

// hostsFor gives one allowed host, or for an empty name all that are in use.
func (d *Delegate) hostsFor(ctx context.Context, host string) (names []string, err error) {
	if host != "" {
		return []string{host}, d.checkHost(ctx, host)
	}
	known, err := d.known(ctx)
	for _, host := range known {
		names = append(names, host.Name)
	}
	return names, err
}

// List asks one allowed host, or all of them, for their sessions.
func (d *Delegate) List(ctx context.Context, host string) (Listing, error) {
	names, err := d.hostsFor(ctx, host)
	if err != nil || len(names) == 0 {
		return Listing{}, err
	}
	found, err := d.client.Survey(ctx, names, delegateListTimeout, nil)
	return Flatten(found, true), err
}

// Find resolves HOST/NAME, a name or an id among the allowed hosts. It follows a session that has moved, but only on those.
func (d *Delegate) Find(ctx context.Context, word string) (wire.Session, error) {
	session, err := d.lookUp(ctx, word)
	for hops := 0; err == nil && session.MovedTo != nil; hops++ {
		if hops == maxHops {
			return session, session.MovedError()
		}
		if session, err = d.client.Successor(ctx, session); err == nil {
			err = d.checkMove(ctx, &session, session.Host)
		}
	}
	if err == nil && session.Leaving() {
		err = d.checkMove(ctx, &session, session.Move.To.Host)
	}
	return session, err
}

// checkMove refuses a session that has moved, or is moving, to a host beyond the ceiling.
func (d *Delegate) checkMove(ctx context.Context, session *wire.Session, host string) error {
	err := d.checkHost(ctx, host)
	if wire.CodeOf(err) == wire.CodeForbidden {
		return wire.Errorf(wire.CodeForbidden, "the user has moved %s to a host that you may not use; ask them for its result", session.Name)
	}
	return err
}

func (d *Delegate) lookUp(ctx context.Context, word string) (wire.Session, error) {
	host, name := splitLabel(word)
	if host != "" {
		if err := d.checkHost(ctx, host); err != nil {
			return wire.Session{}, err
		}
		return d.client.Find(ctx, word)
	}
	known, err := d.known(ctx)
	found := named(Flatten(known, true).Sessions, name)
	if err == nil && len(found) == 0 {
		var fresh Listing
		fresh, err = d.List(ctx, "")
		found = named(fresh.Sessions, name)
	}
	switch {
	case err != nil:
		return wire.Session{}, err
	case len(found) == 0:
		return wire.Session{}, wire.Errorf(wire.CodeSessionNotFound, "no allowed host has a session %.80q; list_sessions shows them", word)
	case len(found) > 1:
		return wire.Session{}, wire.Errorf(wire.CodeAmbiguous, "%q could mean %s or %s; use HOST/NAME", word, Label(&found[0]), Label(&found[1]))
	}
	return found[0], nil
}

func named(sessions []wire.Session, name string) []wire.Session {
	return api.WithoutSuperseded(slices.DeleteFunc(sessions, func(s wire.Session) bool { return s.Name != name && s.ID != name }))
}

// own addresses a session that this agent may change.
func (d *Delegate) own(ctx context.Context, word, id string) (Command, wire.Session, error) {
	session, err := d.Find(ctx, word)
	if err == nil && !d.Owns(&session) {
		err = wire.Errorf(wire.CodeForbidden, "you did not start %s, so you may only read it", Label(&session))
	}
	return Command{Session: api.Of(session), ID: d.commandID(id)}, session, err
}

// commandID keeps an agent's ids, which are often as plain as "task-1", apart from all others on a host.
func (d *Delegate) commandID(id string) string { return d.idPrefix() + cmp.Or(id, client.NewID()) }

func (d *Delegate) idPrefix() string { return "mcp-" + digest(d.owner)[:8] + "-" }

// WithOwnIDs shows the command ids in a text as the agent gave them.
func (d *Delegate) WithOwnIDs(text string) string { return strings.ReplaceAll(text, d.idPrefix(), "") }

// widest is the widest permission mode allowed on a host.
func (d *Delegate) widest(host string) wire.Permissions {
	return cmp.Or(d.Permissions, d.usualMode(host))
}

// checkWidth refuses work for a session whose mode is above the ceiling, as after a restart with a lower one.
func (d *Delegate) checkWidth(session *wire.Session) error {
	if mode, widest := session.Options.Permissions, d.widest(session.Host); slices.Index(modes, mode) > slices.Index(modes, widest) {
		return wire.Errorf(wire.CodeForbidden, "%s has the permission mode %s, and the user now allows you at most %s; stop it and start another", Label(session), mode, widest)
	}
	return nil
}

func (d *Delegate) usualMode(host string) wire.Permissions {
	var start wire.Start
	d.client.Config.Complete(host, &start)
	return cmp.Or(start.Options.Permissions, wire.PermitAsk)
}

// checkText refuses a prompt that the provider would run as one of its own commands, some of which change its settings.
func checkText(prompt string) error {
	if words := strings.Fields(prompt); len(words) > 0 && strings.LastIndexByte(words[0], '/') == 0 {
		return wire.Errorf(wire.CodeForbidden, "a prompt that starts with %.40q would run as a slash command; say what you want in words", words[0])
	}
	return CheckPrompt(wire.Prompt{Text: prompt})
}

// Send queues a prompt for one of the agent's sessions.
func (d *Delegate) Send(ctx context.Context, session, id, prompt string) (*Result, error) {
	command, found, err := d.own(ctx, session, id)
	if err = cmp.Or(err, d.checkWidth(&found), checkText(prompt)); err != nil {
		return nil, err
	}
	return d.client.Send(ctx, Send{Command: command, Prompt: wire.Prompt{Text: prompt}})
}

// Stop ends one of the agent's sessions.
func (d *Delegate) Stop(ctx context.Context, session, id string) (*Result, error) {
	command, _, err := d.own(ctx, session, id)
	if err != nil {
		return nil, err
	}
	return d.client.Stop(ctx, command)
}

// Answer decides one named request of one of the agent's sessions, if the user allows that.
func (d *Delegate) Answer(ctx context.Context, session, id string, answer wire.Answer) (*Result, error) {
	command, found, err := d.own(ctx, session, id)
	switch {
	case err != nil:
		return nil, err
	case !d.MayApprove || answer.Always:
		return nil, wire.Errorf(wire.CodeForbidden, "only the user decides this request; it is in their inbox")
	case answer.Request == "":
		return nil, wire.Errorf(wire.CodeUsage, "name the request by its id")
	case answer.State == wire.StateApproved && d.widest(found.Host) == wire.PermitPlan:
		return nil, wire.Errorf(wire.CodeForbidden, "the user allows only planning, so only they can approve this")
	}
	return d.client.Answer(ctx, command, answer)
}

// AwaitPrompt is Client.AwaitPrompt for a session that Find gave. The prompt's id may be the agent's own.
func (d *Delegate) AwaitPrompt(ctx context.Context, wait PromptWait) (PromptProgress, error) {
	wait.moved = func(ctx context.Context, session *wire.Session) error { return d.checkMove(ctx, session, session.Host) }
	if given := wait.Prompt; given != "" && d.Owns(&wait.Session) {
		wait.Prompt = d.commandID(given)
		progress, err := d.client.AwaitPrompt(ctx, wait)
		if wait.Prompt = given; wire.CodeOf(err) != wire.CodePromptNotFound {
			progress.Prompt = given
			return progress, err
		}
	}
	progress, err := d.client.AwaitPrompt(ctx, wait)
	progress.Prompt = strings.TrimPrefix(progress.Prompt, d.idPrefix())
	return progress, err
}

// Request is Client.Request for a session that Find gave.
func (d *Delegate) Request(ctx context.Context, session wire.Session, pending wire.Pending) (*wire.Request, error) {
	return d.client.Request(ctx, api.Of(session), pending.ID, pending.Cursor)
}

// Events reads the history of a session that Find gave.
func (d *Delegate) Events(ctx context.Context, session wire.Session, read wire.Read) iter.Seq2[[]wire.Event, error] {
	return d.client.Events(ctx, api.Of(session), read)
}

// CursorBefore gives the place in front of the last events of a session that Find gave.
func (d *Delegate) CursorBefore(ctx context.Context, session wire.Session, events uint64) (wire.Cursor, error) {
	conn, reply, err := d.client.OpenNowWithReply(ctx, api.Of(session), wire.Call{Op: wire.OpRead, Read: &wire.Read{Tail: &events, Paced: true}})
	if err == nil {
		conn.Close()
	}
	return reply.After, err
}

// Diff is Client.Diff for a session that Find gave.
func (d *Delegate) Diff(ctx context.Context, session wire.Session, request DiffRequest) (wire.Diff, error) {
	request.Session = api.Of(session)
	return d.client.Diff(ctx, request)
}

// Search searches one allowed host, or all that are in use.
func (d *Delegate) Search(ctx context.Context, host string, search Search) (*Searched, error) {
	var err error
	if search.Hosts, err = d.hostsFor(ctx, host); err != nil || len(search.Hosts) == 0 {
		return new(Searched), err
	}
	return d.client.Search(ctx, search)
}
