//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// twoStandInHosts returns the worlds of gpu1 and gpu2, which have one user. Before gpu2's provider opens a conversation,
// it runs ~/before-resume.
func twoStandInHosts(t *testing.T) (source, target *world) {
	source = bareWorld(t)
	second := source.withSecondHost(sshhost.Options{Kind: sshhost.Namespace})
	target = &world{user: source.user, host: second}
	source.configure(standInConfig)
	source.plant("standin", standin.Script)
	target.plant("script", standin.Script)
	target.plant("standin", "#!/bin/sh\ncase \"$*\" in *--session-id*) . ~/before-resume;; esac\nexec ~/script \"$@\"\n")
	target.plant("before-resume", "")
	source.makeApp()
	return source, target
}

func (w *world) timesHeard(prompt string) int {
	return strings.Count(w.host.Run(w.t, "cat heard 2>/dev/null; true"), prompt)
}

func TestSourceTakesBackWhatTheTargetCannotResume(t *testing.T) {
	w, target := twoStandInHosts(t)
	old := w.start("claude", "--cwd", "app", "--prompt", "hold on")
	w.ok("send", "claude", "waits its turn")
	w.ok("run", "gpu2", "--name", "claude", "--", "true")
	w.refused(1, wire.CodeNameInUse, []string{"move", "gpu1/claude", "gpu2", "--now"}, "gpu2 cannot take claude")
	w.refused(1, wire.CodeUnsupported, []string{"move", "gpu2/claude", "gpu1"}, "is a terminal")
	w.refused(2, wire.CodeUsage, []string{"move", "gpu1/claude", "gpu1"}, "already")
	want(t, "the run after the refusals", w.ps(old).PID, old.PID)
	w.wait("gpu2/claude", "exit")
	w.ok("rm", "gpu2/claude")

	target.plant("before-resume", "echo no licence >&2; exit 3")
	w.refused(1, wire.CodeStartFailed, []string{"move", "claude", "gpu2", "--now"}, "stays on gpu1", "no licence")
	want(t, "the session after the failure", w.wait("claude", "idle").ID, old.ID)
	want(t, "what is left on gpu2", len(w.ok("ps", "--all", "--timeout", testTimeout.String(), "gpu2").Sessions), 0)
	want(t, "the waiting prompt", fmt.Sprint(w.timesHeard("waits its turn"), target.timesHeard("waits its turn")), "1 0")

	target.plant("before-resume", "")
	there, _ := w.move("claude", "gpu2", "--id", "second-try")
	want(t, "the verdict on gpu2", there.Verdict, wire.Live)
	back, _ := w.move("claude", "gpu1")
	again, _ := w.move("claude", "gpu2", "--id", "second-try")
	want(t, "the session after a move was repeated with its id", again.ID, back.ID)
}

func TestMoveThatIsCutOffIsUnverifiableUntilAnyControllerRepeatsIt(t *testing.T) {
	w, target := twoStandInHosts(t)
	old := w.start("claude", "--cwd", "app", "--prompt", "hold on")
	w.ok("send", "claude", "waits its turn")
	target.plant("before-resume", "echo here >~/resuming; sleep 1000")
	move := w.Command("move", "claude", "gpu2", "--now")
	check(t, move.Start())
	target.awaitFile("resuming", "here")
	check(t, move.Process.Kill())
	_ = move.Wait()
	check(t, target.host.Reboot())
	check(t, w.host.Reboot())
	target.plant("before-resume", "")
	w.ok("shutdown")

	fenced := w.ps(old)
	want(t, "the verdict", fenced.Verdict, wire.Unverifiable)
	wantText(t, "the evidence", fenced.Evidence, "gpu2 must answer")
	for _, command := range []string{"resume", "rm", "fork"} {
		w.refused(3, wire.CodeUnverifiable, []string{command, "gpu1/claude"}, "orca-ctl move gpu1/claude gpu2")
	}
	released := newUser(t, w.host, target.host)
	released.Program = earlierProgram(t)
	released.configure(standInConfig)
	wantRefused := func(session string) {
		t.Helper()
		if outcome := must(released.JSON("", "resume", session))(t); outcome.OK || !strings.Contains(outcome.Error.Message, "newer orca-ctl") {
			t.Fatalf("the released version's resume of %s: %s", session, outcome.Stdout)
		}
	}
	wantRefused("gpu1/" + old.ID)
	wantRefused("gpu2/" + fenced.Move.To.ID)

	other := newUser(t, w.host, target.host)
	other.configure(standInConfig)
	there, from := other.move("gpu1/claude", "gpu2")
	want(t, "where it went", from.MovedTo.ID, there.ID)
	want(t, "the session that a wait for the old one ends with", w.wait("gpu1/claude", "idle").ID, there.ID)
	want(t, "the waiting prompt", fmt.Sprint(w.timesHeard("waits its turn"), target.timesHeard("waits its turn")), "0 1")
	wantRefused("gpu1/" + old.ID)
}

