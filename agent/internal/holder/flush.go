package holder

import (
	"context"
	"reflect"
	"runtime/debug"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

// view is what callers may see of the loop's state.
type view struct {
	record registry.Record
	// running is true until a run's end has been written down, or cannot be.
	running   bool
	damage    error
	rewinding *rewindJob
	// ceiling is set during a commit. Terminal output past it comes behind
	// that commit's events, so no reader may have it before them.
	ceiling *uint64
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// emit adds an event to the next commit, and to the state.
func (h *holder) emit(event wire.Event) {
	event.Time = now()
	h.state.apply(event)
	h.updateSummary(event)
	h.appendEvent(event)
	h.noteTurn(event)
	h.noteCountable(event)
	h.timeTurn(event)
}

// appendEvent adds an event to the next commit alone.
func (h *holder) appendEvent(event wire.Event) {
	if event.Time.IsZero() {
		event.Time = now()
	}
	h.batch.Events = appendFitted(h.batch.Events, event)
}

// flush commits what has gathered, and publishes the result. It fails if the journal could not be written.
func (h *holder) flush() error {
	if h.refusal != nil || h.removed {
		return nil
	}
	return h.publishAfter(h.commit(h.state))
}

// publishAfter publishes the state after a commit, notes that commit's error for a retry, and returns it.
func (h *holder) publishAfter(err error) error {
	if wire.CodeOf(err) == wire.CodeJournalDamaged {
		h.damage, h.batch = err, journal.Batch{}
	}
	writeErr := h.publish()
	if err != nil && h.damage == nil {
		writeErr = err
	}
	logOnce(h.writeErr, writeErr)
	h.writeErr = writeErr
	return err
}

// commit writes the batch together with next, which then is the state.
func (h *holder) commit(next state) error {
	if h.damage != nil {
		return h.damage
	}
	batch := h.batch
	if next.dirty {
		next.updateHoldItem(h.nextCursor)
		batch.State, batch.Guarded = next, next.guarded()
	}
	if batch.Empty() {
		return nil
	}
	h.mu.Lock()
	_, batch.Offset = h.terminal.Span()
	h.view.ceiling = &batch.Offset
	h.mu.Unlock()

	if crash.Enabled {
		crashAround(batch, false)
	}
	err := h.journal.Commit(batch)
	if crash.Enabled && err == nil {
		crashAround(batch, true)
	}

	h.mu.Lock()
	h.view.ceiling = nil
	h.mu.Unlock()
	h.changed.Fire()
	if err == nil {
		next.dirty = false
		h.state, h.batch, h.stateStored = next, journal.Batch{}, h.stateStored || batch.State != nil
	}
	return err
}

// publish brings the record and the callers' view up to date.
func (h *holder) publish() (err error) {
	record := h.record
	// What the journal could not take is not published, but for the end of a run.
	if h.batch.Empty() && !h.state.dirty || h.damage != nil {
		h.state.describe(&record.Session)
		h.state.describeMeters(&record)
	}
	record.Rewinding = h.state.Intent != nil
	if h.stateStored {
		record.Session.Last, h.stateStored = h.state.Last, false
	}
	if record.Unended() && h.state.Exit != nil && h.state.Fence == record.Session.Fence {
		ended := *record.Run
		ended.Exit = h.state.Exit
		record.Run = &ended
	}
	idle := !record.Session.AtWork() && h.damage == nil
	if !reflect.DeepEqual(record, h.record) || idle && record.Session.Cursor != h.cursor() && h.run != nil && h.run.pipes != nil {
		err = h.writeRecord(record)
	}

	h.mu.Lock()
	running := h.run != nil || record.Unended() && record.Run.Replacing
	changed := h.view.running != running || !reflect.DeepEqual(h.view.record, record)
	before, wasDue := h.view.record.Session, h.view.record.LedgerDue
	becameIdle := idle && h.view.record.Session.AtWork()
	if err == nil {
		record = h.record
	}
	h.view.record, h.view.running, h.view.damage, h.view.rewinding = record, running, h.damage, h.rewinding
	h.mu.Unlock()
	if changed {
		h.notifier.notify(before, record.Session)
		h.changed.Fire()
	}
	if record.LedgerDue != wasDue {
		h.wakeLedger()
	}
	h.startCheck()
	if becameIdle {
		// An idle holder has no allocations that would lead to a collection.
		go debug.FreeOSMemory()
	}
	return err
}

func (h *holder) writeRecord(record registry.Record) error {
	record.Session.Updated = now()
	if h.damage == nil {
		record.Session.Cursor = h.cursor()
	}
	write := h.folder.Update
	if record.Run != h.record.Run || record.Session.Move != h.record.Session.Move {
		write = h.folder.Write
	}
	err := write(&record)
	if err == nil {
		h.record = record
	}
	return err
}

// cursor is the end of the session's history.
func (h *holder) cursor() wire.Cursor {
	_, end := h.snapshot()
	return end.Cursor(h.folder.ID())
}

// snapshot gives the view, and the end of the history that a reader may have.
func (h *holder) snapshot() (view, journal.Position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var end journal.Position
	if h.journal != nil {
		end.Seq = h.journal.Last()
	}
	if h.view.ceiling != nil {
		end.Offset = *h.view.ceiling
	} else {
		_, end.Offset = h.terminal.Span()
	}
	return h.view, end
}

// session is the session with its verdict as of now.
func (h *holder) session() *wire.Session {
	view, _ := h.snapshot()
	session := h.folder.Judge(&view.record)
	return &session
}

// await waits until the view satisfies done, for at most limit, and reports whether it did.
func (h *holder) await(ctx context.Context, limit time.Duration, done func(view) bool) bool {
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	for {
		changed := h.changed.Next()
		if view, _ := h.snapshot(); done(view) {
			return true
		}
		select {
		case <-changed:
		case <-timeout.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
}
