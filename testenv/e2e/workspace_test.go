//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

// workResult has the fields of the worktree, diff and ticket commands' results.
type workResult struct {
	Worktree              wire.Workspace
	Session, Orchestrator wire.Session
	Replayed              bool
	Files                 []wire.FileDiff
	Patch                 string
	PatchBase64           []byte
	Tickets               []wire.Ticket
	Handoff               struct {
		OK      bool
		Warning string
	}
}

func workOf(t *testing.T, outcome laptop.Outcome) workResult {
	t.Helper()
	if !outcome.OK {
		t.Fatalf("exit %d: %s%s", outcome.Exit, outcome.Stdout, outcome.Stderr)
	}
	var document struct{ Result workResult }
	check(t, json.Unmarshal([]byte(outcome.Stdout), &document))
	return document.Result
}

// work runs a command that must succeed.
func (u *user) work(args ...string) workResult {
	u.t.Helper()
	return workOf(u.t, must(u.JSON("", args...))(u.t))
}

// inApp aims a command at the repository that makeApp makes.
func inApp(args ...string) []string { return append(args, "--host", "gpu1", "--cwd", "app") }

func (w *world) makeApp() {
	w.t.Helper()
	w.host.Run(w.t, `set -e; git config --global user.name Dev; git config --global user.email dev@example.com
		git init -qb main app; cd app; mkdir src; seq 9 >src/code; echo .env >.gitignore; git add .; git commit -qm first`)
}

// userOfTwin reaches only gpu2, which shares the host's home and so cannot verify its sessions.
func (w *world) userOfTwin() *user {
	w.t.Helper()
	return newUser(w.t, sshhost.Start(w.t, sshhost.Options{Kind: sshhost.Namespace, Name: "gpu2", ShareHome: w.host}))
}

// branches names the branches of app, and the folders of its worktrees.
func (w *world) branches() string {
	w.t.Helper()
	return w.host.Run(w.t, `echo $(git -C app branch --format='%(refname:short)') : $(ls app.worktrees 2>/dev/null)`)
}

func TestWorktreesAreMadeOnceFromAnySpellingOfTheirRepository(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	w.host.Run(t, `ln -s app/src shortcut; mkdir notes`)
	app := w.work("worktree", "show", "--host", "gpu1", "--worktree", "app").Worktree
	want(t, "the path", app.Path, w.host.Home+"/app")
	for _, spelling := range []string{"~/app/src/", "shortcut", "path:" + w.host.Home + "/notes/../app", "id:" + app.ID} {
		want(t, spelling, w.work("worktree", "show", "--host", "gpu1", "--worktree", spelling).Worktree, app)
	}

	w.refused(2, wire.CodeUsage, inApp("worktree", "create", "a b"), "cannot name a branch")
	w.refused(1, wire.CodeSelectorNotFound, []string{"worktree", "create", "b", "--host", "gpu1", "--repo", "notes"}, "in no workspace")
	w.fails(1, wire.CodeProviderNotFound, "run", "gpu1", "--cwd", "app", "--worktree", "b", "--structured")
	want(t, "what the refusals left", w.branches(), "main :")

	var running []func() laptop.Outcome
	for i := range 13 {
		name := fmt.Sprint("b", min(i, 9))
		running = append(running, w.inBackground(inApp("worktree", "create", name, "--id", name)...))
	}
	replays := 0
	for _, outcome := range running {
		if workOf(t, outcome()).Replayed {
			replays++
		}
	}
	want(t, "replays", replays, 3)
	w.fails(1, wire.CodeConflict, inApp("worktree", "create", "other", "--id", "b0")...)
	w.fails(1, wire.CodeNameInUse, inApp("worktree", "create", "b0")...)
	const ten = "b0 b1 b2 b3 b4 b5 b6 b7 b8 b9"
	want(t, "what was made", w.branches(), ten+" main : "+ten)
}

func TestHostWithoutGitSaysSo(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	w.host.Run(t, `mkdir bin; ln -s /usr/bin/* bin; rm bin/git; echo 'PATH=$HOME/bin' >>.profile`)
	w.refused(1, wire.CodeGitNotFound, inApp("worktree", "create", "b"), "install it")
	want(t, "what the refusal left", w.branches(), "main :")
	want(t, "a session's branch", w.ok("run", "gpu1", "--cwd", "app", "--", "true").Session.Workspace.Branch, "main")
}

