package panel

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/paired"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/chat"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// These tests drive the model and run none of its commands, so that they choose
// the moment of each key and each arrival. The whole program is tested in testenv.

func open(t *testing.T, state string) *model {
	l := loop.New(t.Context())
	l.Close() // So that nothing is read.
	return newModel(l, &ops.Client{Client: &client.Client{Config: &config.Config{Paths: config.Paths{State: state}}}}, defaultKeys())
}

func (m *model) push(hosts ...api.Host) {
	m.Update(loop.Outcome(func() { m.setFleet(gather(hosts)) }))
}

func (m *model) key(name string) {
	press := tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
	if code, named := map[string]rune{"tab": tea.KeyTab, "enter": tea.KeyEnter, "esc": tea.KeyEscape, "down": tea.KeyDown, "pgdown": tea.KeyPgDown}[name]; named {
		press = tea.KeyPressMsg{Code: code}
	} else if name == "leave" {
		press = tea.KeyPressMsg{Code: ']', Mod: tea.ModCtrl}
	}
	m.Update(press)
}

// arrive does what the reading of the selected request would.
func (m *model) arrive(detail string) {
	m.Update(loop.Outcome(func() { m.inbox.card.request = &wire.Request{Kind: wire.RequestApproval, Detail: detail} }))
}

func (m *model) screen() string { return ansi.Strip(m.View().Content) }

// asking gives a host with a request in each of some sessions, which are older the lower their number.
func asking(numbers ...int) api.Host {
	host := api.Host{Name: "gpu1", Contact: api.Connected}
	for _, n := range numbers {
		id := fmt.Sprint("s", n)
		host.Sessions = append(host.Sessions, wire.Session{
			ID: id, Name: id, Host: "gpu1", Route: wire.Structured, Verdict: wire.Live, HolderPID: 1, Activity: wire.NeedsInput,
			Pending: []wire.Pending{{ID: "r1", Kind: wire.RequestApproval, Time: time.Unix(int64(n), 0)}},
		})
	}
	return host
}

func TestKeyDecidesOnlyTheRequestThatWasSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t, t.TempDir())
		wantDecided := func(when, keys string) {
			t.Helper()
			if m.key("y"); fmt.Sprint(m.inbox.handled) != keys {
				t.Fatalf("%s, the decided are %v:\n%s", when, m.inbox.handled, m.screen())
			}
		}
		m.push(asking(2, 3))
		m.key("tab")
		time.Sleep(time.Hour)
		wantDecided("before the request has been read", "map[]")
		m.arrive("ls")
		time.Sleep(chat.AnswerDelay)

		m.push(asking(3))
		m.arrive("rm -r x")
		for range 20 {
			time.Sleep(chat.AnswerDelay / 2)
			wantDecided("with the key held, after another has taken its place", "map[]")
		}
		time.Sleep(chat.AnswerDelay)
		m.key("?")
		time.Sleep(time.Hour)
		m.key("esc")
		wantDecided("just after it was out of sight", "map[]")

		time.Sleep(chat.AnswerDelay)
		m.push(asking(1, 3))
		wantDecided("after an older one has arrived", "map[s3/r1:true]")
		if m.key("y"); m.Calls != 1 {
			t.Errorf("%d answers were sent", m.Calls)
		}
	})
}

func TestSelectionStaysWithItsSession(t *testing.T) {
	m := open(t, t.TempDir())
	m.push(asking(2, 3))
	m.key("j")
	m.push(asking(0, 1, 2, 3))
	if m.key("s"); !strings.Contains(m.screen(), "Stop gpu1/s3") {
		t.Errorf("another session is asked about:\n%s", m.screen())
	}
}

func TestTwoNamesOfOneMachineShowASessionOnce(t *testing.T) {
	m := open(t, t.TempDir())
	lost := asking(1)
	lost.Name, lost.Contact, lost.Sessions[0].Verdict = "alias", api.Unreachable, wire.Unverifiable
	m.push(lost, asking(1))
	if screen := m.screen(); strings.Count(screen, "/s1") != 1 || !strings.Contains(screen, "gpu1/s1") || !strings.Contains(screen, "Inbox 1") {
		t.Errorf("the screen:\n%s", screen)
	}
}

