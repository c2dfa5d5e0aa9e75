package page

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/wire"
)

const markup = `"'><script>x</script>`

// filled returns a value with markup in each of its texts, and something in each of its lists and pointers.
func filled[T any]() (value T) {
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		switch {
		case !v.CanSet():
		case v.Kind() == reflect.String:
			v.SetString(markup)
		case v.CanInt():
			v.SetInt(2)
		case v.Kind() == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case v.Kind() == reflect.Struct:
			for _, field := range v.Fields() {
				fill(field)
			}
		}
	}
	fill(reflect.ValueOf(&value).Elem())
	return value
}

func TestAllThatAHostSaysStaysText(t *testing.T) {
	row := sessionRow{Placed: filled[api.Placed]()}
	row.Scope, row.Queue[0].State, row.MovedTo, row.Move = "", wire.StateQueued, nil, nil
	asking := card{Item: filled[inbox.Item](), Row: row, Whole: filled[*wire.Request](), MayAnswer: true}
	news := asking
	news.Whole = nil
	groups := []sessionGroup{{markup, []sessionRow{row}}}
	inboxPage := home{Outages: filled[[]api.Host](), Needs: []card{asking}, News: []card{news}, Dismissible: []card{news, news}, Groups: groups, Filter: markup, MoreRows: 1}
	screens := map[string]any{
		"nav": navigation{Groups: groups}, "home-needs": inboxPage, "home-sessions": inboxPage,
		"recap": filled[recap](), "usage": filled[usage](), "search": filled[searchPage](), "start": filled[startForm](),
		"start-trust": filled[trustQuestion](), "terminal-row": filled[terminalRow](), "failure": filled[failure](),
		"revert": filled[*revertForm](), "reverted": filled[revertOutcome](), "problem": "run `" + markup + "`",
	}
	check := func(name string, data any) {
		if html := render(name, data); strings.Contains(html, "<script") || strings.Contains(html, "render-error") || !strings.Contains(html, "script") {
			t.Errorf("%s gives %s", name, html)
		}
	}
	for name, data := range screens {
		check(name, data)
	}
	for _, verdict := range []wire.Verdict{wire.Live, wire.Exited, wire.Unverifiable} {
		for _, row.Route = range []wire.Route{wire.Structured, wire.Terminal} {
			row.Verdict = verdict
			for _, name := range []string{"session-head", "session-status", "session-dock"} {
				check(name, sessionPage{sessionRow: row, v: &view{grant: share.Grant{Scope: share.Control}}})
			}
		}
	}
}

func TestSessionsAreGroupedByWhoStartedThem(t *testing.T) {
	host := api.Host{Name: "gpu1", Sessions: []wire.Session{
		{Name: "ended", Verdict: wire.Exited},
		{Name: "closed", Verdict: wire.Live, Tab: wire.Tab{Closed: true}},
		{Name: "worker", Verdict: wire.Live, Owner: "mcp:boss"},
		{Name: "asking", Verdict: wire.Live, Pending: []wire.Pending{{Kind: wire.RequestApproval}}},
		{Name: "newest", Verdict: wire.Live, Created: time.Now()},
	}}
	for i := range host.Sessions {
		host.Sessions[i].ID = fmt.Sprint(i)
	}
	boss := ops.StartedBy(&host.Sessions[2])
	for filter, want := range map[string]string{"": ": asking newest; " + boss + ": worker; 1 more", "GPU1 clos": ": closed; 0 more", "boss": boss + ": worker; 0 more"} {
		groups, more := groupSessions(api.Sessions([]api.Host{host}), filter, 3)
		var got strings.Builder
		for _, group := range groups {
			got.WriteString(group.StartedBy + ":")
			for _, row := range group.Rows {
				got.WriteString(" " + row.Name)
			}
			got.WriteString("; ")
		}
		if got := fmt.Sprint(got.String(), more, " more"); got != want || boss == "" {
			t.Errorf("the filter %q gives %q, not %q", filter, got, want)
		}
	}
}

func TestSessionScreenSaysWhatIsTrueOfIt(t *testing.T) {
	until, git := time.Now(), &wire.Workspace{Kind: wire.WorkspaceGit}
	for _, c := range []struct {
		template   string
		session    wire.Session
		has, lacks string
	}{
		{"session-head", wire.Session{Owner: "mcp:boss"}, "started by boss", ""},
		{"card", wire.Session{Owner: "mcp:boss"}, "Started by boss", ""},
		{"session-head", wire.Session{Provider: "claude"}, "/rewind", "/land"},
		{"session-head", wire.Session{Provider: wire.ProviderTerminal, Workspace: git}, "/land", "/rewind"},
		{"session-head", wire.Session{Activity: wire.Idle, News: &wire.Item{Kind: wire.ItemFailed}}, "dot bad", "dot good"},
		{"session-status", wire.Session{Hold: &wire.Hold{Reason: wire.HoldRateLimited, Until: until}}, "goes on by itself", "resets"},
		{"session-status", wire.Session{Hold: &wire.Hold{Reason: wire.HoldRateLimited, Until: until, Item: new(wire.Item)}}, "resets", "by itself"},
	} {
		c.session.Verdict = wire.Live
		row := sessionRow{Placed: api.Placed{Session: &c.session, On: new(api.Host)}}
		var data any = sessionPage{sessionRow: row, v: &view{grant: share.Grant{Scope: share.Control}}}
		if c.template == "card" {
			data = card{Row: row}
		}
		if html := render(c.template, data); !strings.Contains(html, c.has) || c.lacks != "" && strings.Contains(html, c.lacks) {
			t.Errorf("%s should have %q and not %q: %s", c.template, c.has, c.lacks, html)
		}
	}
}

func TestAdviceShowsItsCommandsAsCode(t *testing.T) {
	for message, want := range map[string]string{"run `a <b>` or `c`": "run <code>a &lt;b&gt;</code> or <code>c</code>", "one ` alone": "one ` alone"} {
		if got := string(advice(message)); got != want {
			t.Errorf("%q gives %q", message, got)
		}
	}
}

func TestEmptyRecapSpeaksOnlyForHostsThatAnswered(t *testing.T) {
	if html := render("recap", recap{Unanswered: []api.Host{{Name: "gpu1"}}}); strings.Contains(html, "up to date") || !strings.Contains(html, "hosts that answered") {
		t.Errorf("the recap is %s", html)
	}
}
