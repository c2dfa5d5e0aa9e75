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
	firstRetry = 200 * time.Millisecond
	// lastRetry, with its jitter, finds a returned network within 15 seconds. A dial that
	// goes unanswered counts towards the pause behind it, all but leastPause.
	lastRetry  = 8 * time.Second
	leastPause = time.Second
	// steadyLink is how long a link must have held for the backoff to start over.
	steadyLink = 5 * time.Second
	// staleDial is the age from which a command restarts a dial that has got
	// nowhere, since it may have begun before the network came back. One that
	// no command asked for is restarted at any age.
	staleDial = time.Second
	// staleLogin is the same for a host that has greeted. Its login may wait for a touch of a hardware key.
	staleLogin = 15 * time.Second
)

var (
	// errLinkLost ends a request without a reply, so that its client asks again.
	errLinkLost  = errors.New("the link was lost")
	errRestarted = errors.New("the dial was restarted")
)

// peer is one resolved destination. The fleet's mutex guards its fields.
type peer struct {
	fleet *fleet
	key   string
	ctx   context.Context
	stop  context.CancelFunc
	wake  chan struct{}

	memory
	// revision rises with every change that a watcher could see.
	revision uint64

	host *hosts.Host
	// understood is what the next link tells the host that this controller can show.
	understood []wire.Capability
	// candidates are the names that become known once it answers, each with its SSH config.
	candidates map[string]string
	callers    []*caller
	running    bool
	focus      *api.Focus

	// asked says that a command has wanted a link since the last dial began.
	asked bool
	conn  *connection
	// dials counts the attempts begun; failed is the number of the last that failed, and failure why.
	dials, failed uint64
	failure       error
	dialling      *dial
	// banner is what the host's SSH server said during the latest login.
	banner string
	// restarts counts the dials restarted in a row. Each doubles staleDial, so a slow host gets through.
	restarts int
	retryAt  time.Time
}

func newPeer(f *fleet, key string, remembered memory) *peer {
	p := &peer{fleet: f, key: key, wake: make(chan struct{}, 1), candidates: map[string]string{}}
	p.ctx, p.stop = context.WithCancel(f.ctx)
	p.memory = memory{
		Registry: remembered.Registry, Time: remembered.Time,
		Sessions: map[string]wire.Session{}, Strays: map[string]stray{}, Unsettled: map[string]api.Unsettled{},
	}
	p.inherit(&peer{memory: remembered})
	return p
}

// inherit takes over another peer's memory.
func (p *peer) inherit(old *peer) {
	p.Registry, p.Time = old.Registry, old.Time
	maps.Copy(p.Sessions, old.Sessions)
	maps.Copy(p.Strays, old.Strays)
	maps.Copy(p.Unsettled, old.Unsettled)
}

// update changes the peer under the lock, and tells the watchers.
func (p *peer) update(change func()) {
	p.fleet.mu.Lock()
	change()
	p.revision++
	p.fleet.mu.Unlock()
	p.fleet.changed.Fire()
}

// remember is update for a change to the peer's memory.
func (p *peer) remember(change func()) {
	p.update(func() {
		change()
		p.fleet.dirtyKeys[p.key] = true
		p.fleet.saveSoon()
	})
}

// demand asks for a link now. It returns the number of the first dial whose
// failure is an answer to this demand. The fleet's mutex must be held.
func (p *peer) demand(canAsk bool) uint64 {
	p.asked = p.asked || p.conn == nil || p.conn.lost()
	if !p.running {
		p.running = true
		p.fleet.tasks.Go(p.run)
		return p.dials + 1
	}
	if p.conn != nil {
		return p.dials + 1
	}
	if d := p.dialling; d != nil {
		switch {
		case !d.advanced && d.greeted.IsZero() && d.unasked:
			d.cancel(errRestarted)
		case d.stale(p.restarts):
			p.restarts++
			d.cancel(errRestarted)
		case (d.canAsk || !canAsk) && !d.passive:
			p.asked = false // This dial is the answer.
			return p.dials
		}
	}
	select {
	case p.wake <- struct{}{}:
	default:
	}
	return p.dials + 1
}

// run keeps the peer connected until it is stopped.
func (p *peer) run() {
	retry := backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstRetry), backoff.WithMaxInterval(lastRetry), backoff.WithMaxElapsedTime(0))
	for p.ctx.Err() == nil {
		dialled := time.Now()
		conn, err := p.connect()
		if errors.Is(err, errRestarted) {
			continue
		}
		spent := time.Since(dialled)
		if err == nil {
			began := time.Now()
			if err = conn.reconcile(); time.Since(began) > steadyLink {
				retry.Reset()
			}
		}
		var again <-chan time.Time
		p.remember(func() {
			if conn == nil {
				p.failed = p.dials
			} else {
				p.Time = conn.heard()
			}
			p.conn, p.dialling, p.failure, p.restarts, p.retryAt = nil, nil, err, 0, time.Time{}
			// A refusal stays until a command asks again: retrying a bad login gets a user locked out.
			if p.ctx.Err() == nil && !p.fleet.release(p.key) && wire.CodeOf(err) == wire.CodeHostUnreachable {
				wait := retry.NextBackOff()
				wait = max(wait-spent, min(wait, leastPause))
				again, p.retryAt = time.After(wait), time.Now().Add(wait)
			}
		})
		select {
		case <-again:
		case <-p.wake:
		case <-p.ctx.Done():
		}
	}
}

// reach waits for a link, for as long as the caller's patience allows, and tells the caller how the dial is going.
func (p *peer) reach(c *caller, name string) (*connection, error) {
	f := p.fleet
	f.mu.Lock()
	first := p.demand(c.CanAsk)
	f.mu.Unlock()
	var giveUp <-chan time.Time
	if c.Patience > 0 {
		giveUp = time.After(c.Patience)
	}
	for told, shown, waited := "", "", false; ; waited = true {
		changed := f.changed.Next()
		f.mu.Lock()
		// A link that came and went meanwhile has cleared the failure.
		conn, failed, failure, step := p.conn, p.failed >= first && p.failure != nil, p.failure, p.step()
		banner, dialling := p.banner, p.dialling != nil
		f.mu.Unlock()
		if (waited || dialling) && banner != "" && banner != shown {
			shown = banner
			_ = c.Send(api.TypeNotice, api.Notice{Host: name, Warning: name + " says: " + banner})
		}
		if conn != nil && !conn.lost() {
			return conn, nil
		}
		if failed && (c.Patience == 0 || wire.CodeOf(failure) != wire.CodeHostUnreachable) {
			return nil, failure
		}
		if step != told && step != "" {
			told = step
			_ = c.Send(api.TypeNotice, api.Notice{Host: name, Step: step})
		}
		select {
		case <-changed:
		case <-giveUp:
			if failed {
				return nil, failure
			}
			return nil, wire.Errorf(wire.CodeHostUnreachable, "%s does not answer; check the network, and try again", name)
		case <-c.ctx.Done():
			return nil, c.ctx.Err()
		case <-p.ctx.Done():
			return nil, wire.Errorf(wire.CodeSessionNotFound, "orca-ctl has been removed from %s", name)
		}
	}
}

func (p *peer) step() string {
	if p.dialling == nil {
		return ""
	}
	return p.dialling.step
}
