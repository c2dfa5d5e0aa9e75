//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

func ticketTool(name, arguments string) modelapi.Step { return modelapi.MCP("orca", name, arguments) }

// toolResults joins all that the model has been told by tools.
func (w *world) toolResults() string {
	var all strings.Builder
	for _, result := range w.api.Results() {
		all.WriteString(result.Output + "\n")
	}
	return all.String()
}

func (w *world) eventsOfKind(session string, kind wire.Kind) []wire.Event {
	w.t.Helper()
	return slices.DeleteFunc(w.events(session), func(event wire.Event) bool { return event.Kind != kind })
}

func (w *world) sessionsWith(role wire.Role) []wire.Session {
	w.t.Helper()
	all := w.ok("ps", "--all", "--timeout", testTimeout.String(), "gpu1").Sessions
	return slices.DeleteFunc(all, func(session wire.Session) bool { return session.Role != role })
}

func TestTicketGoesFromRequestToWorkAcrossACutLink(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.makeApp()
		w.ok(inApp("ticket", "init")...)
		// The user's own settings allow anything, so only a role's confinement holds it back.
		w.host.Run(t, `echo '{"permissions":{"allow":["Bash","Write"]}}' >.claude/settings.json
			sed -i '1i sandbox_mode = "danger-full-access"' .codex/config.toml`)
		cut, advised := modelapi.NewGate(), modelapi.NewGate()
		w.api.On("logins feel slow", modelapi.Text("How slow?"))
		w.api.On("two seconds", cut,
			ticketTool("write_ticket", `{"title":"Faster login","body":"Under 200 ms."}`),
			ticketTool("report_ready", `{"ticket":"T-1","summary":"It is urgent."}`),
			ticketTool("report_ready", `{"ticket":"T-1","summary":"It is urgent."}`),
			ticketTool("report_ready", `{"ticket":"1","summary":"In other words."}`))
		w.api.On("T-1 is ready for routing", ticketTool("read_ticket", `{"ticket":"T-1"}`),
			ticketTool("advise_routing", fmt.Sprintf(`{"ticket":"T-1","advice":"Small and safe.","provider":%q}`, provider)), advised)

		launched := w.work(inApp("ticket", "intake", "logins feel slow", "--provider", provider)...)
		intake, orchestrator := launched.Session, launched.Orchestrator
		want(t, "the handoff, "+launched.Handoff.Warning, launched.Handoff.OK, true)
		want(t, "Intake's peers", fmt.Sprint(intake.Peers), fmt.Sprint([]wire.Peer{{ID: orchestrator.ID, Name: orchestrator.Name}}))
		want(t, "the Orchestrator's peers", fmt.Sprint(w.ps(orchestrator).Peers), fmt.Sprint([]wire.Peer{{ID: intake.ID, Name: intake.Name}}))
		w.wait(intake.ID, "idle")
		first := w.eventsOfKind(intake.ID, wire.KindPrompt)[0].Text
		wantText(t, "the first prompt", first, "logins feel slow", "## Handoff", "`app`", orchestrator.Name, "ready for routing", "must not start by itself", "Go")
		want(t, "what the model got", strings.TrimSpace(w.modelRequestFor("logins feel slow").Prompts[0]), strings.TrimSpace(first))

		w.ok("send", intake.ID, "two seconds")
		cut.Wait(t)
		w.host.Relay.Cut()
		w.ok("shutdown")
		cut.Release()
		advised.Wait(t)
		advised.Release()
		w.host.Relay.Heal()
		w.wait(intake.ID, "idle")
		w.wait(orchestrator.ID, "idle")

		want(t, "reports that reached the model", w.api.Deliveries("T-1 is ready for routing"), 1)
		wantText(t, "the tools' results", w.toolResults(), "was reported to "+orchestrator.Name, "already", "Under 200 ms.")
		sent, got := w.eventsOfKind(intake.ID, wire.KindMessage), w.eventsOfKind(orchestrator.ID, wire.KindPrompt)
		want(t, "reports in the two journals", [2]int{len(sent), len(got)}, [2]int{1, 1})
		want(t, "its ends", [3]string{sent[0].From, sent[0].To, got[0].From}, [3]string{intake.Name, orchestrator.Name, intake.Name})
		wantText(t, "the report", got[0].Text, "Faster login", "It is urgent.")
		wantText(t, "the inbox", must(w.JSON("", "inbox"))(t).Stdout, `"ticket"`, "T-1 Faster login", "Small and safe.")

		w.wantRolesConfined(provider, intake, orchestrator)
		want(t, "worktrees before Go", w.branches(), "main :")

		gos := allAtOnce([]*user{w.user, newUser(t, w.host)}, inApp("ticket", "go", "T-1")...)
		started := workOf(t, gos[0]).Session
		want(t, "the other Go's session", workOf(t, gos[1]).Session.ID, started.ID)
		want(t, "a later Go is a replay", w.work(inApp("ticket", "go", "T-1")...).Replayed, true)
		want(t, "where and who", started.Cwd+" "+started.Provider, w.host.Home+"/app.worktrees/ticket/t-1 "+provider)
		w.wait(started.ID, "idle")
		want(t, "prompts with the ticket", w.api.Deliveries("Under 200 ms."), 1)
		want(t, "sessions at work", len(w.sessionsWith("")), 1)
		ticket := w.work(inApp("ticket", "ls")...).Tickets[0]
		want(t, "the ticket", string(ticket.Status)+" "+ticket.Session, "started "+started.Name)
		want(t, "tickets in the inbox", len(w.ps(orchestrator).Tickets), 0)

		w.wantReportToOutlastTheOrchestrator(intake, orchestrator)
	})
}

