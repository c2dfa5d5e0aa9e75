// Package termview shows a terminal session on this process's terminal.
//
// Output passes through as it is. No key is sent twice, and the user is told of
// each that was dropped or is overdue. However the view ends, the terminal is
// left in its default modes.
package termview

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/term"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// outageGrace lets a link come back before a note is shown.
	outageGrace = 300 * time.Millisecond
	// keyTimeout is how long keys may be on their way before the user is acked.
	keyTimeout = 2 * time.Second
	// detachTimeout is how long a detach waits for the host to acknowledge the last keys.
	detachTimeout = 500 * time.Millisecond
	// flashTime is how long a note about something past stays.
	flashTime = 4 * time.Second
	// reopenPause keeps a stream that breaks at once from being reopened in a tight loop.
	reopenPause = 100 * time.Millisecond
	// ackDelay keeps the acknowledgement of an echo out of the next key's way.
	ackDelay = 200 * time.Millisecond

	// inputWindow bounds the input that the host has to hold for this viewer.
	inputWindow = 64 << 10
	// inputFrame is small enough for a slow link to show progress within keyTimeout.
	inputFrame = 4 << 10
	// maxPaste bounds the input that waits here.
	maxPaste = 64 << 20
	// fewKeys fit in any socket's buffer, so writing them cannot block.
	fewKeys = 64
)

var errDetached = errors.New("detached")

// Options adjust a view.
type Options struct {
	DetachKey Key
	ReadOnly  bool
}

// view is one attachment, across any number of streams.
type view struct {
	Options
	session wire.Session
	name    string
	console *console
	end     context.CancelCauseFunc
	tasks   sync.WaitGroup

	mu      sync.Mutex
	display display
	keys    keys
	stream  *stream // nil while there is none
	// outage is set once the lack of a stream is worth a note, and reason says more about it.
	outage bool
	reason string
	// flash is a note that stays until flashUntil.
	flash      string
	flashUntil time.Time
	// unseen keeps the flash beyond that, until a key shows that the user is there.
	unseen bool
	closed bool
}

// Run shows a terminal session on this process's terminal until the user
// detaches (ended is nil) or the session exits. It waits out any outage, and
// asks nothing: a dial that may have questions comes first.
func Run(ctx context.Context, c *ops.Client, session wire.Session, options Options) (ended *wire.Session, err error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, wire.Errorf(wire.CodeUsage, "attaching to %s needs a terminal; without one, use logs and send", session.Name)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	v := &view{Options: options, session: session, name: rand.Text(), end: end}
	v.console = &console{in: os.Stdin, typed: v.typed, start: v.spawn, keys: watcher{key: options.DetachKey}}
	v.display.out = os.Stdout

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, watchedSignals...)
	defer signal.Stop(signals)
	v.display.size = v.console.size()
	if err := v.console.take(); err != nil {
		return nil, err
	}
	defer v.close()
	v.spawn(func() { v.handleSignals(ctx, signals) })
	v.console.reportResizes(ctx, signals)

	ended, err = v.follow(ctx, c.Quiet())
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, errDetached) {
		return nil, nil
	}
	return ended, err
}

// follow opens one stream after another.
func (v *view) follow(ctx context.Context, c *ops.Client) (*wire.Session, error) {
	for grace := keyTimeout; ; grace = outageGrace {
		ended, err := v.showStream(ctx, c, grace)
		if ended != nil {
			ended.Host = v.session.Host
		}
		if ended != nil || err != nil {
			return ended, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(reopenPause):
		}
	}
}

