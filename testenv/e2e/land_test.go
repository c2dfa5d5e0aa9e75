//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

// resultAs decodes the result of a command that has succeeded.
func resultAs[T any](t *testing.T, outcome laptop.Outcome) T {
	t.Helper()
	var document struct{ Result T }
	if err := json.Unmarshal([]byte(outcome.Stdout), &document); err != nil || !outcome.OK {
		t.Fatalf("%v\n%s%s", err, outcome.Stdout, outcome.Stderr)
	}
	return document.Result
}

// onLaptop runs a script in the user's home, with orca-ctl as $0.
func (u *user) onLaptop(script string) string {
	u.t.Helper()
	cmd := exec.Command("sh", "-ec", script, u.Program)
	cmd.Env, cmd.Dir = u.Env, u.Home
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestLandingOutlastsACutLinkAndHappensOnce(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	w.ok("run", "gpu1", "--cwd", "app", "--worktree", "fix", "--name", "fix", "--env", "LINT_KEY=only-in-the-session", "--", "cat")
	w.host.Run(t, `echo new >app.worktrees/fix/new; printf '#!/bin/sh\necho "key $LINT_KEY"; exit 1\n' >app/.git/hooks/pre-commit; chmod +x app/.git/hooks/pre-commit`)
	w.refused(2, wire.CodeUsage, []string{"land", "fix"}, "exactly one of")
	w.refused(1, wire.CodeHookFailed, []string{"land", "fix", "--merge"}, "key [$LINT_KEY]")

	w.host.Run(t, `mkfifo go; printf '#!/bin/sh\necho ran >>~/hook; cat ~/go\n' >app/.git/hooks/pre-commit; echo ': $(rm ~/app/.git/hooks/pre-commit)' >>app/.git/hooks/pre-commit`)
	land := []string{"land", "fix", "--merge", "--squash", "--remove", "--message", "Add new", "--id", "once"}
	cut := w.inBackground(land...)
	w.awaitFile("hook", "ran")
	w.host.Relay.Cut()
	want(t, "the error without a link", cut().Error.Code, wire.CodeOutcomeUnknown)
	w.host.Run(t, "echo >go")
	w.host.Relay.Heal()
	for range 2 {
		landed := resultAs[wire.Landed](t, must(w.JSON("", land...))(t))
		want(t, "the landing", landed.Branch+" "+landed.Commit, "fix "+w.host.Run(t, "git -C app rev-parse main"))
	}
	want(t, "the base", w.host.Run(t, "cd app; git log --format=%s; cat new ../hook"), "Add new\nfirst\nnew\nran")
	want(t, "what is left", w.branches(), "main :")
	w.refused(1, wire.CodeConflict, []string{"land", "fix", "--origin", "--id", "once"})
}

func TestWorkThatWasBroughtHomeIsSaved(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	for _, name := range []string{"landed", "fetched"} {
		w.ok("run", "gpu1", "--cwd", "app", "--worktree", name, "--name", name, "--", "cat")
		w.host.Run(t, "cd app.worktrees/"+name+"; echo 1 >"+name+"; git add .; git commit -qm one")
	}
	w.onLaptop(`git init -qb main clone; cd clone; "$0" fetch fetched; "$0" land landed --here --squash -m first; git checkout -q landed; echo mine >landed`)
	w.ok("stop", "fetched")
	w.ok("worktree", "rm", "fetched", "--host", "gpu1")

	w.host.Run(t, "echo 2 >app.worktrees/landed/landed")
	const land = `"$0" land landed --here --squash --remove --id home`
	wantText(t, "the refusal", w.onLaptop(`cd clone; ! `+land+` -m second; cat landed`), "would be overwritten", "mine")
	w.onLaptop(`cd clone; git checkout -q .; ` + land + ` -m second; ` + land + ` -m second`)
	want(t, "the clone", w.onLaptop(`cd clone; git log --format=%s; cat landed`), "second\nfirst\nfirst\n2")
	want(t, "what is left", w.branches(), "fetched landed main :")
}

func TestConflictIsHandedToTheAgent(t *testing.T) {
	w := newWorld(t)
	w.makeApp()
	gate := modelapi.NewGate()
	w.api.On("Count to ten", modelapi.Shell("echo ten >>src/code"), gate, modelapi.Text("Counted."))
	w.api.On("it conflicts with main in: src/code", modelapi.Shell("git commit -qam Count; git merge main; seq 10 >src/code; git commit -qam Merge"), modelapi.Text("Resolved."))
	session := w.start("claude", "--cwd", "app", "--worktree", "count", "--permissions", "full", "--prompt", "Count to ten.\nBe quick.")
	gate.Wait(t)
	w.refused(1, wire.CodeSessionLive, []string{"land", session.ID, "--merge"}, "is in a turn")
	gate.Release()
	w.wait(session.ID, "idle")
	w.host.Run(t, "cd app; echo 10 >>src/code; git commit -qam Ten")

	w.Env = append(w.Env, `EDITOR=sed -i '1s/$/, edited/'`)
	term := w.terminal("land", session.ID, "--merge")
	want(t, "the exit code", term.WaitExit(), 1)
	wantText(t, "the refusal", term.Screen(), "'Count to ten, edited'", "conflicts with main", "orca-ctl send")

	term = w.terminal("attach", session.ID)
	term.Wait("Counted.")
	term.Type("/land")
	term.Keys("Enter")
	term.Wait("Merge count into main")
	term.Keys("Enter")
	term.Wait("hand it to the agent")
	term.Keys("a")
	term.Wait("Resolved.")
	w.wait(session.ID, "idle")
	w.ok("land", session.ID, "--merge")
	want(t, "the base", w.host.Run(t, "git -C app log -1 --format=%s"), "Merge")

	// A held prompt is not in a landing's way, and does not run in the middle of it.
	w.api.On("Look around", modelapi.Shell("git log -1 --format=%s >~/seen"), modelapi.Text("Looked."))
	w.ok("queue", "hold", session.ID)
	w.ok("send", session.ID, "Look around", "--id", "look")
	w.host.Run(t, `touch app.worktrees/count/more; mkfifo go; printf '#!/bin/sh\necho ran >~/hook; cat ~/go\n' >app/.git/hooks/pre-commit; chmod +x app/.git/hooks/pre-commit`)
	landing := w.inBackground("land", session.ID, "--merge", "--message", "More")
	w.awaitFile("hook", "ran")
	w.ok("queue", "go", session.ID)
	w.ok("turns", session.ID) // This waits for the snapshot that a prompt would leave after.
	want(t, "prompts that wait", len(w.ok("queue", "ls", session.ID).Queue), 1)
	w.host.Run(t, "echo >go")
	want(t, "the landing's exit code", landing().Exit, 0)
	w.awaitFile("seen", "More")
}

type ranking struct {
	Entries []struct {
		Session wire.Session
		wire.Standing
		wire.Changes
		CostUSD *float64
	}
}

func (r ranking) String() (text string) {
	for _, entry := range r.Entries {
		text += fmt.Sprintf("%s +%d", entry.Session.Name, entry.Added)
		if entry.Check != nil {
			text += fmt.Sprintf(" exit %d %s", entry.Check.ExitCode, entry.Check.Output)
		}
		text += "; "
	}
	return text
}

func TestRaceIsCheckedWithoutAControllerAndOneEntryLands(t *testing.T) {
	w := newWorld(t)
	w.makeApp()
	gate := modelapi.NewGate()
	w.api.On("the answer", gate, modelapi.Shell(`case $PWD in *codex) echo 42 ;; *) echo 41 ;; esac >answer`), modelapi.Text("Answered."))
	w.api.On("try again", modelapi.Shell(`printf '42\nreally\n' >answer`), modelapi.Text("Corrected."))
	const check = `echo "$PWD" >>~/checked; while test -e ~/slow; do sleep 1; done; echo "$WORD"; grep -q 42 answer`
	race := func(with string) []string {
		return []string{"race", "gpu1", "--cwd", "app", "--name", "q", "--with", "claude", "--with", with, "--prompt", "find the answer",
			"--permissions", "full", "--check", check, "--env", "WORD=hi", "--id", "race", "--wait"}
	}
	w.refused(1, wire.CodeBadOption, race("codex:nonesuch"), "nonesuch")
	want(t, "what a refused race has made", w.branches(), "main :")

	waiting := w.inBackground(race("codex")...)
	eventually(t, "both entries to be at work", func() (bool, any) {
		outcome := must(w.JSON("", "compare", "gpu1/q"))(t)
		return strings.Count(outcome.Stdout, `"activity":"working"`) == 2, outcome.Stdout
	})
	// The command waits once all have started, and only a repeat shows that from outside.
	args := race("codex")
	w.ok(args[:len(args)-1]...)
	w.host.Relay.Cut()
	gate.Release()
	w.awaitFile("checked", "q-claude")
	w.awaitFile("checked", "q-codex")
	w.host.Relay.Heal()
	first := resultAs[ranking](t, waiting())
	want(t, "the ranking", first.String(), "q-codex +1 exit 0 hi; q-claude +1 exit 1 hi; ")
	want(t, "whose cost and time are known", [3]bool{first.Entries[0].CostUSD != nil, first.Entries[1].CostUSD != nil, first.Entries[0].Seconds > 0}, [3]bool{false, true, true})
	other := race("codex")
	other[len(other)-2] = "other"
	w.refused(1, wire.CodeNameInUse, other)

	// A new turn outdates the result, and a check that is killed runs again.
	w.host.Run(t, "touch slow; : >checked")
	w.talk("q-claude", "try again")
	w.awaitFile("checked", "q-claude")
	want(t, "the ranking during a check", resultAs[ranking](t, must(w.JSON("", "compare", "q"))(t)).String(), "q-codex +1 exit 0 hi; q-claude +2; ")
	w.host.Run(t, `: >checked; kill -9 $(ps -eo pid,args | awk '$3 == "check" { print $1 }')`)
	w.awaitFile("checked", "q-claude")
	w.host.Run(t, "rm slow")
	want(t, "the last ranking", resultAs[ranking](t, must(w.JSON("", "compare", "q", "--wait"))(t)).String(), "q-codex +1 exit 0 hi; q-claude +2 exit 0 hi; ")

	term := w.terminal()
	term.Wait("q-codex")
	term.Keys("C")
	panelShows(term, `❯ 1\. q-codex .*2\. q-claude.*passed .*passed.*unknown`)
	term.Keys("Right", "L")
	term.Wait("Merge q-claude into main")
	term.Keys("Enter")
	term.Wait("Merged q-claude into main")
	term.Keys("Enter")
	term.Wait("q-codex: 1 file, +1 -0, passed")
	term.Keys("y")
	panelShows(term, `❯ 1\. q-claude`)
	want(t, "what is left", w.branches(), "main q-claude : q-claude")
	want(t, "the base", w.host.Run(t, "git -C app log -1 --format=%s; cat app/answer"), "find the answer\n42\nreally")

	w.refused(1, wire.CodeSessionNotFound, []string{"race", "clear", "q", "--keep", "q-clade", "--force"}, "q-clade")
	w.refused(1, wire.CodeUnsavedWork, []string{"race", "clear", "q"}, "q-claude: 1 file")
	w.ok("race", "clear", "q", "--keep", "q-claude", "--force")
	want(t, "what is kept", w.branches(), "main q-claude : q-claude")
	w.ok("race", "clear", "q", "--force")
	want(t, "what is left of a cleared race", w.branches(), "main :")
}
