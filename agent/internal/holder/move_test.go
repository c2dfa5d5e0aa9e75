//go:build unix

package holder

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

var testMove = wire.Move{To: wire.Location{Host: "gpu2", ID: "0123456789abcdef", Registry: "of-gpu2"}}

// fenced has the session fenced and then cut off, with a prompt waiting.
func fenced(t *testing.T) *rig {
	r := newRig(t)
	r.record.Session.Provider = "claude"
	r.queuePrompts("running", "waiting")
	r.begins()
	r.waitingMoves++
	done, err := r.fence(&wire.MoveStep{Move: testMove})
	want(t, "whether it is fenced during a turn", done || err != nil, false)
	r.ends(wire.StateCompleted)
	r.wantGiven("running")

	record := r.record
	record.Session.Move = new(testMove)
	record.Session.Move.From.ID, record.Session.Move.Resume = r.folder.ID(), true
	check(t, r.writeRecord(record))
	r.reboot()
	return r
}

func TestFencedSessionKeepsItsQueueAndTakesNoCommand(t *testing.T) {
	r := fenced(t)
	want(t, "the verdict", r.session().Verdict, wire.Unverifiable)
	want(t, "the waiting prompt", r.delivery("waiting"), wire.StateQueued)
	for _, call := range []wire.Call{promptCall("new"), {Op: wire.OpResume, ID: "r"}, {Op: wire.OpStop, ID: "s"}, {Op: wire.OpWithdraw, ID: "w", Target: "waiting"}} {
		r.refused(wire.CodeUnverifiable, call)
	}
	r.ok(promptCall("waiting"))
}

func TestOnlyTheTargetsRefusalLiftsTheFence(t *testing.T) {
	r := fenced(t)
	impostor := testMove
	impostor.To.Registry = "of-another-machine"
	for _, step := range []wire.MoveStep{{Move: testMove}, {Move: impostor, Outcome: wire.MoveRefused}} {
		want(t, "the refusal of a step without proof", wire.CodeOf(r.endMove(&step)), wire.CodeUnverifiable)
	}
	want(t, "the refusal of a resume after an arrival", wire.CodeOf(r.takeBack(&wire.MoveStep{Move: testMove, Outcome: wire.MoveArrived})), wire.CodeUnverifiable)
	check(t, r.endMove(&wire.MoveStep{Move: testMove, Outcome: wire.MoveRefused}))
	r.step()
	want(t, "whether it counts as cut off", r.session().Lost, true)
	r.resume()
	r.wantGiven("running waiting")
}

func TestSessionThatHasArrivedElsewhereIsNeverTakenBack(t *testing.T) {
	r := fenced(t)
	check(t, r.endMove(&wire.MoveStep{Move: testMove, Outcome: wire.MoveArrived}))
	check(t, r.endMove(&wire.MoveStep{Move: testMove, Outcome: wire.MoveRefused}))
	r.refused(wire.CodeSessionMoved, wire.Call{Op: wire.OpResume, ID: "r", Move: &wire.MoveStep{Move: testMove, Outcome: wire.MoveRefused}})
}

func TestAgentIsToldOfAMoveOnceAndNotInASlashCommand(t *testing.T) {
	r := newRig(t)
	r.state.MoveNote = "NOTE"
	var told []string
	for _, text := range []string{"/compact", "first", "second"} {
		r.ok(wire.Call{Op: wire.OpPrompt, ID: text, Prompt: &wire.Prompt{Text: text}})
		told = append(told, r.given[len(r.given)-1].Text)
		r.plays(wire.StateCompleted)
	}
	want(t, "the prompts", strings.Join(told, "|"), "/compact|[NOTE]\n\nfirst|second")
}
