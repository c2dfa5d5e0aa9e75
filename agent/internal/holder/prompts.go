package holder

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (h *holder) send(call Call) error { return h.prompt(call, *call.Prompt, "") }

// prompt admits a prompt to the queue. It takes the place of the unknown prompt replaced, if that is set.
func (h *holder) prompt(call Call, prompt wire.Prompt, replaced string) error {
	if err := cmp.Or(h.checkSender(call), h.speaking()); err != nil {
		return err
	}
	if len(h.state.Queue) >= wire.MaxQueue {
		return wire.Errorf(wire.CodeTooLarge, "%d prompts are waiting, which is the limit; wait for some, or withdraw them with `orca-ctl queue rm`", wire.MaxQueue)
	}
	if h.run.adapter != nil {
		if err := h.run.adapter.CheckPrompt(prompt); err != nil {
			return err
		}
	}
	return h.enter(call, func(command *journal.Command) {
		h.dismiss(replaced)
		h.enqueue(call.ID, prompt, call.Peer, command)
	})
}

// enqueue journals a prompt as part of command.
func (h *holder) enqueue(id string, prompt wire.Prompt, from *wire.Peer, command *journal.Command) {
	command.Delivery = &wire.Delivery{ID: id, Cursor: h.cursor()}
	event := wire.Event{Kind: wire.KindPrompt, ID: id, Text: prompt.Text, Steer: prompt.Steer}
	if from != nil {
		event.From = from.Name
	}
	for _, image := range prompt.Images {
		event.Images = append(event.Images, plain.Brief(image.Name, maxSummary))
	}
	h.emit(event)
	if h.run.adapter == nil {
		h.settle(id, wire.StateRejected, "this is a terminal session, and a prompt is never typed into one")
		return
	}
	h.batch.Prompts = map[string]wire.Prompt{id: prompt}
	h.state.Queue = append(h.state.Queue, waiting{Queued: wire.Queued{ID: id, Summary: plain.Brief(prompt.Text, maxSummary)}, Steer: prompt.Steer})
	h.settle(id, wire.StateQueued, "")
}

func (h *holder) settle(id string, state wire.State, reason string) {
	h.emit(wire.Event{Kind: wire.KindDelivery, ID: id, State: state, Reason: reason})
}

// dismiss takes an unknown prompt off the list. Its delivery stays unknown.
func (h *holder) dismiss(id string) {
	if at := h.state.find(id); at >= 0 {
		h.state.Queue, h.state.dirty = slices.Delete(h.state.Queue, at, at+1), true
	}
}

func (h *holder) withdraw(call Call) error {
	at := h.state.find(call.Target)
	if at < 0 || h.state.Queue[at].Left && h.state.Queue[at].State != wire.StateUnknown {
		return wire.Errorf(wire.CodePromptNotFound, "no prompt %q is waiting; if its turn has begun, use `orca-ctl interrupt`", call.Target)
	}
	left := h.state.Queue[at].Left
	return h.enter(call, func(*journal.Command) {
		if left {
			h.dismiss(call.Target)
		} else {
			h.settle(call.Target, wire.StateRejected, "it was withdrawn")
		}
	})
}

// resend is a person's decision to send an unknown prompt again, under a new id.
func (h *holder) resend(call Call) error {
	if at := h.state.find(call.Target); at < 0 || h.state.Queue[at].State != wire.StateUnknown {
		return wire.Errorf(wire.CodePromptNotFound, "no prompt %q is of unknown delivery; `orca-ctl queue ls` lists those that are", call.Target)
	}
	if h.record.Session.Route != wire.Structured {
		return wire.Errorf(wire.CodeUnsupported, "%s is a terminal session now; the prompt is kept, so `orca-ctl resume --structured` first", h.record.Session.Name)
	}
	prompt, err := h.journal.Prompt(call.Target)
	if err != nil {
		return err
	}
	prompt.Steer = false
	return h.prompt(call, prompt, call.Target)
}

// due is the place in the queue of the prompt to write now, or -1.
func (h *holder) due() int {
	if !h.state.Ready || len(h.state.Queue) == 0 || h.speaking() != nil || h.run.adapter == nil {
		return -1
	}
	return h.state.next()
}

// deliver writes a prompt that is marked on disk as left.
func (h *holder) deliver(next waiting) {
	crash.At(crash.PromptMarked)
	prompt, err := h.journal.Prompt(next.ID)
	if err != nil {
		h.settle(next.ID, wire.StateRejected, err.Error())
		return
	}
	prompt.Steer = h.state.Turning
	pipes := h.run.pipes
	before := pipes.writes
	h.run.adapter.Prompt(provider.Prompt{ID: next.ID, Key: h.key(next.ID), Prompt: prompt})
	if pipes.writes > before {
		pipes.afterWritten(func() {
			crash.At(crash.PromptWritten)
			go h.post(func() { h.markSent(next.ID) })
		})
	}
}

func (h *holder) markSent(id string) {
	if at := h.state.find(id); at >= 0 && h.state.Queue[at].State == wire.StateQueued {
		h.settle(id, wire.StateSent, "")
	}
}

// key is the UUID by which a provider knows a prompt.
func (h *holder) key(id string) string {
	sum := sha256.Sum256([]byte(h.folder.ID() + "/" + id))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// doubtPrompts settles the prompts that left without a receipt, once none can come any more.
func (h *holder) doubtPrompts(why string) {
	transcripts := h.transcripts()
	for _, prompt := range slices.Clone(h.state.Queue) {
		switch {
		case !prompt.Left:
		case transcripts != nil && transcripts.Arrived(h.record.Session.Root, h.state.Conversation, h.key(prompt.ID)):
			h.settle(prompt.ID, wire.StateAccepted, "it is in the provider's transcript")
		case prompt.State != wire.StateUnknown:
			h.settle(prompt.ID, wire.StateUnknown, why+" before it gave a receipt")
		}
	}
}

// rejectWaiting rejects the prompts that have not left.
func (h *holder) rejectWaiting(why string) {
	for _, prompt := range slices.Clone(h.state.Queue) {
		if !prompt.Left {
			h.settle(prompt.ID, wire.StateRejected, why)
		}
	}
}
