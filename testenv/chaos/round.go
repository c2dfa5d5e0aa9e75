//go:build linux

package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// Each of the users works on both hosts. Each host has this number of places, with one current session in each.
	users, places = 3, 2
	// readers is how many readers follow each session, through different controllers.
	readers = 2
	// injectors is how many goroutines inject faults on each host, so that faults overlap.
	injectors = 2
	// calmAfter is how long an errand's step may keep failing before new faults wait for it.
	calmAfter = 20 * time.Second
	// defaultTimeout ends a wait that would otherwise hang. No check depends on how long anything takes.
	defaultTimeout = 3 * time.Minute
)

// A Round is one run, on hosts and controllers of its own.
type Round struct {
	Seed uint64
	// Each kind of fault is injected Kinds times, and each crash point Points times.
	Kinds, Points int
	// Only, if set, keeps the faults and errands whose names hold one of these texts.
	Only []string
	// Real runs claude and codex in place of the stand-in.
	Real bool
	// Long lets some silences and freezes last longer than the link's timeout.
	Long    bool
	Timeout time.Duration
}

// Command returns the command line that runs the round again.
func (r Round) Command() string {
	flags := fmt.Sprintf("-seed %d -rounds 1 -kinds %d -points %d -real=%t -long=%t", r.Seed, r.Kinds, r.Points, r.Real, r.Long)
	if len(r.Only) > 0 {
		flags += fmt.Sprintf(" -only %q", strings.Join(r.Only, ","))
	}
	return "make chaos CHAOS='" + flags + "'"
}

// A Result is how a round went.
type Result struct {
	// Injected counts the faults that hit something, by name.
	Injected map[string]int
	// Errands counts those that were done, by name.
	Errands    map[string]int
	Violations []Violation
	History    *History
}

// Failure gives each violation, the history of the first one's session, and how to run the round again.
func (r Round) Failure(result Result) string {
	var text strings.Builder
	result.History.Print(&text, result.Violations[0].Session)
	for _, violation := range result.Violations {
		fmt.Fprintln(&text, violation)
	}
	return fmt.Sprintf("%sSeed %d has failed. To run it again: %s\n", &text, r.Seed, r.Command())
}

type round struct {
	Round
	*world
	// ctx ends early if the round cannot go on.
	ctx     context.Context
	abort   context.CancelCauseFunc
	history *History
	// errandUser runs the errands, and is never given the released version, which lacks their commands.
	errandUser *user
	// serving is held while that user serves the page, which one user can do only once.
	serving sync.Mutex
	// injected and errandsDone are guarded by the history's mutex.
	injected, errandsDone map[string]int
	arming                [crash.AllPoints]sync.Mutex
	armingMoves           sync.RWMutex
	orders                atomic.Int64
	// starved counts the errands that new faults wait for.
	starved atomic.Int64
	// over is closed when no session will run again.
	over    chan struct{}
	reading sync.WaitGroup

	mu       sync.Mutex
	sessions []*session
	placed   map[*host]*[places]*session
}

var errStuck = errors.New("the round is stuck")

// Run runs the round and checks its history. It returns an error only if that could not be done.
func (config Round) Run(ctx context.Context, programs Programs) (result Result, err error) {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	w, err := newWorld(ctx, programs, config.Real, users+1,
		sshhost.Options{Name: "north", Disk: diskFolder, PowerCuts: true}, sshhost.Options{Name: "south", Disk: diskFolder, PowerCuts: true})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	r := &round{Round: config, world: w, errandUser: w.users[users], injected: map[string]int{}, errandsDone: map[string]int{}, over: make(chan struct{}), placed: map[*host]*[places]*session{}}
	r.history = &History{began: time.Now(), receipts: !r.Real, orders: map[string]standin.Order{}, homes: map[string]string{}, notes: map[string][]standin.Note{}}
	r.ctx, r.abort = context.WithCancelCause(ctx)

	rng := rand.New(rand.NewPCG(r.Seed, 0))
	r.runFaults(rng)
	r.drain(rng)
	r.abort(nil)
	r.reading.Wait()
	if cause := context.Cause(r.ctx); !errors.Is(cause, errStuck) && !errors.Is(cause, context.Canceled) || ctx.Err() != nil {
		return result, cause
	}
	if err := r.gather(); err != nil {
		return result, err
	}
	return Result{Injected: r.injected, Errands: r.errandsDone, Violations: r.history.check(), History: r.history}, nil
}

