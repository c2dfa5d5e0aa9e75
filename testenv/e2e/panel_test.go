//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

// panelShows waits for a screen that matches a pattern, in which a dot matches a line's end too.
func panelShows(term *tmux.Terminal, pattern string) string {
	return term.WaitUntil(pattern, regexp.MustCompile("(?s)"+pattern).MatchString)
}

func panelLoses(term *tmux.Terminal, text string) {
	term.WaitUntil("no more "+text, func(screen string) bool { return !strings.Contains(screen, text) })
}

// panelClick clicks on the first place that shows text.
func panelClick(term *tmux.Terminal, text string) {
	before, _, _ := strings.Cut(term.Wait(text), text)
	lines := strings.Split(before, "\n")
	term.Type(fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<0;%[1]d;%[2]dm", ansi.StringWidth(lines[len(lines)-1])+1, len(lines)))
}

func TestPanelFromFirstRunToADraftThatOutlastsEverything(t *testing.T) {
	w := newWorld(t)
	w.host.Run(t, "git init -q -b topic project && touch project/notes.txt")
	editor := w.save("editor", "#!/bin/sh\nprintf ' edited\\r\\n' >>\"$1\"\n")
	w.Env = append(w.Env, "EDITOR="+editor)

	term := w.terminal()
	panelShows(term, `Add hosts.*❯ \[ \] gpu1.*local`)
	term.Keys("Enter")
	term.Wait("● connected")
	term.Type("npro\t")
	term.Wait("project/")
	term.Keys("Down", "c", "o", "Enter")
	panelShows(term, "to gpu1/codex-1.*"+chatIdle)

	term.Type("read @no\t")
	term.Wait("❯ read @notes.txt")
	term.Keys("C-g")
	term.Wait("❯ read @notes.txt edited")
	term.Keys("Enter")
	term.Wait(modelapi.Echo("read @notes.txt edited"))
	// Until the open tab has marked the turn's end as seen, the session is listed under News.
	talked := w.wait("codex-1", "idle")
	eventually(t, "the finished turn to be seen", func() (bool, any) { now := w.ps(talked); return now.News == nil, now })

	term.Type("keep 日本語 ")
	term.Paste(strings.Repeat("pasted\n", 20))
	const draft = "❯ keep 日本語 [Pasted #1: 20 lines]"
	term.Wait(draft)
	w.host.Relay.Cut()
	term.Wait("? unverifiable")
	term.Keys("Enter")
	term.Wait("Not sent")
	term.Keys("C-]")
	panelShows(term, `gpu1 ! .*reconnecting.*\? read @notes.* ✎.*unverifiable.*Last known`)
	w.host.Relay.Heal()
	check(t, syscall.Kill(w.controller(), syscall.SIGKILL))
	panelShows(term, chatIdle+`.*project \(topic\)`)
	term.Keys("Enter")
	term.Wait(draft)

	// As when its window is closed.
	check(t, syscall.Kill(term.PID(), syscall.SIGHUP))
	term.WaitExit()
	term = w.terminal()
	panelShows(term, regexp.QuoteMeta(draft)+".*"+chatIdle)
	want(t, "prompts sent unasked", w.api.Deliveries("keep"), 0)
	term.Keys("Enter")
	term.Wait("echo: keep")
	want(t, "deliveries of the whole draft", w.api.Deliveries("keep 日本語 "+strings.Repeat("pasted\n", 19)), 1)

	term.Keys("C-t")
	panelShows(term, `Folder +project/.*\[codex\]`)
	term.Keys("C-c", "C-]", "q")
	want(t, "the exit code", term.WaitExit(), 0)
	want(t, "the verdict after quitting", w.wait("codex-1", "idle").Verdict, wire.Live)
}

func TestPanelInboxDecidesForSeveralHosts(t *testing.T) {
	w := newWorld(t)
	other := sshhost.Start(t, sshhost.Options{Kind: sshhost.Namespace, Name: "gpu2", API: w.api})
	check(t, os.WriteFile(w.SSHConfig(), []byte(w.host.Stanza()+"\n"+other.Stanza()), 0o600))
	w.api.On("first", modelapi.Tool("Write", fmt.Sprintf(`{"file_path":"%s/made","content":"the new line\n"}`, w.host.Home)),
		modelapi.Tool("AskUserQuestion", `{"questions":[{"question":"Which store?","header":"Store","multiSelect":false,
		"options":[{"label":"Postgres","description":"large"},{"label":"SQLite","description":"small"}]}]}`), modelapi.Text("All done."))
	gate := modelapi.NewGate()
	w.api.On("second", modelapi.Shell("touch denied"), gate, modelapi.Text("Left alone."))
	first := w.start("claude", "--prompt", "first")
	w.wait(first.ID, "needs_input")

	term := w.terminal()
	term.Wait("Needs you")
	term.Resize(40, 24)
	panelShows(term, "Needs you.*gpu1/claude.*needs input")
	term.Keys("Tab")
	panelShows(term, `\+the new line.*y approve`)
	second := w.ok("run", "gpu2", "--structured", "--provider", "codex", "--name", "far", "--prompt", "second").Session
	panelShows(term, `1 of 2.*\+the new line`)

	items := w.inboxItems()
	want(t, "the inbox", fmt.Sprint(items), fmt.Sprint([]inboxItem{{"gpu1", first.ID, "claude", "approval"}, {"gpu2", second.ID, "far", "approval"}}))
	want(t, "the line", string(must(w.Command("inbox", "--line").Output())(t)), "2 approvals\n")
	wantText(t, "the panel without a terminal", string(must(w.Command().Output())(t)), "VERDICT", "gpu2/far")

	term.Type("yyy")
	panelShows(term, `─ gpu2/far ─.*touch denied.*y approve`) // The list names this command beside the first card too.
	want(t, "requests left to the second host", len(w.ps(second).Pending), 1)
	term.Keys("n")
	panelShows(term, `2\. SQLite.*1-2 answer`)
	term.Keys("2")
	gate.Release()
	panelShows(term, `finished.*finished`)
	want(t, "the approved file", w.host.Run(t, "cat made"), "the new line")
	want(t, "the denied file", other.Run(t, "ls denied 2>/dev/null; true"), "")
	if !slices.ContainsFunc(w.events(first.ID), func(e wire.Event) bool { return e.State == wire.StateAnswered && strings.Contains(e.Text, "SQLite") }) {
		t.Fatal("the answer is not in the journal")
	}
	term.Keys("M")
	term.Wait("Nothing needs you")
	term.Keys("q")
	term.WaitExit()
	want(t, "items left for another reader", len(w.inboxItems()), 0)
}

func TestPanelTabsTerminalsAndKeys(t *testing.T) {
	w := bareWorld(t)
	w.configure("[keys]\nstop = 'CmdOrCtrl+K'\n[quick.greet]\ncommand = 'echo from-quick; exec cat'\n")
	w.Env = append(w.Env, "NO_COLOR=1")
	run := func(name string) wire.Session {
		return w.ok("run", "gpu1", "--name", name, "--", "sh", "-c", "echo ready-$0; exec cat", name).Session
	}
	one, two := run("one"), run("two")
	term := w.terminal()
	panelShows(term, "❯ . one.*ready-one")

	term.Keys("Enter")
	panelLoses(term, "Sessions")
	term.Wait("ready-one")
	term.Type("typed-through\r")
	panelShows(term, "typed-through.*typed-through")
	term.Keys("C-]")
	panelShows(term, "Sessions.*typed-through")
	w.ok("terminal", "send", "--host", "gpu1", "--terminal", one.ID, "--text", "pushed", "--enter")
	term.Wait("pushed")

	term.Type("Jtuno\r")
	panelShows(term, " two .*❯ . uno")
	if tab := w.ps(one).Tab; tab.Title != "uno" || tab.Order <= w.ps(two).Tab.Order {
		t.Fatalf("the host has the tab as %+v", tab)
	}
	term.Keys("c")
	panelLoses(term, "uno")
	want(t, "the verdict of a closed tab", w.ps(one).Verdict, wire.Live)
	term.Keys("u")
	panelClick(term, "uno")
	term.Wait("❯ ○ uno")

	w.ok("tab", "rename", one.ID, "x\x1b]0;y\a\x1b[2J🎉")
	term.Wait("x␛]0;y␇␛[2J🎉")
	term.Type("/tw\r")
	panelLoses(term, "🎉")
	term.Keys("s", "C-k")
	term.Wait("Stop gpu1/two")
	term.Keys("Enter")
	panelLoses(term, "Stop gpu1/two")
	want(t, "the verdict without a yes", w.ps(two).Verdict, wire.Live)
	term.Keys("C-k", "y")
	term.Wait("■ gpu1/two")
	if screen := term.Screen(tmux.Escapes); regexp.MustCompile(`\x1b\[(\d+;)*3[0-8]`).MatchString(screen) {
		t.Fatalf("colour despite NO_COLOR:\n%q", screen)
	}
	term.Keys("x", "y")
	term.Wait("No session matches")

	term.Type("ng\r")
	panelLoses(term, "Sessions")
	term.Wait("from-quick")
	term.Keys("C-]")
	term.Wait("Sessions")
	w.ok("terminal", "switch", "--host", "gpu1", "--terminal", one.ID)
	panelShows(term, `\[. gpu1/x␛.*pushed.*Enter attach`)

	term.Keys("C-t")
	panelShows(term, `Provider +\[terminal\] +│.*No coding agent was found on gpu1`)
}

func TestPanelAsksForAPassphraseAndScrollsToTheStartOfALongChat(t *testing.T) {
	w := newWorld(t)
	words := numberedWords("word", " ", 4000)
	for i := 49; i < len(words); i += 50 {
		words[i] += "\n\n"
	}
	w.api.On("recite", modelapi.Text(words...))
	session := w.start("codex", "--prompt", "recite", "--wait")
	if n := len(w.events(session.ID)); n < 2500 {
		t.Fatalf("%d events leave no earlier page to read", n)
	}
	rekey := func(from, to string) {
		check(t, exec.Command("ssh-keygen", "-q", "-p", "-a", "1", "-P", from, "-N", to, "-f", w.host.Key).Run())
	}
	rekey("", "open sesame")
	defer rekey("open sesame", "")
	w.ok("shutdown")

	term := w.terminal()
	panelShows(term, "unverifiable.*gpu1 ! refused.*r connect")
	term.Keys("r")
	term.Wait("Passphrase for")
	term.Type("open sesame\r")
	term.Wait(chatIdle)
	term.Keys("Enter")
	panelShows(term, `word3999\..*to gpu1/codex`)
	term.WaitUntil("the first prompt", func(screen string) bool {
		term.Keys("PPage", "PPage", "PPage", "PPage")
		return strings.Contains(screen, "❯ recite") && strings.Contains(screen, "word0. word1.")
	})
	term.Type("again\r")
	term.Wait(modelapi.Echo("again"))
}
