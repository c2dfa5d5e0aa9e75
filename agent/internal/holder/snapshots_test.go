//go:build unix

package holder

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// snapshotRig is a rig whose test also plays the snapshots' process.
type snapshotRig struct {
	*rig
	steps chan checkpoint.Progress
	// since has what each snapshot was to be compared with.
	since      []checkpoint.ID
	interrupts int
}

func withSnapshots(t *testing.T, test func(*testing.T, *snapshotRig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &snapshotRig{rig: newRig(t), steps: make(chan checkpoint.Progress)}
		defer close(r.steps)
		check(t, r.completeTurns())
		r.run.adapter = r
		r.run.snapshots = &snapshotter{take: func(since checkpoint.ID, report func(checkpoint.Progress)) {
			r.since = append(r.since, since)
			for step := range r.steps {
				if report(step); step.ID != "" || step.Failure != "" {
					return
				}
			}
		}}
		test(t, r)
	})
}

func (r *snapshotRig) Interrupt() { r.interrupts++ }

// settle runs the loop until nothing more happens.
func (r *snapshotRig) settle() {
	for synctest.Wait(); len(r.tasks) > 0; synctest.Wait() {
		r.runTask()
	}
}

func (r *snapshotRig) reports(step checkpoint.Progress) { r.steps <- step; r.settle() }
func (r *snapshotRig) stores(id checkpoint.ID)          { r.reports(checkpoint.Progress{ID: id}) }
func (r *snapshotRig) waits(d time.Duration)            { time.Sleep(d); r.settle() }

func (r *rig) wantTurns(wanted ...string) {
	r.t.Helper()
	turns, err := r.journal.Turns()
	check(r.t, err)
	var got []string
	for _, turn := range turns {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%d %s (%s) %s>%s %s", turn.Number, turn.State, turn.Prompt, turn.Start, turn.End, turn.NoCheckpoint)))
	}
	want(r.t, "the turns", strings.Join(got, "\n"), strings.Join(wanted, "\n"))
}

func TestAPromptAndATurnsEndWaitUntilTheWorkspaceIsRead(t *testing.T) {
	withSnapshots(t, func(t *testing.T, r *snapshotRig) {
		r.queuePrompts("a", "b")
		r.wantGiven("")
		r.reports(checkpoint.Progress{})
		r.wantGiven("a")
		r.stores("S1")
		r.plays(wire.StateCompleted)
		r.says(wire.Event{Kind: wire.KindStatus, State: wire.StateNotice, Text: "later"})
		want(t, "the turn events before the snapshot", len(r.journaled(wire.KindTurn)), 1)
		r.stores("S2")
		statuses := r.journaled(wire.KindStatus)
		want(t, "the events' order", statuses[len(statuses)-1].Seq, r.journaled(wire.KindTurn)[1].Seq+1)
		// One snapshot serves a turn's end and the start of the prompt that waited for it.
		r.wantGiven("a b")
		r.plays(wire.StateFailed)
		want(t, "the first turn's changes need no count", r.run.snapshots.unchanged, false)
		r.stores("S2")
		want(t, "the second turn's changes need no count", r.run.snapshots.unchanged, true)
		r.wantTurns("1 completed (text of a) S1>S2", "2 failed (text of b) S2>S2")
		want(t, "the comparisons", fmt.Sprint(r.since), "[ S1 S2]")
	})
}

func TestASlowSnapshotHoldsOnePromptForAMoment(t *testing.T) {
	withSnapshots(t, func(t *testing.T, r *snapshotRig) {
		r.queuePrompts("a", "b")
		r.waits(snapshotWait - time.Millisecond)
		r.wantGiven("")
		r.waits(time.Millisecond)
		r.plays(wire.StateCompleted)
		r.wantGiven("a b")
		r.begins()
		r.stores("late")
		r.ends(wire.StateCompleted)
		r.stores("S1")
		r.queuePrompts("c")
		r.reports(checkpoint.Progress{Failure: "no room"})
		r.plays(wire.StateCompleted)
		r.reports(checkpoint.Progress{Failure: "too large", Lasting: true})
		r.queuePrompts("d")
		r.plays(wire.StateCompleted)
		r.wantTurns("1 completed (text of a) > "+tooSlow, "2 completed (text of b) >S1 "+tooSlow, "3 completed (text of c) > no room", "4 completed (text of d) > too large")
	})
}

func TestAWithdrawnPromptsSnapshotIsNotUsedLater(t *testing.T) {
	withSnapshots(t, func(t *testing.T, r *snapshotRig) {
		r.queuePrompts("a")
		r.ok(wire.Call{Op: wire.OpWithdraw, ID: "withdraw", Target: "a"})
		r.stores("old")
		r.queuePrompts("b")
		r.ok(wire.Call{Op: wire.OpInterrupt, ID: "interrupt"})
		before := r.interrupts
		r.stores("S1")
		want(t, "the interrupts that followed the prompt", r.interrupts-before, 1)
		r.begins()
		r.wantTurns("1 started (text of b) S1>")
	})
}

func TestTurnsWithoutAPromptHaveSnapshots(t *testing.T) {
	withSnapshots(t, func(t *testing.T, r *snapshotRig) {
		r.says(wire.Event{Kind: wire.KindTurn, State: wire.StateStarted})
		r.stores("S1")
		r.ends(wire.StateCompleted)
		r.stores("S2")

		r.run.adapter = nil
		for i, activity := range []wire.Activity{wire.Working, wire.Idle} {
			r.report(provider.HookReport{Activity: activity})
			r.stores(checkpoint.ID(fmt.Sprint("T", i)))
		}
		r.wantTurns("1 completed () S1>S2", "2 completed () T0>T1")
	})
}

func TestATurnThatItsProviderCutsOffHasALastSnapshot(t *testing.T) {
	withSnapshots(t, func(t *testing.T, r *snapshotRig) {
		r.queuePrompts("a")
		r.stores("S1")
		r.begins()
		r.run.exit = &registry.Exit{Code: new(0)}
		r.finishSnapshots()
		r.stores("S2")
		r.finish()
		r.step()
		r.wantTurns("1 failed (text of a) S1>S2")
	})
}

func TestTheTurnsOfAnOlderHolderAreListedFromTheJournal(t *testing.T) {
	r := newRig(t)
	const older = "> an earlier version of orca-ctl ran it"
	r.queuePrompts("a", "b", "c")
	r.plays(wire.StateCompleted)
	check(t, r.completeTurns())
	r.plays(wire.StateFailed)
	r.state.turnList = turnList{} // An older holder has resumed the session.
	r.plays(wire.StateInterrupted)
	check(t, r.completeTurns())
	r.step()
	r.wantTurns("1 completed (text of a) "+older, "2 failed (text of b) >", "3 interrupted (text of c) "+older)
}
