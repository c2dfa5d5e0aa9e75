package launch

import (
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestNoMarkerOfAnotherRunIsInherited(t *testing.T) {
	settings := []string{
		"CLAUDE_CODE_OAUTH_TOKEN=t", "CLAUDE_CODE_USE_BEDROCK=1", "CLAUDE_CONFIG_DIR=/c", "CODEX_HOME=/x", "CODEX_API_KEY=k",
		"GEMINI_API_KEY=k", "OPENCODE_CONFIG=/o", "ORCA_CTL_HOME=/h", "GIT_EDITOR=vi", "PAGER=less",
	}
	for _, run := range [][]string{
		{"CLAUDECODE=1", "CLAUDE_CODE_CHILD_SESSION=1", "CLAUDE_CODE_SESSION_ID=a", "CLAUDE_CODE_ENTRYPOINT=cli", "CLAUDE_PID=7", "AI_AGENT=claude", "TRACEPARENT=00"},
		{"CLAUDE_CODE_CHILD_SESSION=1"},
		{"CODEX_THREAD_ID=a", "CODEX_CI=1", "CODEX_SANDBOX_NETWORK_DISABLED=1", "NO_COLOR=1", "TERM=dumb", "GIT_PAGER=cat"},
		{"GEMINI_CLI=1", "GEMINI_CLI_NO_RELAUNCH=true"},
		{"OPENCODE=1", "OPENCODE_PID=7", "AGENT=1"},
		{"ORCA_CTL_RUN=a.1"},
	} {
		if got := environment(slices.Concat(settings, run), &wire.Launch{}); !slices.Equal(got, settings) {
			t.Errorf("%q left %q", run, got)
		}
		if got := environment(run, &wire.Launch{Env: run}); !slices.Equal(got, run) {
			t.Errorf("--env %q gave %q", run, got)
		}
	}
	own := []string{"NO_COLOR=1", "GIT_EDITOR=true", "AGENT=1", "PAGER=cat"}
	if got := environment(own, &wire.Launch{}); !slices.Equal(got, own) {
		t.Errorf("outside any agent, %q became %q", own, got)
	}
}
