//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestConversationOutlivesItsProviderItsHolderAndItsHost(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		session := w.start(provider)
		w.talk(provider, "remember the kumquat")
		eventually(t, "the provider to save the turn, which it may do after reporting its end", func() (bool, any) {
			saved := w.host.Run(t, "grep -rhs --include='*.jsonl' kumquat .claude/projects .codex/sessions || true")
			return strings.Contains(saved, modelapi.Echo("remember the kumquat")), saved
		})

		w.kill(session.PID)
		killed := w.wait(provider, "exit")
		wantText(t, "the evidence", killed.Evidence, "SIGKILL")
		want(t, "the exit code", *killed.ExitCode, 137)
		w.refused(1, wire.CodeSessionExited, []string{"send", provider, "anyone?"}, "orca-ctl resume")

		other := newUser(t, w.host)
		wantOneWinner(t, allAtOnce([]*user{w.user, other}, "resume", "gpu1/"+provider), wire.CodeSessionLive)
		other.ok("shutdown")
		session = w.ps(session)
		want(t, "runs", session.Fence, 2)

		// A stopped provider cannot notice that its pipes have closed, and so outlives its holder.
		w.host.Run(t, fmt.Sprintf("kill -STOP %d && kill -9 %d", session.PID, session.HolderPID))
		orphan := w.ps(session)
		want(t, "the verdict without a holder", orphan.Verdict, wire.Live)
		want(t, "its pid", orphan.PID, session.PID)
		wantText(t, "what restore says of it", string(must(w.Command("restore", "gpu1").CombinedOutput())(t)), "outlived its holder")
		w.refused(1, wire.CodeHolderLost, []string{"send", provider, "anyone?"}, "orca-ctl stop")
		w.fails(1, wire.CodeSessionLive, "resume", provider)
		w.fails(1, wire.CodeSessionLive, "rm", provider, "--forget")
		want(t, "the verdict after stop", w.ok("stop", provider).Session.Verdict, wire.Exited)
		w.ok("resume", provider)

		gate := modelapi.NewGate()
		w.api.On("cut short", modelapi.Text("half a "), gate)
		w.ok("send", provider, "cut short")
		before := w.follow(provider).untilSaid("half a ")
		w.ok("run", "gpu1", "--name", "stopped", "--", "cat")
		w.ok("stop", "stopped")
		check(t, w.host.Reboot())
		rebooted := w.wait(provider, "exit")
		wantText(t, "the evidence", rebooted.Evidence, "rebooted")
		after := w.events(provider)
		want(t, "the journal before the reboot", laptop.Said(after[:len(before)]), laptop.Said(before))
		want(t, "gaps, which only the killed holder leaves", count(after, wire.KindGap, ""), 1)

		restored := w.ok("restore", "gpu1").Sessions
		want(t, "restored sessions", len(restored), 1)
		want(t, "the conversation", restored[0].Conversation, session.Conversation)
		want(t, "sessions that a second restore starts", len(w.ok("restore", "gpu1").Sessions), 0)
		w.talk(provider, "what was it?")
		want(t, "the model remembers", w.modelRequestFor("what was it?").Remembers("kumquat"), true)
		want(t, "deliveries of the prompt that was cut short", w.api.Deliveries("cut short"), 1)
	})
}

func TestReusedPidIsNeitherLiveNorKilled(t *testing.T) {
	w := bareWorld(t)
	session := w.ok("run", "gpu1", "--name", "old", "--", "sleep", "1001").Session
	w.ok("shutdown")
	agent, _, _ := strings.Cut(w.processes(" hold ")[0].Command, " ")
	w.awaitProcesses(agent+" serve", 0)
	w.host.Run(t, fmt.Sprintf("kill -STOP %[1]d; kill -9 %[2]d %[1]d", session.HolderPID, session.PID))
	// No test can choose a pid, so the record is given that of a later process.
	stranger := w.host.Run(t, "setsid sleep 1002 > /dev/null 2>&1 & echo $!")
	w.host.Run(t, fmt.Sprintf(`sed -i 's/,"sum":[^}]*//; s/"process":{"pid":%d,/"process":{"pid":%s,/' %s*.json`, session.PID, stranger, hostSessions))

	now := w.ps(session)
	want(t, "the verdict", now.Verdict, wire.Exited)
	wantText(t, "the evidence", now.Evidence, "another process")
	w.ok("stop", "old")
	want(t, "strangers left alive", len(w.processes("sleep 1002")), 1)
	w.host.Run(t, "kill "+stranger)
}