func TestAllSessionsOfAHostMoveToThisMachineAndViewsFollow(t *testing.T) {
	w := standInWorld(t)
	w.makeApp()
	w.save("standin", standin.Script)
	t.Cleanup(func() {
		for _, session := range w.ok("ps", "--all", "--timeout", testTimeout.String(), "local").Sessions {
			if session.MovedTo == nil {
				w.ok("stop", session.ID)
			}
		}
	})
	for _, name := range []string{"one", "two", "ended"} {
		w.ok("run", "gpu1", "--structured", "--name", name, "--cwd", "app")
	}
	w.ok("stop", "ended")
	w.ok("run", "gpu1", "--name", "shell", "--", "cat")

	w.fails(1, wire.CodeSessionNotFound, "move", "localhost", "local") // It is neither a session nor a known host.
	outcome := w.fails(1, wire.CodeUnsupported, "move", "gpu1", "local")
	var printed struct {
		Result struct {
			Results []struct {
				Name    string
				Session wire.Session
			}
		}
	}
	check(t, json.Unmarshal([]byte(outcome.Stdout), &printed))
	verdicts := map[string]string{}
	for _, result := range printed.Result.Results {
		verdicts[result.Name] = result.Session.Host + " " + string(result.Session.Verdict)
	}
	want(t, "the sessions", fmt.Sprint(verdicts), "map[ended:local exited one:local live shell:  two:local live]")

	chat := w.terminal("attach", "one")
	chat.Wait("Moved from gpu1 to local")
	chat.Type("/move gpu1")
	chat.Keys("Enter")
	chat.Wait("❯ gpu1")
	chat.Keys("Enter")
	chat.Wait("Moved one to gpu1")
	chat.Type("typed after the move")
	chat.Keys("Enter")
	w.awaitFile("heard", "typed after the move")

	panel := w.terminal()
	panel.Wait("two")
	w.ok("terminal", "switch", "--terminal", "two")
	panel.Wait("local/two")
	panel.Type("a draft")
	panel.Wait("a draft")
	w.move("two", "gpu1")
	panelShows(panel, `\[. gpu1/two\].*a draft`)
}

func TestMoveInAChatAsksAboutTheSetUp(t *testing.T) {
	w := standInWorld(t)
	w.makeApp()
	w.plant("app/.orca-ctl.toml", "[worktree]\nsetup = 'echo ran >~/ready'\n")
	w.save("standin", standin.Script)
	w.ok("run", "gpu1", "--structured", "--name", "one", "--cwd", "app")
	chat := w.terminal("attach", "one")
	chat.Wait("Write a prompt")
	chat.Type("/move local")
	chat.Keys("Enter")
	chat.Wait("❯ local")
	chat.Keys("Enter")
	chat.Wait("y trust it")
	chat.Keys("y")
	chat.Wait("Moved one to local")
	w.ok("stop", "local/one")
	wantText(t, "what the set-up wrote", w.mustInShell("cat ready"), "ran")
}

func TestSessionMovesToAPairedHostAndBack(t *testing.T) {
	desk := directDesk(t)
	desk.makeApp()
	u := newUser(t)
	u.save("standin", standin.Script)
	u.configure(standInConfig)
	u.pair(desk.offer("--scope", "control").Code, "join", "--name", "desk")
	old := u.ok("run", "desk", "--structured", "--name", "chat", "--cwd", "app").Session
	u.move("chat", "local")
	u.talk("chat", "on this machine")
	back, _ := u.move("chat", "desk")
	want(t, "the folder", back.Cwd, old.Cwd)
	u.talk("chat", "on the desk again")
	want(t, "the prompts in its journal", count(u.events("chat"), wire.KindPrompt, ""), 2)
	u.ok("stop", "chat")
}
