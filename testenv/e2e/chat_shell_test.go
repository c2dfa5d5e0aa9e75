//go:build unix

package e2e

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestChatRunsACommandOnceAndLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.host.Run(t, "mkdir app && mkfifo app/gate")
	session := w.start("claude", "--cwd", "app")
	wantOnlyTheChat := func() {
		t.Helper()
		want(t, "the sessions", len(w.ok("ps", "--all", "gpu1").Sessions), 1)
	}
	term := w.terminal("attach", session.ID)
	term.Wait(chatIdle)

	term.Type("!echo ran >>runs; echo in-${PWD##*/}; cat gate; exit 3\r")
	term.Wait("in-app")
	w.host.Relay.Cut()
	term.Wait("? unverifiable")
	w.host.Run(t, "echo during-the-cut >app/gate")
	w.host.Relay.Heal()
	screen := term.Wait("✗ Exit code 3")
	wantText(t, "the output", screen, "  in-app\n  during-the-cut\n")
	want(t, "the runs", w.host.Run(t, "cat app/runs"), "ran")
	wantOnlyTheChat()

	term.Type("!echo sleeping-$((1+1)); sleep 1000\r")
	term.Wait("sleeping-2")
	term.Keys("Escape")
	term.Wait("■ Stopped")
	wantOnlyTheChat()

	term.Type("\\!important\r")
	term.Wait(modelapi.Echo("!important"))
	want(t, "the prompts", count(w.events(session.ID), wire.KindPrompt, ""), 1)

	term.Type("!echo sleeping-$((1+2)); sleep 1000\r")
	term.Wait("sleeping-3")
	term.Keys("C-]")
	want(t, "the exit code of a detach", term.WaitExit(), 0)
	wantOnlyTheChat()
	want(t, "the commands still running", len(w.processes("sleep 1000")), 0)
}

func TestChatExpandsACallAndMarksWhatIsNew(t *testing.T) {
	w := newWorld(t)
	w.api.On("build", modelapi.Shell("seq -f row%g. 30; exit 2"), modelapi.Text("It broke."))
	session := w.start("codex", "--permissions", "full")
	w.talk(session.ID, "build")

	term := w.terminal("attach", session.ID)
	term.Wait("It broke.")
	if screen := term.Wait(chatIdle); !strings.Contains(screen, "row30.") || strings.Contains(screen, "row9.") || strings.Contains(screen, "New since") {
		t.Errorf("the first look:\n%s", screen)
	}
	term.Keys("C-l")
	term.WaitUntil("the whole output", func(screen string) bool { return strings.Contains(screen, "row9.") }, tmux.Scrollback)
	term.Keys("C-]")
	term.WaitExit()

	w.talk(session.ID, "overnight")
	term = w.terminal("attach", session.ID)
	term.Wait(modelapi.Echo("overnight"))
	before, after, _ := strings.Cut(term.Screen(tmux.Scrollback), "New since")
	wantText(t, "what was read", before, "It broke.")
	wantText(t, "what is new", after, "❯ overnight")
}
