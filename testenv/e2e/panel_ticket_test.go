//go:build unix

package e2e

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestPanelTakesATicketFromTheComposerToItsDiff(t *testing.T) {
	w := newWorld(t)
	w.configure("detach_key = 'ctrl-b'\n")
	w.makeApp()
	w.plant("app/.orca-ctl.toml", "[worktree]\nsetup = 'seq 50 >set-up'\n")
	w.ok(inApp("ticket", "init")...)
	w.api.On("logins feel slow", ticketTool("write_ticket", `{"title":"Faster login","body":"Under 200 ms."}`),
		ticketTool("report_ready", `{"ticket":"T-1","summary":"It is urgent."}`))
	w.api.On("T-1 is ready for routing", ticketTool("advise_routing", `{"ticket":"T-1","advice":"Small and safe.","provider":"claude"}`))
	own := w.start("claude", "--cwd", "app")

	term, second := w.terminal(), w.terminal()
	panelShows(second, "❯ . claude .*Orchestrator of app")
	panelShows(term, "❯ . claude .*Orchestrator of app")
	term.Keys("Enter")
	panelShows(term, "to gpu1/claude.*Alt-I Intake.*Ctrl-B back")
	term.Type("logins feel slow")
	term.Keys("M-i")
	term.Wait("to a new Intake of gpu1:app")
	term.Keys("Enter")
	panelShows(term, `Message from intake\S* to orchestrator.*✓ Launched gpu1/intake.*✓ Handoff: it reports to orchestrator`)
	want(t, "prompts of the session that it was typed in", len(w.eventsOfKind(own.ID, wire.KindPrompt)), 0)
	orchestrators := w.sessionsWith(wire.Orchestrator)
	want(t, "Orchestrators", len(orchestrators), 1)
	orchestrator := w.wait(orchestrators[0].ID, "idle")
	w.wait(w.sessionsWith(wire.Intake)[0].ID, "idle")
	listed := string(must(w.Command("inbox").Output())(t))
	wantText(t, "the inbox", listed, "Small and safe.", "Under 200 ms.")
	want(t, "the Orchestrator's items", strings.Count(listed, orchestrator.Name), 1)
	second.Keys("End", "Enter")
	second.Wait("❯ From intake")
	second.Keys("C-b", "q")
	second.WaitExit()

	w.ok("stop", orchestrator.ID)
	term.Keys("C-o")
	panelShows(term, `Routing: Small and safe\..*Under 200 ms\..*> Go`)
	term.Keys(">")
	term.Wait("Give T-1 Go?")
	want(t, "worktrees before the yes", w.branches(), "main :")
	term.Keys("y")
	panelShows(term, "seq 50 >set-up.*y trust it")
	term.Keys("y")
	term.Wait("T-1 is being implemented by")

	w.host.Run(t, "echo ten >>app.worktrees/ticket/t-1/src/code")
	term.Type("\t/Faster\r")
	panelShows(term, "❯ . gpu1/T-1 Faster")
	term.Keys("d")
	panelShows(term, `2 files \+51 .*A set-up.*\+50`)
	term.Keys("]")
	panelShows(term, `2/2.*M src/code.*\+ ten`)
	term.Keys("[")
	panelShows(term, `1/2.*1 \+ 1`)
	term.Keys("Escape")
	term.Wait("Sessions found")

	term.Type("napp\x1b[Z\x1b[Z\x1b[Zside\x1b[A\x1b[A\x1b[A\x1b[A\x1b[At\r")
	panelLoses(term, "Inbox")
	want(t, "a worktree from the form, set up unasked", w.host.Run(t, "tail -n 1 app.worktrees/side/set-up"), "50")
	want(t, "the Orchestrator that was stopped", w.ps(orchestrator).Verdict, wire.Exited)
}