func TestEveryScreenFitsAndIsHarmless(t *testing.T) {
	state := t.TempDir()
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "word ", "日本語", "🎉", "\x1b[2J", "\x1b]0;x\a", "\n", "\t", "\u009b", strings.Repeat("long", 20)}), 0, 5),
		func(parts []string) string { return strings.Join(parts, "") })
	keys := rapid.SampledFrom(strings.Fields("j k G tab enter esc down pgdown leave ? / n t s x g f . c u J y d m M N a ] [ b"))
	rapid.Check(t, func(r *rapid.T) {
		m := open(t, state)
		width, height := rapid.SampledFrom([]int{20, 40, 63, 64, 100, 250}).Draw(r, "width"), rapid.IntRange(6, 40).Draw(r, "height")
		m.Update(tea.WindowSizeMsg{Width: width, Height: height})
		for i := range 30 {
			if i%10 == 0 {
				host, said := asking([]int{1, 2, 3, 4, 5}[:rapid.IntRange(0, 5).Draw(r, "sessions")]...), text.Draw(r, "text")
				if rapid.Bool().Draw(r, "down") {
					host.Contact, host.Reason = api.Unreachable, said+"."
				}
				for i := range host.Sessions {
					s := &host.Sessions[i]
					s.Name, s.Tab.Title, s.Cwd, s.Last, s.Provider, s.Pending[0].Summary = said, text.Draw(r, "title"), said, said, said, said
					if s.Workspace = (&wire.Workspace{Branch: said, Path: said}); i%2 == 1 {
						s.Route, s.Reason, s.Pending, s.News = wire.Terminal, said, nil, &wire.Item{ID: "n1", Kind: wire.ItemKind(said), Summary: said}
					}
				}
				m.push(host)
			} else if m.key(keys.Draw(r, "key")); m.view == m.inbox && len(m.inbox.items) > 0 && m.inbox.items[m.inbox.at].Request() {
				m.arrive(text.Draw(r, "detail"))
			}
			if len(m.frame.Lines) != height {
				r.Fatalf("%d lines:\n%s", len(m.frame.Lines), m.screen())
			}
			for _, line := range m.frame.Lines {
				if look.Width(line) > width || strings.ContainsAny(line, "\a\n\t\u009b") || strings.Contains(line, "\x1b[2J") {
					r.Fatalf("the line %q in:\n%s", line, m.screen())
				}
			}
		}
	})
}

func TestOrchestratorStaysInTheBackground(t *testing.T) {
	m := open(t, t.TempDir())
	host := asking(1, 2)
	host.Sessions[0].Role, host.Sessions[1].Pending, host.Sessions[1].Activity = wire.Orchestrator, nil, wire.Idle
	m.place.Selected, m.place.View = "s1", "tab"
	if m.push(host); m.view != m.sessions || m.sessions.selected().key != "s2" {
		t.Errorf("the first screen:\n%s", m.screen())
	}
	m.key("enter")
	m.do("next_tab")
	m.do("intake")
	if m.proceed(); !strings.Contains(m.screen(), "to gpu1/s2") {
		t.Errorf("the composer's target:\n%s", m.screen())
	}
	if help := strings.Join((&helpView{model: m}).lines(200), "\n"); strings.Contains(m.screen()+help, "Intake") || strings.Contains(help, "ticket") {
		t.Errorf("a workspace without tickets shows their keys:\n%s\n%s", m.screen(), help)
	}
}

