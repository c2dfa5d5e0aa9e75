//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

const chatIdle = "● live · idle"

// numberedWords returns count words, each of which can be found on a screen by itself.
func numberedWords(prefix, between string, count int) (chunks []string) {
	for i := range count {
		chunks = append(chunks, fmt.Sprintf("%s%d.%s", prefix, i, between))
	}
	return chunks
}

// wantOnceInOrder waits for the last of the numbered words, and checks all of them.
func wantOnceInOrder(t *testing.T, term *tmux.Terminal, prefix string, count int) {
	t.Helper()
	wanted := strings.Join(numberedWords(prefix, "", count), "")
	words := regexp.MustCompile(prefix + `\d+\.`)
	term.WaitUntil("each "+prefix+" word once", func(screen string) bool {
		return strings.Join(words.FindAllString(screen, -1), "") == wanted
	}, tmux.Scrollback)
}

func TestChatFromPickerToApprovalAndBack(t *testing.T) {
	w := newWorld(t)
	w.api.On("greet", modelapi.Text("Hello **there**, ", "日本語."))
	w.api.On("write", modelapi.Shell("touch approved"), modelapi.Text("Written."))
	w.api.On("refuse", modelapi.Shell("touch denied"), modelapi.Text("Left alone."))
	w.api.On("choose", modelapi.Tool("AskUserQuestion", `{"questions":[{"question":"Which store?","header":"Store","multiSelect":false,
		"options":[{"label":"Postgres","description":"large"},{"label":"SQLite","description":"small"}]}]}`), modelapi.Text("Noted."))
	w.ok("attach", "gpu1")

	term := w.terminal("attach", "gpu1")
	term.Wait("New session on gpu1")
	term.Keys("Enter")
	term.Wait(chatIdle)
	term.Paste("greet\nme\n")
	term.Wait("  me")
	want(t, "prompts sent by a paste", count(w.events("claude-1"), wire.KindPrompt, ""), 0)
	term.Keys("Enter")
	term.Wait("● Hello there, 日本語.")
	want(t, "deliveries", w.api.Deliveries("greet\nme"), 1)

	// What is typed while a request stands is a draft, whatever its letters.
	term.Type("write\rany")
	term.Wait("Tab to answer")
	term.Type("y")
	term.Wait("❯ anyy")
	want(t, "requests still waiting", len(w.wait("claude-1", "input").Pending), 1)
	term.Keys("C-u")
	wantText(t, "the request", term.Wait("y approve"), "┃ touch approved")
	term.Keys("y")
	term.Wait("Written.")

	term.Type("refuse\r")
	term.Wait("y approve")
	term.Type("nnot today\r")
	term.Wait("Left alone.")
	want(t, "the files made", w.host.Run(t, "ls -d approved denied 2>/dev/null; true"), "approved")

	term.Type("choose\r")
	term.Wait("Enter answer")
	term.Keys("2")
	term.Wait("Noted.")
	results := w.api.Results()
	wantText(t, "the denial", results[1].Output, "not today")
	wantText(t, "the answer", results[2].Output, "SQLite")

	term.Keys("C-]")
	want(t, "the exit code of a detach", term.WaitExit(), 0)
	wantText(t, "the last words", term.Screen(tmux.Scrollback), "orca-ctl attach gpu1/claude-1")

	term = w.terminal("attach", "gpu1")
	term.Wait("claude-1  ● live idle")
	term.Keys("Enter")
	term.Wait("Noted.")
	wantText(t, "the history", term.Wait(chatIdle, tmux.Scrollback), "❯ greet", "Hello there", "✓ Approved", "Denied: not today", "Answered: SQLite")
}

func TestChatShowsTheWholeReplyOnceThroughACut(t *testing.T) {
	w := newWorld(t)
	gate := modelapi.NewGate()
	// One paragraph that is taller than the screen, and is cut in the middle; then more events than a first screen reads.
	paragraph := numberedWords("word", " ", 900)
	w.api.On("recite", modelapi.Text(paragraph[:600]...), gate, modelapi.Text(paragraph[600:]...), modelapi.Text("\n\n```\n"), modelapi.Text(numberedWords("line", "\n", 80)...))
	session := w.start("codex")

	w.configure("detach_key = 'ctrl-space'\n")
	term := w.terminal("attach", session.ID)
	term.Wait(chatIdle)
	term.Type("recite\r")
	term.Wait("word599.")
	w.host.Relay.Cut()
	wantText(t, "the outage", term.Wait("? unverifiable"), "Last known", "reconnecting")
	term.Type("later\r")
	term.Wait("Not sent")
	gate.Release()
	w.host.Relay.Heal()
	term.Wait(chatIdle)
	wantOnceInOrder(t, term, "line", 80)
	wantOnceInOrder(t, term, "word", 900)

	term.Resize(40, 20)
	term.Keys("C-Space")
	term.WaitExit()
	wantOnceInOrder(t, term, "line", 80)
	wantText(t, "the last words", term.Screen(tmux.Scrollback), "Not sent:\nlater")
	want(t, "deliveries of the refused prompt", w.api.Deliveries("later"), 0)

	for i := range 15 {
		w.talk(session.ID, fmt.Sprint("filler ", i))
	}
	if n := len(w.events(session.ID)); n <= 100 {
		t.Fatalf("%d events leave no backlog to fetch", n)
	}
	term = w.terminal("attach", session.ID)
	wantOnceInOrder(t, term, "word", 900)
	wantOnceInOrder(t, term, "line", 80)
	want(t, "copies of the last reply", strings.Count(term.Screen(tmux.Scrollback), modelapi.Echo("filler 14")), 1)
}

func TestChatResumesAndAsksForAPassphrase(t *testing.T) {
	w := newWorld(t)
	session := w.start("codex")
	term := w.terminal("attach", session.ID)
	term.Wait(chatIdle)
	w.ok("stop", session.ID)
	term.Wait("Ctrl-R resumes")
	term.Keys("C-r")
	term.Wait(chatIdle)

	rekey := func(from, to string) {
		check(t, exec.Command("ssh-keygen", "-q", "-p", "-a", "1", "-P", from, "-N", to, "-f", w.host.Key).Run())
	}
	rekey("", "open sesame")
	defer rekey("open sesame", "")
	check(t, syscall.Kill(w.controller(), syscall.SIGKILL))
	term.Wait("Ctrl-R connects")
	term.Keys("C-r")
	term.Wait("\nPassphrase for")
	term.Type("open sesame\r")
	term.Wait(chatIdle)
	term.Type("still there\r")
	if screen := term.Wait(modelapi.Echo("still there"), tmux.Scrollback); strings.Contains(screen, "sesame") {
		t.Fatalf("the passphrase is on screen:\n%s", screen)
	}
}
