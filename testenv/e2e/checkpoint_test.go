//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (u *user) listedTurns(session string) []wire.Turn {
	u.t.Helper()
	var document struct{ Result struct{ Turns []wire.Turn } }
	check(u.t, json.Unmarshal([]byte(u.printed("turns", session, "--json")), &document))
	return document.Result.Turns
}

// turnCounts gives each turn's number, state, prompt, files, added and removed lines, and why it has no checkpoint.
func (u *user) turnCounts(session string) string {
	u.t.Helper()
	var rows []string
	for _, turn := range u.listedTurns(session) {
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(turn.Number, turn.State, turn.Prompt, turn.Files, turn.Added, turn.Removed, turn.NoCheckpoint)))
	}
	return strings.Join(rows, "; ")
}

func TestEachTurnHasItsOwnDiff(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.makeApp()
		w.start(provider, "--cwd", "app/src", "--permissions", "full")
		w.api.On("first task", modelapi.Shell("echo one >>code; echo new >../new; git add code; git commit -qm one"), modelapi.Text("First done."))
		w.api.On("second task", modelapi.Shell("echo two >>code; rm ../new"), modelapi.Text("Second done."))
		w.talk(provider, "first task")
		w.host.Run(t, "echo by hand >app/mine")
		w.talk(provider, "second task")
		const listed = "1 completed first task 2 2 0; 2 completed second task 2 1 1"
		want(t, "the turns", w.turnCounts(provider), listed)

		w.ok("stop", provider)
		want(t, "the turns of the ended session", w.turnCounts(provider), listed)
		second := w.printed("diff", provider, "--turn", "2", "--patch")
		wantText(t, "the second turn", second, " one\n+two\n", "-new\n")
		want(t, "an edit between the turns is in one", strings.Contains(second, "by hand"), false)
		wantText(t, "both turns", w.printed("diff", provider, "--turn", "1..2", "--patch"), "+one\n+two\n", "+by hand\n")
		w.fails(1, wire.CodeTurnNotFound, "diff", provider, "--turn", "3")
		w.fails(2, wire.CodeUsage, "diff", provider, "--turn", "2..1")

		w.configure("checkpoints = false\n")
		w.ok("resume", provider)
		w.talk(provider, "third task")
		want(t, "the turns", w.turnCounts(provider), listed+"; 3 completed third task 0 0 0 checkpoints are switched off")
		w.fails(1, wire.CodeNoCheckpoint, "diff", provider, "--turn", "3")
	})
}
