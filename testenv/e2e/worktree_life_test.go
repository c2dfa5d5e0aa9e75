//go:build unix

package e2e

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// gate is shell text that, while the file `closed` exists, writes `reached` and waits for `open`, once.
const gate = `if rm ~/closed 2>/dev/null; then echo reached >~/reached; cat ~/open; fi`

// gateFilter has git pass the gate whenever it reads or writes src/code.
func (w *world) gateFilter() {
	w.t.Helper()
	w.host.Run(w.t, `mkfifo open; cd app; echo 'src/code filter=gate' >.git/info/attributes
		for way in clean smudge; do git config filter.gate.$way '`+gate+`; cat'; done`)
}

// atGate starts a command, and returns once the host has reached the gate.
func (w *world) atGate(args ...string) func() laptop.Outcome {
	w.t.Helper()
	w.host.Run(w.t, `rm -f reached; : >closed`)
	outcome := w.inBackground(args...)
	w.awaitFile("reached", "reached")
	return outcome
}

func (w *world) openGate() { w.host.Run(w.t, `: >open`) }

func runIn(branch string, args ...string) []string {
	return append([]string{"run", "gpu1", "--cwd", "app", "--worktree", branch, "--trust"}, args...)
}

func removing(selector string) []string {
	return []string{"worktree", "rm", selector, "--host", "gpu1"}
}

func TestInterruptedCheckoutIsFinishedBeforeASessionStarts(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	w.gateFilter()
	const whole = `test -s src/code && test -z "$(git status --porcelain; git worktree list --porcelain | grep ^locked)"`

	first := w.atGate(runIn("rebooted", "--wait", "--", "sh", "-c", whole)...)
	w.host.Relay.Cut()
	want(t, "the run that a reboot cuts off succeeds", first().OK, false)
	check(t, w.host.Reboot())
	w.host.Relay.Heal()
	wantText(t, "the list", must(w.JSON("", "worktree", "list", "--host", "gpu1", "--repo", "app"))(t).Stdout, string(wire.WorktreeMaking))
	w.ok("run", "gpu1", "--cwd", "app.worktrees/rebooted", "--wait", "--", "sh", "-c", whole)

	// The gateway's git lives on at the gate. The command asks again by itself.
	second := w.atGate(runIn("killed", "--wait", "--", "sh", "-c", whole)...)
	w.host.Run(t, `kill -9 $(ps -eo pid,args | awk '$3 == "serve" { print $1 }')`)
	workOf(t, second())
}

func TestStartAndRemovalNeverBothSucceed(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	w.gateFilter()
	other := newUser(t, w.host)
	for _, start := range [][]string{{"run", "gpu1", "--cwd", "app.worktrees/b/src", "--", "cat"}, {"resume", "gpu1/ended"}} {
		w.ok(runIn("b", "--name", "ended", "--wait", "--", "true")...)
		w.host.Run(t, `touch -d yesterday app.worktrees/b/src/code`)
		removal := w.atGate(removing("b")...) // It has found no session, and is looking for unsaved work.
		started := other.inBackground(start...)
		eventually(t, "the start to wait for the worktree's lock", func() (bool, any) {
			locks := w.host.Run(t, `cat /proc/locks`)
			return strings.Contains(locks, "->"), locks
		})
		w.openGate()
		workOf(t, removal())
		want(t, start[0], started().Error.Code, wire.CodeFolderNotFound)
		w.ok("rm", "ended")
	}
}

func TestMovedWorktreeIsStillItsSessions(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	// The process leaves the folder, so only the host's own record can tell.
	w.ok(runIn("b", "--name", "agent", "--", "sh", "-c", "echo >new; cd; echo up >up; cat")...)
	w.awaitFile("up", "up")
	w.host.Run(t, `git -C app worktree move ../app.worktrees/b ../moved`)
	w.refused(1, wire.CodeSessionLive, append(removing("b"), "--force"), "agent (live)")
	want(t, "the changed files", len(w.work("diff", "agent").Files), 1)

	w.ok("stop", "agent")
	w.host.Run(t, `cd moved; rm new; mkdir -p .env/cache/shut; echo >.env/cache/file; echo >.env/cache/shut/file; chmod 0 .env/cache/shut; chmod 555 .env/cache`)
	w.ok(removing("b")...)
	want(t, "what is left", w.host.Run(t, `ls -A | grep -e moved -e orca-ctl; git -C app worktree list | wc -l`), "1")
	w.refused(1, wire.CodeSelectorNotFound, []string{"diff", "agent"}, "app.worktrees/b", "has been removed")
}

func TestRemovalWhoseLinkIsCutReportsWhatHappened(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	w.gateFilter()
	for _, branch := range []string{"b", "deleted"} {
		w.ok(inApp("worktree", "create", branch)...)
	}
	w.host.Run(t, `touch -d yesterday app.worktrees/b/src/code; rm -r app.worktrees/deleted`)
	removal := w.atGate(removing("b")...)
	w.host.Relay.Cut()
	w.host.Relay.Heal()
	w.openGate()
	want(t, "the removed worktree", workOf(t, removal()).Worktree.Path, w.host.Home+"/app.worktrees/b")
	w.ok(removing("deleted")...)
	want(t, "what is left", w.branches(), "main :")
}

func TestNoSessionStartsUnawaresBeforeItsSetUpHasSucceeded(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	w.host.Run(t, `mkfifo open`)
	w.plant("app/.orca-ctl.toml", "[worktree]\nsetup = 'echo ran >>~/log; "+gate+"; test -e ~/works && echo done >>~/log'\n")
	agent := []string{"--wait", "--", "sh", "-c", "echo agent >>~/log"}
	byFolder := append([]string{"run", "gpu1", "--cwd", "app.worktrees/b"}, agent...)
	log := func() string { return w.host.Run(t, `echo $(cat log); : >log`) }

	w.fails(1, wire.CodeSetupFailed, runIn("b", agent...)...)
	w.fails(1, wire.CodeSetupFailed, runIn("b", agent...)...)
	want(t, "after two failures", log(), "ran ran")
	wantText(t, "the warning", must(w.JSON("", byFolder...))(t).Stderr, "the set-up of", "failed")
	want(t, "a start by the folder", log(), "agent")

	w.host.Run(t, `: >works`)
	running := []func() laptop.Outcome{w.atGate(runIn("b", agent...)...), newUser(t, w.host).inBackground(runIn("b", agent...)...), w.inBackground(byFolder...)}
	shell := must(w.JSON("", "run", "gpu1", "--cwd", "app.worktrees/b", "--provider", "terminal"))(t)
	wantText(t, "the warning for a shell", shell.Stderr, "is still running")
	w.openGate()
	for _, outcome := range running {
		workOf(t, outcome())
	}
	want(t, "three starts during a set-up", log(), "ran done agent agent agent")

	// A success outlasts the set-up's session, even if nothing has started in between.
	w.ok(inApp("worktree", "create", "c")...)
	for _, session := range w.ok("ps", "--all", "gpu1").Sessions {
		if session.Tab.Title == "set-up of c" {
			w.ok("rm", session.ID)
		}
	}
	w.ok(runIn("c", agent...)...)
	want(t, "a start in a ready worktree", log(), "ran done agent")
}
