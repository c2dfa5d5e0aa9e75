//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestRepeatedIDsTakeEffectOnce(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		// The wrapper holds a run, but no probe, until the replies have been silenced.
		w.plant("held", "#!/bin/sh\n[ -z \"$ORCA_CTL_RUN\" ] || { echo run >> runs; read -r _ < go; }\nexec "+provider+" \"$@\"\n")
		w.host.Run(t, "mkfifo go")
		w.configure("[providers." + provider + "]\npath = \"~/held\"\n")
		loseReply := func(prompt string, meanwhile func(), args ...string) {
			t.Helper()
			gate := modelapi.NewGate()
			w.api.On(prompt, gate, modelapi.Text("Once."))
			first := w.inBackground(args...)
			meanwhile()
			gate.Wait(t)
			gate.Release()
			w.host.Relay.Cut()
			lost := first()
			want(t, "the exit code without a reply", lost.Exit, 3)
			wantText(t, "the remedy", lost.Error.Message, "--id "+args[len(args)-1])
			w.host.Relay.Heal()
			again := w.ok(append(args, "--wait")...)
			want(t, "replayed", again.Replayed, true)
			want(t, "the first reply", again.Text, "Once.")
			want(t, "deliveries", w.api.Deliveries(prompt), 1)
		}
		run := []string{"run", "gpu1", "--provider", provider, "--name", "job", "--prompt", "the first", "--id", "start"}
		loseReply("the first", func() {
			w.awaitFile("runs", "run")
			w.host.Relay.SilenceReplies()
			w.host.Run(t, "echo > go")
		}, run...)
		w.host.Relay.SilenceReplies()
		loseReply("the second", func() {}, "send", "job", "the second", "--id", "second")

		other := newUser(t, w.host)
		wantOneWinner(t, allAtOnce([]*user{w.user, other, w.user, other}, "send", "gpu1/job", "the third", "--id", "third", "--wait"), "")
		want(t, "deliveries", w.api.Deliveries("the third"), 1)
		w.refused(1, wire.CodeConflict, []string{"send", "job", "other words", "--id", "second"}, `"second"`, "new id")
		w.fails(1, wire.CodeConflict, "run", "gpu1", "--provider", provider, "--name", "job", "--prompt", "other words", "--id", "start")
		w.fails(1, wire.CodeConflict, "stop", "job", "--id", "second")
		want(t, "deliveries of a conflict", w.api.Deliveries("other words"), 0)

		w.ok("stop", "job")
		want(t, "the verdict that a repeated start gives", w.ok(run...).Session.Verdict, wire.Exited)
		w.ok("rm", "job")
		w.refused(1, wire.CodeConflict, run, "removed")
		want(t, "runs", w.host.Run(t, "cat runs"), "run")
		other.ok("shutdown")
	})
}

func TestStartsAtOnceMakeOneSession(t *testing.T) {
	w := bareWorld(t)
	other := newUser(t, w.host)
	crowd := slices.Repeat([]*user{w.user, other}, 4)
	wantOneWinner(t, allAtOnce(crowd, "run", "gpu1", "--id", "same", "--", "sleep", "1001"), "")
	wantOneWinner(t, allAtOnce(crowd, "run", "gpu1", "--name", "taken", "--", "sleep", "1002"), wire.CodeNameInUse)
	w.awaitProcesses("sleep 1001", 1)
	w.awaitProcesses("sleep 1002", 1)
	want(t, "sessions", len(w.ok("ps").Sessions), 2)

	w.ok("stop", "taken")
	w.ok("rm", "gpu1/taken", "--id", "removal")
	want(t, "a repeated removal is replayed", w.ok("rm", "gpu1/taken", "--id", "removal").Replayed, true)
	other.ok("shutdown")
}

