package mcp

import "testing"

func TestAdviceNamesNoCommandLine(t *testing.T) {
	for message, want := range map[string]string{
		"there is no session a; `orca-ctl ps gpu1` lists them":                "there is no session a; list_sessions lists them",
		"the set-up failed; see `orca-ctl logs gpu1/setup`":                   "the set-up failed; see gpu1/setup with the read tool",
		"a has exited; resume it with `orca-ctl resume a`":                    "a has exited",
		"the name is in use; choose another, or remove it with --force; done": "the name is in use; choose another; done",
		"there is no such provider; add it to config.toml":                    "there is no such provider",
	} {
		if got := forAgent(message); got != want {
			t.Errorf("%q becomes %q, not %q", message, got, want)
		}
	}
}