func TestGoIsOnlyForTheWordingThatWasSeen(t *testing.T) {
	m := open(t, t.TempDir())
	write := func(at int64) {
		host := asking(1)
		host.Sessions[0].Pending, host.Sessions[0].Tickets = nil, []wire.Item{{ID: "T-1", Kind: wire.ItemTicket, Time: time.Unix(at, 0)}}
		m.push(host)
		m.inbox.card.ticket = &wire.Ticket{ID: "T-1"}
	}
	m.key("tab")
	write(1)
	m.key(">")
	write(2)
	if m.key("y"); m.Calls != 0 || !strings.Contains(m.screen(), "has changed") {
		t.Fatalf("after an edit:\n%s", m.screen())
	}
	for _, key := range []string{">", "y", ">", "y"} {
		m.key(key)
	}
	if m.Calls != 1 {
		t.Errorf("Go was given %d times", m.Calls)
	}
}

func TestTwoPanelsKeepEachOthersDrafts(t *testing.T) {
	state := t.TempDir()
	panels := []*model{open(t, state), open(t, state)}
	for i, m := range panels {
		m.push(asking(1, 2))
		m.showTab(fmt.Sprint("s", i+1))
		m.proceed()
		m.Update(tea.PasteMsg{Content: fmt.Sprint("draft ", i+1)})
	}
	// The second is on its way when its panel ends.
	panels[1].key("enter")
	for _, m := range panels {
		m.saveOnExit()
	}
	m := open(t, state)
	m.push(asking(1, 2))
	if screen := m.screen(); !strings.Contains(screen, "❯ draft 2") || !strings.Contains(screen, "may or may not") || m.previews.busy() {
		t.Errorf("the tab that was left:\n%s", screen)
	}
	m.do("next_tab")
	if m.proceed(); !strings.Contains(m.screen(), "❯ draft 1") {
		t.Errorf("the other tab:\n%s", m.screen())
	}
}

