package holder

import (
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

// admission is a command that has taken effect, now or before.
type admission struct {
	replayed bool
	// fence is the run that it was for.
	fence uint64
	// answered, if set, is closed once the provider has answered it.
	answered chan struct{}
	// rewind is the one that it has begun, if any.
	rewind *rewindJob
}

func (a admission) awaitProvider() error {
	if a.answered == nil {
		return nil
	}
	select {
	case <-a.answered:
		return nil
	case <-time.After(providerTimeout):
		return wire.Remedy{Action: wire.ActionListSessions}.Errorf(wire.CodeOutcomeUnknown, "the provider has not answered within %v, and the session shows the outcome once it has", providerTimeout)
	}
}

// admit lets a command take effect, unless its id has done so before. A
// command that is refused leaves no trace, so its id may be used again.
func (h *holder) admit(call Call) (admission, error) {
	if h.removed {
		return admission{}, wire.Errorf(wire.CodeSessionNotFound, "%s has been removed", h.record.Session.Name)
	}
	if h.rewinding != nil {
		return admission{}, errRewinding
	}
	// On a full disk, the journal can have a command that has failed since.
	if failure := h.batch.Commands[call.ID].Error; failure != nil {
		return admission{}, h.recordFailure(failure)
	}
	if h.damage == nil {
		switch prior, found, err := h.journal.Command(call.ID); {
		case err != nil:
			h.damage = err
		case found && prior.Hash != registry.Hash(call.Call) && prior.Hash != registry.Hash(withoutAnswers(call.Call)):
			return admission{}, registry.Conflict(call.ID)
		case found:
			return admission{replayed: true, fence: prior.Fence}, nil
		}
	}
	if err := h.checkNotMoved(call); err != nil {
		return admission{}, err
	}
	var admitted admission
	var err error
	switch handler := commands[call.Op]; {
	case handler.apply != nil:
		err = handler.apply(h, call)
	case handler.ask != nil:
		admitted.answered, err = handler.ask(h, call)
	default:
		err = unsupported(call.Op)
	}
	admitted.fence, admitted.rewind = h.record.Session.Fence, h.rewinding
	return admitted, err
}

// stopCommand ends the run. Stopping is the way out of a full disk or a damaged journal, so it goes on unrecorded.
func (h *holder) stopCommand(call Call) error {
	_ = h.recordCommand(call, func(*journal.Command) { h.recordStop() })
	crash.At(crash.StopRecorded)
	h.stop()
	return nil
}

// recordStop writes down what a stop means for a holder that takes over, or for a run that has ended already.
func (h *holder) recordStop() {
	if h.run == nil || h.run.exit != nil {
		h.stopQueue()
		return
	}
	h.state.Stopped, h.state.dirty = h.record.Session.Fence, true
}

// recordCommand puts a command on disk, together with the changes that change makes
// to the state and the batch. If that fails, none of them has happened.
func (h *holder) recordCommand(call Call, change func(*journal.Command)) error {
	return h.recordCommandWith(h.flush, call, change)
}

// recordCommandAndDispatch is recordCommand for a command that can make a prompt due, which then costs no second sync.
func (h *holder) recordCommandAndDispatch(call Call, change func(*journal.Command)) error {
	return h.recordCommandWith(h.dispatch, call, change)
}

func (h *holder) recordCommandWith(commit func() error, call Call, change func(*journal.Command)) error {
	if err := h.flush(); err != nil {
		return err
	}
	before := h.state.clone()
	command := journal.Command{Hash: registry.Hash(call.Call), Fence: h.record.Session.Fence}
	if device := call.Caller.Device; device != "" {
		h.appendEvent(wire.Event{Kind: wire.KindCommand, ID: call.ID, Op: call.Op, Device: device, Text: string(call.Op) + " from " + device})
	}
	change(&command)
	h.batch.PutCommand(call.ID, command)
	err := commit()
	if err != nil {
		h.state, h.batch = before, journal.Batch{}
	}
	return err
}

// checkConnected fails unless the session has a process whose input this holder has.
func (h *holder) checkConnected() error {
	name := h.record.Session.Name
	switch {
	case h.run == nil || h.run.exit != nil || h.run.stopping:
		return h.record.Session.ExitedError()
	case h.run.orphan:
		return holderLost(name)
	}
	return nil
}
