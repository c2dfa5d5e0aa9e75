//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

// wantResults runs a command on several sessions, and compares each one's name and verdict or error code.
func (u *user) wantResults(exit int, wanted string, args ...string) {
	u.t.Helper()
	outcome := must(u.JSON("", args...))(u.t)
	var got []string
	for _, result := range eachOf(u.t, outcome) {
		state := string(result.Session.Verdict)
		if result.Error.Code != "" {
			state = string(result.Error.Code)
		}
		got = append(got, result.Name+":"+state)
	}
	slices.Sort(got)
	want(u.t, strings.Join(args, " "), strings.Join(got, " "), wanted)
	want(u.t, "its exit code", outcome.Exit, exit)
}

func TestWaitStopAndRemoveTakeSeveralSessions(t *testing.T) {
	w := bareWorld(t)
	for _, name := range []string{"fix-a", "fix-b", "fix-c", "other", "odd*"} {
		w.ok("run", "gpu1", "--name", name, "--", "cat")
	}
	want(t, "a name that looks like a pattern", w.ok("stop", "odd*").Session.Name, "odd*")
	w.wantResults(4, "fix-a:timeout other:timeout", "wait", "fix-a", "other", "--any", "--for", "exit", "--timeout", "1s")
	w.ok("stop", "fix-b")
	w.wantResults(0, "fix-b:exited", "wait", "gpu*/fix-?", "--any", "--for", "exit")
	w.wantResults(1, "typo:session_not_found", "wait", "fix-a", "typo", "--for", "exit")
	w.wantResults(1, "fix-a:session_live fix-b:exited", "rm", "fix-a", "fix-b", "--id", "tidy")
	w.wantResults(0, "fix-a:exited fix-c:exited", "stop", "fix-*", "gpu1/fix-a")
	w.wantResults(0, "fix-a:exited fix-c:exited", "wait", "fix-*", "--for", "exit")
	w.wantResults(0, "fix-a:exited fix-c:exited", "rm", "gpu1/fix-a", "gpu1/fix-c", "--id", "again")
	w.wantResults(1, "fix-*:session_not_found", "rm", "fix-*")
	w.host.Relay.Cut()
	w.wantResults(3, "fix-*:host_unreachable", "stop", "gpu1/fix-*")
	w.host.Relay.Heal()
	want(t, "the session that nothing matched", w.ps(wire.Session{Host: "gpu1", ID: w.wait("other", "idle").ID}).Verdict, wire.Live)
}

func TestManifestAgentTakesAWorktreeAndOnLimit(t *testing.T) {
	w := newWorld(t)
	w.host.Run(t, `git init -q app && cd app && printf '[worktree]\nsetup = "touch ready"\n' > .orca-ctl.toml && git add . && git -c user.name=dev -c user.email=dev@localhost commit -qm first`)
	file := w.save("agents.toml", "[[agents]]\nname = 'night'\nhost = 'gpu1'\nprovider = 'codex'\ncwd = 'app'\nworktree = 'night'\non_limit = 'Continue'\nprompt = 'hello'\n")
	w.wantActions(0, "start", "up", file, "--trust")
	session := w.wait("night", "idle")
	want(t, "the branch", session.Workspace.Branch, "night")
	want(t, "on_limit", session.OnLimit, wire.OnLimitContinue)
	w.host.Run(t, "test -e "+session.Cwd+"/ready")
	w.wantActions(0, "stop", "down", file)
	w.wantActions(0, "resume", "up", file)
	want(t, "the reply in the same folder", w.talk("night", "again")+w.ps(session).Cwd, modelapi.Echo("again")+session.Cwd)
}
