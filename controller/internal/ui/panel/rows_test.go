package panel

import (
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// idle gives a host with quiet sessions s1, s2 and so on.
func idle(count int) api.Host {
	host := asking([]int{1, 2, 3, 4, 5, 6}[:count]...)
	for i := range host.Sessions {
		host.Sessions[i].Pending, host.Sessions[i].Activity = nil, wire.Idle
	}
	return host
}

func (m *model) wantScreen(t *testing.T, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(m.screen()) {
		t.Errorf("want %s in\n%s", pattern, m.screen())
	}
}

func TestRequestsComeBeforeNews(t *testing.T) {
	m, host := open(t, t.TempDir()), idle(4)
	host.Sessions[0].News = &wire.Item{ID: "n", Kind: wire.ItemFinished, Time: time.Unix(1, 0)}
	host.Sessions[1].News, host.Sessions[1].Tab.Closed = &wire.Item{ID: "n", Kind: wire.ItemFailed, Time: time.Unix(2, 0)}, true
	m.push(host)
	if m.wantScreen(t, `News.*✗ gpu1/s2.*✓ gpu1/s1.*gpu1.*○ s3`); strings.Contains(m.screen(), "Needs you") {
		t.Errorf("news needs a person:\n%s", m.screen())
	}
	m.key("tab")
	m.key("tab")
	host = api.Host{Name: host.Name, Contact: host.Contact, Sessions: append(asking(9).Sessions, host.Sessions...)}
	m.push(host)
	m.wantScreen(t, `Needs you.*◆ gpu1/s9.*News.*s2`)
	m.key("tab")
	m.wantScreen(t, `❯ ◆ gpu1/s9.*✗ gpu1/s2.*✓ gpu1/s1`)
}

func TestSessionsThatAnAgentStartedAreGroupedUnlessTheyNeedAPerson(t *testing.T) {
	m, host := open(t, t.TempDir()), idle(4)
	m.Update(tea.WindowSizeMsg{Width: 200, Height: 40})
	host.Sessions = append(asking(9).Sessions, host.Sessions...)
	for i, owner := range []string{"mcp:boss", "mcp:boss", "mcp:boss", "mcp:another", "a program"} {
		host.Sessions[i].Owner = owner
	}
	host.Sessions[1].News = &wire.Item{ID: "n", Kind: wire.ItemFinished, Time: time.Unix(1, 0)}
	m.push(host)
	m.wantScreen(t, `Needs you.*◆ gpu1/s9.*Started by another.*gpu1/s3.*Started by boss.*✓ gpu1/s1.*gpu1/s2.*gpu1 · 4 sessions above.*○ s4`)
	m.wantScreen(t, `started by boss`)
}

func TestOnlyAHoldThatWaitsForAPersonNeedsOne(t *testing.T) {
	m, host := open(t, t.TempDir()), idle(2)
	host.Sessions[0].Hold = &wire.Hold{Reason: wire.HoldRateLimited, Until: time.Now().Add(time.Hour)}
	host.Sessions[1].Hold = &wire.Hold{Reason: wire.HoldFailed, Item: &wire.Item{ID: "n", Kind: wire.ItemFailed}}
	host.Sessions[0].InTurn, host.Sessions[1].InTurn = true, true
	m.push(host)
	m.wantScreen(t, `Needs you.*! gpu1/s2.*held behind a turn.*gpu1 · 1 session above.*! s1.*held by a usage limit until`)
}

func TestFailureStaysMarkedWhileTheSessionGoesOnOrEnds(t *testing.T) {
	m, host := open(t, t.TempDir()), idle(2)
	for i := range host.Sessions {
		host.Sessions[i].News = &wire.Item{ID: "n", Kind: wire.ItemFailed, Summary: []string{"overloaded", `{"error":{"message":"overloaded"}}`}[i]}
	}
	host.Sessions[0].Activity, host.Sessions[1].Verdict = wire.Working, wire.Exited
	m.push(host)
	m.wantScreen(t, `✗ gpu1/s1 +working.*A turn failed: overloaded.*✗ gpu1/s2 +exited.*A turn failed: overloaded`)
}

func TestRowSaysWhereAndHowMuchAndGivesEvidenceOnlyIfWanted(t *testing.T) {
	for _, width := range []int{80, 300} {
		m, host := open(t, t.TempDir()), idle(2)
		m.Update(tea.WindowSizeMsg{Width: width, Height: 24})
		s := &host.Sessions[0]
		s.Cwd, s.Workspace = "/w/app.worktrees/x/src", &wire.Workspace{Repo: "/w/app", Branch: "fix/login"}
		s.Changes, s.Last, s.Updated, s.Evidence = &wire.Changes{Files: 1, Added: 12, Removed: 3}, "- **All** pass.", time.Now().Add(-5*time.Hour), "pid 7 runs"
		host.Sessions[1].Verdict, host.Sessions[1].Evidence = wire.Exited, "pid 8 was killed"
		m.push(host)
		for _, text := range []string{`app \(fix/login\)`, `\+12 -3`, ` 5h`, ` All pass\.`, "pid 8 was killed"} {
			m.wantScreen(t, text)
		}
		if strings.Contains(m.screen(), "pid 7") {
			t.Errorf("evidence for a live session:\n%s", m.screen())
		}
		m.key("v")
		m.wantScreen(t, "gpu1/s1 is live: pid 7 runs")
	}
}

func TestTabBarLeavesOutEndedSessionsAndCommands(t *testing.T) {
	m, host := open(t, t.TempDir()), idle(4)
	host.Sessions[1].Verdict, host.Sessions[2].Command = wire.Exited, []string{"make"}
	m.push(host)
	m.key("enter")
	m.wantScreen(t, `─\[○ gpu1/s1\] ○ s4 ─`)
	m.showTab("s2")
	m.proceed()
	m.wantScreen(t, `─ ○ s1 \[■ gpu1/s2\] ○ s4 ─`)
}
