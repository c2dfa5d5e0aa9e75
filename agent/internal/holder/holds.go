package holder

import (
	"fmt"
	"strconv"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/queue"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ownSender is the From of the prompts that orca-ctl writes itself.
const ownSender = "orca-ctl"

// checkHasQueue refuses a terminal session.
func (h *holder) checkHasQueue() error {
	if session := h.record.Session; session.Route != wire.Structured {
		return wire.Errorf(wire.CodeUnsupported, "%s is a terminal session, and has no queue of prompts", session.Name)
	}
	return nil
}

// notice journals a change to the queue that no other event tells of.
func (h *holder) notice(text string) {
	h.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateNotice, Text: text})
}

// holdQueue lets the running turn end, and starts no other.
func (h *holder) holdQueue(call Call) error {
	if err := h.checkHasQueue(); err != nil {
		return err
	}
	return h.recordCommand(call, func(*journal.Command) {
		if !h.state.Paused {
			h.state.Paused = true
			h.notice("The queue is held.")
		}
	})
}

func (h *holder) releaseQueue(call Call) error {
	if err := h.checkHasQueue(); err != nil {
		return err
	}
	return h.recordCommand(call, func(*journal.Command) {
		if hold, _ := h.state.Hold(); hold != nil {
			h.notice("The queue was released.")
		}
		h.state.Release()
		h.state.dirty = true
	})
}

// retry has the last failed turn taken up again, ahead of all that waits.
func (h *holder) retry(call Call) error {
	if err := h.checkHasQueue(); err != nil {
		return err
	}
	if err := h.checkConnected(); err != nil {
		return err
	}
	switch failure, name := h.state.Failure, h.record.Session.Name; {
	case failure.State == "":
		return wire.Remedy{Action: wire.ActionListQueue, Session: name}.Errorf(wire.CodePromptNotFound, "%s has no failed turn to take up", name)
	case failure.Continuation != "":
		return wire.Errorf(wire.CodePromptNotFound, "the failed turn of %s is already being taken up, by the prompt %s", name, failure.Continuation)
	}
	return h.recordCommandAndDispatch(call, func(command *journal.Command) {
		if news := h.state.News; news != nil && isTrouble(news.Kind) {
			h.state.markSeen(news.ID)
		}
		h.state.Retry()
		h.addContinuation(call.ID, command)
	})
}

// finishCutTurn queues a prompt of our own for a turn that an outage cut off, once that is over.
func (h *holder) finishCutTurn() {
	if !h.state.CutTurnDue() {
		return
	}
	if h.state.dirty = true; !h.state.TakeCutTurn() {
		return
	}
	// The number of its first event makes the id unique. It is recorded like a command's, so no user's can repeat it.
	id := ownSender + ":" + strconv.FormatUint(h.journal.Last()+uint64(len(h.batch.Events))+1, 10)
	command := journal.Command{Hash: ownSender, Fence: h.record.Session.Fence}
	h.addContinuation(id, &command)
	h.batch.PutCommand(id, command)
}

func (h *holder) addContinuation(id string, command *journal.Command) {
	prompt := wire.Prompt{Text: continuationText(h.state.Failure)}
	h.enqueue(id, prompt, ownSender, command, h.state.Continue)
}

// continuationText asks for a turn to be finished. The model has the old prompt already,
// and may have done part of it, so that is named only where other turns have come between.
func continuationText(failure queue.Failure) string {
	turn, what := "Your last turn", "ended in an error"
	if failure.Overtaken && failure.Summary != "" {
		turn = fmt.Sprintf("Your earlier turn for the request %q", failure.Summary)
	}
	switch {
	case failure.Cause == wire.HoldRateLimited:
		what = "was cut off by a usage limit"
	case failure.Cause == wire.HoldLoggedOut:
		what = "was cut off because the login had expired"
	case failure.State == wire.StateInterrupted:
		what = "was interrupted"
	}
	return turn + " " + what + ". Check what is already done, and finish the rest of that request."
}