// wantRolesConfined has each role's model try to edit code, and to use the other's tools.
func (w *world) wantRolesConfined(provider string, intake, orchestrator wire.Session) {
	t := w.t
	t.Helper()
	steps := []modelapi.Step{modelapi.Shell("echo edited >src/code")}
	if provider == "claude" {
		steps = append(steps, modelapi.Tool("Write", fmt.Sprintf(`{"file_path":"%s/app/src/new","content":"x"}`, w.host.Home)))
	}
	w.api.On("overstep as intake", append(slices.Clone(steps), ticketTool("advise_routing", `{"ticket":"T-1","advice":"Overruled."}`))...)
	w.api.On("overstep as orchestrator", append(slices.Clone(steps), ticketTool("write_ticket", `{"ticket":"T-1","title":"Overruled.","body":""}`))...)
	for _, session := range []wire.Session{intake, orchestrator} {
		want(t, "the turn's end", w.talk(session.ID, "overstep as "+string(session.Role)), modelapi.Done)
		w.fails(1, wire.CodeForbidden, "set", session.ID, "--permissions", "full")
	}
	want(t, "changes", w.host.Run(t, `cd app; git status --porcelain src; grep -r Overruled .tickets; true`), "")
	if provider == "claude" {
		offered := slices.Sorted(slices.Values(w.modelRequestFor("overstep as intake").Tools))
		offered = slices.DeleteFunc(offered, func(name string) bool { return name == "DeferredToolPlaceholder" }) // Only some versions list it.
		want(t, "Intake's tools", strings.ReplaceAll(strings.Join(offered, " "), "mcp__orca__", ""),
			"AskUserQuestion Glob Grep Read WebFetch WebSearch list_tickets read_ticket report_ready write_ticket")
	}
}

