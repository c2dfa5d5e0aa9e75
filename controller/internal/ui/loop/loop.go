// Package loop keeps a view's model on Bubble Tea's loop, and all waiting off it.
package loop

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/term"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

// Outcome is the end of work done off the loop. A model calls each that it is sent.
type Outcome func()

// Loop is one run of a view. Only Go and Tell may be called off the loop.
type Loop struct {
	ctx     context.Context
	cancel  context.CancelFunc
	program *tea.Program
	ready   chan struct{}
	workers sync.WaitGroup
	work    []tea.Cmd

	watchdog watchdog
	stuck    bool
}

// New makes a loop, which must be closed.
func New(ctx context.Context) *Loop {
	l := &Loop{ready: make(chan struct{}), watchdog: watchdog{backpressure: make(chan struct{}, 1)}}
	l.ctx, l.cancel = context.WithCancel(ctx)
	return l
}

// Context ends when the loop is closed.
func (l *Loop) Context() context.Context { return l.ctx }

// Close ends the workers, and waits for them.
func (l *Loop) Close() {
	l.cancel()
	l.workers.Wait()
}

// Prepare does work on the model before Run, and reports whether that ended in time.
// If it did not, the caller must leave the model alone and call Run, which lets the user quit.
func (l *Loop) Prepare(work func()) bool {
	s := l.watchdog.start(func(*step) { work() })
	if l.watchdog.stalled != nil {
		return false
	}
	l.watchdog.finish(s)
	return true
}

// Stuck reports whether Run ended while the model hung. Nothing may then touch the model.
func (l *Loop) Stuck() bool { return l.stuck }

// Run shows a model until it quits. The model's Update must return the model itself.
func (l *Loop) Run(model tea.Model, options ...tea.ProgramOption) error {
	l.watchdog.model = model
	l.program = tea.NewProgram(&l.watchdog, append(options, tea.WithContext(l.ctx), tea.WithFilter(currentSize), look.Profile())...)
	l.catchEarlyResizes()
	close(l.ready)
	_, err := l.program.Run()
	switch l.stuck = l.watchdog.stalled != nil && !l.watchdog.stalled.endsInTime(); {
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	case l.stuck:
		return ErrStuck
	case !errors.Is(err, tea.ErrInterrupted):
		return err
	}
	return nil
}

// currentSize keeps a report of an earlier size from arriving last: each is sent by a goroutine of its own.
// It cannot mend a resize that is never reported, which is for catchEarlyResizes.
func currentSize(_ tea.Model, msg tea.Msg) tea.Msg {
	if _, resized := msg.(tea.WindowSizeMsg); resized {
		if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
			return tea.WindowSizeMsg{Width: width, Height: height}
		}
	}
	return msg
}

// Go starts a worker, which must end with the Context. A loop that has ended starts none.
func (l *Loop) Go(worker func()) {
	if l.ctx.Err() == nil {
		l.workers.Go(worker)
	}
}

// Tell hands a worker's outcome to the loop, and waits until that has taken it or has ended.
func (l *Loop) Tell(outcome Outcome) {
	select {
	case l.watchdog.backpressure <- struct{}{}:
		<-l.watchdog.backpressure
	case <-l.ctx.Done():
	}
	select {
	case <-l.ready:
		l.program.Send(outcome)
	case <-l.ctx.Done():
	}
}

// Add sets a command going once this update is over.
func (l *Loop) Add(cmd tea.Cmd) { l.work = append(l.work, cmd) }

// Take gives what this update has set going.
func (l *Loop) Take() tea.Cmd {
	work := l.work
	l.work = nil
	return tea.Batch(work...)
}

// Start runs work off the loop, where it must not touch the model.
func (l *Loop) Start(work func() Outcome) { l.Add(func() tea.Msg { return work() }) }

// After sets a timer.
func (l *Loop) After(d time.Duration, then Outcome) {
	l.Add(tea.Tick(d, func(time.Time) tea.Msg { return then }))
}

// Outside lets go of the terminal while run has it. The loop stands still meanwhile.
func (l *Loop) Outside(run func() error, done func(error)) {
	l.Add(tea.Exec(foregroundFunc(run), func(err error) tea.Msg { return Outcome(func() { done(err) }) }))
}

type foregroundFunc func() error

func (i foregroundFunc) Run() error        { return i() }
func (foregroundFunc) SetStdin(io.Reader)  {}
func (foregroundFunc) SetStdout(io.Writer) {}
func (foregroundFunc) SetStderr(io.Writer) {}
