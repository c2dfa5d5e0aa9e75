//go:build unix

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestModelIsToldTheChoiceThatTheJournalMasks(t *testing.T) {
	w := newWorld(t)
	w.api.On("choose", modelapi.Tool("AskUserQuestion", `{"questions":[{"question":"Deploy to production?","header":"Stage","multiSelect":false,
		"options":[{"label":"staging","description":"safe"},{"label":"production","description":"live"}]}]}`), modelapi.Text("Noted."))
	session := w.start("claude", "--env", "NODE_ENV=production", "--prompt", "choose")
	w.wait(session.ID, "input")
	w.fails(2, wire.CodeUsage, "answer", session.ID)
	term := w.terminal("answer", session.ID)
	wantText(t, "the question", term.Wait("Answer:"), "2. [$NODE_ENV]: live")
	term.Type("[$NODE_ENV]\r")
	want(t, "the exit code", term.WaitExit(), 0)
	w.wait(session.ID, "idle")
	w.wantModelReceived(`\"Deploy to production?\"=\"production\"`)
	want(t, "the value is in the journal", strings.Contains(string(must(w.Command("logs", "--json", session.ID).Output())(t)), "production"), false)
}

func TestSecretAnswerReachesOnlyTheProvider(t *testing.T) {
	const secret = "hunter2"
	w := newWorld(t)
	w.api.On("log in", modelapi.Tool("request_user_input", `{"questions":[{"id":"password","isSecret":true,"header":"Login","question":"Password?",
		"options":[{"label":"Skip","description":"later"},{"label":"Guest","description":"none"}]}]}`), modelapi.Text("You said hun", "ter2."))
	session := w.start("codex", "--permissions", "plan", "--prompt", "log in")
	request := w.wait(session.ID, "input").Pending[0].ID
	term := w.terminal("answer", session.ID, "--id", "once")
	term.Wait("Answer (not shown):")
	term.Type(secret + "\r")
	want(t, "the secret is on screen", strings.Contains(term.Wait("Answered in"), secret), false)
	w.wait(session.ID, "idle")
	w.wantModelReceived(secret)
	wantText(t, "the log", string(must(w.Command("logs", session.ID).Output())(t)), "Answered: [secret]", "You said [secret].")

	// The stored command tells one secret from another no more than the journal does.
	for _, text := range []string{secret, "a guess"} {
		again := must(w.JSON(text+"\n", "answer", session.ID, "--id", "once", "--request", request))(t)
		want(t, "a repeat is replayed", again.Result.Replayed, true)
	}
	want(t, "the host's files with the secret", w.host.Run(t, "grep -rl "+secret+" .local/state/orca-ctl || true"), "")
	for _, name := range []string{"state.db", "controller.log"} {
		want(t, name+" has the secret", bytes.Contains(must(os.ReadFile(filepath.Join(w.State, "controller", name)))(t), []byte(secret)), false)
	}
}
