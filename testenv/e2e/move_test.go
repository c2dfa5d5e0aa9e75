//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

// withSecondHost gives the world's user a host gpu2 as well.
func (w *world) withSecondHost(options sshhost.Options) *sshhost.Host {
	options.Name, options.API = "gpu2", w.api
	second := sshhost.Start(w.t, options)
	w.user = newUser(w.t, w.host, second)
	w.t.Cleanup(func() {
		if w.t.Failed() {
			logs, _ := second.Command("tail -n 30 .local/state/orca-ctl/sessions/*/holder.log").Output()
			w.t.Logf("holders of gpu2:\n%s", logs)
		}
	})
	return second
}

// movedOf gives both sessions of a move that has succeeded.
func movedOf(t *testing.T, outcome laptop.Outcome) (session, from wire.Session) {
	t.Helper()
	var printed struct {
		Result struct{ Session, From wire.Session }
	}
	if !outcome.OK || json.Unmarshal([]byte(outcome.Stdout), &printed) != nil {
		t.Fatalf("the move failed: %s%s", outcome.Stdout, outcome.Stderr)
	}
	return printed.Result.Session, printed.Result.From
}

func (u *user) move(args ...string) (session, from wire.Session) {
	u.t.Helper()
	return movedOf(u.t, must(u.JSON("", append([]string{"move"}, args...)...))(u.t))
}

// workIn describes a checkout's branch, index and files.
func workIn(t *testing.T, host *sshhost.Host, dir string) string {
	t.Helper()
	return host.Run(t, fmt.Sprintf("cd '%s'; git status --porcelain=v2 -b -uall; git diff; git diff --cached", dir))
}

func (u *user) inputTokens() (total int64) {
	u.t.Helper()
	var printed struct{ Result struct{ Days []wire.Usage } }
	check(u.t, json.Unmarshal([]byte(must(u.JSON("", "usage", "gpu1", "gpu2"))(u.t).Stdout), &printed))
	for _, day := range printed.Result.Days {
		total += day.InputTokens
	}
	return total
}

func TestSessionMovesThereAndBackWithItsWholeHistory(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		second := w.withSecondHost(sshhost.Options{})
		w.makeApp()
		w.host.Run(t, "cd app; echo staged >>src/code; git add .; echo unstaged >>src/code; echo new >src/new; echo secret >.env")
		old := w.start(provider, "--cwd", "app/src", "--permissions", "full", "--env", "TOKEN=not-to-be-copied")
		w.api.On("first,", modelapi.Shell("echo by the agent >made"), modelapi.Text("done"))
		w.talk(provider, "first, on gpu1")
		work := workIn(t, w.host, "app")
		w.ok("comment", provider, "code:1", "rename this")
		follower := w.follow(provider)

		// The move waits for a turn, and takes along the prompt that waits behind it.
		gate := modelapi.NewGate()
		w.api.On("second,", gate, modelapi.Text("held reply"))
		w.ok("send", provider, "second, while it is asked to move")
		gate.Wait(t)
		w.ok("send", provider, "third, which waits", "--id", "third")
		w.refused(1, wire.CodeEnvMissing, []string{"move", provider, "gpu2"}, "--env TOKEN")
		w.ok("queue", "hold", provider)
		moving := w.inBackground("move", provider, "gpu2", "--cwd", "elsewhere", "--env", "TOKEN=given-again")
		eventually(t, "the first pass", func() (bool, any) {
			return second.Command("ls .local/state/orca-ctl/moves/*/files/conversation").Run() == nil, nil
		})
		gate.Release()
		there, from := movedOf(t, moving())

		want(t, "the new session", fmt.Sprint(there.Host, there.Name, there.Verdict, there.Cwd, there.Options), fmt.Sprint("gpu2", provider, wire.Live, second.Home+"/elsewhere/src", from.Options))
		want(t, "the old session", fmt.Sprint(from.ID, from.Verdict, from.MovedTo.Host, from.MovedTo.ID), fmt.Sprint(old.ID, wire.Exited, "gpu2", there.ID))
		want(t, "the work on gpu2", workIn(t, second, "elsewhere"), work)
		want(t, "secrets on gpu2", second.Run(t, "grep -rlF not-to-be-copied . ; ls elsewhere/.env 2>/dev/null; true"), "")
		wantText(t, "the recap", string(must(w.Command("recap", "--since", "1h").Output())(t)), "moved to gpu2")
		want(t, "matches on gpu1 and gpu2", len(w.search("first, on gpu1").Matches), 1)
		want(t, "the hold", there.Hold.Reason, wire.HoldUser)
		w.ok("queue", "go", provider)
		want(t, "a prompt that is repeated with its id", w.ok("send", provider, "third, which waits", "--id", "third", "--wait").Replayed, true)
		request := w.modelRequestFor("third, which waits")
		want(t, "the history on gpu2", request.Remembers("first, on gpu1") && request.Remembers("held reply"), true)
		wantText(t, "the first prompt on gpu2", strings.Join(request.Prompts, ""), "working folder is now "+there.Cwd)
		wantText(t, "the comments", must(w.JSON("", "comment", provider))(t).Stdout, "rename this")
		wantText(t, "the first turn's diff", string(must(w.Command("diff", provider, "--turn", "1").Output())(t)), "+by the agent")
		for _, command := range []string{"resume", "fork", "stop"} {
			w.refused(1, wire.CodeSessionMoved, []string{command, "gpu1/" + provider}, "gpu2/"+provider)
		}
		w.refused(1, wire.CodeConversationInUse, []string{"adopt", "gpu1", from.Conversation}, "gpu2/"+provider)

		second.Run(t, "echo more >>elsewhere/src/new")
		home, _ := w.move(provider, "gpu1", "--env", "TOKEN=once-more")
		want(t, "the folder back on gpu1", home.Cwd, old.Cwd)
		want(t, "the work back on gpu1", workIn(t, w.host, "app")+w.host.Run(t, "cat app/src/new"), workIn(t, second, "elsewhere")+second.Run(t, "cat elsewhere/src/new"))
		w.talk(provider, "fourth, back on gpu1")
		request = w.modelRequestFor("fourth, back on gpu1")
		want(t, "the history back on gpu1", request.Remembers("first, on gpu1") && request.Remembers("third, which waits"), true)
		want(t, "deliveries of the prompt that waited", w.api.Deliveries("third, which waits"), 1)

		followed := follower.until("the last turn", func(events []wire.Event) bool { return count(events, wire.KindTurn, wire.StateCompleted) == 4 })
		wantUnbroken(t, followed)
		want(t, "the tokens in both ledgers", w.inputTokens(), w.wait(provider, "idle").Usage.InputTokens)

		// What a rewind has left behind comes along, so that it can be undone elsewhere.
		w.ok("rewind", provider, "--to", "1")
		w.move(provider, "gpu2", "--env", "TOKEN=a-last-time")
		w.ok("rewind", provider, "--undo")
		w.talk(provider, "fifth, after the undo")
		want(t, "the history after the undo", w.modelRequestFor("fifth, after the undo").Remembers("fourth, back on gpu1"), true)
		wantText(t, "the file after the undo", second.Run(t, "cat elsewhere/src/new"), "more")
	})
}
