//go:build unix

package e2e

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestClaudeBackgroundTasksAndWarnings(t *testing.T) {
	w := newWorld(t)
	text := func(args ...string) string { return string(must(w.Command(args...).CombinedOutput())(t)) }
	const dated = "claude-sonnet-4-5-20250929"
	wantText(t, "run", text("run", "gpu1", "--name", "claude", "--permissions", "ask", "--model", dated), dated, "unchecked")
	wantText(t, "set", text("set", "claude", "--model", "claude-opus-4-5-20251101"), "unchecked")
	w.refused(1, wire.CodeBadOption, []string{"set", "claude", "--model", "sonet"}, "sonnet")

	w.api.On("serve it", modelapi.Tool("Bash", `{"command":"touch served; sleep 600","description":"the server","run_in_background":true}`))
	w.ok("send", "claude", "serve it")
	w.wait("claude", "input")
	wantText(t, "logs", text("logs", "claude"), "Path: ")
	wantText(t, "inbox", text("inbox", "gpu1"), "Path: ")
	w.ok("approve", "claude")
	session := w.wait("claude", "idle")
	if len(session.Background) != 1 || session.News == nil || session.News.Kind != wire.ItemBackground {
		t.Fatalf("background = %+v, news = %+v", session.Background, session.News)
	}
	task := session.Background[0].ID
	wantText(t, "ps", text("ps", "gpu1"), "background", task+": the server")
	w.refused(1, wire.CodeSessionLive, []string{"resume", "claude", "--terminal"}, "background tasks")
	w.refused(2, wire.CodeUsage, []string{"interrupt", "claude", "--task", "nonesuch"}, task)
	want(t, "tasks after an interrupt", len(w.ok("interrupt", "claude").Session.Background), 1)
	want(t, "tasks after the stop", len(w.ok("interrupt", "claude", "--task", task).Session.Background), 0)

	for _, route := range []string{"--structured", "--terminal"} {
		w.ok("stop", "claude")
		w.host.Run(t, "rm -r .claude/projects/*; mkdir .claude/projects/empty")
		wantText(t, "resume "+route, text("resume", "claude", route), "remembers nothing")
	}
}
