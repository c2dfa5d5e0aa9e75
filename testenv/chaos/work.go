//go:build linux

package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/orca"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A session is what its users together know about one session.
type session struct {
	name, provider string
	// id is set for a session that moves, since its name may also be that of one it left behind.
	id    string
	host  *host
	first standin.Order
	// wake tells each of its readers that it has been seen live.
	wake []chan struct{}

	mu sync.Mutex
	// made is set once its start has been answered. stale is set if last may be out of date.
	made, stale bool
	last        wire.Session
	// again is the prompt to repeat: the latest whose outcome is unknown, or else the latest.
	again  standin.Order
	unsure bool
}

func (s *session) address() string { return s.host.Name + "/" + cmp.Or(s.id, s.name) }

func (s *session) known() (last wire.Session, made, stale bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last, s.made, s.stale
}

// A worker is one user at work on one host.
type worker struct {
	*round
	user *user
	host *host
	rng  *rand.Rand
}

// work makes random calls until ctx ends. A call in progress is not canceled.
func (w worker) work(ctx context.Context) {
	for sleep(ctx, w.between(10*time.Millisecond, 150*time.Millisecond)) {
		w.step(w.pick())
	}
}

func (w worker) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.rng.Int64N(int64(most-least)))
}

func (w worker) pick() *session { return w.current(w.host, w.rng.IntN(places)) }

// step mostly does what the session needs next, and now and then what must be refused.
func (w worker) step(s *session) {
	last, made, stale := s.known()
	switch roll := w.rng.IntN(100); {
	case !made || roll < 1:
		w.start(s)
	case roll < 2:
		w.renew(s)
	case roll < 4:
		w.stop(s)
	case roll < 7:
		w.resume(s, last)
	case roll < 12:
		w.survey()
	case roll < 20:
		w.repeat(s)
	case roll < 30:
		w.prompt(s, w.newOrder(w.rng))
	case roll < 40 || stale && roll < 80:
		w.show(s)
	case w.unblock(s, last):
	case len(last.Queue)-unknownPrompts(last) < 2:
		w.prompt(s, w.newOrder(w.rng))
	default:
		w.show(s)
	}
}

func unknownPrompts(s wire.Session) (n int) {
	for _, prompt := range s.Queue {
		if prompt.State == wire.StateUnknown {
			n++
		}
	}
	return n
}

// unblock deals with whatever keeps a session from taking its next prompt, and reports whether there was anything.
func (w worker) unblock(s *session, last wire.Session) bool {
	switch {
	case last.Verdict == wire.Exited:
		w.resume(s, last)
	case last.Verdict == wire.Live && last.HolderPID == 0:
		w.stop(s)
	case len(last.Pending) > 0:
		w.answer(s, last.Pending[0])
	default:
		return false
	}
	return true
}

// do makes a call, and puts it into the history.
func (w worker) do(s *session, c call, ask func(context.Context, *call) error) call {
	ctx, cancel := context.WithTimeout(w.ctx, w.Timeout)
	defer cancel()
	c.began, c.before = w.history.now(), w.host.table()
	c.err = ask(ctx, &c)
	c.after, c.ended = w.host.table(), w.history.now()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		w.giveUp(s.name, "%s got no answer to %s", w.user.name, c.op)
	}
	w.learn(s, c)
	return c
}

