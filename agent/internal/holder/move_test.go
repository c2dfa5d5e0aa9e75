//go:build unix

package holder

import (
	"net"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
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

func TestMoveWaitsForARewind(t *testing.T) {
	r := newRig(t)
	r.record.Session.Provider = "claude"
	r.reboot()
	release := make(chan struct{})
	r.runRewind(func() error { <-release; return nil })
	r.step()
	near, far := net.Pipe()
	defer near.Close()
	moved := make(chan error, 1)
	go func() {
		_, err := r.moveOut(t.Context(), wire.NewConn(far), Call{Call: wire.Call{Move: &wire.MoveStep{Move: testMove, Now: true}}})
		moved <- err
	}()
	r.runTask() // The move is counted,
	r.runTask() // and tries to fence.
	want(t, "whether it is fenced during the rewind", r.record.Session.Leaving(), false)
	close(release)
	for r.waitingMoves > 0 {
		r.runTask()
	}
	check(t, <-moved)
	want(t, "whether it is fenced after it", r.record.Session.Leaving(), true)
}

func TestAgentIsToldOfAMoveWheneverItsConversationLacksTheNote(t *testing.T) {
	r := newRig(t)
	check(t, r.completeTurns())
	told := func(text string) bool {
		r.ok(wire.Call{Op: wire.OpPrompt, ID: text, Prompt: &wire.Prompt{Text: text}})
		r.plays(wire.StateCompleted)
		return strings.Contains(r.given[len(r.given)-1].Text, "it was /first.")
	}
	want(t, "before any move", told("one"), false)
	record := r.record
	record.Hops = []registry.Hop{{Cwd: "/first", Last: r.lastSeq()}, {Cwd: "/second", Last: r.lastSeq()}}
	check(t, r.writeRecord(record))
	rewind := func(id string, rewind wire.Rewind) {
		r.reboot()
		rewind.ConversationOnly = !rewind.Undo
		check(t, r.rewind(id, rewind))
		r.resume()
	}

	rewind("start", wire.Rewind{})
	r.says(wire.Event{Kind: wire.KindStatus, State: wire.StateConversation, Conversation: "a new one"})
	want(t, "in a slash command", told("/compact"), false)
	want(t, "in the first prompt", told("two"), true)
	want(t, "in the next", told("three"), false)
	rewind("undo", wire.Rewind{Undo: true})
	want(t, "in the conversation that an undo brings back", told("four"), true)
}
