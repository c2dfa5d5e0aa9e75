package daemon

import (
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestHostIsSplitOffABranchWithSlashes(t *testing.T) {
	isHost := func(name string) bool { return slices.Contains([]string{"gpu1", "lab/box"}, name) }
	for word, wanted := range map[string]api.Target{
		"gpu1/fix":             {Host: "gpu1", Session: "fix"},
		"gpu1/fix/login":       {Host: "gpu1", Session: "fix/login"},
		"lab/box/fix/login":    {Host: "lab/box", Session: "fix/login"},
		"ssh://me@far:22/fix/": {Host: "ssh://me@far:22", Session: "fix/"},
		"fix/login":            {},
		"ssh://far":            {},
	} {
		if got, _ := splitAtHost(word, isHost); got != wanted {
			t.Errorf("%s gives %+v", word, got)
		}
	}
}

func TestBranchPassesOverHelperSessions(t *testing.T) {
	on := &wire.Workspace{Branch: "fix/login"}
	found := onBranch([]wire.Session{
		{ID: "set-up", Workspace: on, Command: []string{"make"}, Verdict: wire.Exited, Tab: wire.Tab{Closed: true}},
		{ID: "orchestrator", Workspace: on, Role: wire.Orchestrator},
		{ID: "agent", Workspace: on, Host: "gpu1"},
		{ID: "agent", Workspace: on, Host: "alias"},
		{ID: "elsewhere"},
	}, "fix/login")
	if len(found) != 1 || found[0].ID != "agent" {
		t.Errorf("found %+v", found)
	}
}