func TestFrozenHolderIsJudgedAndStoppedWithoutIt(t *testing.T) {
	w := standInWorld(t)
	session := w.start("claude")
	w.host.Run(t, fmt.Sprint("kill -STOP ", session.HolderPID))
	w.wantLive(session)
	if outcome := must(w.JSON("", "send", "claude", "anyone?"))(t); outcome.Exit != 3 || !strings.Contains(outcome.Error.Message, "orca-ctl stop") {
		t.Errorf("want exit 3 and the remedy, got %d: %s", outcome.Exit, outcome.Stdout)
	}
	want(t, "the verdict after stop", w.ok("stop", "claude").Session.Verdict, wire.Exited)
	w.ok("resume", "claude")
	w.talk("claude", "again")
	want(t, "what arrived", w.host.Run(t, "cat heard"), "again")
}

func TestWaitGivesTheExitCodeOfASlowHolder(t *testing.T) {
	w := bareWorld(t)
	session := w.ok("run", "gpu1", "--name", "slow", "--", "sleep", "1001").Session
	waited := w.inBackground("wait", "slow", "--for", "exit")
	w.host.Run(t, fmt.Sprintf("kill -STOP %d && kill -9 %d", session.HolderPID, session.PID))
	eventually(t, "the exit", func() (bool, any) { now := w.ps(session); return now.Verdict == wire.Exited, now })
	w.host.Run(t, fmt.Sprint("kill -CONT ", session.HolderPID))
	wantText(t, "the result", waited().Stdout, "SIGKILL")
}

func TestRestoreNamesASessionWhoseEndIsUnexplained(t *testing.T) {
	w := bareWorld(t)
	session := w.ok("run", "gpu1", "--name", "mute", "--", "sleep", "1001").Session
	w.host.Run(t, fmt.Sprintf("kill -STOP %d && kill -9 %d", session.HolderPID, session.PID))
	eventually(t, "the exit", func() (bool, any) { now := w.ps(session); return now.Verdict == wire.Exited, now })
	w.refused(3, wire.CodeOutcomeUnknown, []string{"restore", "gpu1"}, "gpu1/mute", "how it ended")
	w.host.Run(t, fmt.Sprint("kill -CONT ", session.HolderPID))
}

func TestSharedHomeProvesNothingOfAnotherMachine(t *testing.T) {
	w := bareWorld(t)
	session := w.ok("run", "gpu1", "--name", "here", "--", "sleep", "1001").Session
	twin := sshhost.Start(t, sshhost.Options{Kind: sshhost.Namespace, Name: "gpu2", ShareHome: w.host})
	u := newUser(t, w.host, twin)

	seen := u.ok("ps", "gpu2", "--timeout", testTimeout.String()).Sessions[0]
	want(t, "the verdict from the other machine", seen.Verdict, wire.Unverifiable)
	wantText(t, "the evidence", seen.Evidence, "another machine, gpu1")
	for _, command := range []string{"resume", "stop", "rm"} {
		u.refused(3, wire.CodeUnverifiable, []string{command, "gpu2/here"}, "rm --forget")
	}
	both := u.ok("ps", "gpu2", "gpu1", "--timeout", testTimeout.String()).Sessions
	want(t, "sessions through both machines", len(both), 1)
	want(t, "the verdict through both", both[0].Verdict, wire.Live)
	w.wantLive(session)

	u.ok("run", "gpu2", "--name", "there", "--", "sleep", "1002")
	u.ok("shutdown")
	check(t, twin.Reboot())
	want(t, "the verdict of what is forgotten", w.ok("rm", "gpu1/there", "--forget").Session.Verdict, wire.Unverifiable)
	want(t, "sessions left", len(w.ok("ps").Sessions), 1)
}

func TestStopLeavesNoDescendant(t *testing.T) {
	w := standInWorld(t)
	w.plant("stubborn", "#!/bin/sh\n[ -n \"$ORCA_CTL_RUN\" ] || exec ./standin\ntrap '' TERM HUP\n(setsid env -i sleep 1001 &)\n./standin\nsleep 1002\n")
	w.configure("[providers.claude]\npath = \"~/stubborn\"\n")
	w.start("claude")
	w.awaitProcesses("sleep 1001", 1)
	stopped := w.ok("stop", "claude").Session
	want(t, "the verdict", stopped.Verdict, wire.Exited)
	wantText(t, "the evidence", stopped.Evidence, "stopped", "SIGKILL")
	want(t, "descendants", len(w.processes("sleep 100")), 0)
}

func TestOrderlyShutdownIsRestoredWithItsQueue(t *testing.T) {
	w := standInWorld(t)
	session := w.start("claude", "--prompt", "hold on")
	w.ok("send", "claude", "waiting")
	w.awaitFile("heard", "hold on")
	w.host.Run(t, fmt.Sprint("kill -TERM ", session.HolderPID))
	want(t, "lost", w.wait("claude", "exit").Lost, true)
	want(t, "restored sessions", len(w.ok("restore").Sessions), 1)
	w.wait("claude", "idle")
	want(t, "what arrived", w.host.Run(t, "cat heard"), "hold on\nwaiting")
}
