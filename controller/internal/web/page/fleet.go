package page

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// settleTime is how long a new screen waits for hosts to answer, before it calls their sessions unverifiable.
	settleTime = 400 * time.Millisecond
	// redrawPause gathers the changes of a busy fleet.
	redrawPause = 40 * time.Millisecond
)

// fleet is all hosts and sessions at one moment. Nothing changes it.
type fleet struct {
	Hosts    []api.Host
	Sessions []api.Placed
	Items    []inbox.Item
}

// find returns the session with this id, whose Session is nil if there is none.
func (f *fleet) find(id string) api.Placed {
	if at := slices.IndexFunc(f.Sessions, func(s api.Placed) bool { return s.ID == id }); at >= 0 {
		return f.Sessions[at]
	}
	return api.Placed{}
}

// settled reports whether a host, or each if the name is empty, has answered or failed.
func (f *fleet) settled(name string) bool {
	return !slices.ContainsFunc(f.Hosts, func(h api.Host) bool {
		return (name == "" || h.Name == name) && h.Contact == api.Connecting && h.Reason == ""
	})
}

// watcher shares one watch of the hosts among the parts of a screen.
type watcher struct {
	began time.Time

	mu     sync.Mutex
	latest *fleet
	// changed is closed and replaced at each wake.
	changed chan struct{}
}

func (v *view) watch() error {
	for hosts, err := range v.client.Watch(v.ctx) {
		if err != nil {
			return err
		}
		sessions := inbox.Sessions(hosts)
		v.watcher.mu.Lock()
		v.watcher.latest = &fleet{Hosts: hosts, Sessions: sessions, Items: inbox.Items(sessions)}
		v.watcher.mu.Unlock()
		v.watcher.wake()
	}
	return nil
}

// wake has every follower draw again.
func (w *watcher) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *watcher) current() (*fleet, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest, w.changed
}

// errEnough ends a follow without a failure.
var errEnough = errors.New("enough")

func (w *watcher) follow(ctx context.Context, host string, draw func(*fleet) error) error {
	for settling := time.After(time.Until(w.began.Add(settleTime))); ; {
		f, changed := w.current()
		if f != nil && (settling == nil || f.settled(host)) {
			if err := draw(f); errors.Is(err, errEnough) {
				return nil
			} else if err != nil {
				return err
			}
			// What a new screen still waits for is drawn at once.
			if settling = nil; time.Since(w.began) > settleTime {
				pause(ctx, redrawPause)
			}
		}
		select {
		case <-changed:
		case <-settling:
			settling = nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// follow calls draw now and after each change of any host, until that fails or the browser has gone. Only a screen may call it.
func (v *view) follow(draw func(*fleet) error) error { return v.watcher.follow(v.ctx, "", draw) }

// followSession is follow for the session that the path names.
func (v *view) followSession(draw func(*fleet, api.Placed) error) error {
	target, found := v.target(), false
	return v.watcher.follow(v.ctx, target.Host, func(f *fleet) error {
		if s := f.find(target.Session); s.Session != nil {
			found = true
			return draw(f, s)
		}
		if !f.settled(target.Host) {
			return nil
		}
		for _, host := range f.Hosts {
			if cmp.Or(target.Host, host.Name) == host.Name && host.Contact != api.Connected {
				if !found {
					v.set("main", "failure", failure{"Waiting for " + host.Name, host.Reason})
				}
				return nil
			}
		}
		return wire.Errorf(wire.CodeSessionNotFound, "this session has been removed, or is not shared with this browser")
	})
}
