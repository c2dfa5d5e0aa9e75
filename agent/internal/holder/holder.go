// Package holder owns one session: its process, its journal and its record.
//
// A holder lives while it has a process or a caller. One is started for any
// call on a session that has none, so ended sessions are read, edited and
// resumed by the same code as running ones, and a damaged journal can harm no
// process but its own holder.
//
// One goroutine, the loop, makes every change. Nothing leaves the holder,
// neither to a reader nor to the provider, before it is on disk.
package holder

import (
	"cmp"
	"context"
	"log"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/alarm"
	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/terminal"
	"orca-ctl.invalid/orca-ctl/internal/endpoint"
	"orca-ctl.invalid/orca-ctl/internal/notify"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// firstCallTimeout is how long a new holder waits for the caller that started it.
	firstCallTimeout = 5 * time.Second
	// idleTimeout keeps a holder without a process for the calls that come in quick succession.
	idleTimeout = 50 * time.Millisecond
	// writeRetryDelay is the pause before a failed write is tried again.
	writeRetryDelay = time.Second
)

type holder struct {
	// agent is this program's path.
	agent  string
	folder registry.Folder
	// refusal, if set, is why this holder serves nothing, but for reads if it is readable.
	refusal  error
	readable bool
	journal  *journal.Journal
	terminal *terminal.Terminal

	tasks          chan func()
	lastCallerLeft chan struct{}
	// ledgerDue wakes keepLedger.
	ledgerDue chan struct{}
	changed   notify.Signal
	// followers counts the paired devices' streams that follow the history.
	followers atomic.Int32

	// Owned by the loop.
	record registry.Record
	state  state
	batch  journal.Batch
	run    *run
	// rewinding is set while a rewind is under way.
	rewinding *rewindJob
	// damage, if set, is why the journal cannot be used.
	damage error
	// writeErr is the last failure to write the journal or the record.
	writeErr error
	removed  bool
	// waitingMoves counts the callers that wait for the turn's end to move the session.
	waitingMoves int
	// pauses counts the callers that have prompts wait, such as a landing.
	pauses int
	// warnings are those that no reply has carried yet.
	warnings []string
	notifier notifier
	wakeups  wakeups
	// lastLine is the last line of textBlock, the block that the provider is streaming.
	textBlock, lastLine string
	// stateStored says that a commit has stored the state since the last publication. Streamed text alone stores none.
	stateStored bool

	mu      sync.Mutex
	view    view
	callers int
	leaving bool
}

// Main is the `hold` command.
func Main(agent string, folder registry.Folder) error {
	listener, err := endpoint.Inherit()
	if err != nil {
		return err
	}
	h := &holder{agent: agent, folder: folder, tasks: make(chan func()), lastCallerLeft: make(chan struct{}, 1)}
	h.wakeups.alarm = alarm.Set
	h.ledgerDue = make(chan struct{}, 1)
	h.refusal = h.open()

	proc.AdoptOrphans()
	proc.Reap(func(exit proc.Exit) { h.post(func() { h.childEnded(exit) }) })
	// Caught, and not ignored, since a provider would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT)

	ctx, cancel := context.WithCancel(context.Background())
	var server sync.WaitGroup
	server.Go(func() { endpoint.Serve(ctx, listener, h.serve) })
	server.Go(func() { h.keepLedger(ctx) })
	h.loop()
	cancel()
	server.Wait()
	return nil
}

func (h *holder) open() error {
	record, err := h.folder.Read()
	if wire.CodeOf(err) == wire.CodeJournalDamaged {
		h.openWithoutRecord()
	}
	if err != nil {
		return err
	}
	h.record, h.state = *record, stateOf(record.Session)
	if h.terminal, err = terminal.Open(h.folder.Terminal()); err != nil {
		return err
	}
	if record.Run == nil {
		if err := journal.Create(h.folder.Journal()); err != nil {
			return err
		}
	}
	if h.journal, h.damage = journal.Open(h.folder.Journal(), h.folder.ID()); h.damage == nil {
		h.damage = cmp.Or(h.journal.Holds(record.Session.Cursor), h.journal.State(&h.state))
	}
	if wire.CodeOf(h.damage) == wire.CodeNewerFormat {
		return h.damage
	}
	if err := h.recover(); err != nil {
		return err
	}
	h.takeExpected()
	h.recoverRewind()
	_ = h.flush()
	return nil
}

// openWithoutRecord offers the history of a session whose record is damaged.
func (h *holder) openWithoutRecord() {
	h.view.record.Session = wire.Session{ID: h.folder.ID(), Name: h.folder.ID()}
	h.terminal, _ = terminal.Open(h.folder.Terminal())
	h.journal, _ = journal.Open(h.folder.Journal(), h.folder.ID())
	h.readable = h.terminal != nil && h.journal != nil
}

func (h *holder) loop() {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	leave := time.NewTimer(firstCallTimeout)
	for {
		var again <-chan time.Time
		if h.writeErr != nil {
			again = time.After(writeRetryDelay)
		}
		wasBusy := h.busy()
		select {
		case task := <-h.tasks:
			task()
		case batch := <-h.output():
			h.handleLines(batch)
		case <-terminated:
			h.onHostShutdown()
		case <-again:
		case <-h.lastCallerLeft:
			leave.Reset(idleTimeout)
		case <-leave.C:
			if h.leave() {
				return
			}
		}
		_ = h.dispatch()
		h.updateWakeups()
		if wasBusy && !h.busy() {
			leave.Reset(idleTimeout)
		}
	}
}

// output is the provider's lines, unless so many are not yet written that it must wait.
func (h *holder) output() <-chan []lines.Line {
	if h.run == nil || h.run.pipes == nil || h.writeErr != nil && !h.batch.Empty() && h.run.exit == nil {
		return nil
	}
	return h.run.pipes.output
}

// busy reports whether the holder has a process, a rewind, or something that is not yet on disk and can still get there.
func (h *holder) busy() bool {
	return h.run != nil || h.rewinding != nil || h.writeErr != nil && !h.folder.Deleted()
}

// leave decides to exit, if nothing needs this holder.
func (h *holder) leave() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.leaving = h.callers == 0 && !h.busy()
	return h.leaving
}

// post hands a task to the loop.
func (h *holder) post(task func()) { h.tasks <- task }

// do runs a task in the loop, and returns once its changes have been flushed.
func (h *holder) do(task func() error) error {
	done := make(chan error, 1)
	h.post(func() {
		err := task()
		_ = h.dispatch()
		done <- err
	})
	return <-done
}

// logOnce notes a failure that is not the one noted last.
func logOnce(last, err error) {
	if err != nil && (last == nil || last.Error() != err.Error()) {
		log.Print(err)
	}
}
