package attempt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

var errNobody = errors.New("nobody is there to answer")

// Dialog is how an attempt talks to a person. The Dialog of package hosts describes its fields; any function may be nil.
type Dialog struct {
	Ask      func(ctx context.Context, text string, secret bool) (string, error)
	Progress func(step string)
	Banner   func(text string)
	Heard    func()
	Unasked  bool
}

// Attempt is one attempt to connect. Its context ends when the caller's does, or when the current step passes its
// deadline.
type Attempt struct {
	Ctx    context.Context
	Abort  context.CancelCauseFunc
	Dialog Dialog

	mu       sync.Mutex
	timer    *time.Timer
	limit    time.Duration
	awaiting string
	remedy   string // for the step's timeout, if not the usual one
	shown    string
}

// New starts an attempt, which must be ended.
func New(ctx context.Context, d Dialog) *Attempt {
	a := &Attempt{Dialog: d, limit: ConnectTimeout, awaiting: "the host"}
	a.Ctx, a.Abort = context.WithCancelCause(ctx)
	a.timer = time.AfterFunc(a.limit, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.remedy != "" {
			a.Abort(wire.Errorf(wire.CodeHostUnreachable, "waited %s for %s; %s", a.limit, a.awaiting, a.remedy))
		}
		a.Abort(Unreachable("waited %s for %s", a.limit, a.awaiting))
	})
	return a
}

// End stops the deadline's timer, and closes everything that is still guarded.
func (a *Attempt) End() {
	a.timer.Stop()
	a.Abort(nil)
}

// Await starts the deadline of the next step.
func (a *Attempt) Await(what string, limit time.Duration) { a.AwaitOr(what, limit, "") }

// AwaitOr is Await for a step whose timeout has a remedy of its own.
func (a *Attempt) AwaitOr(what string, limit time.Duration, remedy string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.awaiting, a.limit, a.remedy = what, limit, remedy
	a.timer.Reset(limit)
}

// pause stops the deadline's timer. resume restarts it from zero.
func (a *Attempt) pause() (resume func()) {
	a.timer.Stop()
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.timer.Reset(a.limit)
	}
}

// Progress reports a step, unless it was the last one reported.
func (a *Attempt) Progress(step string) {
	a.mu.Lock()
	repeat := a.shown == step
	a.shown = step
	a.mu.Unlock()
	if a.Dialog.Progress != nil && !repeat {
		a.Dialog.Progress(step)
	}
}

// Ask asks the user a question, with the deadline suspended.
func (a *Attempt) Ask(text string, secret bool) (string, error) {
	if a.Dialog.Ask == nil {
		return "", errNobody
	}
	defer a.pause()()
	return a.Dialog.Ask(a.Ctx, plain.Text(text), secret)
}

// Guard closes c if the attempt ends before keep is called, which is the only
// way to interrupt SSH. keep reports whether c is still open.
func (a *Attempt) Guard(c io.Closer) (keep func() bool) {
	return context.AfterFunc(a.Ctx, func() { c.Close() })
}

// Mutex admits one attempt at a time. Waiting for it can be cancelled.
type Mutex chan struct{}

// NewMutex makes one that is free.
func NewMutex() Mutex { return make(Mutex, 1) }

// Take locks the mutex, with the deadline suspended: whoever holds it has its own deadline, or is waiting for the user.
func (a *Attempt) Take(t Mutex) (release func(), err error) {
	defer a.pause()()
	select {
	case t <- struct{}{}:
		return func() { <-t }, nil
	case <-a.Ctx.Done():
		return nil, a.Ctx.Err()
	}
}

// Explain returns the reason that the attempt ended, if it has, in place of the error that followed from it.
func (a *Attempt) Explain(err error) error {
	cause := context.Cause(a.Ctx)
	if cause == nil {
		return err
	}
	if _, coded := errors.AsType[*wire.Error](cause); coded {
		return cause
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return fmt.Errorf("%w: %w", wire.Errorf(wire.CodeHostUnreachable, "gave up waiting for %s", a.awaiting), cause)
}

// Unreachable is a failure that is worth retrying.
func Unreachable(format string, args ...any) error {
	return wire.Errorf(wire.CodeHostUnreachable, "%s; check that the host is up, and that ssh works there", fmt.Sprintf(format, args...))
}

// LocalFailure gives a code to a failure on this machine.
func LocalFailure(step string, err error) error {
	if _, coded := errors.AsType[*wire.Error](err); coded {
		return err
	}
	if disk.Full(err) {
		return wire.Errorf(wire.CodeDiskFull, "%s: %v; free some space on this machine", step, err)
	}
	return wire.Errorf(wire.CodeDeployFailed, "%s: %v", step, err)
}

// Uploaded reports the progress of an upload, and renews its deadline.
func (a *Attempt) Uploaded(sent, total int) {
	a.Await("the agent's upload to advance", StallTimeout)
	a.Progress(fmt.Sprintf("uploading agent %d%%", sent*10/total*10))
}
