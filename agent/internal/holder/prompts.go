package holder

import (
	"cmp"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/queue"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (h *holder) send(call Call) error { return h.prompt(call, *call.Prompt, "") }

// prompt admits a prompt to the queue. It takes the place of the unknown prompt replaced, if that is set.
func (h *holder) prompt(call Call, prompt wire.Prompt, replaced string) error {
	if err := cmp.Or(h.checkSender(call), h.checkConnected()); err != nil {
		return err
	}
	if len(h.state.Prompts) >= wire.MaxQueue {
		return wire.Remedy{Action: wire.ActionWithdraw, Session: h.record.Session.Name}.Errorf(wire.CodeTooLarge, "%d prompts are waiting, which is the limit; wait for some", wire.MaxQueue)
	}
	if h.run.adapter != nil {
		if err := h.run.adapter.CheckPrompt(prompt); err != nil {
			return err
		}
	}
	return h.recordCommandAndDispatch(call, func(command *journal.Command) {
		h.dismiss(replaced)
		if call.Peer != nil {
			h.enqueue(call.ID, prompt, call.Peer.Name, command, h.state.AddMessage)
		} else {
			h.enqueue(call.ID, prompt, "", command, h.adder(call))
		}
	})
}

// adder gives the function that adds a person's prompt to the queue.
func (h *holder) adder(call Call) func(queue.Prompt) {
	return func(prompt queue.Prompt) {
		prompt.TryNow = call.TryNow || !slices.Contains(call.Caller.Capabilities, wire.CapQueue)
		h.state.Add(prompt)
	}
}

// enqueue journals a prompt as part of command, and has place put it in the queue.
func (h *holder) enqueue(id string, prompt wire.Prompt, from string, command *journal.Command, place func(queue.Prompt)) {
	command.Delivery = &wire.Delivery{ID: id, Cursor: h.cursor()}
	event := wire.Event{Kind: wire.KindPrompt, ID: id, Text: prompt.Text, Steer: prompt.Steer, From: from}
	if from == "" {
		h.titleFromPrompt(prompt.Text)
	}
	for _, image := range prompt.Images {
		event.Images = append(event.Images, plain.Brief(image.Name, maxSummary))
	}
	h.emit(event)
	if h.record.Session.Route != wire.Structured {
		h.setDelivery(id, wire.StateRejected, "this is a terminal session, and a prompt is never typed into one")
		return
	}
	h.batch.PutPrompt(id, prompt)
	place(queue.Prompt{Queued: wire.Queued{ID: id, Summary: plain.Brief(prompt.Text, maxSummary), HoldOnFailure: prompt.HoldOnFailure}, Steer: prompt.Steer})
	h.setDelivery(id, wire.StateQueued, "")
}

func (h *holder) setDelivery(id string, state wire.State, reason string) {
	h.emit(wire.Event{Kind: wire.KindDelivery, ID: id, State: state, Reason: reason})
}

// dismiss takes an unknown prompt off the list. Its delivery stays unknown.
func (h *holder) dismiss(id string) {
	h.state.Dismiss(id)
	h.state.dirty = true
}

func (h *holder) withdraw(call Call) error {
	prompt, found := h.state.Find(call.Target)
	if !found || prompt.Left && prompt.State != wire.StateUnknown {
		return h.notWaiting(call.Target)
	}
	return h.recordCommand(call, func(*journal.Command) {
		if prompt.Left {
			h.dismiss(call.Target)
		} else {
			h.setDelivery(call.Target, wire.StateRejected, "it was withdrawn")
		}
	})
}

func (h *holder) notWaiting(id string) error {
	remedy := wire.Remedy{Action: wire.ActionListQueue, Session: h.record.Session.Name}
	if id == h.state.Current {
		remedy.Action = wire.ActionInterrupt
	}
	return remedy.Errorf(wire.CodePromptNotFound, "no prompt %q is waiting", id)
}

// editPrompt replaces a waiting prompt by one with the call's id and text, in the same place.
// The old one is rejected, so that no id ever stands for two texts.
func (h *holder) editPrompt(call Call) error {
	if old, found := h.state.Find(call.Target); !found || old.Left {
		return h.notWaiting(call.Target)
	}
	if err := h.checkHasQueue(); err != nil {
		return err
	}
	prompt, err := h.journal.Prompt(call.Target)
	if err != nil {
		return err
	}
	prompt.Text = call.Prompt.Text
	if err := h.passComments(call.Target, call.ID); err != nil {
		return err
	}
	return h.recordCommand(call, func(command *journal.Command) {
		h.enqueue(call.ID, prompt, "", command, func(edited queue.Prompt) { h.state.Replace(call.Target, edited.Queued) })
		h.setDelivery(call.Target, wire.StateRejected, wire.ReasonEdited)
	})
}

func (h *holder) movePrompt(call Call) error {
	if prompt, found := h.state.Find(call.Target); !found || prompt.Left {
		return h.notWaiting(call.Target)
	}
	return h.recordCommand(call, func(*journal.Command) {
		h.state.Move(call.Target, call.Position)
		h.state.dirty = true
	})
}

// resend is a person's decision to send an unknown prompt again, under a new id.
func (h *holder) resend(call Call) error {
	if queued, _ := h.state.Find(call.Target); queued.State != wire.StateUnknown {
		return wire.Remedy{Action: wire.ActionListQueue, Session: h.record.Session.Name}.Errorf(wire.CodePromptNotFound, "no prompt %q is of unknown delivery", call.Target)
	}
	if h.record.Session.Route != wire.Structured {
		return wire.Remedy{Action: wire.ActionResumeAsChat, Session: h.record.Session.Name}.Errorf(wire.CodeUnsupported, "%s is a terminal session now, and the prompt is kept", h.record.Session.Name)
	}
	prompt, err := h.journal.Prompt(call.Target)
	if err != nil {
		return err
	}
	prompt.Steer, prompt.HoldOnFailure = false, false
	if err := h.passComments(call.Target, call.ID); err != nil {
		return err
	}
	return h.prompt(call, prompt, call.Target)
}

// resolveUnconfirmed decides the delivery of the prompts that left without a receipt, once none can come any more.
func (h *holder) resolveUnconfirmed(why string) {
	transcripts := h.transcripts()
	for _, prompt := range h.state.Unconfirmed() {
		switch {
		case transcripts != nil && transcripts.Arrived(h.record.Session.Root, h.state.Conversation, h.key(prompt.ID)):
			h.setDelivery(prompt.ID, wire.StateAccepted, "it is in the provider's transcript")
		case prompt.State != wire.StateUnknown:
			h.setDelivery(prompt.ID, wire.StateUnknown, why+" before it gave a receipt")
		}
	}
}

// rejectWaiting rejects the prompts that have not left.
func (h *holder) rejectWaiting(why string) {
	for _, prompt := range h.state.Waiting() {
		h.setDelivery(prompt.ID, wire.StateRejected, why)
	}
}

// stopQueue empties the queue of a session that a user has stopped.
func (h *holder) stopQueue() {
	h.rejectWaiting("the session was stopped before it was sent")
	h.state.Abandon()
	h.state.dirty = true
}
