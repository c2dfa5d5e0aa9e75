package morning

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

var now = time.Date(2025, 3, 14, 8, 0, 0, 0, time.UTC)

func TestUnknownCostGetsNoFigure(t *testing.T) {
	lines := Days([]ops.UsageDay{{Spent: wire.Spent{CostUSD: new(1.5)}}, {Spent: wire.Spent{InputTokens: 9, CostUnknown: true}}})
	for i, want := range []string{"  $1.50", "  unknown", "  $1.50 + unknown"} {
		if !strings.HasSuffix(lines[i+1], want) {
			t.Errorf("%q does not end with %q", lines[i+1], want)
		}
	}
}

func TestOnlyAWindowsNewestReportWarnsAndOnlyUntilItResets(t *testing.T) {
	report := func(used float64, seen time.Duration) api.Placed {
		limit := wire.Limit{Provider: "claude", Window: "five_hour", Used: used, Resets: now.Add(time.Hour), Seen: now.Add(seen)}
		return api.Placed{Session: &wire.Session{Limits: []wire.Limit{limit}}, On: &api.Host{Name: "gpu1"}}
	}
	for _, row := range []struct {
		reports []api.Placed
		later   time.Duration
		want    string
	}{
		{[]api.Placed{report(0.1, -time.Hour), report(0.85, 0)}, 0, "! claude 5h 85% until 09:00"},
		{[]api.Placed{report(0.1, 0), report(0.85, -time.Hour)}, 0, "claude 5h 10%"},
		{[]api.Placed{report(1, 0)}, 2 * time.Hour, ""},
	} {
		if text, warning := Fullest(LimitsOf(row.reports), now.Add(row.later)); ansi.Strip(text) != row.want || warning != strings.HasPrefix(row.want, "!") {
			t.Errorf("got %q, %v; want %q", text, warning, row.want)
		}
	}
}

func TestAHostsTextAndFiguresAreHarmless(t *testing.T) {
	const evil = "\x1b]0;title\a\n"
	heading, lines := Recap(wire.Recap{
		Name: evil, Provider: evil, Verdict: evil, Ending: evil, Last: evil, Incomplete: evil,
		Waiting: []wire.Item{{Kind: evil, Summary: evil}}, Hold: &wire.Hold{Reason: evil},
	}, now)
	lines = append(lines, Meters([]wire.Limit{{Provider: evil, Account: evil, Window: evil, Used: 1e300, Seen: now}, {Provider: evil, Used: -1, Seen: now}}, now)...)
	lines = append(lines, Unanswered([]api.Host{{Reason: evil}})...)
	for _, line := range append(lines, heading) {
		if strings.Contains(line, "\x1b]") || strings.ContainsAny(line, "\a\n") {
			t.Errorf("%q has a control character", line)
		}
	}
}
