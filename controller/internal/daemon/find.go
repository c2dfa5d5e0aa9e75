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
	// searchTimeout is how long all hosts get to answer when a session is on none as last seen.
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

// matches gives the sessions that a word names: by id, else by name, else by
// the start of an id. A name must be whole, so that a command meant for a
// removed session never lands on another whose name begins alike.
func matches(sessions []wire.Session, word string) []wire.Session {
	for _, fits := range []func(wire.Session) bool{
		func(s wire.Session) bool { return s.ID == word },
		func(s wire.Session) bool { return s.Name == word },
		func(s wire.Session) bool { return len(word) >= minIDPrefix && strings.HasPrefix(s.ID, word) },
	} {
		var found []wire.Session
		for _, session := range sessions {
			// Two names for one host show a session twice.
			if fits(session) && !slices.ContainsFunc(found, func(s wire.Session) bool { return s.ID == session.ID }) {
				found = append(found, session)
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func one(found []wire.Session, word, where string) (*wire.Session, error) {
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

func (f *fleet) lastSeen(word string) []wire.Session {
	var all []wire.Session
	for _, host := range f.remembered().Hosts {
		all = append(all, host.Sessions...)
	}
	return matches(all, word)
}

// find resolves a target to a session as last seen, and dials only if none fits.
func (f *fleet) find(c *caller, target api.Target) (*wire.Session, error) {
	if target = split(target); target.Host == "" {
		return f.search(c, target.Session)
	}
	p, release, err := f.bind(c, target.Host, true, false)
	if err != nil {
		return nil, err
	}
	defer release()
	if found := p.lastSeen(target); len(found) == 1 {
		return &found[0], nil
	}
	conn, err := p.reach(c, target.Host)
	if err != nil {
		return nil, err
	}
	return conn.find(c.ctx, target)
}

// search looks for a session on every known host.
func (f *fleet) search(c *caller, word string) (*wire.Session, error) {
	if found := f.lastSeen(word); len(found) > 0 {
		return one(found, word, "")
	}
	names := f.names()
	silent := make([]string, len(names))
	ctx, cancel := context.WithTimeout(c.ctx, searchTimeout)
	defer cancel()
	quiet := &caller{Request: &api.Request{Origin: c.Origin, Settings: c.Settings}, Conn: c.Conn, ctx: ctx}
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() {
			if f.refresh(quiet, name) != nil {
				silent[i] = name
			}
		})
	}
	asking.Wait()
	where := "is on any known host"
	if silent = slices.DeleteFunc(silent, func(name string) bool { return name == "" }); len(silent) > 0 {
		where = fmt.Sprintf("is on the hosts that answered (%s did not)", strings.Join(silent, ", "))
	}
	return one(f.lastSeen(word), word, where)
}

func (f *fleet) refresh(c *caller, name string) error {
	p, release, err := f.bind(c, name, false, false)
	if err != nil {
		return err
	}
	defer release()
	conn, err := p.reach(c, name)
	if err != nil {
		return err
	}
	return conn.sync(c.ctx)
}

// identify is find for a word that may name a host instead, and then gives nil.
func (f *fleet) identify(c *caller) (*wire.Session, error) {
	word := c.Target.Session
	if split(c.Target).Host != "" {
		return f.find(c, c.Target)
	}
	if word == hosts.Local || slices.Contains(f.names(), word) {
		return nil, nil
	}
	found, configured := f.lastSeen(word), slices.Contains(hosts.Configured(c.Origin), word)
	if configured && (len(found) == 0 || found[0].ID != word) {
		return nil, nil
	}
	if len(found) == 0 && strings.ContainsAny(word, "@:") {
		return nil, nil // It is spelled as a destination, so no other host needs asking.
	}
	// The known hosts are asked first, so that the name of a session which is new to us is not looked up in DNS.
	session, err := f.search(c, word)
	if wire.CodeOf(err) == wire.CodeSessionNotFound {
		return nil, nil
	}
	return session, err
}

// lastSeen gives the peer's sessions that fit a target.
func (p *peer) lastSeen(target api.Target) []wire.Session {
	p.fleet.mu.Lock()
	defer p.fleet.mu.Unlock()
	host := api.Host{Name: target.Host}
	if p.conn != nil {
		host.Contact = api.Connected
	}
	p.list(&host)
	found := matches(host.Sessions, target.Session)
	// A session that the host has goes before a stray of the same name.
	if present := slices.DeleteFunc(slices.Clone(found), func(s wire.Session) bool { return p.isStray(s.ID) }); len(present) > 0 {
		return present
	}
	return found
}

func (p *peer) isStray(id string) bool {
	_, is := p.Strays[id]
	return is
}

// find resolves a target on a connected host. It costs a round trip only if nothing fits.
func (c *connection) find(ctx context.Context, target api.Target) (*wire.Session, error) {
	found := c.peer.lastSeen(target)
	if len(found) == 0 {
		if err := c.sync(ctx); err != nil {
			return nil, err
		}
		found = c.peer.lastSeen(target)
	}
	return one(found, target.Session, "is on "+target.Host)
}
