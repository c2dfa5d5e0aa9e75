package picker

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/paired"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestWatcherIsOfferedOnlyToAttach(t *testing.T) {
	m := &model{
		Actions: manage.Actions{Loop: loop.New(t.Context()), Client: &ops.Client{Client: &client.Client{Config: &config.Config{}}}},
		joined:  permit.Hosts{"desk": {Grant: paired.Grant{Scope: "watch"}}}, width: 79, height: 24,
	}
	screen := func() string { return ansi.Strip(m.View().Content) }
	host := api.Host{Name: "desk", Contact: api.Connected}
	if m.setHost(host); m.Asking() || strings.Contains(screen(), "New session") || strings.Contains(screen(), "Enter") {
		t.Fatalf("a host without sessions:\n%s", screen())
	}
	host.Sessions = []wire.Session{{ID: "s", Name: "fix", Verdict: wire.Exited, Scope: "watch"}}
	if m.setHost(host); !strings.HasSuffix(strings.Join(strings.Fields(screen()), " "), "exited Enter attach · q quit") {
		t.Errorf("the list:\n%s", screen())
	}
	for _, key := range "nctsxr" {
		if m.Update(tea.KeyPressMsg{Code: key, Text: string(key)}); m.Calls != 0 || m.Asking() || !strings.Contains(screen(), "needs the scope control") {
			t.Fatalf("%c made %d calls:\n%s", key, m.Calls, screen())
		}
	}
	m.Update(tea.KeyPressMsg{Code: tea.KeyDown})
	if m.Update(tea.KeyPressMsg{Code: tea.KeyEnter}); m.picked == nil {
		t.Errorf("nothing was picked:\n%s", screen())
	}
}
