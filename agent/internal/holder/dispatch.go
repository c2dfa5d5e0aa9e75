package holder

import (
	"crypto/sha256"
	"fmt"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/queue"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

// dispatch is flush that also gives the provider each prompt that is due. It is the only way
// there for a prompt. It fails if what had gathered before the call could not be written.
func (h *holder) dispatch() error {
	if !h.takesPrompts() {
		return h.flush()
	}
	h.finishCutTurn()
	if h.dropStaleSnapshot(); !h.state.Due() || !h.readyForPrompt() {
		return h.flush()
	}
	if err := h.sendNext(); err != nil {
		return h.publishAfter(err)
	}
	_ = h.dispatch() // The loop retries a failed write.
	return nil
}

// takesPrompts reports whether the session has a provider that is ready for prompts.
func (h *holder) takesPrompts() bool {
	return h.damage == nil && !h.heldForMove() && h.pauses == 0 && h.rewinding == nil && h.state.Ready && h.checkConnected() == nil && h.run.adapter != nil
}

// sendNext marks the next prompt as left, and writes it once the mark is on disk. The mark
// joins the transaction that made the prompt due, which is often the one that admits it.
func (h *holder) sendNext() error {
	next := h.state.clone()
	prompt := next.Take()
	next.dirty = true
	if err := h.commit(next); err != nil {
		return err
	}
	crash.At(crash.PromptMarked)
	h.writePrompt(prompt)
	return nil
}

// givenPrompt is the last prompt that was written to begin a turn.
type givenPrompt struct {
	id, text string
	// start is the snapshot from before it was written.
	start *snapshotJob
}

func (h *holder) writePrompt(next queue.Prompt) {
	prompt, err := h.journal.Prompt(next.ID)
	if err != nil {
		h.setDelivery(next.ID, wire.StateRejected, err.Error())
		return
	}
	if prompt.Steer = next.Steer; !prompt.Steer {
		h.run.given = givenPrompt{next.ID, promptStart(prompt.Text), h.run.snapshots.promptLeaves()}
	}
	prompt = h.withUntold(next.ID, prompt)
	h.run.credentials.tried = h.run.credentials.hash()
	pipes := h.run.pipes
	before := pipes.writes
	h.run.adapter.Prompt(provider.Prompt{ID: next.ID, Key: h.key(next.ID), Prompt: prompt})
	if pipes.writes > before {
		pipes.afterWritten(func() {
			crash.At(crash.PromptWritten)
			go h.post(func() { h.markSent(next.ID) })
		})
	}
	if start := h.run.given.start; !prompt.Steer && start != nil && start.interrupted {
		h.run.adapter.Interrupt()
	}
}

func (h *holder) markSent(id string) {
	if prompt, _ := h.state.Find(id); prompt.Left && prompt.State == wire.StateQueued {
		h.setDelivery(id, wire.StateSent, "")
	}
}

// key is the UUID by which a provider knows a prompt.
func (h *holder) key(id string) string {
	sum := sha256.Sum256([]byte(h.firstID() + "/" + id))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
