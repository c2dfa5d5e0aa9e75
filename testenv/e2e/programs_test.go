//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/orca"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/testenv/executable"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

// resultIn reads a result that laptop.Result has no fields for.
func resultIn[R any](t *testing.T, outcome laptop.Outcome) R {
	t.Helper()
	var document struct{ Result R }
	check(t, json.Unmarshal([]byte(outcome.Stdout), &document))
	return document.Result
}

// save writes a file below the user's home, and gives its path.
func (u *user) save(name, content string) string {
	u.t.Helper()
	path := filepath.Join(u.Home, name)
	check(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(u.t, executable.Write(path, content, 0o700))
	return path
}

// checkout makes a git checkout below the user's home, and gives a folder deep inside it.
func (u *user) checkout() (top, nested string) {
	u.t.Helper()
	top = filepath.Join(must(filepath.EvalSymlinks(u.Home))(u.t), "my project")
	nested = filepath.Join(top, "src", "café")
	check(u.t, os.MkdirAll(nested, 0o700))
	git := exec.Command("git", "init", "-q", top)
	git.Env = u.Env
	check(u.t, git.Run())
	return top, nested
}

// orcaDriver calls orca-ctl as Cotal's driver calls Orca, and reads only what that reads.
type orcaDriver struct {
	*user
	dir string
	env []string
}

type drivenTerminal struct {
	Handle, PtyID string
	Title         string
	Connected     bool
	Tail          []string
}

type drivenResult struct {
	Runtime   struct{ Reachable bool }
	Worktree  struct{ ID, Path, DisplayName string }
	Terminal  drivenTerminal
	Terminals []drivenTerminal
	Repo      wire.Workspace
	Repos     []wire.Workspace
	Wait      struct {
		Condition, Status string
		Satisfied         bool
		ExitCode          *int
	}
}

func (d orcaDriver) call(code wire.Code, args ...string) drivenResult {
	d.t.Helper()
	cmd := d.Command(append(args, "--json")...)
	cmd.Dir, cmd.Env = d.dir, slices.Concat(d.Env, d.env)
	stdout, _ := cmd.Output()
	var document struct {
		OK     bool
		Error  wire.Error
		Result drivenResult
	}
	if json.Unmarshal(stdout, &document) != nil || document.Error.Code != code || document.OK != (code == "") || document.OK != cmd.ProcessState.Success() {
		d.t.Fatalf("%q: want the code %q, got %v: %s", args, code, cmd.ProcessState, stdout)
	}
	return document.Result
}

func (d orcaDriver) on(terminal drivenTerminal, code wire.Code, verb string, args ...string) drivenResult {
	d.t.Helper()
	return d.call(code, append([]string{"terminal", verb, "--terminal", terminal.Handle}, args...)...)
}

func (d orcaDriver) awaitScreen(terminal drivenTerminal, text string) {
	d.t.Helper()
	eventually(d.t, "the screen to show "+text, func() (bool, any) {
		rows := d.on(terminal, "", "read", "--screen").Terminal.Tail
		return slices.Contains(rows, text), rows
	})
}

// finds reports whether the driver takes the terminal for running when it looks it up by its ptyId.
func (d orcaDriver) finds(terminal drivenTerminal) bool {
	d.t.Helper()
	return slices.ContainsFunc(d.call("", "terminal", "list").Terminals, func(t drivenTerminal) bool { return t.PtyID == terminal.PtyID && t.Connected })
}

func TestOrcaDriverJourney(t *testing.T) {
	u := localUser(t)
	top, nested := u.checkout()
	link := filepath.Join(u.Home, "link")
	check(t, os.Symlink(nested, link))
	d := orcaDriver{user: u, dir: link, env: []string{"ORCA_PAIRING_CODE=x", "ORCA_ENVIRONMENT=local"}}
	want(t, "reachable with no controller", d.call("", "status").Runtime.Reachable, true)
	tree := d.call("", "worktree", "current").Worktree
	want(t, "the worktree", tree.Path+" "+tree.DisplayName, top+" my project")
	want(t, "the worktree by path", d.call("", "worktree", "show", "--worktree", "path:"+nested).Worktree, tree)
	notes := filepath.Dir(u.save("notes/today", ""))
	d.call(wire.CodeSelectorNotFound, "worktree", "show", "--worktree", "path:"+notes)
	d.call("", "repo", "add", "--path", notes)
	want(t, "the added folder", d.call("", "worktree", "show", "--worktree", "path:"+notes).Worktree.DisplayName, "notes")

	agent := u.save("an agent.sh", `trap 'echo; echo interrupted' INT
echo "in ${PWD##*/} [$ORCA_PAIRING_CODE$ORCA_ENVIRONMENT]"
while :; do read -r line || continue; [ "$line" = quit ] && exit 7; echo "got $line"; done`)
	create := func() drivenTerminal {
		return d.call("", "terminal", "create", "--worktree", "id:"+tree.ID, "--title", "agent", "--command", fmt.Sprintf("exec '/bin/sh' '%s'", agent)).Terminal
	}
	first, second := create(), create()
	d.awaitScreen(first, "in my project []")
	d.on(first, "", "send", "--text", "--json $(x)", "--enter")
	d.awaitScreen(first, "got --json $(x)")
	d.on(first, "", "send", "--interrupt")
	d.awaitScreen(first, "interrupted")
	d.on(first, wire.CodeTimeout, "wait", "--for", "exit", "--timeout-ms", "50")

	d.on(second, "", "rename", "--title", "renamed")
	want(t, "the title", d.on(second, "", "switch").Terminal.Title, "renamed")
	want(t, "the last line", strings.Join(d.on(first, "", "read", "--limit", "1").Terminal.Tail, "|"), "interrupted")
	want(t, "terminals in another workspace", len(d.call("", "terminal", "list", "--worktree", "name:notes").Terminals), 0)
	want(t, "repositories", len(d.call("", "repo", "list").Repos), 2)
	want(t, "the repository", d.call("", "repo", "show").Repo.Path, top)

	check(t, syscall.Kill(u.controller(), syscall.SIGKILL))
	want(t, "found by ptyId after the controller's death", d.finds(first), true)
	u.ok("shutdown")
	want(t, "connected with a cold controller", d.on(first, "", "show").Terminal.Connected, true)
	want(t, "the worktree's id", d.call("", "worktree", "current").Worktree.ID, tree.ID)

	d.on(first, "", "send", "--text", "quit", "--enter")
	d.on(second, "", "close")
	for _, terminal := range []drivenTerminal{second, first} {
		waited := d.on(terminal, "", "wait", "--for", "exit", "--timeout-ms", "90000").Wait
		want(t, "the wait", fmt.Sprintf("%s %t %s", waited.Condition, waited.Satisfied, waited.Status), "exit true exited")
		want(t, "listed as running", d.finds(terminal), false)
		want(t, "shown as connected", d.on(terminal, "", "show").Terminal.Connected, false)
		d.on(terminal, wire.CodeTerminalNotWritable, "send", "--enter")
		d.on(terminal, "", "close")
	}
	want(t, "the exit code", *d.on(first, "", "wait").Wait.ExitCode, 7)
	d.on(drivenTerminal{Handle: "term_unknown"}, wire.CodeTerminalHandleStale, "close")
}

func TestOrcaDriverFailsClosed(t *testing.T) {
	w := bareWorld(t)
	w.host.Run(t, "git init -q app")
	d := orcaDriver{user: w.user, dir: w.Home, env: []string{"ORCA_ENVIRONMENT=gpu1"}}
	terminal := d.call("", "terminal", "create", "--worktree", "path:app", "--command", "exec cat").Terminal

	w.host.Relay.Cut()
	for range 2 { // With the controller that saw the link go, and with a new one.
		d.call(wire.CodeRuntimeUnavailable, "status")
		d.call(wire.CodeRuntimeUnavailable, "terminal", "list")
		d.call(wire.CodeRuntimeUnavailable, "worktree", "show", "--worktree", "path:app")
		d.on(terminal, wire.CodeRuntimeUnavailable, "show")
		d.on(terminal, wire.CodeRuntimeUnavailable, "close")
		d.on(drivenTerminal{Handle: "term_unknown"}, wire.CodeRuntimeUnavailable, "show")
		d.on(terminal, wire.CodeTimeout, "wait", "--for", "exit", "--timeout-ms", "100")
		w.ok("shutdown")
	}
	w.host.Relay.Heal()
	want(t, "running after the outage", d.finds(terminal), true)
	want(t, "sessions on this machine", len(w.ok("ps", "local").Sessions), 0)
}

func TestGoClientStartsPromptsFollowsAnswersAndStops(t *testing.T) {
	w := newWorld(t)
	w.api.On("make the file", modelapi.Shell("touch made"), modelapi.Text("It is ", "made."))
	ctx := t.Context()
	c := must(orca.New(orca.Options{Program: w.Program, Env: w.Env}))(t)
	spec := orca.Spec{Host: "gpu1", Name: "maker", Provider: "claude", Route: wire.Structured}
	session := must(c.Start(ctx, "once", spec))(t)
	want(t, "a repeated start", must(c.Start(ctx, "once", spec))(t).ID, session.ID)
	delivery := must(c.Prompt(ctx, session.ID, "", wire.Prompt{Text: "make the file"}))(t)
	request := must(c.Wait(ctx, "maker", orca.Input))(t).Pending[0]
	must(c.Answer(ctx, "gpu1/maker", wire.Answer{Request: request.ID, State: wire.StateApproved}))(t)
	var events []wire.Event
	for event, err := range c.Follow(ctx, session.ID, delivery.Cursor) {
		check(t, err)
		if events = append(events, event); event.Kind == wire.KindTurn && event.State != wire.StateStarted {
			break
		}
	}
	want(t, "what was said", laptop.Said(events), "It is made.")
	w.host.Run(t, "test -e made")
	must(c.Wait(ctx, session.ID, orca.Idle))(t)
	want(t, "the verdict", must(c.Stop(ctx, session.ID))(t).Verdict, wire.Exited)

	events = nil
	for event, err := range c.Follow(ctx, session.ID, "") {
		check(t, err)
		events = append(events, event)
	}
	wantUnbroken(t, events)
	want(t, "the last event", events[len(events)-1].Kind, wire.KindExit)
	_, err := c.Wait(ctx, session.ID, orca.Idle)
	want(t, "a wait on an exited session", wire.CodeOf(err), wire.CodeSessionExited)
}

func TestRuntimeSpawnsWhereAskedAndNeverGuesses(t *testing.T) {
	w := bareWorld(t)
	ctx := t.Context()
	options := runtimes.Options{Program: w.Program, Env: w.Env}
	_, err := runtimes.Open("tmux", options)
	wantText(t, "the refusal", fmt.Sprint(err), "use one of: orca")
	r := must(runtimes.Open("orca", options))(t)

	top, nested := w.checkout()
	const secret = "kept-off-the-disk"
	spec := runtimes.Spec{Name: "near", Dir: nested, Env: []string{"TOKEN=" + secret}, Command: []string{"sh", "-c", "echo ${#TOKEN} >length; exec sleep 1000"}}
	near := must(r.Spawn(ctx, spec))(t)
	t.Cleanup(func() { w.ok("stop", "local/near"); w.ok("rm", "local/near") })
	want(t, "its place", fmt.Sprint(near.Handle.Host, near.Session.Cwd, near.Session.Workspace.Path), "local"+nested+top)
	eventually(t, "the variable to arrive", func() (bool, any) {
		length, _ := os.ReadFile(filepath.Join(nested, "length"))
		return string(length) == fmt.Sprintln(len(secret)), string(length)
	})
	paths := must(filepath.Glob("/proc/[0-9]*/cmdline"))(t)
	check(t, filepath.WalkDir(w.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return nil
	}))
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		want(t, "the secret in "+path, bytes.Contains(content, []byte(secret)), false)
	}
	_, err = r.Spawn(ctx, spec)
	want(t, "a second spawn", wire.CodeOf(err), wire.CodeNameInUse)

	far := must(r.Spawn(ctx, runtimes.Spec{Host: "gpu1", Command: []string{"cat"}}))(t)
	standing := func() string {
		var all []string
		for _, status := range must(r.Status(ctx, near.Handle, far.Handle, runtimes.Handle{Host: "gpu1", Name: "never"}))(t) {
			all = append(all, map[bool]string{true: "absent", false: string(status.Session.Verdict)}[status.Absent])
		}
		return strings.Join(all, " ")
	}
	want(t, "statuses", standing(), "live live absent")
	w.host.Relay.Cut()
	want(t, "statuses without a link", standing(), "live unverifiable unverifiable")
	_, err = r.Wait(ctx, far.Handle, 50*time.Millisecond)
	want(t, "a bounded wait", wire.CodeOf(err), wire.CodeTimeout)
	w.host.Relay.Heal()
	w.wait(far.Handle.ID, "idle")

	check(t, r.Interrupt(ctx, near.Handle))
	ended := must(r.Wait(ctx, near.Handle, testTimeout))(t)
	want(t, "the verdict after Close", must(r.Close(ctx, far.Handle))(t).Session.Verdict, wire.Exited)
	want(t, "statuses at the end", standing(), "exited exited absent")
	spec.After = ended.Session.Fence
	want(t, "processes after continuing twice", must(r.Spawn(ctx, spec))(t).Session.PID, must(r.Spawn(ctx, spec))(t).Session.PID)
	want(t, "statuses after continuing", standing(), "live exited absent")
}
