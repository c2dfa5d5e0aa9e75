//go:build unix

package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

func smallPNG(t *testing.T) []byte {
	t.Helper()
	var file bytes.Buffer
	check(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8))))
	return file.Bytes()
}

// wantModelReceived checks that the latest request to the model holds text.
func (w *world) wantModelReceived(text string) {
	w.t.Helper()
	requests := slices.DeleteFunc(w.api.Requests(), func(r modelapi.Request) bool { return r.Side })
	want(w.t, "the model was told "+text, bytes.Contains(requests[len(requests)-1].Body, []byte(text)), true)
}

func TestPromptsQueueSteerFailAndAreCounted(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		gate := modelapi.NewGate()
		w.api.On("the long one", modelapi.Text("A nee", "dle\nin hay."), gate)
		session := w.start(provider, "--prompt", "the long one")
		gate.Wait(t)
		w.fails(4, wire.CodeTimeout, "send", provider, "the kept one", "--id", "kept", "--wait", "--timeout", "50ms")
		w.ok("send", provider, "the dropped one", "--id", "dropped")
		queue := w.ok("queue", "ls", provider).Queue
		if provider == "claude" && providers.Old() { // It gives the running prompt's receipt only with its first whole block.
			queue = slices.DeleteFunc(queue, func(q wire.Queued) bool { return q.State == wire.StateSent })
		}
		want(t, "the queue", fmt.Sprint(queue), "[{kept queued the kept one false false} {dropped queued the dropped one false false}]")
		want(t, "the withdrawn prompt", w.ok("queue", "rm", provider, "dropped").Delivery.State, wire.StateRejected)
		w.ok("send", provider, "the steering one", "--steer", "--id", "steer")
		// Codex abandons its response for a steer, and counts no tokens for it. Claude and an old Codex finish their own.
		taken, responses := wire.StateSent, int64(3)
		if provider == "codex" && !providers.Old() {
			taken, responses = wire.StateAccepted, 2
		}
		w.follow(provider).until("the steer", func(events []wire.Event) bool { return lastDelivery(events, "steer") == taken })
		gate.Release()
		w.wait(provider, "idle")
		want(t, "the steer came before the queue", w.modelRequestFor("the kept one").Remembers("the steering one"), true)
		want(t, "deliveries of the withdrawn prompt", w.api.Deliveries("the dropped one"), 0)
		want(t, "turns", count(w.events(provider), wire.KindTurn, wire.StateCompleted), 2)

		usage := w.ps(session).Usage
		want(t, "tokens", usage.OutputTokens, responses*modelapi.OutputTokens)
		want(t, "a cost is given", usage.CostUSD > 0, provider == "claude")

		picture := smallPNG(t)
		check(t, os.WriteFile(filepath.Join(w.Home, "my shot.png"), picture, 0o600))
		w.talk(provider, "see this", "--image", "my shot.png")
		want(t, "the image", strings.Join(w.modelRequestFor("see this").Images, " "), "data:image/png;base64,"+base64.StdEncoding.EncodeToString(picture))

		found := w.events(provider, "--grep", "NEEDLE")
		want(t, "matches", len(found), 1)
		want(t, "the match", found[0].Text, "A needle\n")
		wantText(t, "the export", string(must(w.Command("logs", provider, "--markdown").Output())(t)), "# ", "the long one", "A needle\nin hay.")

		for _, failure := range []struct {
			status   int
			activity wire.Activity
		}{{http.StatusBadRequest, wire.Idle}, {http.StatusTooManyRequests, wire.RateLimited}, {http.StatusUnauthorized, wire.LoggedOut}} {
			prompt := fmt.Sprint("fail with ", failure.status)
			w.api.On(prompt, modelapi.Fail(failure.status))
			w.fails(1, wire.CodeTurnFailed, "send", provider, prompt, "--wait")
			want(t, "the activity after "+prompt, w.wait(provider, "idle").Activity, failure.activity)
		}
		w.api.On("recover", modelapi.Text("Recovered."))
		w.talk(provider, "recover")
		want(t, "the activity after a good turn", w.wait(provider, "idle").Activity, wire.Idle)
	})
}

