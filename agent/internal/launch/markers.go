package launch

import (
	"slices"

	"orca-ctl.invalid/orca-ctl/internal/environ"
)

// markers are the variables that describe the shell, supervisor or agent that a command was typed in. A provider that
// finds one assumes that it is part of that run: Claude Code then saves no transcript. They are listed by name, since
// the users' own settings share their prefixes.
var markers = []string{
	// The shell and its terminal.
	"_", "SHLVL", "OLDPWD", "TMUX", "TMUX_PANE", "STY", "ZELLIJ", "ZELLIJ_PANE_ID", "ZELLIJ_SESSION_NAME", "LINES", "COLUMNS",
	// orca-ctl.
	"ORCA_ENVIRONMENT", "ORCA_PAIRING_CODE", "ORCA_CTL_RUN", "ORCA_CTL_ASKPASS", "ORCA_CTL_ENDPOINT",
	// Claude Code.
	"AI_AGENT", "CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_JOB_DIR", "CLAUDE_AGENT_SDK_VERSION",
	"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
	"CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_HOST_SESSION_ID", "CLAUDE_CODE_SESSION_KIND", "CLAUDE_CODE_SESSION_ATTENDED",
	"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_INVOKED_SKILLS", "CLAUDE_CODE_SSE_PORT",
	// Codex.
	"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI", "CODEX_SHELL", "CODEX_VERSION", "CODEX_PERMISSION_PROFILE",
	"CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_NETWORK_PROXY_ACTIVE", "CODEX_INTERNAL_ORIGINATOR_OVERRIDE",
	"CODEX_MANAGED_BY_NPM", "CODEX_MANAGED_BY_PNPM", "CODEX_MANAGED_BY_BUN", "CODEX_MANAGED_PACKAGE_ROOT",
	// Cursor, gemini and opencode.
	"CURSOR_AGENT", "GEMINI_CLI", "OPENCODE", "OPENCODE_PID", "OPENCODE_RUN_ID", "OPENCODE_PROCESS_ROLE",
}

// companions lists, by marker, other variables that an agent sets but a user might set too. They are removed only if
// the marker is set. Each is a name, or a NAME=VALUE pair that must match exactly.
var companions = map[string][]string{
	"CLAUDECODE": {"GIT_EDITOR=true", "TRACEPARENT", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA"},
	"CODEX_CI":   {"NO_COLOR=1", "TERM=dumb", "COLORTERM=", "PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat"},
	"GEMINI_CLI": {"GEMINI_CLI_NO_RELAUNCH", "PAGER=cat", "GIT_PAGER=cat"},
	"OPENCODE":   {"AGENT=1"},
}

// withoutMarkers returns a copy of env with no trace of the run that it came from.
func withoutMarkers(env []string) []string {
	clean := environ.Unset(env, markers...)
	for marker, traces := range companions {
		if environ.Get(env, marker) != "" {
			clean = slices.DeleteFunc(clean, func(pair string) bool {
				return slices.Contains(traces, pair) || slices.Contains(traces, environ.Name(pair))
			})
		}
	}
	return clean
}
