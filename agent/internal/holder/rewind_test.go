//go:build unix

package holder

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Each turn and each rewind is one event here. The model is the list of those that a view shows.
func TestAbandonedIsAllThatIsNotInTheConversation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type past struct {
			point
			events, turns []uint64
		}
		var line timeline
		var now past
		var undo *past
		ends := []past{{}}
		goTo := func(to past) {
			line.addJump(jump{From: now.point, To: to.point})
			undo = new(now)
			now.Seq++
			now.events, now.turns = append(slices.Clip(to.events), now.Seq), to.turns
		}
		t.Repeat(map[string]func(*rapid.T){
			"turn": func(*rapid.T) {
				now.Seq, now.Turn = now.Seq+1, now.Turn+1
				now.events, now.turns = append(slices.Clip(now.events), now.Seq), append(slices.Clip(now.turns), uint64(now.Turn))
				ends = append(ends, now)
			},
			"rewind": func(t *rapid.T) { goTo(rapid.SampledFrom(ends).Draw(t, "to")) },
			"undo": func(t *rapid.T) {
				if undo == nil {
					t.Skip()
				}
				goTo(*undo)
			},
			"": func(t *rapid.T) {
				events, turns := line.abandoned()
				for n := uint64(1); n <= now.Seq; n++ {
					if events.Has(n) == slices.Contains(now.events, n) || n <= uint64(now.Turn) && turns.Has(n) == slices.Contains(now.turns, n) {
						t.Fatalf("%d is wrong in the abandoned events %v or turns %v, given %+v", n, events, turns, now)
					}
				}
			},
		})
	})
}

// rewind plays the loop until a rewind has ended.
func (r *rig) rewind(id string, rewind wire.Rewind) error {
	admitted, err := r.call(wire.Call{Op: wire.OpRewind, ID: id, Rewind: &rewind})
	if err != nil {
		return err
	}
	r.refused(wire.CodeSessionBusy, promptCall("meanwhile"))
	for r.rewinding != nil {
		r.runTask()
	}
	return admitted.rewind.err
}

func rigWithATurn(t *testing.T, how wire.State) *rig {
	r := newRig(t)
	check(t, r.completeTurns())
	r.queuePrompts("a")
	r.plays(how)
	return r
}

func TestRewindSaysWhyItIsRefused(t *testing.T) {
	r := rigWithATurn(t, wire.StateCompleted)
	refused := func(rewind wire.Rewind, code wire.Code, action wire.Action) {
		t.Helper()
		refusal := wire.ErrorOf(r.rewind("same", rewind))
		if refusal == nil || refusal.Code != code || action != "" && refusal.Remedy.Action != action {
			t.Fatalf("%+v gave %+v", rewind, refusal)
		}
	}
	refused(wire.Rewind{Undo: true}, wire.CodeTurnNotFound, "")
	refused(wire.Rewind{To: 1}, wire.CodeNoCheckpoint, wire.ActionConversationOnly)
	refused(wire.Rewind{To: 1, ConversationOnly: true}, wire.CodeUnsupported, wire.ActionFilesOnly)
	r.says(wire.Event{Kind: wire.KindBackground, Tasks: []wire.Task{{ID: "t1", Kind: wire.TaskCommand}}})
	refused(wire.Rewind{To: 1}, wire.CodeSessionBusy, wire.ActionStopTask)
	want(t, "rewinds in the journal", len(r.journaled(wire.KindRewind)), 0)
}

func TestRewindHoldsWhatWaitsAndForgetsTheFailedTurn(t *testing.T) {
	r := rigWithATurn(t, wire.StateFailed)
	r.queuePrompts("b", "c")
	r.begins()
	r.reboot()
	check(t, r.rewind("back", wire.Rewind{ConversationOnly: true}))
	if text := r.journaled(wire.KindRewind)[0].Text; !strings.Contains(text, "The queue is held, with 1 prompt") {
		t.Errorf("the event says %q", text)
	}
	r.resume()
	r.wantGiven("a b")
	r.refused(wire.CodePromptNotFound, wire.Call{Op: wire.OpRetry, ID: "retry"})
	r.ok(wire.Call{Op: wire.OpRelease, ID: "go"})
	r.wantGiven("a b c")
}

func TestARepeatGetsAFailureThatIsNotYetOnDisk(t *testing.T) {
	r := newRig(t)
	call := wire.Call{Op: wire.OpHold, ID: "once"}
	r.ok(call)
	r.batch.PutCommand(call.ID, journal.Command{Error: &wire.Error{Code: wire.CodeDiskFull}})
	r.refused(wire.CodeDiskFull, call)
}

func TestAFailureThatCannotBeWrittenIsNotFinal(t *testing.T) {
	r := newRig(t)
	call := wire.Call{Op: wire.OpHold, ID: "once"}
	r.ok(call)
	r.batch.PutCommand(call.ID, journal.Command{Error: &wire.Error{Code: wire.CodeDiskFull}})
	r.journal.Close()
	_, err := r.admit(Call{Call: call})
	want(t, "the answer", wire.CodeOf(err), wire.CodeOutcomeUnknown)
}

func TestTheNoteOfRewoundFilesIsOwedUntilAPromptArrivesWithIt(t *testing.T) {
	r := newRig(t)
	r.state.Untold = "the note"
	r.ok(wire.Call{Op: wire.OpPrompt, ID: "command", Prompt: &wire.Prompt{Text: "/compact"}})
	r.plays(wire.StateCompleted)
	r.queuePrompts("dropped")
	r.says(wire.Event{Kind: wire.KindDelivery, ID: "dropped", State: wire.StateRejected})
	r.queuePrompts("told", "next")
	r.plays(wire.StateCompleted)
	for i, wanted := range []bool{false, true, true, false} {
		want(t, "the note in "+r.given[i].ID, strings.Contains(r.given[i].Text, "the note"), wanted)
	}
}
