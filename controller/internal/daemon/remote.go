package daemon

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/cenkalti/backoff/v4"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	firstRetryDelay = 200 * time.Millisecond
	// maxRetryDelay, with its jitter, reconnects within 15 seconds of the network's return. The time spent in a failed
	// dial is subtracted from the next delay, down to minRetryPause.
	maxRetryDelay = 8 * time.Second
	minRetryPause = time.Second
	// stableLinkAge is how long a link must have lasted for the backoff to reset.
	stableLinkAge = 5 * time.Second
	// staleDial is how long a dial may make no progress before a command restarts it, since it may have begun before
	// the network came back. A background dial is restarted at any age.
	staleDial = time.Second
	// staleLogin is staleDial for a host that has responded. Its login may be waiting for a touch of a hardware key.
	staleLogin = 15 * time.Second
)

var (
	// errLinkLost ends a request without a reply, so that its client asks again.
	errLinkLost  = errors.New("the link was lost")
	errRestarted = errors.New("the dial was restarted")
)

// remote is one resolved destination and its link. The fleet's mutex guards its fields.
type remote struct {
	fleet *fleet
	key   string
	ctx   context.Context
	stop  context.CancelFunc
	wake  chan struct{}

	cachedState
	// revision rises with every change that a watcher could see.
	revision uint64

	host *hosts.Host
	// capabilities is what the next link tells the host that this controller supports.
	capabilities []wire.Capability
	// candidates are the names to register once the host answers, each with its SSH config.
	candidates map[string]string
	callers    []*caller
	running    bool
	focus      *api.Focus

	// asked says that a command has wanted a link since the last dial began.
	asked bool
	conn  *connection
	// dials counts the attempts begun. failed is the number of the last one that failed, and failure is its error.
	dials, failed uint64
	failure       error
	dialling      *dial
	// banner is what the host's SSH server said during the latest login.
	banner string
	// restarts counts the dials restarted in a row. Each doubles staleDial, so a slow host gets through.
	restarts int
	retryAt  time.Time
}

func newRemote(f *fleet, key string, remembered cachedState) *remote {
	r := &remote{fleet: f, key: key, wake: make(chan struct{}, 1), candidates: map[string]string{}}
	r.ctx, r.stop = context.WithCancel(f.ctx)
	r.cachedState = cachedState{
		Registry: remembered.Registry, Time: remembered.Time,
		Sessions: map[string]wire.Session{}, Orphans: map[string]orphan{}, Unsettled: map[string]api.Unsettled{},
	}
	r.inherit(&remote{cachedState: remembered})
	return r
}

// inherit copies another remote's cached state.
func (r *remote) inherit(old *remote) {
	r.Registry, r.Time = old.Registry, old.Time
	maps.Copy(r.Sessions, old.Sessions)
	maps.Copy(r.Orphans, old.Orphans)
	maps.Copy(r.Unsettled, old.Unsettled)
}

// update applies a change under the lock, and notifies the watchers.
func (r *remote) update(change func()) {
	r.fleet.mu.Lock()
	change()
	r.revision++
	r.fleet.mu.Unlock()
	r.fleet.changed.Fire()
}

// updateAndSave is update for a change to the cached state, which must also be saved.
func (r *remote) updateAndSave(change func()) {
	r.update(func() {
		change()
		r.fleet.dirtyKeys[r.key] = true
		r.fleet.saveSoon()
	})
}

// requestLink asks for a link now. It returns the number of the first dial whose failure should be reported to the
// caller. The fleet's mutex must be held.
func (r *remote) requestLink(canAsk bool) uint64 {
	r.asked = r.asked || r.conn == nil || r.conn.lost()
	if !r.running {
		r.running = true
		r.fleet.tasks.Go(r.run)
		return r.dials + 1
	}
	if r.conn != nil {
		return r.dials + 1
	}
	if d := r.dialling; d != nil {
		switch {
		case !d.advanced && d.greeted.IsZero() && d.background:
			d.cancel(errRestarted)
		case d.stale(r.restarts):
			r.restarts++
			d.cancel(errRestarted)
		case (d.canAsk || !canAsk) && !d.passive:
			r.asked = false // The dial in progress serves this request.
			return r.dials
		}
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
	return r.dials + 1
}

// run keeps the remote connected until it is stopped.
func (r *remote) run() {
	retry := backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstRetryDelay), backoff.WithMaxInterval(maxRetryDelay), backoff.WithMaxElapsedTime(0))
	for r.ctx.Err() == nil {
		dialled := time.Now()
		conn, err := r.connect()
		if errors.Is(err, errRestarted) {
			continue
		}
		spent := time.Since(dialled)
		if err == nil {
			began := time.Now()
			if err = conn.reconcile(); time.Since(began) > stableLinkAge {
				retry.Reset()
			}
		}
		var again <-chan time.Time
		r.updateAndSave(func() {
			if conn == nil {
				r.failed = r.dials
			} else {
				r.Time = conn.lastContact()
			}
			r.conn, r.dialling, r.failure, r.restarts, r.retryAt = nil, nil, err, 0, time.Time{}
			// After a refusal, wait for a command before dialling again: retrying a bad login gets a user locked out.
			if r.ctx.Err() == nil && !r.fleet.release(r.key) && wire.CodeOf(err) == wire.CodeHostUnreachable {
				wait := retry.NextBackOff()
				wait = max(wait-spent, min(wait, minRetryPause))
				again, r.retryAt = time.After(wait), time.Now().Add(wait)
			}
		})
		select {
		case <-again:
		case <-r.wake:
		case <-r.ctx.Done():
		}
	}
}

// awaitLink waits for a link, through failed dials for up to the request's RetryFor, and reports the dial's progress to
// the caller.
func (r *remote) awaitLink(c *caller, name string) (*connection, error) {
	f := r.fleet
	f.mu.Lock()
	first := r.requestLink(c.CanAsk)
	f.mu.Unlock()
	var deadline <-chan time.Time
	if c.RetryFor > 0 {
		deadline = time.After(c.RetryFor)
	}
	for reportedStep, shown, waited := "", "", false; ; waited = true {
		changed := f.changed.Next()
		f.mu.Lock()
		// failure is nil if a link has come up since the failed dial.
		conn, failed, failure, step := r.conn, r.failed >= first && r.failure != nil, r.failure, r.step()
		banner, dialling := r.banner, r.dialling != nil
		f.mu.Unlock()
		if (waited || dialling) && banner != "" && banner != shown {
			shown = banner
			_ = c.Send(api.TypeNotice, api.Notice{Host: name, Warning: name + " says: " + banner})
		}
		if conn != nil && !conn.lost() {
			return conn, nil
		}
		if failed && (c.RetryFor == 0 || wire.CodeOf(failure) != wire.CodeHostUnreachable) {
			return nil, failure
		}
		if step != reportedStep && step != "" {
			reportedStep = step
			_ = c.Send(api.TypeNotice, api.Notice{Host: name, Step: step})
		}
		select {
		case <-changed:
		case <-deadline:
			if failed {
				return nil, failure
			}
			return nil, wire.Errorf(wire.CodeHostUnreachable, "%s does not answer; check the network, and try again", name)
		case <-c.ctx.Done():
			return nil, c.ctx.Err()
		case <-r.ctx.Done():
			return nil, wire.Errorf(wire.CodeSessionNotFound, "orca-ctl has been removed from %s", name)
		}
	}
}

func (r *remote) step() string {
	if r.dialling == nil {
		return ""
	}
	return r.dialling.step
}
