//go:build unix

package holder

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// overnight runs a test on a fake clock.
func overnight(t *testing.T, onLimit wire.OnLimit, test func(t *testing.T, r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.state.OnLimit = onLimit
		test(t, r)
	})
}

// sleep lets time pass, with the loop running.
func (r *rig) sleep(d time.Duration) {
	for end := time.After(d); ; {
		select {
		case task := <-r.tasks:
			task()
			r.step()
		case <-end:
			return
		}
	}
}

// meetsOutage has the last prompt's turn fail after a status, as the adapters tell it.
func (r *rig) meetsOutage(state wire.State, until time.Time) {
	r.t.Helper()
	r.begins()
	r.says(wire.Event{Kind: wire.KindStatus, State: state, Until: until, Text: "no more"})
	r.says(wire.Event{Kind: wire.KindTool, ID: "open", State: wire.StateInterrupted, Tool: &wire.Tool{}})
	r.ends(wire.StateFailed)
}

func (r *rig) meetsLimit(until time.Time) { r.meetsOutage(wire.StateRateLimited, until) }

func (r *rig) dependent(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		call := promptCall(id)
		call.Prompt.HoldOnFailure = true
		r.ok(call)
	}
}

// command gives an operation that takes no payload a new id.
func (r *rig) command(op wire.Op) {
	r.t.Helper()
	r.ok(wire.Call{Op: op, ID: fmt.Sprint(op, r.journal.Last())})
}

func (r *rig) wantHold(reason wire.HoldReason, inInbox bool) wire.Hold {
	r.t.Helper()
	var hold wire.Hold
	if published := r.published().Hold; published != nil {
		hold = *published
	}
	want(r.t, "the hold", hold.Reason, reason)
	want(r.t, "the hold is in the inbox", hold.Item != nil, inInbox)
	return hold
}

func (r *rig) wantInbox(kinds ...wire.ItemKind) {
	r.t.Helper()
	var got []wire.ItemKind
	session := r.published()
	for _, item := range session.Items() {
		got = append(got, item.Kind)
	}
	want(r.t, "the inbox", fmt.Sprint(got), fmt.Sprint(kinds))
}

func TestALimitHoldsTheQueueUntilItsResetAndTheCutTurnIsFinished(t *testing.T) {
	overnight(t, "", func(t *testing.T, r *rig) {
		r.queuePrompts("a", "b")
		r.dependent("c")
		reset := time.Now().Add(5 * time.Hour)
		r.meetsLimit(reset)
		want(t, "until", r.wantHold(wire.HoldRateLimited, false).Until.Unix(), reset.Unix())
		want(t, "the activity", r.published().Activity, wire.RateLimited)

		r.sleep(time.Hour)
		r.reboot()
		r.wantHold(wire.HoldRateLimited, false)
		r.resume()
		events := r.journal.Last()
		r.sleep(time.Until(reset))
		r.wantGiven("a")
		want(t, "events while it held", r.journal.Last(), events)

		r.sleep(15 * time.Second)
		r.wantGiven("a +")
		want(t, "the old prompt is quoted", strings.Contains(r.given[1].Text, "text of a"), false)
		want(t, "the sender", r.journaled(wire.KindPrompt)[3].From, ownSender)
		for range 3 {
			r.plays(wire.StateCompleted)
		}
		r.wantGiven("a + b c")
		r.wantHold("", false)
		r.wantInbox(wire.ItemFinished)
	})
}

func TestWhatHappensAtTheResetIsTheUsersChoice(t *testing.T) {
	for _, c := range []struct {
		onLimit          wire.OnLimit
		prompts          []string
		atReset, afterGo string
	}{
		{wire.OnLimitQueue, []string{"a"}, "a", "a"},
		{wire.OnLimitContinue, []string{"a"}, "a +", "a +"},
		{wire.OnLimitContinue, []string{"a", "b"}, "a +", "a +"},
		{wire.OnLimitHold, []string{"a"}, "a", "a"},
		{wire.OnLimitHold, []string{"a", "b"}, "a", "a +"},
	} {
		overnight(t, c.onLimit, func(t *testing.T, r *rig) {
			r.queuePrompts(c.prompts...)
			r.meetsLimit(time.Now().Add(time.Hour))
			r.sleep(2 * time.Hour)
			if r.wantGiven(c.atReset); c.atReset == c.afterGo {
				r.wantHold("", false)
			} else {
				r.wantHold(wire.HoldRateLimited, true)
			}
			r.command(wire.OpRelease)
			r.wantGiven(c.afterGo)
			want(t, "notifications", len(r.notified), 1)
		})
	}
}

