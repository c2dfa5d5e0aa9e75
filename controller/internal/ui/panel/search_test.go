package panel

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestSearchShowsMatchesAndOpensTheirSessions(t *testing.T) {
	m := open(t, t.TempDir())
	m.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	m.push(asking(1, 2))
	for _, key := range strings.Fields("F q u i t enter") {
		m.key(key)
	}
	wantScreen := func(parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(m.screen(), part) {
				t.Fatalf("the screen lacks %q:\n%s", part, m.screen())
			}
		}
	}
	wantScreen("Find: quit", "0 so far")
	results := m.view.(*searchView).results
	m.Update(loop.Outcome(func() {
		results.done, results.problems = true, []string{"gpu2 was not searched: no route"}
		results.matches = []wire.Match{
			{Host: "gpu1", Session: "gone", Name: "gone", Kind: wire.KindTool, Text: "quit \x1b[2J"},
			{Host: "gpu1", Session: "s2", Name: "s2", Kind: wire.KindText, Text: strings.Repeat("long ", 50) + "QUITE so"},
		}
	}))
	wantScreen("2 found", "gpu2 was not searched", "quit ␛[2J", "gpu1/s2 reply", "QUITE so")
	m.key("enter")
	wantScreen("has been removed")
	m.key("down")
	if m.key("enter"); m.view != m.tab || m.tab.id != "s2" {
		t.Fatalf("the match was not opened:\n%s", m.screen())
	}
	m.key("leave")
	wantScreen("2 found")
	if m.key("esc"); m.view != m.sessions {
		t.Errorf("Esc did not go back:\n%s", m.screen())
	}
}
