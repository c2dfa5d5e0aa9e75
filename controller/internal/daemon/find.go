package daemon

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// searchTimeout is how long the hosts get to answer when a session is not in the cache.
	searchTimeout = 3 * time.Second
	// minIDPrefix keeps a name such as db from being taken for the start of an id.
	minIDPrefix = 4
)

// split takes HOST/NAME apart. The host may be an ssh:// address.
func split(target api.Target) api.Target {
	word := target.Session
	if at := strings.LastIndexByte(word, '/'); target.Host == "" && at > 0 && !strings.HasSuffix(word[:at+1], "://") {
		return api.Target{Host: word[:at], Session: word[at+1:]}
	}
	return target
}

// matches returns the sessions that match a word: by id, else by name, else by the start of an id. A name must match
// exactly, so that a command meant for a removed session never reaches another with the same prefix.
func matches(sessions []wire.Session, word string) []wire.Session {
	for _, fits := range []func(wire.Session) bool{
		func(s wire.Session) bool { return s.ID == word },
		func(s wire.Session) bool { return s.Name == word },
		func(s wire.Session) bool { return len(word) >= minIDPrefix && strings.HasPrefix(s.ID, word) },
	} {
		var found []wire.Session
		for _, session := range sessions {
			// A host with two names lists each session twice.
			if fits(session) && !slices.ContainsFunc(found, func(s wire.Session) bool { return s.ID == session.ID }) {
				found = append(found, session)
			}
		}
		if len(found) > 0 {
			return api.WithoutSuperseded(found)
		}
	}
	return nil
}

func onlyMatch(found []wire.Session, word, where string) (*wire.Session, error) {
	switch len(found) {
	case 0:
		return nil, wire.Errorf(wire.CodeSessionNotFound, "no session %q %s; `orca-ctl ps --all` lists them", word, where)
	case 1:
		return &found[0], nil
	}
	var names []string
	for _, session := range found {
		names = append(names, fmt.Sprintf("%s/%s (%s)", session.Host, session.Name, session.ID))
	}
	return nil, wire.Errorf(wire.CodeAmbiguous, "%q could mean %s; use HOST/NAME or the id", word, strings.Join(names, " or "))
}

// sessions lists those of all hosts, as last seen.
func (f *fleet) sessions() (all []wire.Session) {
	for _, host := range f.cachedView().Hosts {
		all = append(all, host.Sessions...)
	}
	return all
}

// find resolves the caller's target to a cached session, and dials only if none matches.
func (f *fleet) find(c *caller) (*wire.Session, error) {
	target, err := f.parse(c)
	if err != nil {
		return nil, err
	}
	if target.Host == "" {
		return f.search(c, target.Session)
	}
	r, release, err := f.bind(c, target.Host, true, false)
	if err != nil {
		return nil, err
	}
	defer release()
	if found := r.lastSeen(target); len(found) == 1 {
		return &found[0], nil
	}
	conn, err := r.awaitLink(c, target.Host)
	if err != nil {
		return nil, err
	}
	return conn.find(c.ctx, target)
}

// search looks for a session on every known host.
func (f *fleet) search(c *caller, word string) (*wire.Session, error) {
	if found := matches(f.sessions(), word); len(found) > 0 && !hasMoved(found, word) {
		return onlyMatch(found, word, "")
	}
	silent, where := strings.Join(f.refreshAll(c), ", "), "is on any known host"
	if silent != "" {
		where = fmt.Sprintf("is on the hosts that answered (%s did not)", silent)
	}
	found := matches(f.sessions(), word)
	if len(found) > 0 {
		return onlyMatch(found, word, where)
	}
	if found = onBranch(f.sessions(), word); len(found) == 1 && silent != "" && c.Call != nil && c.Call.Op.Changes() {
		return nil, wire.Errorf(wire.CodeAmbiguous, "%q is the branch of %s/%s, but %s did not answer and may have it too; use HOST/NAME or HOST/BRANCH", word, found[0].Host, found[0].Name, silent)
	}
	return onlyMatch(found, word, where)
}

// refreshAll asks every known host for its sessions, once for each caller, and gives the names of those that did not answer.
func (f *fleet) refreshAll(c *caller) []string {
	if c.refreshed {
		return c.silent
	}
	names := f.names()
	silent := make([]string, len(names))
	ctx, cancel := context.WithTimeout(c.ctx, searchTimeout)
	defer cancel()
	quiet := &caller{Request: &api.Request{Origin: c.Origin, Settings: c.Settings}, Conn: c.Conn, ctx: ctx}
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() {
			if f.refresh(quiet, name) != nil {
				silent[i] = name
			}
		})
	}
	wg.Wait()
	c.refreshed, c.silent = true, slices.DeleteFunc(silent, func(name string) bool { return name == "" })
	return c.silent
}

func (f *fleet) refresh(c *caller, name string) error {
	r, release, err := f.bind(c, name, false, false)
	if err != nil {
		return err
	}
	defer release()
	conn, err := r.awaitLink(c, name)
	if err != nil {
		return err
	}
	return conn.sync(c.ctx)
}

// identify is like find, but returns nil if the word names a host.
func (f *fleet) identify(c *caller) (*wire.Session, error) {
	word := c.Target.Session
	if split(c.Target).Host != "" {
		return f.find(c)
	}
	if word == hosts.Local || slices.Contains(f.names(), word) {
		return nil, nil
	}
	found, configured := matches(f.sessions(), word), slices.Contains(hosts.Configured(c.Origin), word)
	if configured && (len(found) == 0 || found[0].ID != word) {
		return nil, nil
	}
	if len(found) == 0 && strings.ContainsAny(word, "@:") {
		return nil, nil // It looks like an SSH destination, so there is no need to search the hosts.
	}
	// The known hosts are asked first, so that the name of a session which is new to us is not looked up in DNS.
	session, err := f.search(c, word)
	if wire.CodeOf(err) == wire.CodeSessionNotFound {
		return nil, nil
	}
	return session, err
}

// lastSeen returns the remote's sessions that have the target's name or id.
func (r *remote) lastSeen(target api.Target) []wire.Session { return r.pick(target, matches) }

func (r *remote) pick(target api.Target, match func([]wire.Session, string) []wire.Session) []wire.Session {
	r.fleet.mu.Lock()
	defer r.fleet.mu.Unlock()
	host := api.Host{Name: target.Host}
	if r.conn != nil {
		host.Contact = api.Connected
	}
	r.list(&host)
	found := match(host.Sessions, target.Session)
	// Prefer a session that the host still has to an orphan of the same name.
	if present := slices.DeleteFunc(slices.Clone(found), func(s wire.Session) bool { return r.isOrphan(s.ID) }); len(present) > 0 {
		return present
	}
	return found
}

func (r *remote) isOrphan(id string) bool {
	_, is := r.Orphans[id]
	return is
}

// find resolves a target on a connected host. It costs a round trip only if no cached session matches.
func (c *connection) find(ctx context.Context, target api.Target) (*wire.Session, error) {
	found := c.remote.lastSeen(target)
	if len(found) == 0 {
		if err := c.sync(ctx); err != nil {
			return nil, err
		}
		found = c.remote.lastSeen(target)
	}
	if len(found) == 0 {
		found = c.remote.pick(target, onBranch)
	}
	return onlyMatch(found, target.Session, "is on "+target.Host)
}