func TestALimitWithoutAResetBacksOffAndATurnIsContinuedTwice(t *testing.T) {
	overnight(t, "", func(t *testing.T, r *rig) {
		r.queuePrompts("a", "b", "c")
		r.dependent("d")
		for _, minutes := range []time.Duration{1, 2, 4, 8, 15, 15} {
			r.meetsLimit(time.Now().Add(-time.Second))
			given := len(r.given)
			r.sleep(minutes * time.Minute)
			want(t, "tries before their time", len(r.given), given)
			r.sleep(15 * time.Second)
		}
		r.plays(wire.StateCompleted)
		r.wantGiven("a + + b + + c")
		r.wantHold(wire.HoldFailed, true)
		r.wantInbox(wire.ItemFailed, wire.ItemFinished)
	})
}

func TestWhatAPersonSendsFirstCancelsTheContinuation(t *testing.T) {
	overnight(t, wire.OnLimitContinue, func(t *testing.T, r *rig) {
		r.queuePrompts("a")
		r.meetsLimit(time.Now().Add(time.Hour))
		r.queuePrompts("b")
		r.wantGiven("a")
		r.sleep(2 * time.Hour)
		r.plays(wire.StateCompleted)
		r.wantGiven("a b")
		r.wantInbox(wire.ItemFailed, wire.ItemFinished)

		r.ok(wire.Call{Op: wire.OpRetry, ID: "retry"})
		want(t, "the overtaken turn is named", strings.Contains(r.given[2].Text, "text of a"), true)
	})
}

func TestAPromptThatIsWaitedForIsTriedAtOnceUnlessOthersWait(t *testing.T) {
	overnight(t, "", func(t *testing.T, r *rig) {
		awaited := func(id string) wire.Call {
			call := promptCall(id)
			call.TryNow = true
			return call
		}
		reset := time.Now().Add(time.Hour)
		r.queuePrompts("a")
		r.meetsLimit(reset)
		r.ok(awaited("b"))
		r.meetsLimit(reset)
		_, err := r.admit(Call{Call: promptCall("released-client")})
		check(t, err)
		r.meetsLimit(reset)
		r.queuePrompts("c")
		r.ok(awaited("c")) // The same command, now waited for.
		r.ok(awaited("d"))
		r.wantGiven("a b released-client")
	})
}

func TestAFailureHoldsOnlyWhatDependsOnIt(t *testing.T) {
	for _, fail := range []func(*rig){
		func(r *rig) { r.plays(wire.StateFailed) },
		func(r *rig) { r.plays(wire.StateInterrupted) },
		func(r *rig) { r.begins(); r.reboot(); r.resume() },
	} {
		r := newRig(t)
		r.queuePrompts("a")
		r.dependent("b")
		fail(r)
		r.dependent("c")
		r.wantHold(wire.HoldFailed, true)
		want(t, "the activity", r.published().Activity, wire.Idle)
		want(t, "notifications", len(r.notified), 1)

		r.queuePrompts("plain")
		r.plays(wire.StateCompleted)
		r.wantHold(wire.HoldFailed, true)

		r.ok(wire.Call{Op: wire.OpRetry, ID: "retry"})
		r.refused(wire.CodePromptNotFound, wire.Call{Op: wire.OpRetry, ID: "twice"})
		r.plays(wire.StateCompleted)
		r.refused(wire.CodePromptNotFound, wire.Call{Op: wire.OpRetry, ID: "nothing failed"})
		r.plays(wire.StateFailed)
		r.wantGiven("a plain retry b")
		r.command(wire.OpRelease)
		r.wantGiven("a plain retry b c")
	}
}

func TestAFailedTurnStaysNewsUntilItIsSeen(t *testing.T) {
	r := newRig(t)
	r.queuePrompts("a", "b", "c")
	r.plays(wire.StateFailed)
	r.plays(wire.StateCompleted)
	r.plays(wire.StateCompleted)
	r.wantInbox(wire.ItemFailed, wire.ItemFinished)
	want(t, "notifications", len(r.notified), 3)
	r.ok(wire.Call{Op: wire.OpTab, ID: "seen", Tab: &wire.TabChange{Seen: r.published().News.ID}})
	want(t, "the news", r.published().News.Kind, wire.ItemFinished)
}

