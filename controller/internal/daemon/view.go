package daemon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// hostsPerMillisecond sets the pause after a view, during which changes gather. A client's work on each view grows with
// the number of hosts, and so does the number of changes, so without a pause its time would grow with the square.
const hostsPerMillisecond = 50

// watched is one host of one watch. The fleet's mutex guards it.
type watched struct {
	name   string
	ctx    context.Context
	end    context.CancelFunc
	remote *remote
	// failure is why the name could not be resolved.
	failure error
	// stale is a link that has not answered since the watch began.
	stale *connection
	// firstDial is the number of the first dial whose failure this watch reports.
	firstDial uint64
	// shown is the remote's revision when it was last sent. current is true if nothing else has changed since.
	shown   uint64
	current bool
}

// watch sends the hosts' views as they change. Each is dialled independently, so none waits for another.
func (f *fleet) watch(c *caller) error {
	var all []*watched
	var dials sync.WaitGroup
	defer dials.Wait()
	defer c.hangUp()
	begun := map[string]bool{}
	begin := func(name string) {
		if !begun[name] {
			begun[name] = true
			w := &watched{name: name}
			w.ctx, w.end = context.WithCancel(c.ctx)
			all = append(all, w)
			dials.Go(func() { f.follow(c, w) })
		}
	}
	for _, name := range c.Hosts {
		begin(name)
	}
	var namesRevision uint64
	for first := true; ; first = false {
		changed := f.changed.Next()
		view := api.View{Hosts: []api.Host{}}
		f.mu.Lock()
		if len(c.Hosts) == 0 && (first || namesRevision != f.namesRevision) {
			namesRevision = f.namesRevision
			for _, name := range slices.Sorted(maps.Keys(f.known)) {
				begin(name)
			}
			all = slices.DeleteFunc(all, func(w *watched) bool {
				if !f.isKnown(w.name) {
					w.end()
					delete(begun, w.name)
					view.Dropped = append(view.Dropped, w.name)
				}
				return !f.isKnown(w.name)
			})
		}
		for _, w := range all {
			if !w.current || w.remote != nil && w.shown != w.remote.revision {
				view.Hosts = append(view.Hosts, f.describe(w))
			}
		}
		f.mu.Unlock()
		if first || len(view.Hosts)+len(view.Dropped) > 0 {
			if err := c.sendView(view); err != nil {
				return err
			}
			time.Sleep(time.Duration(len(all)/hostsPerMillisecond) * time.Millisecond)
		}
		select {
		case <-changed:
		case <-c.ctx.Done():
			return nil
		}
	}
}

// sendView sends a view in parts, if it is more than a frame holds.
func (c *caller) sendView(view api.View) error {
	err := c.Send(api.TypeView, view)
	half := len(view.Hosts) / 2
	if wire.CodeOf(err) != wire.CodeTooLarge || half == 0 {
		return err
	}
	if err := c.sendView(api.View{Hosts: view.Hosts[:half], More: true}); err != nil {
		return err
	}
	view.Hosts = view.Hosts[half:]
	return c.sendView(view)
}

// follow keeps one host in use for as long as the watch lasts.
func (f *fleet) follow(c *caller, w *watched) {
	change := func(apply func()) {
		f.mu.Lock()
		apply()
		w.current = false
		f.mu.Unlock()
		f.changed.Fire()
	}
	var r *remote
	var release func()
	bind := func() (err error) {
		r, release, err = f.bind(c, w.name, len(c.Hosts) > 0, false)
		change(func() { w.failure = err })
		return err
	}
	// Retry, because a panel stays open while its user fixes the config. The delay grows to a minute.
	if backoff.Retry(bind, backoff.WithContext(backoff.NewExponentialBackOff(backoff.WithMaxElapsedTime(0)), w.ctx)) != nil {
		return
	}
	defer release()
	var conn *connection
	change(func() {
		conn = r.conn
		w.remote, w.stale, w.firstDial = r, conn, r.requestLink(c.CanAsk)
	})
	if conn != nil && conn.sync(w.ctx) == nil {
		change(func() { w.stale = nil })
	}
	<-w.ctx.Done()
}

// describe returns a watched host's view. The fleet's mutex must be held.
func (f *fleet) describe(w *watched) api.Host {
	w.current = true
	host := api.Host{Name: w.name, Way: f.known[w.name].Way, Contact: api.Connecting}
	r, failure := w.remote, w.failure
	if r != nil {
		w.shown, failure = r.revision, r.failure
		host.Step, host.RetryAt, host.Focus = r.step(), r.retryAt, r.focus
	}
	switch {
	case r != nil && r.conn != nil && r.conn != w.stale:
		host.Contact = api.Connected
	case failure == nil, r != nil && (r.dialling != nil || r.dials < w.firstDial):
	default:
		host.Contact = contactAfter(failure)
	}
	if failure != nil {
		host.Reason, host.Code = truncate(failure.Error(), maxText), wire.Code(truncate(string(wire.CodeOf(failure)), maxItemID))
	}
	if r == nil {
		r = f.remotes[f.known[w.name].Key]
	}
	if r != nil {
		r.list(&host)
	}
	return host
}

// cachedView returns the current state of every known host, without dialling.
func (f *fleet) cachedView() api.View {
	view := api.View{Hosts: []api.Host{}}
	for _, name := range f.names() {
		f.mu.Lock()
		view.Hosts = append(view.Hosts, f.describe(&watched{name: name, remote: f.remotes[f.known[name].Key]}))
		f.mu.Unlock()
	}
	return view
}

// sendCached sends every known host in parts, which the client decodes while the next are encoded.
func (f *fleet) sendCached(c *caller) error {
	const hostsEach = 16
	for part := range slices.Chunk(f.cachedView().Hosts, hostsEach) {
		if err := c.sendView(api.View{Hosts: part}); err != nil {
			return err
		}
	}
	return nil
}

// list adds the remote's sessions to a host's view, in tab order.
func (r *remote) list(host *api.Host) {
	why := fmt.Sprintf("no link to %s", host.Name)
	lastContact := r.Time
	if r.conn != nil {
		why, lastContact = fmt.Sprintf("%s has not answered", host.Name), r.conn.lastContact()
	}
	for _, session := range r.Sessions {
		if host.Contact != api.Connected {
			session = asUnverifiable(session, why, lastContact)
		}
		session.Host = host.Name
		host.Sessions = append(host.Sessions, session)
	}
	for _, s := range r.Orphans {
		session := asUnverifiable(s.Session, fmt.Sprintf("%s now answers as another machine, or with another state folder", host.Name), s.Time)
		session.Host = host.Name
		host.Sessions = append(host.Sessions, session)
	}
	slices.SortFunc(host.Sessions, func(a, b wire.Session) int {
		return cmp.Or(cmp.Compare(a.Tab.Order, b.Tab.Order), cmp.Compare(a.ID, b.ID))
	})
	host.Unsettled = slices.SortedFunc(maps.Values(r.Unsettled), func(a, b api.Unsettled) int { return a.Time.Compare(b.Time) })
}

// asUnverifiable marks a session whose host cannot be asked about it. That applies even to one that had exited, since
// another controller may have resumed it.
func asUnverifiable(session wire.Session, why string, lastContact time.Time) wire.Session {
	session.LastKnown = &wire.LastKnown{Verdict: session.Verdict, Activity: session.Activity, Time: lastContact.UTC().Truncate(time.Millisecond)}
	session.Evidence = fmt.Sprintf("%s; last known %s at %s", why, session.Verdict, session.LastKnown.Time.Format(time.RFC3339))
	session.Verdict = wire.Unverifiable
	return session
}