func (w *world) wantReportToOutlastTheOrchestrator(intake, orchestrator wire.Session) {
	t := w.t
	t.Helper()
	report := ticketTool("report_ready", `{"ticket":"T-2"}`)
	w.api.On("one more", ticketTool("write_ticket", `{"title":"Second","body":"More."}`), report)
	w.api.On("try again", report)
	w.ok("stop", orchestrator.ID)
	w.talk(intake.ID, "one more")
	wantText(t, "what Intake was told", w.toolResults(), "T-2 is marked ready, but the Orchestrator "+orchestrator.Name+" is down")
	wantText(t, "the inbox", must(w.JSON("", "inbox"))(t).Stdout, "T-2 Second")

	// Both holders start anew, and know their peers from their journals.
	w.ok("stop", intake.ID)
	w.ok("resume", intake.ID)
	w.ok("resume", orchestrator.ID)
	w.talk(intake.ID, "try again")
	w.wait(orchestrator.ID, "idle")
	want(t, "reports of T-2", w.api.Deliveries("T-2 is ready for routing"), 1)
	w.talk(intake.ID, "overstep as intake")
	want(t, "changes after a resume", w.host.Run(t, `git -C app status --porcelain src`), "")
}

func TestWorkspaceHasOneOrchestratorWhateverBecomesOfIt(t *testing.T) {
	w := standInWorld(t)
	w.makeApp()
	w.ok(inApp("ticket", "init")...)
	w.ok(inApp("worktree", "create", "side")...)
	other := newUser(t, w.host)
	other.configure(standInConfig)
	running := []func() laptop.Outcome{other.inBackground("ticket", "intake", "a wish", "--host", "gpu1", "--cwd", "app.worktrees/side")}
	for range 3 {
		running = append(running, w.inBackground(inApp("ticket", "intake", "a wish")...))
	}
	for _, outcome := range running {
		handoff := workOf(t, outcome()).Handoff
		want(t, "the handoff, "+handoff.Warning, handoff.OK, true)
	}
	orchestrator := w.sessionsWith(wire.Orchestrator)[0]
	want(t, "its peers", len(orchestrator.Peers), len(running))
	intake := func(u *user, host, when string, handedOff bool) workResult {
		t.Helper()
		launched := u.work("ticket", "intake", "a wish", "--host", host, "--cwd", "app")
		want(t, "the handoff "+when, launched.Handoff.OK, handedOff)
		want(t, "a warning "+when, launched.Handoff.Warning != "", !handedOff)
		want(t, "Intake "+when, launched.Session.Verdict, wire.Live)
		want(t, "the Orchestrator "+when, launched.Orchestrator.ID, orchestrator.ID)
		want(t, "Orchestrators "+when, len(w.sessionsWith(wire.Orchestrator)), 1)
		return launched
	}

	w.host.Run(t, fmt.Sprint("kill -STOP ", orchestrator.HolderPID))
	stranger := intake(w.user, "gpu1", "while it is frozen", false).Session
	w.host.Run(t, fmt.Sprint("kill -CONT ", orchestrator.HolderPID))
	w.plant("app/.tickets/T-1.md", "---\nstatus: draft\n---\n# A wish\n")
	wantText(t, "a report with no peer", w.callTool(stranger, "report_ready"), `"isError":true`, "no Orchestrator is registered")
	w.ok("stop", stranger.ID)
	w.host.Run(t, fmt.Sprintf(`sed -i 's/,"sum":[^}]*//; s/"role":/"peers":[{"id":%q,"name":%q}],&/' .local/state/orca-ctl/sessions/%s.json`, orchestrator.ID, orchestrator.Name, stranger.ID))
	wantText(t, "a report that only its sender allows", w.callTool(stranger, "report_ready"), `"isError":true`, "is not a registered peer")
	want(t, "prompts of the Orchestrator", len(w.eventsOfKind(orchestrator.ID, wire.KindPrompt)), 0)
	wantText(t, "a tool for Go", w.callTool(orchestrator, "go"), `"isError":true`, "has no tool")

	far := w.userOfTwin()
	far.configure(standInConfig)
	launched := intake(far, "gpu2", "while it is unverifiable", false)
	want(t, "its verdict", launched.Orchestrator.Verdict, wire.Unverifiable)
	far.ok("stop", launched.Session.ID)

	w.ok("stop", orchestrator.ID)
	want(t, "its verdict", intake(w.user, "gpu1", "after it has exited", true).Orchestrator.Verdict, wire.Live)
}