func TestAUsersHoldLetsTheQueueBeEditedAndReordered(t *testing.T) {
	overnight(t, "", func(t *testing.T, r *rig) {
		r.queuePrompts("a", "b", "c", "d")
		r.command(wire.OpHold)
		r.meetsLimit(time.Now().Add(time.Hour))
		r.wantHold(wire.HoldUser, false)
		r.reboot()
		r.ok(wire.Call{Op: wire.OpEditPrompt, ID: "c2", Target: "c", Prompt: &wire.Prompt{Text: "edited"}})
		r.ok(wire.Call{Op: wire.OpMovePrompt, ID: "m1", Target: "d", Position: 1})
		r.ok(wire.Call{Op: wire.OpMovePrompt, ID: "m2", Target: "b", Position: 99})
		r.refused(wire.CodePromptNotFound, wire.Call{Op: wire.OpMovePrompt, ID: "m3", Target: "c", Position: 1})
		r.refused(wire.CodePromptNotFound, wire.Call{Op: wire.OpEditPrompt, ID: "a2", Target: "a", Prompt: &wire.Prompt{Text: "late"}})
		r.resume()

		r.command(wire.OpRelease)
		r.wantHold(wire.HoldRateLimited, false)
		r.sleep(2 * time.Hour)
		for range 4 {
			r.plays(wire.StateCompleted)
		}
		r.wantGiven("a + d c2 b")
		want(t, "the edited text", r.given[3].Text, "edited")
		want(t, "the replaced prompt", r.delivery("c"), wire.StateRejected)
	})
}

func TestAStopEndsAUsersHoldAndTheContinuation(t *testing.T) {
	overnight(t, wire.OnLimitContinue, func(t *testing.T, r *rig) {
		r.queuePrompts("a")
		r.meetsLimit(time.Now().Add(time.Hour))
		r.command(wire.OpHold)
		r.reboot()
		r.command(wire.OpStop)
		r.resume()
		r.sleep(2 * time.Hour)
		r.wantHold("", false)
		r.wantGiven("a")
	})
}

func TestALoginEndsALogoutAndNoPromptIsLostToIt(t *testing.T) {
	r := newRig(t)
	path := filepath.Join(t.TempDir(), "auth.json")
	r.run.credentials.path = path
	r.queuePrompts("a", "b")
	r.meetsOutage(wire.StateLoggedOut, time.Time{})
	r.wantHold(wire.HoldLoggedOut, true)
	r.wantInbox(wire.ItemLoggedOut)

	check(t, os.WriteFile(path, []byte("a login"), 0o600))
	r.runTask()
	r.wantGiven("a +")
	r.says(wire.Event{Kind: wire.KindStatus, State: wire.StateLoggedOut}, wire.Event{Kind: wire.KindDelivery, ID: r.given[1].ID, State: wire.StateRejected})
	r.wantHold(wire.HoldLoggedOut, true)
	want(t, "notifications", len(r.notified), 1)

	r.runTask() // The provider had not read the login yet, and is asked again.
	r.plays(wire.StateCompleted)
	r.wantGiven("a + + b")
	want(t, "the prompt that was turned away", r.given[2].ID, r.given[1].ID)
}

func TestCredentialsThatWereTriedOrRemovedAreNoLogin(t *testing.T) {
	c := credentials{path: filepath.Join(t.TempDir(), "auth.json")}
	check(t, os.WriteFile(c.path, []byte("expired"), 0o600))
	c.tried = c.hash()
	want(t, "a login in the same file", c.isNew(), false)
	check(t, os.Remove(c.path))
	want(t, "a login in no file", c.isNew(), false)
	check(t, os.WriteFile(c.path, []byte("never accepted"), 0o600))
	for tries := 0; c.isNew(); tries++ {
		want(t, "tries within the limit", tries <= maxLoginRechecks, true)
		c.tried = c.hash()
		c.turnedAway()
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	want(t, "the end of the watch", c.awaitChange(ctx), context.Canceled)
}

// noteNotifications records the items that would notify: those that the last publication lacked.
func (r *rig) noteNotifications() {
	session := r.published()
	var ids []string
	for _, item := range session.Items() {
		if ids = append(ids, item.ID); !slices.Contains(r.items, item.ID) {
			r.notified = append(r.notified, item)
		}
	}
	r.items = ids
}