// showStream opens a stream and shows it. It returns nothing if the stream breaks.
func (v *view) showStream(ctx context.Context, c *ops.Client, grace time.Duration) (*wire.Session, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waiting, opened := context.WithCancel(ctx)
	defer opened()
	v.spawn(func() { v.reportOutage(waiting, c, grace) })

	attach := wire.Attach{Viewer: v.name}
	v.locked(func() { attach.ReadOnly, attach.Size, attach.Resume = v.ReadOnly, v.display.size, v.display.resume() })
	conn, err := c.Attach(ctx, v.session, attach)
	if err != nil {
		return nil, err
	}
	s := &stream{view: v, conn: conn, size: attach.Size, opened: opened, wake: make(chan struct{}, 1)}
	defer v.locked(func() {
		v.stream = nil
		v.keys.abandon()
		v.display.abandon()
	})
	v.spawn(func() { s.sendWhenWoken(ctx) })
	return s.receive()
}

// reportOutage keeps the note about an outage up to date, until ctx ends.
func (v *view) reportOutage(ctx context.Context, c *ops.Client, grace time.Duration) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(grace):
	}
	say := func(reason string) {
		v.locked(func() {
			if ctx.Err() == nil {
				v.outage, v.reason = true, plain.Line(reason)
				v.keys.abandon()
			}
		})
	}
	say("")
	for status, err := range c.WatchSession(ctx, v.session) {
		switch host := status.Host; {
		case err != nil:
			return
		case host.Reason == "":
			say(host.Step)
		case host.RetryAt.IsZero():
			say(host.Reason)
		default:
			say(fmt.Sprintf("next try %s: %s", host.RetryAt.Local().Format(time.TimeOnly), host.Reason))
		}
	}
}

// locked makes a change, and then brings the note up to date.
func (v *view) locked(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.closed {
		change()
		v.display.setNote(v.note())
	}
}

func (v *view) note() string {
	switch {
	case v.outage && v.reason != "":
		return fmt.Sprintf(" unverifiable, reconnecting; keys are not sent; %s detaches (%s) ", v.DetachKey, v.reason)
	case v.outage:
		return fmt.Sprintf(" unverifiable, reconnecting; keys are not sent; %s detaches ", v.DetachKey)
	case v.keys.overdue:
		return fmt.Sprintf(" no answer; typed keys may arrive late, more are not sent; %s detaches ", v.DetachKey)
	case v.flash != "" && (v.unseen || time.Now().Before(v.flashUntil)):
		return " " + v.flash + " "
	}
	return ""
}

func (v *view) readOnlyNote() string {
	if v.session.Scope != "" {
		return fmt.Sprintf("read-only: %s; %s detaches", permit.Only(v.session.Scope), v.DetachKey)
	}
	return fmt.Sprintf("read-only; %s detaches", v.DetachKey)
}

// flashNote shows a note for a while. The lock is held.
func (v *view) flashNote(note string) {
	v.flash, v.flashUntil = note, time.Now().Add(flashTime)
	v.after(flashTime, func() {})
}

func (v *view) handleSignals(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case sig := <-signals:
			if sig != resized && sig != continued {
				v.end(fmt.Errorf("detached by a signal (%v); the session goes on", sig))
				return
			}
			v.locked(func() {
				if sig == continued {
					v.console.retake()
				}
				v.display.resize(v.console.size())
				v.stream.wakeSender()
			})
		}
	}
}

// spawn runs a task that close waits for.
func (v *view) spawn(task func()) {
	v.tasks.Go(func() {
		defer v.restoreOnPanic()
		task()
	})
}

// after makes a change later, unless the view has closed by then.
func (v *view) after(delay time.Duration, change func()) {
	time.AfterFunc(delay, func() {
		defer v.restoreOnPanic()
		v.locked(change)
	})
}

func (v *view) restoreOnPanic() {
	if cause := recover(); cause != nil {
		defer v.console.restore()
		v.leave()
		panic(cause)
	}
}

func (v *view) leave() {
	v.locked(func() {
		v.closed = true
		v.display.close(v.keys.exitNote())
	})
}

func (v *view) close() {
	defer v.tasks.Wait()
	defer v.console.release()
	v.end(nil)
	v.leave()
}