func TestUnknownPromptIsSentAgainOnlyOnRequest(t *testing.T) {
	w := standInWorld(t)
	session := w.start("claude")
	w.ok("send", "claude", "mute one", "--id", "doubtful")
	w.ok("send", "claude", "waiting", "--id", "waiting")
	w.awaitFile("heard", "mute one")
	w.kill(session.PID)
	w.wait("claude", "exit")
	w.refused(3, wire.CodeOutcomeUnknown, []string{"send", "claude", "mute one", "--id", "doubtful"}, "queue resend gpu1/claude doubtful")

	w.ok("resume", "claude", "--terminal")
	w.refused(1, wire.CodeUnsupported, []string{"queue", "resend", "claude", "doubtful"}, "--structured")
	w.kill(w.ps(session).PID)
	w.wait("claude", "exit")

	wantText(t, "the warning", must(w.JSON("", "resume", "claude", "--structured"))(t).Stderr, "queue resend")
	w.wait("claude", "idle")
	want(t, "what arrived", w.host.Run(t, "cat heard"), "mute one\nwaiting")
	want(t, "the queue", fmt.Sprint(w.ok("queue", "ls", "claude").Queue), fmt.Sprint([]wire.Queued{{ID: "doubtful", State: wire.StateUnknown, Summary: "mute one"}}))

	w.fails(1, wire.CodePromptNotFound, "queue", "resend", "claude", "waiting")
	want(t, "the new id", w.ok("queue", "resend", "claude", "doubtful", "--id", "anew").Delivery.ID, "anew")
	w.fails(1, wire.CodePromptNotFound, "queue", "resend", "claude", "doubtful")
	w.awaitFile("heard", "mute one\nwaiting\nmute one\n")
	want(t, "the first delivery", lastDelivery(w.events("claude"), "doubtful"), wire.StateUnknown)
}

func TestTranscriptSettlesAPromptWithoutAReceipt(t *testing.T) {
	w := newWorld(t)
	w.plant("unheard", "#!/bin/sh\nclaude \"$@\" | { IFS= read -r hello; printf '%s\\n' \"$hello\"; cat > /dev/null; }\n")
	w.configure("[providers.claude]\npath = \"~/unheard\"\n")
	session := w.start("claude")
	w.ok("send", "claude", "did this arrive?", "--id", "asked")
	eventually(t, "the transcript", func() (bool, any) {
		return w.host.Command("grep -rq '\"type\":\"assistant\"' .claude/projects").Run() == nil, nil
	})
	want(t, "the delivery before", lastDelivery(w.events("claude"), "asked"), wire.StateSent)
	w.kill(session.PID)
	w.wait("claude", "exit")
	want(t, "the delivery after", lastDelivery(w.events("claude"), "asked"), wire.StateAccepted)
}

// Whatever is killed between which commands, the provider hears no prompt twice, and no delivery state lies.
func TestNoPromptArrivesTwiceAndNoStateLies(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			u, random := localUser(t), rand.New(rand.NewPCG(seed, 0))
			session := u.ok("run", "local", "--structured", "--name", "s").Session
			var prompts []string
			send := func(prompt string) {
				outcome := must(u.JSON("", "send", "s", prompt, "--id", prompt))(t)
				allowed := []wire.Code{"", wire.CodeSessionExited, wire.CodeHolderLost, wire.CodeOutcomeUnknown, wire.CodePromptRejected}
				if !slices.Contains(allowed, outcome.Error.Code) {
					t.Fatalf("send gave %s", outcome.Stdout)
				}
			}
			for step := range 40 {
				switch action := random.IntN(10); {
				case action < 5 || len(prompts) == 0:
					prompts = append(prompts, fmt.Sprint([]string{"say-", "say-", "say-", "hold-", "mute-"}[random.IntN(5)], step))
					send(prompts[len(prompts)-1])
				case action < 7:
					send(prompts[random.IntN(len(prompts))])
				default:
					during := fmt.Sprint("say-", step)
					prompts = append(prompts, during)
					racing := u.inBackground("send", "s", during, "--id", during)
					if action == 7 {
						u.ok("stop", "s")
					} else {
						check(t, syscall.Kill([]int{session.PID, session.HolderPID}[action-8], syscall.SIGKILL))
					}
					racing()
					u.wait("s", "exit")
					session = u.ok("resume", "s").Session
					send(during)
				}
			}
			u.ok("stop", "s")

			events := u.events("s")
			wantUnbroken(t, events)
			heard := strings.Fields(string(must(os.ReadFile(filepath.Join(u.Home, "heard")))(t)))
			for _, prompt := range prompts {
				times := len(heard) - len(slices.DeleteFunc(slices.Clone(heard), func(text string) bool { return text == prompt }))
				state := lastDelivery(events, prompt)
				truthful := map[wire.State]bool{wire.StateAccepted: times == 1, wire.StateRejected: times == 0, wire.StateUnknown: times <= 1}
				if !truthful[state] {
					t.Errorf("%s is %q, and arrived %d times", prompt, state, times)
				}
			}
			if !slices.IsSortedFunc(heard, func(a, b string) int { return slices.Index(prompts, a) - slices.Index(prompts, b) }) {
				t.Errorf("sent %v, and the provider heard %v", prompts, heard)
			}
		})
	}
}
