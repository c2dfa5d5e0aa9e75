package holder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/changes"
	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/queue"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A rewind first makes what changes nothing: a snapshot of the present, and a copy of the conversation. Then its intent
// goes on disk with its command id. From there on it is finished, by this holder or the next: the files are restored, one
// commit journals it and switches the conversation, and a live provider is replaced by one on that conversation.
// No command is admitted and no prompt leaves meanwhile.

// restoreTries is how often the child that restores files is started, if it is killed. The end of a run kills it too.
const restoreTries = 3

// errRewinding has a command wait for the rewind that is under way.
var errRewinding = wire.Errorf(wire.CodeSessionBusy, "the session is being rewound; try again in a moment")

// rewindJob is a rewind that is under way.
type rewindJob struct {
	// err is set once done is closed.
	done chan struct{}
	err  error
}

// beginRewind is the command. It is recorded later, with its intent.
func (h *holder) beginRewind(call Call) error {
	if err := cmp.Or(h.damage, h.checkRestful()); err != nil {
		return err
	}
	h.runRewind(func() error {
		intent, err := h.prepareRewind(call)
		if err != nil {
			return err
		}
		crash.At(crash.RewindPrepared)
		if err := h.do(func() error { return h.recordIntent(call, intent) }); err != nil {
			return err
		}
		crash.At(crash.RewindRecorded)
		return h.finishRewind(*intent)
	})
	return nil
}

// recoverRewind finishes the rewind that an earlier holder left.
func (h *holder) recoverRewind() {
	if intent := h.state.Intent; intent != nil && h.damage == nil {
		h.runRewind(func() error { return h.finishRewind(*intent) })
	}
}

func (h *holder) runRewind(work func() error) {
	job := &rewindJob{done: make(chan struct{})}
	h.rewinding = job
	go func() {
		job.err = work()
		h.post(func() { h.rewinding = nil; close(job.done) })
	}()
}

// awaitRewind waits, away from the loop, until no rewind is under way.
func (h *holder) awaitRewind(ctx context.Context) {
	if view, _ := h.snapshot(); view.rewinding != nil {
		select {
		case <-view.rewinding.done:
		case <-ctx.Done():
		}
	}
}

// awaitRewound gives the outcome of the rewind that a command has begun, once the provider is ready again.
func (h *holder) awaitRewound(ctx context.Context, admitted admission) error {
	if admitted.rewind == nil {
		return nil
	}
	<-admitted.rewind.done
	h.await(ctx, readyTimeout, func(v view) bool { return !v.running || v.record.Session.Activity != wire.Starting })
	return admitted.rewind.err
}

func (h *holder) prepareRewind(call Call) (*rewindIntent, error) {
	turns, err := h.turns(context.Background())
	var plan *rewindPlan
	if err == nil {
		err = h.do(func() (err error) { plan, err = h.planRewind(call, turns); return err })
	}
	if err != nil {
		return nil, err
	}
	if plan.snapshot {
		saved, err := h.restore(plan.Env, checkpoint.Restore{To: plan.To.Snapshot})
		if plan.Before.Snapshot = saved.Present; err != nil && plan.Rewound.Files {
			return nil, err
		}
	}
	if plan.branch != nil {
		id, err := plan.branch()
		switch {
		case err == nil:
			plan.To.Conversation, plan.To.thread, plan.To.Cost = id, thread{Blank: id == "", MovesTold: plan.To.MovesTold}, 0
		case plan.Rewound.Undo && wire.CodeOf(err) == wire.CodeUnsupported:
			plan.keepConversation(err)
		default:
			return nil, registry.StorageError(err)
		}
	}
	if caveat := h.publishingCaveat(plan.To.Seq); caveat != "" && plan.Rewound.Files {
		plan.Rewound.Caveats = append(plan.Rewound.Caveats, caveat)
	}
	return &plan.rewindIntent, nil
}

func (h *holder) recordIntent(call Call, intent *rewindIntent) error {
	if err := h.checkRestful(); err != nil {
		return err
	}
	if h.state.LastTurn != intent.Before.Turn {
		return wire.Errorf(wire.CodeSessionBusy, "%s has just had a turn of its own; try again", h.record.Session.Name)
	}
	return h.recordCommand(call, func(*journal.Command) { h.state.Intent, h.state.dirty = intent, true })
}

func (h *holder) finishRewind(intent rewindIntent) error {
	if intent.Rewound.Files {
		restored, err := h.restore(intent.Env, checkpoint.Restore{From: intent.Before.Snapshot, To: intent.To.Snapshot, Since: intent.To.Time})
		if err != nil {
			return h.abortRewind(intent, err)
		}
		for _, note := range restored.Notes {
			intent.Rewound.Caveats = append(slices.Clip(intent.Rewound.Caveats), sentence(note))
		}
	}
	crash.At(crash.RewindRestored)
	var fence uint64
	var replace bool
	err := h.do(func() error {
		h.commitRewind(intent)
		err := h.flush()
		crash.At(crash.RewindCommitted)
		if fence, replace = h.record.Session.Fence, intent.Rewound.Conversation && h.checkConnected() == nil; replace {
			h.replaceRun()
		}
		return err
	})
	if replace {
		h.await(context.Background(), endTimeout, ended(fence))
	}
	if err != nil {
		return wire.Errorf(wire.CodeOutcomeUnknown, "the rewind is done, and is written down once the host can: %v", err)
	}
	return nil
}

func sentence(note string) string {
	return plain.Head(strings.ToUpper(note[:1])+note[1:], maxEvidence) + "."
}