// callTool calls a session's tool on T-1 as its provider would, and gives the answer.
func (w *world) callTool(session wire.Session, tool string) string {
	w.t.Helper()
	return w.host.Run(w.t, fmt.Sprintf(`cd .local/state/orca-ctl
		echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{"ticket":"T-1"}}}' | bin/orca-agent-* tools "$PWD/sessions/%s"`, tool, session.ID))
}

func TestOnlyGoOnASoundReadyTicketStartsWork(t *testing.T) {
	w := standInWorld(t)
	w.makeApp()
	for _, command := range [][]string{{"ls"}, {"show", "1"}, {"doctor"}, {"intake", "a wish"}, {"go", "1"}} {
		w.refused(1, wire.CodeNoTickets, inApp(append([]string{"ticket"}, command...)...), "has no tickets", "ticket init")
	}
	w.ok(inApp("ticket", "init")...)
	w.plant("app/.tickets/T-1.md", "---\nstatus: ready\n---\n# Sound\n")
	w.plant("app/.tickets/T-2.md", "---\n\nstatus: reddy\n---\n# Broken\n")
	w.plant("app/.tickets/T-3.md", "---\nstatus: draft\n---\n# Early\n")
	want(t, "tickets", len(w.work(inApp("ticket", "ls")...).Tickets), 3)
	for _, command := range [][]string{{"doctor"}, {"show", "2"}, {"go", "2"}} {
		w.refused(1, wire.CodeBadTicket, inApp(append([]string{"ticket"}, command...)...), "app/.tickets/T-2.md:3: ", "reddy")
	}
	w.refused(1, wire.CodeForbidden, inApp("ticket", "go", "3"), "T-3 is draft")
	w.fails(1, wire.CodeTicketNotFound, inApp("ticket", "go", "4")...)
	for _, command := range []string{"go", "intake"} {
		refusal := w.fails(1, wire.CodeProviderNotFound, inApp("ticket", command, "1", "--provider", "codex")...).Error.Message
		want(t, "advice about a flag that "+command+" lacks", strings.Contains(refusal, "--structured"), false)
	}
	w.configure("structured = false\n" + standInConfig)
	w.refused(1, wire.CodeUnsupported, inApp("ticket", "go", "1"), "structured = false")
	want(t, "sessions", len(w.ok("ps", "--all", "gpu1").Sessions), 0)
	want(t, "worktrees", w.branches(), "main :")

	w.configure("view = 'terminal'\n" + standInConfig)
	first := w.work(inApp("ticket", "go", "1")...).Session
	want(t, "the route of Go", first.Route, wire.Structured)
	w.ok("stop", first.ID)
	w.ok("rm", first.ID)
	w.ok("worktree", "rm", "ticket/t-1", "--host", "gpu1")
	w.host.Run(t, `sed -i s/started/ready/ app/.tickets/T-1.md`)
	want(t, "a second attempt is a replay", w.work(inApp("ticket", "go", "1")...).Replayed, false)
	want(t, "worktrees", w.branches(), "main ticket/t-1 : ticket")
}

func TestTicketThatGitHasResetIsStartedAgain(t *testing.T) {
	w := standInWorld(t)
	w.makeApp()
	w.ok(inApp("ticket", "init")...)
	w.plant("app/.tickets/T-1.md", "---\nstatus: ready\n---\n# Sound\n")
	w.host.Run(t, `cd app && git add -f .tickets && git commit -qm tickets`)
	seen := map[string]bool{}
	for _, removeBefore := range []bool{false, true, false} {
		started := w.work(inApp("ticket", "go", "1")...)
		want(t, "Go is a replay", started.Replayed || seen[started.Session.ID], false)
		seen[started.Session.ID] = true
		w.host.Run(t, `cd app && git checkout -q .tickets`)
		w.refused(1, wire.CodeSessionLive, inApp("ticket", "go", "1"), started.Session.Name)
		w.ok("stop", started.Session.ID)
		if removeBefore {
			for id := range seen {
				w.ok("rm", id)
			}
		}
	}
}
