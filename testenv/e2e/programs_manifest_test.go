//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

// eachResult is one host's or agent's part in the result of a command on several.
type eachResult struct {
	Host, Name, Action, Text string
	Error                    wire.Error
	Session                  wire.Session
}

func eachOf(t *testing.T, outcome laptop.Outcome) []eachResult {
	t.Helper()
	return resultIn[struct{ Results []eachResult }](t, outcome).Results
}

// wantActions runs up or down, and checks each agent's action, or else its error code.
func (u *user) wantActions(exit int, actions string, args ...string) {
	u.t.Helper()
	outcome := must(u.JSON("", args...))(u.t)
	var got []string
	for _, each := range eachOf(u.t, outcome) {
		got = append(got, map[bool]string{true: each.Action, false: string(each.Error.Code)}[each.Error.Code == ""])
	}
	if strings.Join(got, " ") != actions || outcome.Exit != exit {
		u.t.Fatalf("%q: want %s and exit %d, got exit %d: %s", args, actions, exit, outcome.Exit, outcome.Stdout)
	}
}

func TestOperatorBringsClaudeUpAndDown(t *testing.T) {
	w := newWorld(t)
	w.host.Run(t, "git init -q app")
	file := w.save("agents.toml", "runtime = \"orca\"\r\n[[agents]]\r\nname = \"reviewer\"\r\nhost = \"gpu1\"\r\ncwd = \"app\"\r\nprompt = \"review it\"\r\n")
	w.wantActions(0, "start", "up", file)
	session := w.wait("reviewer", "idle")
	want(t, "the session", fmt.Sprintf("%s %s %s", session.Provider, session.Route, session.Cwd), "claude structured "+w.host.Home+"/app")
	want(t, "its reply", laptop.Said(w.events("reviewer")), modelapi.Echo("review it"))
	w.wantActions(0, "stop", "down", file)
	want(t, "the verdict", w.ps(session).Verdict, wire.Exited)
	w.wantActions(0, "resume", "up", file)
	w.talk("reviewer", "and now?")
	want(t, "the conversation went on", w.modelRequestFor("and now?").Remembers("review it"), true)
	want(t, "deliveries of the prompt", w.api.Deliveries("review it"), 1)
}

const countingManifest = `[defaults]
host = "gpu1"
command = "echo $WHO >>starts; exec cat"

[[agents]]
name = "a"
env = { WHO = "a" }

[[agents]]
name = "b"
env = { WHO = "b" }

[[agents]]
name = "brief"
command = "echo brief >>starts"
`

func TestUpStartsNothingTwice(t *testing.T) {
	w := bareWorld(t)
	file := w.save("app/agents.toml", countingManifest)
	wantStarts := func(starts string) {
		t.Helper()
		w.wait("gpu1/brief", "exit")
		w.awaitProcesses("cat", 2)
		want(t, "starts", w.host.Run(t, "sort starts | xargs"), starts)
	}
	w.refused(1, wire.CodeBadConfig, []string{"up", w.save("bad.toml", countingManifest+"\n[[agents]]\nname = \"a\"\n")}, "bad.toml:18:")
	w.refused(1, wire.CodeEnvMissing, []string{"up", w.save("bad.toml", countingManifest+"pass_env = [\"UNSET\"]\n")}, "brief", "UNSET")
	w.wantActions(0, "start start start", "up", file, "--dry-run")
	w.wantActions(0, "none none none", "down", file)
	want(t, "sessions so far", len(w.ok("ps", "--all", "gpu1").Sessions), 0)

	// The link is slow, so that the command dies between a start and its answer.
	w.host.Relay.Delay(400 * time.Millisecond)
	interrupted := w.Command("up", file)
	check(t, interrupted.Start())
	w.awaitFile("starts", "")
	_ = interrupted.Process.Kill()
	w.host.Relay.Cut()
	_ = interrupted.Wait()
	w.ok("shutdown")
	w.host.Relay.Heal()
	w.ok("up", file)
	wantStarts("a b brief")
	w.wantActions(0, "none none none", "up", file)

	w.host.Relay.Cut()
	w.wantActions(3, "unverifiable unverifiable unverifiable", "up", file)
	w.wantActions(3, "unverifiable unverifiable unverifiable", "down", file)
	w.host.Relay.Heal()
	w.wait("gpu1/brief", "exit")
	w.wantActions(1, "name_in_use name_in_use name_in_use", "down", w.save("other/agents.toml", countingManifest))
	w.wantActions(0, "stop stop none", "down", file, "--dry-run")
	wantStarts("a b brief")

	// Two operators, each with a copy, continue the stopped agents and start the removed one.
	w.wantActions(0, "stop stop none", "down", file)
	w.awaitProcesses("cat", 0)
	w.ok("rm", "gpu1/brief")
	colleague := newUser(t, w.host)
	colleague.save("app/agents.toml", countingManifest)
	colleague.ok("ps", "gpu1", "--timeout", testTimeout.String())
	for _, outcome := range allAtOnce([]*user{w.user, colleague, w.user}, "up", "app/agents.toml") {
		want(t, "success of "+outcome.Stdout, outcome.OK, true)
	}
	colleague.ok("shutdown")
	wantStarts("a a b b brief brief")

	check(t, w.host.Reboot())
	w.ok("shutdown")
	w.wantActions(0, "resume resume none", "up", file)
	wantStarts("a a a b b b brief brief")

	w.save("app/agents.toml", strings.Replace(countingManifest, "echo brief", "echo changed", 1))
	w.wantActions(1, "none none conflict", "up", file)
}

func TestQuickCommandsAreRoutedAndTakeFlags(t *testing.T) {
	w := standInWorld(t)
	w.host.Run(t, "mkdir app")
	quick := standInConfig + `
[quick.Greet]
host = "gpu1"
cwd = "app"
command = "echo $WORD from $PWD"
env = { WORD = "hello" }

[quick.review]
permissions = "plan"
`
	w.configure(quick)
	want(t, "the list", string(must(w.Command("quick").Output())(t)), "greet\nreview\n")
	want(t, "its output", w.ok("quick", "greet", "--wait").Text, "hello from "+w.host.Home+"/app")
	want(t, "with flags", w.ok("quick", "GREET", "--wait", "--cwd", "/", "--env", "WORD=bye").Text, "bye from /")
	session := w.ok("quick", "review", "gpu1").Session
	want(t, "the provider's session", fmt.Sprintf("%s %s", session.Route, session.Options.Permissions), "structured plan")
	w.refused(2, wire.CodeUsage, []string{"quick", "gret"}, "greet, review")
	w.configure("structured = false\n" + quick)
	want(t, "the route with the toggle off", w.ok("quick", "review", "gpu1").Session.Route, wire.Terminal)
	w.configure(quick + "command = \"ls\"\n")
	w.refused(1, wire.CodeBadConfig, []string{"quick", "greet"}, "config.toml:1", "review", "permissions")
	w.configure("")
}
