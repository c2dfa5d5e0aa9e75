//go:build unix

package e2e

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestBranchNamesItsSession(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	run := func(name, branch string) wire.Session {
		return w.ok("run", "gpu1", "--cwd", "app", "--worktree", branch, "--name", name, "--", "cat").Session
	}
	names := func(word string, wanted wire.Session) {
		t.Helper()
		want(t, word, w.ok("tab", "open", word).Session.ID, wanted.ID)
	}
	login, switched, docs := run("one", "fix/login"), run("two", "one"), run("writer", "docs")
	names("fix/login", login)
	names("gpu1/fix/login", login)
	names("one", login)

	w.host.Run(t, "git -C app.worktrees/one checkout -qb later")
	names("later", switched)
	second := run("three", "fix/login")
	w.refused(1, wire.CodeAmbiguous, []string{"stop", "fix/login"}, "gpu1/one", "gpu1/three")
	w.refused(1, wire.CodeAmbiguous, []string{"stop", "gpu1/fix/login"}, "gpu1/one", "gpu1/three")

	// A removal that is repeated does not go on to the session whose branch has the removed one's name.
	named := w.ok("run", "gpu1", "--name", "docs", "--wait", "--", "true").Session
	w.ok("stop", docs.ID)
	for _, word := range []string{"docs", "docs", "gpu1/docs"} {
		want(t, "the removed session", w.ok("rm", word, "--id", "once").Session.ID, named.ID)
	}
	names("docs", docs)

	w.ok("host", "add", "silent", "--command", "false")
	w.refused(1, wire.CodeAmbiguous, []string{"rm", "docs"}, "silent did not answer")
	want(t, "the removed session", w.ok("rm", "gpu1/docs").Session.ID, docs.ID)
	want(t, "the verdict of another", w.ps(second).Verdict, wire.Live)
}