// restore runs the `restore` command.
func (h *holder) restore(env []string, request checkpoint.Restore) (outcome checkpoint.RestoreOutcome, err error) {
	for range restoreTries {
		answered := false
		err = runChild(h.agent, environ.Set(os.Environ(), env...), checkpoint.RestoreArgs(h.folder, request), snapshotTimeout,
			func(printed checkpoint.RestoreOutcome) { outcome, answered = printed, true })
		switch {
		case outcome.Error != nil:
			return outcome, outcome.Error
		case answered:
			return outcome, nil
		}
	}
	return outcome, cmp.Or(err, errors.New("the process that restores files was killed"))
}

// abortRewind puts back the files of a rewind that has failed. If that fails too, an undo can do it later.
func (h *holder) abortRewind(intent rewindIntent, cause error) error {
	_, stuck := h.restore(intent.Env, checkpoint.Restore{From: intent.To.Snapshot, To: intent.Before.Snapshot})
	if stuck != nil {
		if now, _ := h.restore(intent.Env, checkpoint.Restore{}); now.Present == intent.Before.Snapshot {
			stuck = nil
		}
	}
	return h.do(func() error {
		failure := wire.Errorf(wire.CodeOf(cause), "the rewind failed, and nothing has changed: %v", cause)
		if stuck != nil {
			failure = wire.Remedy{Action: wire.ActionUndoRewind, Session: h.record.Session.Name}.Errorf(wire.CodeOf(cause), "the rewind failed with only some files restored: %v; mend that and rewind again", cause)
			intent.Before.Seq = h.lastSeq()
			h.state.endRewind(pastRewind{Rewound: wire.Rewound{Files: true}, Before: intent.Before})
		}
		command, _, _ := h.journal.Command(intent.ID)
		command.Error = wire.ErrorOf(failure)
		h.batch.PutCommand(intent.ID, command)
		h.state.Intent = nil
		h.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateWarning, Text: failure.Error()})
		return h.recordFailure(failure)
	})
}

// recordFailure commits a rewind's failure, and returns it. Until that is on disk it is not final, since a holder that
// takes over would find the intent, and finish the rewind.
func (h *holder) recordFailure(failure error) error {
	if h.flush() != nil {
		return wire.Errorf(wire.CodeOutcomeUnknown, "the host cannot write down how the rewind ended, and may still finish it; so far, %v", failure)
	}
	return failure
}

// commitRewind makes all of a rewind's changes to the state and the journal, for one commit.
func (h *holder) commitRewind(intent rewindIntent) {
	s, rewound := &h.state, intent.Rewound
	intent.Before.Seq = h.lastSeq()
	if rewound.Conversation {
		s.addJump(jump{From: point{intent.Before.Seq, s.LastTurn}, To: intent.To.point})
		s.Conversation, s.thread = intent.To.Conversation, intent.To.thread
		s.SpentElsewhere += s.Usage.CostUSD - intent.To.Cost
		s.Context, s.Last, s.LastSaid, s.News, s.LaterNews = nil, "", "", nil, nil
	}
	s.Untold = intent.Untold
	if caveat := h.holdWaitingPrompts(); caveat != "" {
		rewound.Caveats = append(slices.Clip(rewound.Caveats), caveat)
	}
	rewound.Abandoned, _ = s.abandoned()
	s.endRewind(pastRewind{ID: intent.ID, Rewound: rewound, Before: intent.Before})
	s.dirty = true
	text := strings.Join(append([]string{rewound.Summary()}, rewound.Caveats...), " ")
	h.emit(wire.Event{Kind: wire.KindRewind, ID: intent.ID, Text: text, Rewound: &rewound})
	if rewound.Files {
		s.Changes, s.LedgerDue = nil, h.lastSeq()
		if h.record.Session.Race != nil {
			s.Turns.LastEnd = h.lastSeq() // The race's check was of other files.
		}
		if h.checkConnected() == nil {
			h.run.changes.request(countRequest{changes.Turn{Seq: s.LedgerDue, Time: now()}, false})
		}
	}
}

// holdWaitingPrompts keeps what was written for the later state from running on the earlier one unasked.
func (h *holder) holdWaitingPrompts() (caveat string) {
	s := &h.state
	if prompt, found := s.Find(s.Failure.Continuation); found && !prompt.Left {
		h.setDelivery(prompt.ID, wire.StateRejected, "the session was rewound")
	}
	s.Failure, s.Failed = queue.Failure{}, false
	waiting := len(s.Waiting())
	if waiting == 0 {
		return ""
	}
	s.Paused = true
	return fmt.Sprintf("The queue is held, with %s from before; withdraw or release them.", plain.Count(waiting, "prompt"))
}

// replaceRun ends the provider, and has finish start another in its place.
func (h *holder) replaceRun() {
	record := h.record
	record.Run = new(*record.Run)
	record.Run.Replacing = true
	_ = h.writeRecord(record) // Without it the session shows as exited for a moment.
	h.run.replaced = true
	h.run.end(h)
}

// relaunch starts the run that replaces one whose processes are gone, and reports whether there is one now.
func (h *holder) relaunch(old *run) bool {
	if !old.replaced || old.stopped || old.hostShutdown || h.state.TurnOpen {
		return false
	}
	old.lock.Close()
	h.run = nil
	plan := *old.plan
	plan.NewFolder = nil
	err := h.launch(Call{Call: wire.Call{Op: wire.OpRewind, ID: ownSender + ":run-" + strconv.FormatUint(h.state.Fence+1, 10)}, Plan: &plan})
	if h.run != nil {
		return true
	}
	h.run, old.failure = old, fmt.Errorf("it could not be started again after the rewind: %w", err)
	return false
}
