// Package terminal runs a session's PTY, keeps its output and serves its viewers.
//
// The program never waits for a viewer or for the disk to have room: its output
// goes into the history, and each viewer reads from there at its own pace. Each
// query of the program is answered once, by one viewer's terminal or else here.
// All methods are safe for concurrent use.
package terminal

import (
	"errors"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/notify"
	"orca-ctl.invalid/orca-ctl/internal/screen"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Terminal is a session's terminal, across its runs.
type Terminal struct {
	history history
	changed notify.Signal

	// runMu keeps Begin and Finish from running at the same time.
	runMu sync.Mutex

	mu     sync.Mutex
	record record
	pty    *pseudoTerminal // nil between runs
	// screen is nil until there is a run, or the last run's screen is read.
	screen *screen.Screen
	// idleTimerSet is true while a call of flushWhenIdle is scheduled, and busy if there has been output since.
	idleTimerSet, busy bool
	viewers
}

// Open opens a session's terminal history in dir, which the first Begin creates.
// Offsets go on rising across runs and holders.
func Open(dir string) (*Terminal, error) {
	t := &Terminal{history: history{dir: dir}}
	if err := t.record.load(dir); err != nil {
		return nil, err
	}
	if err := t.history.load(); err != nil {
		return nil, err
	}
	t.history.advance(t.record.End)
	return t, nil
}

// Begin makes the PTY of a new run and starts reading it. The caller starts the
// process on tty, and closes tty.
func (t *Terminal) Begin(setup wire.TerminalSetup) (tty spawn.Terminal, err error) {
	t.runMu.Lock()
	defer t.runMu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pty != nil {
		return nil, errors.New("the terminal's last run has not finished")
	}
	size := screen.Fit(setup.Size)
	if t.pty, tty, err = openPTY(size); err != nil {
		return nil, wire.Errorf(wire.CodeStartFailed, "open a terminal on the host: %v", err)
	}
	if setup.History <= 0 {
		setup.History = defaultHistory
	}
	t.history.setLimit(uint64(setup.History))
	if t.record.Running {
		t.history.advance(t.end() + crashGap)
	}
	t.screen = screen.New(size)
	t.record = record{Version: format, Size: size, Start: t.end(), End: t.end(), Running: true}
	t.record.save(t.history.dir, nil)
	t.pty.start(t.onOutput)
	return tty, nil
}

// onOutput is the hot path: all output passes through it.
func (t *Terminal) onOutput(output []byte) {
	t.mu.Lock()
	start := t.end()
	t.screen.Write(output, func(effect screen.Effect) {
		if effect.Query {
			t.routeQuery(start+uint64(effect.End), t.screen.Answer(effect.Token))
		}
	})
	t.history.append(output)
	if t.busy = t.idleTimerSet; !t.idleTimerSet {
		t.idleTimerSet = true
		time.AfterFunc(idleDelay, t.flushWhenIdle)
	}
	t.mu.Unlock()
	t.changed.Fire()
}

// flushWhenIdle uses a pause in the output for the work that an attach would otherwise have to wait for.
func (t *Terminal) flushWhenIdle() {
	t.history.flush()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.idleTimerSet, t.busy = t.busy, false; t.idleTimerSet {
		time.AfterFunc(idleDelay, t.flushWhenIdle)
		return
	}
	t.history.flush()
	if t.screen.Backlog() > lazyBacklog {
		t.screen.Flush()
	}
}

// Finish is called when the run's process has exited. It takes the output that
// is still buffered, closes the PTY, and lets viewers end.
func (t *Terminal) Finish() {
	t.runMu.Lock()
	defer t.runMu.Unlock()
	pty := t.running()
	if pty == nil {
		return
	}
	pty.finish(t.onOutput)
	t.history.close()

	t.mu.Lock()
	t.pty, t.queries = nil, nil
	t.record.Size, t.record.End, t.record.Running = t.screen.Size(), t.end(), false
	t.record.save(t.history.dir, t.screen.Paint(t.record.Size, screen.Parts{History: true}))
	t.mu.Unlock()
	t.changed.Fire()
}

// Hangup closes the PTY as a closing terminal window does.
func (t *Terminal) Hangup() {
	if pty := t.running(); pty != nil {
		pty.close()
	}
}

// Close finishes the run, if there is one.
func (t *Terminal) Close() { t.Finish() }

func (t *Terminal) running() *pseudoTerminal {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pty
}

// Span returns the offsets of the history that is kept.
func (t *Terminal) Span() (first, end uint64) { return t.history.span() }

func (t *Terminal) end() uint64 {
	_, end := t.Span()
	return end
}

// ReadAt reads from offset, or from the next byte that is still kept: at >
// offset is a gap. At the end n is 0.
func (t *Terminal) ReadAt(p []byte, offset uint64) (n int, at uint64) {
	return t.history.readAt(p, offset)
}

// Changed is closed at the next output, and when the run finishes.
func (t *Terminal) Changed() <-chan struct{} { return t.changed.Next() }

// Type queues keys for the program, all of them or none. It does not wait.
func (t *Terminal) Type(keys []byte) error {
	pty := t.running()
	if pty == nil {
		return errNoRun
	}
	return pty.input.add(keys, nil)
}

// Screen returns the rendered screen, a string per row, also after the run.
func (t *Terminal) Screen() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.currentScreen().Text()
}

// currentScreen returns the screen of this run, or else of the last.
func (t *Terminal) currentScreen() *screen.Screen {
	if t.screen != nil {
		return t.screen
	}
	t.screen = screen.New(t.record.Size)
	if painted, ok := t.record.lastScreen(t.history.dir); ok {
		t.screen.Write(painted, nil)
		return t.screen
	}
	// The run's holder saved no screen, so rebuild one from the last output.
	end := t.end()
	p := make([]byte, maxOutputFrame)
	for offset := max(end-min(end, recentOutput), t.record.Start); ; {
		n, at := t.ReadAt(p, offset)
		if n == 0 {
			return t.screen
		}
		t.screen.Write(p[:n], nil)
		offset = at + uint64(n)
	}
}