func TestSetUpRunsOnlyOnceTrusted(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	w.plant("app/.env", "KEY")
	setUp := func(command string) {
		w.plant("app/.orca-ctl.toml", fmt.Sprintf("[worktree]\r\ncopy = ['.env']\r\nsetup = '%s'\r\n", command))
	}
	create := func(args ...string) string {
		outcome := must(w.JSON("", inApp(append([]string{"worktree", "create"}, args...)...)...))(t)
		workOf(t, outcome)
		return outcome.Stderr
	}
	setUp(`basename $PWD >>~/ran; echo has $(cat .env)`)
	wantText(t, "the warning", create("untrusted"), "was not run", "--trust")

	term := w.terminal(inApp("worktree", "create", "asked")...)
	wantText(t, "the question", term.Wait("Trust it?"), "basename $PWD")
	term.Keys("y", "Enter")
	term.Wait("has KEY")
	want(t, "the exit code", term.WaitExit(), 0)

	wantText(t, "the output", create("again", "--id", "again"), "has KEY")
	create("again", "--id", "again")
	w.ok("worktree", "rm", "again", "--host", "gpu1")
	create("again", "--id", "again")
	want(t, "where it ran", w.host.Run(t, `echo $(cat ran)`), "asked again again")

	setUp(`echo no compiler; exit 7`)
	wantText(t, "the warning for a changed command", create("changed"), "was not run")
	failed := w.fails(1, wire.CodeSetupFailed, "run", "gpu1", "--cwd", "app", "--worktree", "failed", "--trust", "--", "touch", "started")
	wantText(t, "the failure", failed.Stderr+failed.Error.Message, "no compiler", "7", "has been kept")
	want(t, "the kept worktree", w.host.Run(t, `ls app.worktrees/failed`), "src")

	w.plant("app/.orca-ctl.toml", "[worktree]\n\ncopy = ['../other']\n")
	w.refused(1, wire.CodeBadConfig, inApp("worktree", "create", "bad"), ".orca-ctl.toml:3", "outside")
}

func TestWorkIsSeenFetchedAndNeverRemovedUnawares(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	here := w.onLaptop
	session := w.ok("run", "gpu1", "--cwd", "app/src", "--worktree", "fix/it", "--name", "agent", "--", "cat").Session
	want(t, "the folder", session.Cwd, w.host.Home+"/app.worktrees/fix/it/src")
	w.host.Run(t, `cd app.worktrees/fix/it; echo committed >>src/code; git commit -qam 'Extend the code'; printf 'caf\351\033]0;title\007\n' >new`)

	diff := w.work("diff", "agent")
	want(t, "the files", fmt.Sprint(diff.Files), fmt.Sprint([]wire.FileDiff{{Path: "new", Status: "added", Added: 1}, {Path: "src/code", Status: "modified", Added: 1}}))
	wantText(t, "the patch", diff.Patch, "+committed")
	wantText(t, "the exact patch", string(diff.PatchBase64), "+caf\xe9")
	shown := here(`"$0" diff agent`)
	wantText(t, "the diff for people", shown, "modified", "+committed")
	want(t, "a file's escape reaches the terminal", strings.Contains(shown, "\x1b"), false)

	w.refused(1, wire.CodeFailed, []string{"fetch", "agent"}, "a clone to run in")
	links := w.host.Relay.Accepted()
	wantText(t, "the fetch", here(`git init -qb main clone; cd clone; "$0" fetch agent; git checkout -q fix/it~; "$0" diff agent --patch | git apply`), "uncommitted changes")
	want(t, "the fetched commit", here(`git -C clone rev-parse fix/it`), w.host.Run(t, `git -C app rev-parse fix/it`))
	want(t, "the applied file", string(must(os.ReadFile(filepath.Join(w.Home, "clone/new")))(t)), "caf\xe9\x1b]0;title\a\n")
	want(t, "connections", w.host.Relay.Accepted(), links)
	w.host.Run(t, `git -C app.worktrees/fix/it commit -q --amend -m 'Extend it anew'`)
	wantText(t, "a fetch that would lose a commit", here(`cd clone; ! "$0" fetch agent`), "non-fast-forward", "--as")

	remove := []string{"worktree", "rm", "fix/it", "--host", "gpu1"}
	w.refused(1, wire.CodeSessionLive, append(remove, "--force"), "agent (live)", "`orca-ctl stop gpu1/agent`")
	w.userOfTwin().refused(1, wire.CodeSessionLive, []string{"worktree", "rm", "fix/it", "--host", "gpu2", "--force"}, "agent (unverifiable)", "`orca-ctl rm --forget gpu2/agent`")
	w.ok("stop", "agent")
	w.refused(1, wire.CodeUnsavedWork, remove, "?? new", "Extend it anew")
	w.host.Run(t, `rm app.worktrees/fix/it/new; git -C app merge -q fix/it`)
	want(t, "a fetch of all there is", here(`cd clone; "$0" fetch agent --as clean`), "Fetched clean.")
	w.ok(remove...)
	want(t, "what is left", w.branches(), "main :")
}