func (w worker) learn(s *session, c call) {
	c.who, c.host, c.session = w.user.name, w.host.Name, s.name
	w.history.add(c)
	switch {
	case c.err == nil && c.op.Changes():
		w.host.commands.Add(1)
	case wire.CodeOf(c.err) == wire.CodeDiskFull:
		w.host.refusals.Add(1)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stale = c.reported.ID == "" || c.reported.Verdict == wire.Unverifiable; !s.stale {
		s.last = c.reported
	}
	if c.op == wire.OpStart && (c.reported.ID != "" || wire.CodeOf(c.err) == wire.CodeStartFailed) {
		s.made = true
	}
	for _, wake := range s.wake {
		if c.reported.Verdict == wire.Live && len(wake) == 0 {
			wake <- struct{}{}
		}
	}
}

// start always sends the same command, whose id is that of its prompt.
func (w worker) start(s *session) {
	w.do(s, call{op: wire.OpStart, prompt: s.first.ID}, func(ctx context.Context, c *call) (err error) {
		c.reported, err = w.user.client.Start(ctx, s.first.ID, orca.Spec{
			Host: w.host.Name, Name: s.name, Dir: "~/" + s.name, Provider: s.provider, Route: wire.Structured, Prompt: s.first.String(),
		})
		return err
	})
}

// renew stops a session, and starts another in its place.
func (w worker) renew(s *session) {
	if _, made, _ := s.known(); !made {
		w.start(s)
	} else if w.stop(s).err == nil {
		w.start(w.replace(s, w.rng))
	}
}

func (w worker) show(s *session) call {
	return w.do(s, call{op: wire.OpShow}, func(ctx context.Context, c *call) (err error) {
		c.reported, err = w.user.client.Session(ctx, s.address())
		return err
	})
}

// survey gets a session's state the way `ps` does.
func (w worker) survey() {
	s := w.pick()
	w.do(s, call{op: wire.OpWatch}, func(ctx context.Context, c *call) error {
		statuses, err := w.user.runtime.Status(ctx, runtimes.Handle{Host: w.host.Name, Name: s.name})
		if err == nil {
			c.reported = statuses[0].Session
		}
		return err
	})
}

func (w worker) stop(s *session) call {
	return w.do(s, call{op: wire.OpStop}, func(ctx context.Context, c *call) (err error) {
		c.reported, err = w.user.client.Stop(ctx, s.address())
		return err
	})
}

// resume uses either the id that all who saw this run share, or the command line and an id of its own.
func (w worker) resume(s *session, last wire.Session) {
	w.do(s, call{op: wire.OpResume}, func(ctx context.Context, c *call) (err error) {
		if last.Fence > 0 && w.rng.IntN(4) > 0 {
			c.detail = fmt.Sprint("after run ", last.Fence)
			c.reported, err = w.user.client.Start(ctx, "", orca.Spec{Host: w.host.Name, Name: last.ID, After: last.Fence, Route: wire.Structured})
			return err
		}
		outcome, err := w.user.JSON("", "resume", s.address(), "--structured")
		if c.reported = outcome.Result.Session; err == nil && !outcome.OK {
			err = &outcome.Error
		}
		return err
	})
}

func (w worker) prompt(s *session, order standin.Order) call {
	c := w.do(s, call{op: wire.OpPrompt, prompt: order.ID, detail: string(order.Act)}, func(ctx context.Context, c *call) error {
		delivery, err := w.user.client.Prompt(ctx, s.address(), order.ID, wire.Prompt{Text: order.String()})
		c.delivery = delivery.State
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if unsure := wire.CodeOf(c.err) == wire.CodeOutcomeUnknown; unsure || !s.unsure || order == s.again {
		s.again, s.unsure = order, unsure && c.delivery == ""
	}
	return c
}

// repeat sends an earlier prompt again, under its id.
func (w worker) repeat(s *session) {
	s.mu.Lock()
	order := s.again
	s.mu.Unlock()
	if order.ID != "" {
		w.prompt(s, order)
	}
}

var touched = regexp.MustCompile(`touch (p\d+)`)

func (w worker) answer(s *session, request wire.Pending) {
	c, answer := call{op: wire.OpAnswer, prompt: s.name + "/" + request.ID, detail: "allow"}, wire.Answer{Request: request.ID, State: wire.StateApproved}
	if match := touched.FindStringSubmatch(request.Summary); match != nil {
		c.prompt = match[1]
	}
	if w.rng.IntN(3) == 0 {
		c.detail, answer.State = "deny", wire.StateDenied
	}
	w.do(s, c, func(ctx context.Context, c *call) (err error) {
		c.reported, err = w.user.client.Answer(ctx, s.address(), answer)
		return err
	})
}
