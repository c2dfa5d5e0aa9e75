package ops

import (
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestEntriesAreRankedByCheckThenBySize(t *testing.T) {
	entry := func(name string, exitCode int, turn wire.State, lines int, seconds float64) RaceEntry {
		e := RaceEntry{Session: wire.Session{Name: name}, Standing: wire.Standing{Turn: turn, Seconds: seconds}, Changes: wire.Changes{Files: min(lines, 1), Added: lines}}
		if exitCode >= 0 {
			e.Check = &wire.CheckResult{ExitCode: exitCode}
		}
		return e
	}
	ranked := []RaceEntry{
		entry("small", 0, wire.StateCompleted, 5, 9),
		entry("quick", 0, wire.StateCompleted, 50, 1),
		entry("slow", 0, wire.StateCompleted, 50, 2),
		entry("did nothing", 0, wire.StateCompleted, 0, 1),
		entry("broke off", 0, wire.StateFailed, 1, 1),
		entry("no result", -1, wire.StateCompleted, 1, 1),
		entry("failed", 1, wire.StateCompleted, 1, 1),
	}
	for i := 1; i < len(ranked); i++ {
		if compareEntries(ranked[i-1], ranked[i]) >= 0 {
			t.Errorf("%q does not come before %q", ranked[i-1].Session.Name, ranked[i].Session.Name)
		}
	}
}

func TestEntriesGetDistinctNamesThatFit(t *testing.T) {
	var starts []Start
	var names []string
	long := strings.Repeat("x", 80)
	for _, model := range []string{"", "", "Opus[1m]", "org/model:v1.5", long, long} {
		names = append(names, entryName("fix", "claude", model, starts))
		starts = append(starts, Start{Session: wire.Start{Name: names[len(names)-1]}})
	}
	cut := "fix-claude-" + long[:50]
	if wanted := []string{"fix-claude", "fix-claude-2", "fix-claude-opus-1m", "fix-claude-org-model-v1-5", cut, cut + "-2"}; !slices.Equal(names, wanted) {
		t.Fatalf("got %q", names)
	}
}
