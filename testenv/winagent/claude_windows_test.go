package winagent

import (
	"os"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// withClaude returns a host with Claude Code's own Windows build, set to use a scripted model API.
func withClaude(t *testing.T) (*host, *modelapi.Server) {
	bin := os.Getenv("ORCA_TEST_CLAUDE")
	if bin == "" {
		var err error
		if bin, err = providers.WindowsClaude(t.Context()); err != nil {
			need.Missing(t, "claude.exe", err)
		}
	}
	api, h := modelapi.Start(t), newHost(t)
	check(providers.Home{Dir: h.home, API: api.URL}.Write(h.home))
	h.env = append(h.env, "Path="+bin, "ANTHROPIC_BASE_URL="+api.URL, "ANTHROPIC_API_KEY="+providers.Key,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1")
	return h.connect(), api
}

// The tests of the real program run alone, since it is slow to start.
func TestClaudeKeepsItsConversationAcrossAResume(t *testing.T) {
	h, api := withClaude(t)
	session := h.ask(chat("claude")).Session
	h.hangUp()
	if answer := h.connect().turn(session, "first é"); !strings.Contains(answer, modelapi.Echo("first é")) {
		t.Errorf("the answer is %q", answer)
	}
	h.on(session, wire.OpStop)
	h.ask(wire.Call{Op: wire.OpResume, Session: session.ID, Launch: &wire.Launch{Route: wire.Structured}})
	h.turn(session, "second")
	if request, _ := api.Delivery("second"); !request.Remembers("first é") {
		t.Errorf("the model was reminded of %q", request.History)
	}
}

func TestClaudeInATerminalReportsThroughItsHooks(t *testing.T) {
	h, api := withClaude(t)
	api.On("go on", modelapi.NewGate())
	start := terminal()
	// Print mode needs no standard handles, which Wine does not give it.
	start.Start.Provider, start.Launch.Programs = "claude", map[string]wire.Program{"claude": {Args: []string{"-p", "go on"}}}
	now := h.watch(h.ask(start).Session, nil, func(s wire.Session) bool { return s.Activity == wire.Working || exited(s) })
	if exited(now) {
		t.Errorf("it ended: %s", now.Evidence)
	}
}
