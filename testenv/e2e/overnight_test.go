//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

// forSubscribers is forProviders with subscription logins, whose limits name their reset.
func forSubscribers(t *testing.T, test func(t *testing.T, w *world, provider string)) {
	t.Parallel()
	for _, provider := range []string{"claude", "codex"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(t, worldWith(t, sshhost.Options{API: modelapi.Start(t), Login: providers.Subscription}), provider)
		})
	}
}

// queueUp has prompts wait together, each with its text as its id, and then lets them go.
func (w *world) queueUp(session string, prompts ...string) {
	w.ok("queue", "hold", session)
	for _, prompt := range prompts {
		w.ok("send", session, prompt, "--id", prompt, "--hold-on-failure")
	}
	w.ok("queue", "go", session)
}

func (w *world) awaitModelRequest(text string) modelapi.Request {
	eventually(w.t, "the model to hear "+text, func() (bool, any) { return w.api.Deliveries(text) > 0, nil })
	return w.modelRequestFor(text)
}

func TestANightOutlastsAUsageLimitWithNoController(t *testing.T) {
	forSubscribers(t, func(t *testing.T, w *world, provider string) {
		w.start(provider)
		far := time.Now().Add(time.Hour).Truncate(time.Second)
		w.api.On("first job", modelapi.UsageLimit(far))
		w.queueUp(provider, "first job", "second job", "third job")
		w.untilHeld(provider, wire.HoldRateLimited)
		check(t, w.host.Reboot())
		held := w.ok("resume", provider).Session
		want(t, "the hold after a reboot", fmt.Sprint(held.Hold.Reason, held.Hold.Until.Unix(), len(held.Queue)), fmt.Sprint(wire.HoldRateLimited, far.Unix(), 2))
		for _, command := range [][]string{{"ps"}, {"queue", "ls", provider}, {"wait", provider, "--timeout", "2s"}} {
			output, _ := w.Command(command...).CombinedOutput()
			wantText(t, command[0], string(output), "held by a usage limit until")
		}
		w.ok("queue", "edit", provider, "third job", "last job", "--id", "edited")
		w.ok("queue", "move", provider, "edited", "1")

		// A try that meets the limit again learns of a reset that is near enough to wait for.
		const continuation = "cut off by a usage limit"
		w.api.On(continuation, modelapi.UsageLimit(time.Now().Add(10*time.Second)))
		w.ok("queue", "go", provider)
		w.awaitModelRequest(continuation)
		w.api.On(continuation, modelapi.Text("Finished."))
		w.ok("shutdown")

		last := w.awaitModelRequest("second job")
		for _, earlier := range []string{"first job", continuation, "last job"} {
			want(t, "the model remembers "+earlier, last.Remembers(earlier), true)
		}
		want(t, "the hold in the morning", w.wait(provider, "idle").Hold, nil)
		var prompts []string
		for _, event := range w.events(provider) {
			if event.Kind == wire.KindPrompt && event.From != "" {
				prompts = append(prompts, event.From)
			}
		}
		want(t, "who else sent prompts", strings.Join(prompts, " "), "orca-ctl orca-ctl")
	})
}

func (w *world) untilHeld(session string, reason wire.HoldReason) wire.Session {
	w.t.Helper()
	held := w.wait(session, "hold")
	want(w.t, "the hold", held.Hold.Reason, reason)
	return held
}

func TestALoginReleasesTheQueue(t *testing.T) {
	forSubscribers(t, func(t *testing.T, w *world, provider string) {
		login := map[string]string{
			"claude": `echo '{"claudeAiOauth":{"accessToken":"` + providers.Key + `","expiresAt":4102444800000,"scopes":["user:inference"]}}' >.claude/.credentials.json`,
			"codex":  "mv saved.json .codex/auth.json",
		}
		w.host.Run(t, "mv .codex/auth.json saved.json; sed -i /CLAUDE_CODE_OAUTH_TOKEN/d .profile")
		w.start(provider, "--prompt", "early job")
		w.untilHeld(provider, wire.HoldLoggedOut)
		items := w.inboxItems()
		want(t, "the inbox", fmt.Sprint(len(items), items[0].Kind), fmt.Sprint(1, "logged_out"))
		w.host.Run(t, login[provider])
		w.awaitModelRequest("early job")
		want(t, "the activity", w.wait(provider, "idle").Activity, wire.Idle)
	})
}

func TestOurOwnLoginReleasesTheQueueThoughNoFileChanges(t *testing.T) {
	w := newWorld(t)
	// A real login needs a browser and the maker's servers. All else is the real program.
	w.host.Run(t, `printf '#!/bin/sh\n[ "$1 $2" = "auth login" ] || exec claude "$@"\n' >wrapper; chmod +x wrapper`)
	w.configure("on_limit = 'continue'\n[providers.claude]\npath = '/home/" + sshhost.User + "/wrapper'\n")
	w.start("claude")
	w.api.On("only job", modelapi.Fail(http.StatusUnauthorized))
	w.ok("send", "claude", "only job")
	w.untilHeld("claude", wire.HoldLoggedOut)
	want(t, "the login's exit code", w.terminal("login", "gpu1", "claude").WaitExit(), 0)
	want(t, "the model remembers the cut turn", w.awaitModelRequest("the login had expired").Remembers("only job"), true)
}

func TestPromptsTypedInAChatWaitBehindAFailure(t *testing.T) {
	w := newWorld(t)
	gate := modelapi.NewGate()
	w.api.On("long job", modelapi.Text("Starting."), gate)
	w.start("codex", "--prompt", "long job")
	chat := w.terminal("attach", "codex")
	enter := func(text, shown string) {
		t.Helper()
		chat.Type(text)
		chat.Keys("Enter")
		chat.Wait(shown)
	}
	chat.Wait("Starting.")
	enter("one more", "queued: one more")
	enter("two more", "queued: two more")
	chat.Keys("Escape")
	chat.Wait("held behind a turn that did not complete")
	enter("my answer", modelapi.Echo("my answer"))
	want(t, "what the model heard of the held prompts", w.api.Deliveries(" more"), 0)

	enter("/queue move", "Move which prompt?")
	chat.Keys("Enter")
	chat.Wait("Move it to which place?")
	chat.Keys("Down", "Enter")
	chat.WaitUntil("the new order", func(screen string) bool {
		_, behind, _ := strings.Cut(screen, "held: two more")
		return strings.Contains(behind, "held: one more")
	})
	enter("/queue edit", "Edit which prompt?")
	chat.Keys("Enter")
	chat.Wait("replace the waiting prompt")
	enter(", edited", "held: two more, edited")

	w.api.On("was interrupted", modelapi.Text("Finished."))
	want(t, "the retried turn", w.ok("retry", "codex", "--wait").Text, "Finished.")
	want(t, "the order", w.awaitModelRequest("one more").Remembers("two more, edited"), true)
}