// runFaults keeps the users at work until every fault has been injected.
func (r *round) runFaults(rng *rand.Rand) {
	shuffled := r.shuffledFaults(rng)
	working, done := context.WithCancel(r.ctx)
	var workers, injecting, onErrands sync.WaitGroup
	for _, h := range r.hosts {
		r.placed[h] = new([places]*session)
		for place := range places {
			r.placed[h][place] = r.newSession(h, place, rng)
		}
	}
	shares := make([][]fault, len(r.hosts)*injectors)
	for i, f := range shuffled {
		shares[i%len(shares)] = append(shares[i%len(shares)], f)
	}
	for i, share := range shares {
		w := r.worker(nil, r.hosts[i%len(r.hosts)], rng)
		injecting.Go(func() { w.inject(share) })
	}
	striking, struck := context.WithCancel(r.ctx)
	chosen := slices.DeleteFunc(errands(), func(e errand) bool { return !r.wants(e.name + " errand") })
	for i, h := range r.hosts {
		for _, u := range r.users[:users] {
			w := r.worker(u, h, rng)
			workers.Go(func() { w.work(working) })
		}
		w, due := r.worker(r.errandUser, h, rng), chosen[i*len(chosen)/len(r.hosts):(i+1)*len(chosen)/len(r.hosts)]
		onErrands.Go(func() { w.runErrands(striking, due, chosen) })
	}
	injecting.Wait()
	struck()
	onErrands.Wait()
	done()
	workers.Wait()
}

func (r *round) worker(u *user, h *host, rng *rand.Rand) worker {
	return worker{round: r, user: u, host: h, rng: rand.New(rand.NewPCG(r.Seed, rng.Uint64()))}
}

func (r Round) wants(name string) bool {
	return len(r.Only) == 0 || slices.ContainsFunc(r.Only, func(text string) bool { return strings.Contains(name, text) })
}

func (r Round) shuffledFaults(rng *rand.Rand) []fault {
	kinds, points := faults()
	shuffled := slices.DeleteFunc(slices.Concat(slices.Repeat(kinds, r.Kinds), slices.Repeat(points, r.Points)), func(f fault) bool { return !r.wants(f.name) })
	rng.Shuffle(len(shuffled), func(a, b int) { shuffled[a], shuffled[b] = shuffled[b], shuffled[a] })
	return shuffled
}

// must ends the round if the test setup itself has failed.
func (r *round) must(err error) bool {
	if err != nil {
		r.abort(err)
	}
	return err == nil
}

// giveUp ends a round in which a wait has timed out.
func (r *round) giveUp(session, format string, args ...any) {
	if r.ctx.Err() == nil {
		r.history.report(Stuck, session, format, args...)
		r.abort(errStuck)
	}
}

func (r *round) newOrder(rng *rand.Rand) standin.Order {
	acts := []standin.Act{standin.Say, standin.Say, standin.Say, standin.Say, standin.Ask, standin.Ask, standin.Spawn, standin.Linger}
	return r.order(acts[rng.IntN(len(acts))], rng)
}

func (r *round) order(act standin.Act, rng *rand.Rand) standin.Order {
	order := standin.Order{ID: fmt.Sprint("p", r.orders.Add(1)), Act: act, Words: 1 + rng.IntN(8), Pause: time.Duration(rng.IntN(3)) * 10 * time.Millisecond}
	r.history.change(func() { r.history.orders[order.ID] = order })
	return order
}

func (r *round) current(h *host, place int) *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.placed[h][place]
}

// replace gives a session's place to a new one, unless another worker has.
func (r *round) replace(old *session, rng *rand.Rand) *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	place := slices.Index(r.placed[old.host][:], old)
	if place < 0 {
		return old
	}
	r.placed[old.host][place] = r.newSession(old.host, place, rng)
	return r.placed[old.host][place]
}

func (r *round) newSession(h *host, place int, rng *rand.Rand) *session {
	s := &session{name: fmt.Sprint(sessionPrefix, len(r.sessions)+1), provider: "claude", host: h, first: r.newOrder(rng)}
	if r.Real && place%2 == 1 {
		s.provider = "codex"
	}
	r.sessions = append(r.sessions, s)
	r.must(r.makeFolder(s.name))
	r.history.change(func() { r.history.homes[s.name] = h.Name })
	for i := range readers {
		u, wake := r.users[(len(r.sessions)+i)%users], make(chan struct{}, 1)
		s.wake = append(s.wake, wake)
		r.reading.Go(func() { r.follow(u, s, wake) })
	}
	return s
}

// follow reads a session through all its runs, from one cursor.
func (r *round) follow(u *user, s *session, wake <-chan struct{}) {
	got := &reading{who: u.name, session: s.name}
	defer r.history.change(func() { r.history.readings = append(r.history.readings, got) })
	for last := false; !last && r.ctx.Err() == nil; {
		select {
		case <-wake:
		case <-r.over:
			last = true
		case <-r.ctx.Done():
		}
		got.whole = until(r.ctx, r.Timeout, func() bool {
			err := r.readOn(u, s, got)
			if err != nil {
				sleep(r.ctx, 10*pollInterval)
			}
			return err == nil
		}) && last
	}
}

// readOn reads until the session has exited.
func (r *round) readOn(u *user, s *session, got *reading) error {
	var after wire.Cursor
	if n := len(got.events); n > 0 {
		after = got.events[n-1].Cursor
	}
	for event, err := range u.client.Follow(r.ctx, s.address(), after) {
		if err != nil {
			return err
		}
		if got.events = append(got.events, event); event.Kind == wire.KindTurn && event.State == wire.StateCompleted {
			s.host.turns.Add(1)
		}
	}
	return nil
}
