//go:build unix

package known_test

import (
	"os"
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

// position is the place after the run's first kept marks.
func (r *run) position(conversation string, kept, end int) provider.Position {
	return provider.Position{Conversation: conversation, Kept: r.marks[:kept], Dropped: r.marks[kept:end]}
}

// branch continues a copy of a conversation with one turn, and checks what the model is sent in it.
func (h *host) branch(at provider.Position, known, forgotten []string) *run {
	h.Helper()
	id, err := h.Transcripts.Branch(h.root, at)
	h.must(err)
	r := h.open(provider.Spec{Conversation: id, Prompted: id != ""})
	r.say("what do you know?")
	if r.conversation == at.Conversation || id != "" && r.conversation != id {
		h.Errorf("the copy %q of %s went on as %s", id, at.Conversation, r.conversation)
	}
	for _, text := range slices.Concat(known, forgotten) {
		if got := h.modelReceived(text); got != slices.Contains(known, text) {
			h.Errorf("with %d marks kept, the model was sent %q: %v", len(at.Kept), text, got)
		}
	}
	return r
}

func TestBranchKeepsExactlyTheTurnsBeforeItsPosition(t *testing.T) {
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.say("kumquat")
		spent, plain := *r.want("usage", is(wire.KindUsage)).Usage, len(r.marks)

		gate := modelapi.NewGate()
		p := r.play(modelapi.Text("half a lychee"), gate)
		r.await("text", is(wire.KindText))
		r.adapter.Interrupt()
		r.end(p, wire.StateInterrupted)
		interrupted := len(r.marks)

		r.end(r.play(modelapi.Fail(400)), wire.StateFailed)
		failed := len(r.marks)

		gate = modelapi.NewGate()
		p = r.play(modelapi.Text("wait"), gate)
		r.await("text", is(wire.KindText))
		r.send(wire.Prompt{Text: "and a medlar", Steer: true})
		r.until("the steer's write", func() bool { return true })
		gate.Release()
		r.end(p, wire.StateCompleted)
		steered := len(r.marks)

		r.say("quince")
		r.say("/compact")
		compacted := len(r.marks)
		r.say("rambutan")
		first, cleared := r.conversation, len(r.marks)
		r.say("/clear")
		afterClear := len(r.marks)
		r.say("tamarind")
		r.stop()

		at := func(kept int) provider.Position { return r.position(first, kept, cleared) }
		h.branch(at(0), nil, []string{"kumquat"}).kill()
		h.branch(at(interrupted), []string{"echo: kumquat", "scene 2."}, []string{"scene 3."}).kill()
		h.branch(at(failed), []string{"scene 2."}, []string{"scene 4."}).kill()
		h.branch(at(steered), []string{"echo: kumquat", "echo: and a medlar"}, []string{"quince"}).kill()
		h.branch(at(compacted), nil, []string{"echo: kumquat", "rambutan"}).kill()
		h.branch(provider.Position{Conversation: r.conversation, Kept: r.marks[cleared:afterClear], Dropped: r.marks[afterClear:]}, nil, []string{"rambutan", "tamarind"}).kill()

		// A copy can be taken back in its turn, while it is open.
		second := h.branch(at(plain), []string{"echo: kumquat"}, []string{"scene 2."})
		if usage := *second.want("usage", is(wire.KindUsage)).Usage; !sameUsage(usage, spent) {
			h.Errorf("like turns used %+v and, in a copy, %+v", spent, usage)
		}
		kept := len(second.marks)
		second.say("ugli")
		third := h.branch(second.position(second.conversation, kept, len(second.marks)), []string{"echo: kumquat", "echo: what do you know?"}, []string{"ugli"})
		third.stop()
		want := []string{"prompt: kumquat", "text: echo: kumquat", "prompt: what do you know?", "text: echo: what do you know?"}
		if got := h.history(third.conversation); !slices.Equal(got, append(want, want[2:]...)) {
			h.Errorf("the history of the copy's copy = %q", got)
		}
	})
}

func TestBranchBeforeAForksFirstTurnKeepsWhatItInherited(t *testing.T) {
	conform(t, native, func(h *host) {
		parent := h.start(wire.PermitAsk)
		parent.say("kumquat")
		parent.stop()
		r := h.open(provider.Spec{Conversation: parent.conversation, Fork: true})
		r.say("lychee")
		r.stop()
		h.branch(r.position(r.conversation, 0, len(r.marks)), []string{"echo: kumquat"}, []string{"lychee"}).kill()

		if _, err := h.Transcripts.Branch(h.root, provider.Position{Conversation: r.conversation, Kept: []string{key(99)}}); err == nil {
			h.Error("a turn that is not in the transcript was not refused")
		}
		h.must(os.RemoveAll(h.root))
		if _, err := h.Transcripts.Branch(h.root, r.position(r.conversation, len(r.marks), len(r.marks))); err == nil {
			h.Error("a transcript that is gone was not refused")
		}
	})
}
