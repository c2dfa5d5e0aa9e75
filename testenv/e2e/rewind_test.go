//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

// turnWith has a turn in which the agent runs a command.
func (w *world) turnWith(session, prompt, command string) {
	w.t.Helper()
	w.api.On(prompt, modelapi.Shell(command), modelapi.Text("Done."))
	w.talk(session, prompt)
}

// fruit has a turn, and lists the fruit in all that the model is sent for it.
func (w *world) fruit(session string) string {
	w.t.Helper()
	prompt := fmt.Sprintf("question %d.", len(w.api.Requests()))
	w.talk(session, prompt)
	request, _ := w.api.Delivery(prompt)
	all := []string{"kumquat", "lychee", "medlar", "quince"}
	return strings.Join(slices.DeleteFunc(all, func(name string) bool { return !strings.Contains(string(request.Body), name+" task") }), " ")
}

// gitState describes a folder's commit, index and files.
func (w *world) gitState(dir string) string {
	w.t.Helper()
	return w.host.Run(w.t, "cd "+dir+"; git rev-parse HEAD; git status --porcelain; git ls-files -co --exclude-standard | sort | xargs cksum")
}

func (u *user) turnNumbers(session string) (numbers string) {
	u.t.Helper()
	for _, turn := range u.listedTurns(session) {
		numbers += fmt.Sprint(turn.Number)
	}
	return numbers
}

func TestRewindAndItsUndo(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.makeApp()
		w.host.Run(t, "git init -q --bare origin; git -C app remote add origin ../origin")
		first := w.start(provider, "--cwd", "app", "--permissions", "full", "--env", "TASTE=sour")
		w.ok("run", "gpu1", "--cwd", "app/src", "--name", "neighbour", "--", "cat")
		atStart := w.gitState("app")
		w.turnWith(provider, "kumquat task", "echo one >>src/code; echo 1 >staged; git add staged")
		afterOne := w.gitState("app")
		w.turnWith(provider, "lychee task", "echo two >>src/code; git commit -qam two; git push -q origin main")
		w.host.Run(t, "echo by hand >app/mine; echo secret >app/.env")
		beforeRewind := w.gitState("app")
		follower := w.follow(provider)

		said := must(w.JSON("", "rewind", provider, "--to", "1", "--id", "once"))(t)
		wantText(t, "what the rewind says", said.Stdout, `"ok":true`, "origin/main", "neighbour")
		after := said.Result.Session
		want(t, "the session", fmt.Sprint(after.Verdict, " ", after.Activity, " ", after.Fence), fmt.Sprint("live idle ", first.Fence+1))
		want(t, "the files", w.gitState("app"), afterOne)
		want(t, "the ignored file", w.host.Run(t, "cat app/.env"), w.host.Run(t, "echo secret"))
		w.turnWith(provider, "medlar task", "echo $TASTE >taste")
		want(t, "a repeat is replayed", w.ok("rewind", provider, "--to", "1", "--id", "once").Replayed, true)
		wantText(t, "the variable", w.host.Run(t, "cat app/taste"), "sour")
		want(t, "the model's memory", w.fruit(provider), "kumquat medlar")
		want(t, "the turns", w.turnNumbers(provider), "134")
		want(t, "exits", count(follower.untilSaid("question"), wire.KindExit, ""), 0)
		want(t, "logs has the abandoned turn", strings.Contains(w.printed("logs", provider), "lychee"), false)
		wantText(t, "all the logs", w.printed("logs", provider, "--all"), "lychee task", "Rewound the files and the conversation to the end of turn 1.")
		beforeUndo := w.gitState("app")

		w.ok("rewind", provider, "--undo")
		want(t, "the files after the undo", w.gitState("app"), beforeRewind)
		want(t, "the turns after the undo", w.turnNumbers(provider), "12")
		want(t, "the memory after the undo", w.fruit(provider), "kumquat lychee")
		wantText(t, "the logs after the undo", w.printed("logs", provider), "lychee task")

		w.ok("stop", provider)
		want(t, "the ended session", w.ok("rewind", provider, "--undo").Session.Verdict, wire.Exited)
		want(t, "the files after the undo's undo", w.gitState("app"), beforeUndo)
		w.ok("rewind", provider, "--to", "0", "--files-only")
		want(t, "the files alone", w.gitState("app"), atStart)
		w.ok("resume", provider, "--env", "TASTE=sour")
		want(t, "the memory that stays", w.fruit(provider), "kumquat medlar")
		w.talk(provider, "and again")
		want(t, "prompts that tell the model", w.api.Deliveries("has rewound the files"), 1)
		wantText(t, "the logs", w.printed("logs", provider), "has rewound the files")

		gate := modelapi.NewGate()
		w.api.On("quince task", gate)
		w.ok("send", provider, "quince task")
		gate.Wait(t)
		w.fails(1, wire.CodeSessionBusy, "rewind", provider, "--to", "1")
		w.ok("interrupt", provider)
		w.wait(provider, "idle")
		w.fails(1, wire.CodeTurnNotFound, "rewind", provider, "--to", "99")
		w.ok("rewind", provider, "--to", "2", "--conversation-only")
		want(t, "the files that stay", w.gitState("app"), atStart)
		want(t, "the memory of an abandoned turn", w.fruit(provider), "kumquat lychee")

		w.ok("rewind", provider, "--to", "0")
		w.turnWith(provider, "Begin anew", "touch anew")
		w.ok("land", provider, "--merge")
		want(t, "the proposed message", w.host.Run(t, "git -C app log -1 --format=%s"), "Begin anew")
	})
}

