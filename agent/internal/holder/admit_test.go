//go:build unix

package holder

import (
	"strconv"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/queue"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestARepeatedIDTakesEffectOnceEvenAfterAReboot(t *testing.T) {
	r := newRig(t)
	r.queuePrompts("a")
	r.plays(wire.StateCompleted)
	for range 2 {
		admitted, err := r.call(promptCall("a"))
		check(t, err)
		want(t, "replayed", admitted.replayed, true)
		r.refused(wire.CodeConflict, wire.Call{Op: wire.OpInterrupt, ID: "a"})
		r.reboot()
		r.resume()
	}
	r.wantGiven("a")
}

func TestARefusedCommandLeavesItsIDFree(t *testing.T) {
	r := newRig(t)
	r.refused(wire.CodePromptNotFound, wire.Call{Op: wire.OpWithdraw, ID: "a", Target: "none"})
	r.refused(wire.CodeUnsupported, wire.Call{Op: "of-a-later-version", ID: "a"})
	r.queuePrompts("a")
	r.wantGiven("a")
}

func TestACommandThatCannotBeWrittenHasNoEffect(t *testing.T) {
	r := newRig(t)
	r.journal.Close()
	if r.send(Call{Call: promptCall("a")}) == nil {
		t.Fatal("the prompt was admitted")
	}
	r.wantGiven("")
	want(t, "the prompts kept", len(r.state.Prompts), 0)
	want(t, "nothing left to write", r.batch.Empty(), true)
}

func TestAFullQueueRefusesAPrompt(t *testing.T) {
	r := newRig(t)
	for n := range wire.MaxQueue {
		r.state.Add(queue.Prompt{Queued: wire.Queued{ID: strconv.Itoa(n), State: wire.StateUnknown}, Left: true})
	}
	r.refused(wire.CodeTooLarge, promptCall("one more"))
}

func TestPromptsLeaveOneTurnAtATimeAndOnlyByDispatch(t *testing.T) {
	r := newRig(t)
	r.queuePrompts("a", "b", "c", "d")
	r.begins()
	r.ok(wire.Call{Op: wire.OpPrompt, ID: "steer", Prompt: &wire.Prompt{Text: "now", Steer: true}})
	r.ok(wire.Call{Op: wire.OpWithdraw, ID: "w", Target: "b"})
	r.refused(wire.CodePromptNotFound, wire.Call{Op: wire.OpWithdraw, ID: "w2", Target: "steer"})
	r.emit(wire.Event{Kind: wire.KindTurn, ID: "a", State: wire.StateCompleted})
	check(t, r.flush())
	r.wantGiven("a steer")
	r.step()
	r.wantGiven("a steer c")
	want(t, "the withdrawn prompt", r.delivery("b"), wire.StateRejected)
	want(t, "only one prompt steers", r.given[1].Steer && !r.given[2].Steer, true)
}

func TestAfterARebootOnlyWhatHadNotLeftIsSent(t *testing.T) {
	r := newRig(t)
	r.queuePrompts("left", "waiting")
	r.reboot()
	want(t, "lost", r.published().Lost, true)
	want(t, "the prompt that had left", r.delivery("left"), wire.StateUnknown)
	r.refused(wire.CodeSessionExited, promptCall("too early"))
	r.resume()
	r.plays(wire.StateCompleted)
	r.wantGiven("left waiting")

	r.ok(wire.Call{Op: wire.OpResend, ID: "again", Target: "left"})
	r.wantGiven("left waiting again")
	want(t, "the text", r.given[2].Text, "text of left")
}

func TestAStopAfterARebootRejectsWhatWaits(t *testing.T) {
	r := newRig(t)
	r.queuePrompts("a", "b")
	r.reboot()
	r.ok(wire.Call{Op: wire.OpStop, ID: "stop"})
	r.resume()
	r.wantGiven("a")
	want(t, "the waiting prompt", r.delivery("b"), wire.StateRejected)
}

func TestARequestIsDecidedOnceAndItsIDNeverComesAgain(t *testing.T) {
	r := newRig(t)
	ask := func(own string) {
		r.says(wire.Event{Kind: wire.KindRequest, ID: own, Request: &wire.Request{Kind: wire.RequestApproval}})
	}
	approve := func(id, request string) wire.Call {
		return wire.Call{Op: wire.OpAnswer, ID: id, Answer: &wire.Answer{Request: request, State: wire.StateApproved}}
	}
	r.queuePrompts("a")
	r.begins()
	ask("x")
	ask("y")
	r.refused(wire.CodeAmbiguous, approve("1", ""))
	r.ok(approve("1", "R2"))
	r.refused(wire.CodeAlreadyAnswered, approve("2", "r2"))
	r.refused(wire.CodeRequestNotFound, approve("2", "r3"))
	r.says(wire.Event{Kind: wire.KindResolution, ID: "y", State: wire.StateWithdrawn})
	want(t, "the answers", len(r.answers), 1)
	want(t, "the provider's own id", r.answers[0].Request, "y")
	want(t, "the resolutions", len(r.journaled(wire.KindResolution)), 1)

	r.reboot()
	want(t, "the open request", r.journaled(wire.KindResolution)[1].State, wire.StateWithdrawn)
	want(t, "the open turn", r.journaled(wire.KindTurn)[1].State, wire.StateFailed)
	r.resume()
	ask("x")
	r.refused(wire.CodeAlreadyAnswered, approve("2", "r1"))
	want(t, "the new request", r.published().Pending[0].ID, "r3")
}