func TestNewerStateIsLeftAloneAndDamagedStateIsKept(t *testing.T) {
	for content, keptAs := range map[string]string{`{"version":2,"state":[]}`: "panel.json", `{"version":1,"sta`: "panel.json.damaged"} {
		state := t.TempDir()
		if err := os.WriteFile(filepath.Join(state, "panel.json"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		m := open(t, state)
		if !strings.Contains(m.Notice, keptAs) {
			t.Errorf("the notice is %q", m.Notice)
		}
		m.push(asking(1))
		m.key("g")
		err := m.store.flush()
		if kept, _ := os.ReadFile(filepath.Join(state, keptAs)); string(kept) != content || (err != nil) != (keptAs == "panel.json") {
			t.Errorf("%s holds %q after a save that gave %v", keptAs, kept, err)
		}
	}
}

func TestRebinding(t *testing.T) {
	load := func(text string) (keymap, error) {
		path := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(path, []byte("[keys]\r\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := config.Load(config.Paths{File: path})
		if err != nil {
			return nil, err
		}
		return bind(c)
	}
	keys, err := load("Stop = 'x'\r\nnew = ['CMDORCTRL+N', 'shift-n', 'Alt-Ctrl--', 'PageDown']\r\nclose = []")
	if err != nil {
		t.Fatal(err)
	}
	for key, wanted := range map[string]action{"x": "stop", "s": "", "ctrl+n": "new", "N": "new", "ctrl+alt+-": "new", "pgdown": "new", "c": "", "t": "rename"} {
		if got := keys.find(inFleet, key); got != wanted {
			t.Errorf("%s does %q, not %q", key, got, wanted)
		}
	}
	for text, wanted := range map[string]string{
		"halt = 'x'": `no action "halt"`, "stop = 'Hyper+x'": `config.toml:2: "Hyper"`, "stop = ['x', 'banana']": `config.toml:2: "banana" is not a key`,
		"stop = ''": "is not a key", "stop = 'x'\nnew = 'x'": "new and stop both have the key x", "leave = 'q'": "add Ctrl or Alt",
	} {
		if _, err := load(text); wire.CodeOf(err) != wire.CodeBadConfig || !strings.Contains(err.Error(), wanted) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestHelpShowsCmdOnlyWhereTheTerminalReportsIt(t *testing.T) {
	m, onMacOS := open(t, t.TempDir()), new(config.Config)
	onMacOS.Keys = map[string]config.Keys{"new": {{Presses: []string{"ctrl+n", "super+n"}}}}
	var err error
	if m.keys, err = bind(onMacOS); err != nil {
		t.Fatal(err)
	}
	m.Update(tea.WindowSizeMsg{Width: 200, Height: 80})
	m.key("?")
	for flags, wanted := range []string{"Ctrl-N ", "Cmd-N Ctrl-N "} {
		m.Update(tea.KeyboardEnhancementsMsg{Flags: flags})
		if screen := m.screen(); !strings.Contains(screen, wanted) || strings.Contains(screen, "Cmd") != (flags != 0) {
			t.Errorf("want %q in\n%s", wanted, screen)
		}
		for _, press := range []string{"ctrl+n", "super+n"} {
			if got := m.keys.find(inFleet, press); got != "new" {
				t.Errorf("%s does %q", press, got)
			}
		}
	}
}

func TestPairedDeviceIsOfferedOnlyItsScope(t *testing.T) {
	for _, scope := range []string{"watch", "answer"} {
		synctest.Test(t, func(t *testing.T) {
			m, host := open(t, t.TempDir()), asking(1)
			m.Update(tea.WindowSizeMsg{Width: 200, Height: 80})
			host.Sessions[0].Scope, host.Sessions[0].News = scope, &wire.Item{ID: "n", Time: time.Unix(2, 0)}
			m.push(host)
			offers := func(wanted bool, texts ...string) {
				t.Helper()
				for _, text := range texts {
					if strings.Contains(m.screen(), text) != wanted {
						t.Errorf("%s is offered %q: %v\n%s", scope, text, !wanted, m.screen())
					}
				}
			}
			refused := func(keys, need string) {
				t.Helper()
				for key := range strings.FieldsSeq(keys) {
					if m.key(key); m.Calls != 0 || m.Asking() || !strings.Contains(m.Notice, "paired to "+scope+" only; that needs the scope "+need) {
						t.Fatalf("%s made %d calls:\n%s", key, m.Calls, m.screen())
					}
				}
			}
			offers(false, "n new", "s stop", "t rename", "c close")
			refused("n d t K J c u s r x", "control")
			m.key("?")
			offers(false, "[stop]", "[new_tab]", "[tab_diff]", "In a review", "steer")
			offers(true, "[search]")
			offers(scope == "answer", "[approve]", "[dismiss]")
			m.key("esc")

			m.key("tab")
			m.arrive("ls")
			time.Sleep(chat.AnswerDelay)
			m.proceed()
			if offers(scope == "answer", "y approve", "n deny"); scope == "watch" {
				refused("y N a m M", "answer")
			}
			m.key("enter")
			if marked := m.Calls > 0; marked != (scope == "answer") {
				t.Errorf("%s has marked the news as seen: %v", scope, marked)
			}
			offers(false, "Ctrl-T new", "Alt-V review")
		})
	}
}

func TestNewSessionLeavesOutHostsThatWouldRefuse(t *testing.T) {
	state := t.TempDir()
	for name, grant := range map[string]paired.Grant{"watched": {Scope: "watch"}, "limited": {Scope: "control", Sessions: []string{"s"}}, "whole": {Scope: "control"}} {
		if err := paired.In(state).Add(name, paired.Joined{Grant: grant}); err != nil {
			t.Fatal(err)
		}
	}
	m := open(t, state)
	m.push(asking(1), api.Host{Name: "watched", Way: api.Way{Destination: "paired:watched"}}, api.Host{Name: "limited"}, api.Host{Name: "whole"})
	if m.key("n"); !strings.Contains(m.screen(), "Host        [gpu1] whole ") || strings.Contains(m.screen(), "watched") {
		t.Errorf("the form:\n%s", m.screen())
	}
}