func TestRequestsAreAnsweredOnceOrWithdrawn(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		const secret = "hunter2-hunter2"
		w.Env = append(w.Env, "PASSED="+secret)
		session := w.start(provider, "--env", "PASSED")
		ask := func(prompt string, steps ...modelapi.Step) wire.Pending {
			t.Helper()
			w.api.On(prompt, steps...)
			w.ok("send", provider, prompt, "--id", prompt)
			return w.wait(provider, "input").Pending[0]
		}
		decide := func(args ...string) {
			t.Helper()
			w.ok(args...)
			w.wait(provider, "idle")
		}

		request, other := ask("count once", modelapi.Shell("echo x >> counted; env"), modelapi.Text("It is "+secret+".")), newUser(t, w.host)
		w.fails(2, wire.CodeUsage, "answer", provider, "yes")
		wantOneWinner(t, allAtOnce([]*user{w.user, other, w.user, other}, "approve", "gpu1/"+provider, request.ID), wire.CodeAlreadyAnswered)
		other.ok("shutdown")
		w.wait(provider, "idle")
		want(t, "runs of the command", w.host.Run(t, "cat counted"), "x")
		w.wantModelReceived(secret)
		journal := string(must(w.Command("logs", provider, "--json").Output())(t))
		wantText(t, "the journal", journal, "It is [$PASSED].")
		// The oldest Codex reports none of a command's first output unless the command ends within about 150 ms.
		if provider != "codex" || !providers.Old() {
			wantText(t, "the journal", journal, "PASSED=[$PASSED]")
		}
		for _, hidden := range []string{secret, providers.Key} {
			want(t, "commands that show "+hidden, len(w.processes(hidden)), 0)
			want(t, "the host's files with "+hidden, w.host.Run(t, "grep -rl "+hidden+" .local/state/orca-ctl || true"), "")
			for _, name := range []string{"state.db", "controller.log"} {
				want(t, name+" has "+hidden, bytes.Contains(must(os.ReadFile(filepath.Join(w.State, "controller", name)))(t), []byte(hidden)), false)
			}
		}

		ask("do it twice", modelapi.Shell("touch often"), modelapi.Shell("touch often"))
		decide("approve", provider, "--always")
		ask("try this", modelapi.Shell("touch denied"))
		decide("deny", provider, "--reason", "not on a Friday")
		w.wantModelReceived("not on a Friday")

		request = ask("never mind", modelapi.Shell("touch withdrawn"))
		decide("interrupt", provider)
		want(t, "withdrawn requests", count(w.events(provider), wire.KindResolution, wire.StateWithdrawn), 1)
		w.fails(1, wire.CodeAlreadyAnswered, "approve", provider, request.ID)
		want(t, "the files made", w.host.Run(t, "ls often denied withdrawn 2> /dev/null || true"), "often")

		ask("take long", modelapi.Shell("touch begun; sleep 1001"))
		w.ok("approve", provider)
		w.awaitProcesses("sleep 1001", 1)
		decide("interrupt", provider)
		w.awaitProcesses("sleep 1001", 0)
		w.refused(1, wire.CodeTurnFailed, []string{"send", provider, "take long", "--id", "take long", "--wait"}, "interrupted")

		w.ok("set", provider, "--permissions", "plan")
		const choices = `"header":"Colour","question":"Which colour?","options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}]`
		question, plan := modelapi.Tool("request_user_input", `{"questions":[{"id":"colour",`+choices+`}]}`), modelapi.Text("<proposed_plan>\n# Paint it\n</proposed_plan>\n")
		if provider == "claude" {
			question, plan = modelapi.Tool("AskUserQuestion", `{"questions":[{"multiSelect":false,`+choices+`}]}`), modelapi.Tool("ExitPlanMode", `{}`)
		}
		want(t, "the request", ask("ask me", question).Kind, wire.RequestQuestion)
		w.fails(2, wire.CodeUsage, "approve", provider)
		decide("answer", provider, "chartreuse")
		w.wantModelReceived("chartreuse")
		if file := regexp.MustCompile(`\.claude/plans/[\w-]+\.md`).Find(w.modelRequestFor("ask me").Body); file != nil {
			w.host.Run(t, "mkdir -p .claude/plans && echo '# Paint it' > "+string(file))
		}
		want(t, "the request", ask("propose", plan).Kind, wire.RequestPlan)
		decide("approve", provider)
		want(t, "the mode after the plan", w.ps(session).Options.Permissions, wire.PermitAsk)

		w.ok("stop", provider)
		w.refused(1, wire.CodeEnvMissing, []string{"resume", provider}, "--env PASSED")
	})
}

func TestSecretSaidInPiecesIsNotInTheLog(t *testing.T) {
	w := standInWorld(t)
	w.start("claude", "--env", "PASSED=hunter2-hunter2")
	w.plant("play", assistantLine("It is hunter2-")+assistantLine("hunter2, I see."))
	want(t, "the reply", w.talk("claude", "play"), "It is [$PASSED], I see.")
}

func TestACPAgentFromStartToResume(t *testing.T) {
	t.Parallel()
	api := modelapi.Start(t)
	w := worldWith(t, sshhost.Options{
		Kind: sshhost.Namespace, API: api,
		Mounts: []sshhost.Mount{{Source: filepath.Dir(providers.OpenCode(t)), Target: "/opt/opencode", ReadOnly: true}},
	})
	w.plant("opencode", "#!/bin/sh\nexec env '"+strings.Join(providers.OpenCodeEnv(api.URL), "' '")+"' /opt/opencode/opencode \"$@\"\n")
	w.configure("[providers.opencode]\npath = \"~/opencode\"\n")
	api.On("the kumquat", modelapi.Tool("bash", `{"command":"touch made","description":"make"}`), modelapi.Text("Made."))
	w.host.Run(t, "mkdir notes")
	w.start("opencode", "--cwd", "notes", "--prompt", "make the kumquat")
	wantText(t, "the request", w.wait("opencode", "input").Pending[0].Summary, "touch made")
	w.ok("approve", "opencode")
	w.wait("opencode", "idle")
	w.host.Run(t, "ls notes/made")
	w.fails(1, wire.CodeBadOption, "set", "opencode", "--model", "mock/third")
	w.ok("stop", "opencode")
	w.ok("resume", "opencode")
	want(t, "the reply", w.talk("opencode", "what was it?"), modelapi.Echo("what was it?"))
	want(t, "the model remembers", w.modelRequestFor("what was it?").Remembers("kumquat"), true)

	w.refused(1, wire.CodeUnsupported, []string{"rewind", "opencode", "--to", "1"}, "--files-only")
	w.ok("rewind", "opencode", "--to", "0", "--files-only")
	w.host.Run(t, "test ! -e notes/made")
	wantText(t, "what the model is told", w.talk("opencode", "and now?"), "has rewound the files")
}