func TestRewindInTheProvidersOwnInterface(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.host.Run(t, "mkdir notes; echo {} >.claude/settings.json") // With a defaultMode there, the TUI would offer auto mode.
		w.start(provider, "--cwd", "notes", "--prompt", "kumquat task", "--wait")
		w.ok("resume", provider, "--terminal")
		term := w.terminal("attach", provider)
		term.Wait(modelapi.Echo("kumquat task"))
		ask := func(prompt string) string {
			term.Paste(prompt)
			term.Wait(prompt)
			term.Keys("Enter")
			eventually(t, "the turn to end", func() (bool, any) {
				turns := w.listedTurns(provider)
				last := turns[len(turns)-1]
				return last.Prompt == prompt && last.End != "", turns
			})
			return string(w.modelRequestFor(prompt).Body)
		}
		ask("lychee task")
		w.host.Run(t, "touch notes/late")
		w.ok("rewind", provider, "--to", "1", "--files-only")
		w.host.Run(t, "test ! -e notes/late")
		wantText(t, "what the model is sent", ask("medlar task"), "has rewound the files")

		w.ok("rewind", provider, "--to", "1")
		eventually(t, "the view to show the new process", func() (bool, any) {
			screen := term.Screen()
			return strings.Contains(screen, modelapi.Echo("kumquat task")) && !strings.Contains(screen, "medlar"), screen
		})
		sent := ask("quince task")
		want(t, "the model remembers only the first", strings.Contains(sent, "kumquat task") && !strings.Contains(sent, "lychee task"), true)
	})
}

func TestForkAtATurnAndInAWorktree(t *testing.T) {
	w := newWorld(t)
	w.makeApp()
	w.host.Run(t, `cd app; printf '[worktree]\nsetup = "cp staged .env"\n' >.orca-ctl.toml; git add .; git commit -qm settings; git branch taken`)
	w.start("codex", "--cwd", "app/src", "--permissions", "full")
	w.turnWith("codex", "kumquat task", "echo one >>code; echo 1 >../staged; git add ../staged")
	afterOne := w.gitState("app")
	w.turnWith("codex", "lychee task", "git commit -qam two; echo loose >loose")
	w.host.Run(t, "echo by hand >>app/src/code")
	present := w.gitState("app")

	early := w.ok("fork", "codex", "--name", "early", "--at", "1", "--worktree", "early", "--trust").Session
	want(t, "the fork's folder", strings.HasSuffix(early.Cwd, "app.worktrees/early/src"), true)
	want(t, "the files of turn 1", w.gitState("app.worktrees/early"), afterOne)
	wantText(t, "what the set-up made of them", w.host.Run(t, "cat app.worktrees/early/.env"), "1")
	want(t, "the memory of turn 1", w.fruit("early"), "kumquat")

	w.ok("fork", "codex", "--name", "now", "--worktree", "now", "--id", "once")
	want(t, "the present files", w.gitState("app.worktrees/now"), present)
	want(t, "the present memory", w.fruit("now"), "kumquat lychee")
	w.host.Run(t, "echo later >app.worktrees/now/later")
	w.ok("fork", "codex", "--name", "now", "--worktree", "now", "--id", "once")
	w.host.Run(t, "test -f app.worktrees/now/later")

	w.fails(1, wire.CodeNameInUse, "fork", "codex", "--worktree", "taken")
	w.fails(1, wire.CodeNameInUse, "fork", "codex", "--worktree", "unwanted", "--name", "now")
	w.fails(1, wire.CodeTurnNotFound, "fork", "codex", "--at", "3")
	w.host.Run(t, "test ! -e app.worktrees/unwanted")
	want(t, "the source's files", w.gitState("app"), present)
	want(t, "the source's memory", w.fruit("codex"), "kumquat lychee")
}

func TestACrashLeavesARewindDoneOrNotDone(t *testing.T) {
	t.Parallel()
	crashing := filepath.Join(builds, "crash", "orca-ctl")
	check(t, laptop.BuildIn("", crashing, "crash", "-crash"))
	w := worldWith(t, sshhost.Options{API: modelapi.Start(t)})
	w.Program = crashing
	w.makeApp()
	w.start("codex", "--cwd", "app", "--permissions", "full")
	w.turnWith("codex", "kumquat task", "echo one >>src/code")
	afterOne := w.gitState("app")
	w.turnWith("codex", "lychee task", "echo two >new; git add .; git commit -qm two")
	afterTwo := w.gitState("app")

	for _, point := range []crash.Point{crash.RewindRecorded, crash.RewindPrepared, crash.CommandRecorded, crash.RewindRestored, crash.RewindCommitted} {
		trigger := ".local/state/orca-ctl/bin/" + point.Trigger()
		w.host.Run(t, "touch "+trigger)
		// The client asks again under its id, and so meets the next holder.
		if outcome := must(w.JSON("", "rewind", "codex", "--to", "1"))(t); !outcome.OK {
			t.Fatalf("after a crash at %s: %s", point.Name(), outcome.Stdout)
		}
		w.host.Run(t, "test ! -e "+trigger)
		want(t, "the files after "+point.Name(), w.gitState("app"), afterOne)
		want(t, "the turns after "+point.Name(), w.turnNumbers("codex"), "1")
		w.wait("codex", "exit")
		w.ok("rewind", "codex", "--undo")
		want(t, "the files after its undo", w.gitState("app"), afterTwo)
	}
	want(t, "the rewinds and undos in the journal", count(w.events("codex"), wire.KindRewind, ""), 10)
	w.ok("resume", "codex")
	want(t, "the model's memory", w.fruit("codex"), "kumquat lychee")
}
