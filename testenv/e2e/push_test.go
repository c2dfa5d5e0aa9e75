//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

// makeClone gives the user the repository app, with work of every kind that is not committed.
func (u *user) makeClone() {
	u.t.Helper()
	u.mustInShell(`set -e; git config --global user.name Dev; git config --global user.email dev@example.com
		git init -qb main app; cd app; mkdir src; seq 9 >src/code; printf '.env\nnode_modules\nready\n' >.gitignore
		printf '[worktree]\ncopy = [".env"]\nsetup = "cat .env >ready"\n' >.orca-ctl.toml; head -c 300000 /dev/urandom >big
		git add .; git commit -qm first; git remote add origin https://dev:token@example.invalid/app.git
		echo staged >>src/code; git add src/code; echo unstaged >>src/code; echo new >new; echo KEY=1 >.env; mkdir node_modules; : >node_modules/dep`)
}

// pushOutcome is how a command in the clone ended.
type pushOutcome struct {
	Stderr string `json:"-"`
	Error  wire.Error
	Result struct {
		laptop.Result
		Path, Branch, Commit string
	}
}

// inClone runs a command in a subfolder of the clone.
func (u *user) inClone(args ...string) (outcome pushOutcome) {
	u.t.Helper()
	var stderr bytes.Buffer
	cmd := u.Command(append([]string{"--json"}, args...)...)
	cmd.Dir, cmd.Stderr = filepath.Join(u.Home, "app", "src"), &stderr
	stdout, _ := cmd.Output()
	if err := json.Unmarshal(stdout, &outcome); err != nil {
		u.t.Fatalf("%q: %v\n%s%s", args, err, stdout, &stderr)
	}
	outcome.Stderr = stderr.String()
	return outcome
}

const describeClone = `git rev-parse HEAD; git status --short; git diff --cached; git diff; cat .env`

func TestPushSendsACloneAndSparesTheHostsWork(t *testing.T) {
	w := bareWorld(t)
	w.makeClone()
	pushed := w.inClone("push", "gpu1")
	want(t, "the error", pushed.Error.Message, "")
	want(t, "the result", pushed.Result.Path+" "+pushed.Result.Branch+" "+pushed.Result.Commit,
		w.host.Run(t, `echo $HOME/app main $(git -C app rev-parse HEAD)`))
	want(t, "the work", w.host.Run(t, "cd app; "+describeClone), strings.TrimSpace(w.mustInShell("cd app; "+describeClone)))
	want(t, "the remote", w.host.Run(t, `test ! -e app/node_modules && git -C app remote get-url origin`), "https://example.invalid/app.git")
	want(t, "the number of known hosts", len(w.ok("ps").Hosts), 1)

	w.host.Run(t, `echo mine >app/new`)
	refused := w.inClone("push", "gpu1:app").Error
	want(t, "the refusal of an edit", refused.Code, wire.CodeUnsavedWork)
	wantText(t, "its message", refused.Message, " new;")

	w.host.Run(t, `rm app/new`)
	w.ok("run", "gpu1", "--cwd", "app/src", "--name", "busy", "--", "cat")
	w.mustInShell(`git -C app commit -qm second`)
	refused = w.inClone("push", "gpu1").Error
	want(t, "the refusal under a session", refused.Code, wire.CodeSessionLive)
	wantText(t, "its message", refused.Message, "stop gpu1/busy")
	w.ok("stop", "busy")
	want(t, "the error after its end", w.inClone("push", "gpu1").Error.Message, "")
	want(t, "the later work", w.host.Run(t, "cd app; "+describeClone), strings.TrimSpace(w.mustInShell("cd app; "+describeClone)))
}

func TestUntrustedSetUpIsWarnedOfOnce(t *testing.T) {
	w := bareWorld(t)
	w.makeClone()
	for _, flags := range [][]string{{"--push", "--worktree", "pushed"}, {"--cwd", "app", "--worktree", "plain"}} {
		started := w.inClone(slices.Concat([]string{"run", "gpu1"}, flags, []string{"--", "cat"})...)
		wantText(t, "the warning", started.Error.Message+started.Stderr, "you have not trusted it")
		want(t, "the set-up's mentions in "+started.Stderr, strings.Count(started.Stderr, "set-up"), 1)
	}
}

func TestRunPushStartsAnAgentOnTheClonesWork(t *testing.T) {
	w := newWorld(t)
	w.makeClone()
	w.api.Otherwise(func(string) []modelapi.Step { return []modelapi.Step{modelapi.Text("on it")} })
	run := []string{"run", "gpu1", "--push", "--worktree", "fix", "--trust", "--id", "once", "--structured", "--prompt", "finish this", "--wait"}
	started := w.inClone(run...)
	want(t, "the error", started.Error.Message, "")
	want(t, "the answer", started.Result.Text, "on it")
	want(t, "the folder", started.Result.Session.Cwd, w.host.Run(t, `echo $HOME/app.worktrees/fix/src`))
	want(t, "the work", w.host.Run(t, "cd app.worktrees/fix; test -s ready && "+describeClone), strings.TrimSpace(w.mustInShell("cd app; "+describeClone)))

	w.host.Run(t, `echo by the agent >app.worktrees/fix/new`)
	again := w.inClone(run...)
	want(t, "the session of a repeat", again.Result.Session.ID+again.Error.Message, started.Result.Session.ID)
	want(t, "the agent's file", w.host.Run(t, `cat app.worktrees/fix/new`), "by the agent")
}

func TestPushReachesAPairedHost(t *testing.T) {
	desk := directDesk(t)
	device := newUser(t)
	device.pair(desk.offer("--scope", "control").Code, "join", "--name", "desk")
	device.makeClone()
	want(t, "the error", device.inClone("push", "desk:work/app").Error.Message, "")
	want(t, "the work", desk.host.Run(t, "cd work/app; "+describeClone), strings.TrimSpace(device.mustInShell("cd app; "+describeClone)))
}
