//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestScriptIsNeverMisled(t *testing.T) {
	w := newWorld(t)
	w.start("claude")
	after := w.ok("send", "claude", "hello", "--wait").Session
	want(t, "the activity after --wait", after.Activity, wire.Idle)
	want(t, "the tokens after --wait", after.Usage.OutputTokens, modelapi.OutputTokens)

	w.fails(2, wire.CodeUsage, "send", "claude", "hello", "--id", "")
	wantText(t, "the remedy", w.fails(2, wire.CodeUsage, "send", "claude", "- a list").Error.Message, "put -- before")

	wantText(t, "a mistyped subcommand", w.fails(2, wire.CodeUsage, "worktree", "lst", "--host", "gpu1").Error.Message, `unknown command "lst"`, "list")
	wantText(t, "a mistyped command", w.fails(2, wire.CodeUsage, "sned", "--wait").Error.Message, "(did you mean send or set?)")

	w.api.On("look around", modelapi.Shell("echo seen"), modelapi.Text("All is well."))
	var progress strings.Builder
	reply := w.Command("send", "claude", "look around", "--wait")
	reply.Stderr = &progress
	want(t, "standard output", string(must(reply.Output())(t)), "All is well.\n")
	wantText(t, "standard error", progress.String(), "echo seen")

	export := w.Command("logs", "claude", "--markdown")
	export.Stdout = must(os.OpenFile("/dev/full", os.O_WRONLY, 0))(t)
	_ = export.Run()
	want(t, "the exit code of an export that could not be written", export.ProcessState.ExitCode(), 1)

	w.api.On("make a file", modelapi.Shell("touch made"))
	w.ok("send", "claude", "make a file")
	want(t, "what ended the wait", w.wait("claude", "idle,input").Activity, wire.NeedsInput)

	watcher := w.terminal("attach", "claude", "--read-only")
	watcher.Wait("touch made")
	watcher.Keys("y", "Enter", "C-c")
	want(t, "the watcher's exit code", watcher.WaitExit(), 0)
	want(t, "requests after the watcher's key", len(w.wait("claude", "input").Pending), 1)

	w.ok("stop", "claude")
	w.ok("run", "gpu1", "--name", "other", "--wait", "--", "true")
	w.ok("rm", "claude", "--id", "tidy")
	want(t, "the repeated removal", w.ok("rm", "claude", "--id", "tidy").Replayed, true)
	w.fails(1, wire.CodeConflict, "rm", "other", "--id", "tidy")
}

func TestSessionThatIsNewToTheControllerIsNotTakenForAHost(t *testing.T) {
	w := bareWorld(t)
	other := newUser(t, w.host)
	other.ok("ps", "gpu1")
	other.ok("shutdown")
	// No look-up could leave the machine with this name.
	started := w.ok("run", "gpu1", "--name", "not a host", "--", "sleep", "600").Session
	want(t, "what was attached", other.ok("attach", "not a host").Sessions[0].ID, started.ID)
}
