//go:build unix

package e2e

import (
	"regexp"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestPanelStartsAnotherLikeThisAndRestoresAfterAReboot(t *testing.T) {
	w := newWorld(t)
	w.makeApp()
	w.api.On("add a line", modelapi.Shell("echo ten >>src/code"), modelapi.Text("It is **added**:\n```\nten lines\n```"))
	first := w.ok("run", "gpu1", "--provider", "codex", "--cwd", "app", "--worktree", "fix/login", "--permissions", "full", "--prompt", "add a line", "--wait").Session
	want(t, "the title in a worktree", first.Tab.Title, "fix/login")

	term := w.terminal()
	term.Resize(80, 24)
	panelShows(term, `News.*❯ ✓ gpu1/fix/login +app · codex +finished.*ten lines +\+1 -0`)
	listed := string(must(w.Command("ps").Output())(t))
	want(t, listed, regexp.MustCompile(`gpu1/codex-1 +live +idle +codex +app \(fix/login\) +\+1 -0 +\w+ +ten lines\n`).MatchString(listed), true)
	wantText(t, "ps on request", string(must(w.Command("ps", "--evidence").Output())(t)), first.Cwd, "pid ")

	term.Keys("b")
	term.Wait("Another like gpu1/codex-1")
	term.Type("Tidy the docs\nand nothing else\r")
	panelShows(term, `\[. gpu1/Tidy the docs\].*echo: Tidy the docs`)
	second := w.wait("codex-2", "idle")
	want(t, "deliveries with both lines", w.api.Deliveries("Tidy the docs\nand nothing else"), 1)
	want(t, "its permissions", second.Options.Permissions, wire.PermitFull)
	wantText(t, "its branch", second.Workspace.Branch, "tidy-the-docs-and-nothing-")
	term.Keys("C-]")

	check(t, w.host.Reboot())
	term.Wait("2 sessions on gpu1 ended in a reboot or crash. Ctrl-R restores.")
	term.Keys("C-r")
	term.Wait("Restore gpu1/codex-1, gpu1/codex-2?")
	term.Keys("y")
	term.Wait("Restored 2 sessions.")
	panelLoses(term, "Ctrl-R restores")
	want(t, "the verdict", w.ps(first).Verdict, wire.Live)
}

func TestTabLeftOpenWithoutTheFocusIsNotRead(t *testing.T) {
	w := newWorld(t)
	session := w.start("codex")
	w.talk(session.ID, "evening")
	term := w.terminal()
	term.Wait("gpu1/")
	term.Keys("Enter")
	term.Wait(chatIdle)
	eventually(t, "the evening to be read", func() (bool, any) { return w.ps(session).Viewed != nil, nil })

	const lostFocus, gotFocus = "\x1b[O", "\x1b[I"
	term.Type(lostFocus)
	term.Paste("a draft") // Once this shows, the report before it has been read.
	term.Wait("a draft")
	w.talk(session.ID, "overnight")
	term.Wait(modelapi.Echo("overnight"))
	want(t, "the recap", w.recapCounts(), "codex 1 0 0 0 0")
	term.Type(gotFocus)
	term.Wait("New since")
}
