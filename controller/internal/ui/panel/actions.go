package panel

import (
	"context"
	"fmt"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// actOn reports whether an action means something for a row.
func (m *model) actOn(r row, a action) bool {
	switch {
	case r.host == nil:
		return false
	case down(r.host) && (a == "resume" || a == "open" && r.session.Session == nil):
		m.connect(r.host)
		return true
	case r.session.Session == nil:
		return m.actOnHost(r.host, a)
	case a == "open":
		m.open(r.session)
		return true
	case a == "diff":
		m.showReview(r.session)
		return true
	case a == "evidence":
		m.Notice = plain.Line(fmt.Sprintf("%s is %s: %s", label(r.session.Session), r.session.Verdict, r.session.Evidence))
		return true
	}
	s := *r.session.Session
	change := map[action]func(wire.Session){
		"rename": m.Rename, "rewind": m.Rewind, "stop": m.Stop, "resume": m.Resume, "remove": m.Remove, "close": m.closeTab,
		"move_up": func(s wire.Session) { m.move(s, -1) }, "move_down": func(s wire.Session) { m.move(s, 1) },
	}[a]
	if change != nil && m.linked(r.host) {
		change(s)
	}
	return change != nil
}

func (m *model) actOnHost(host *api.Host, a action) bool {
	switch name := host.Name; a {
	case "open":
		m.do("new")
	case "remove":
		m.Confirm("Forget "+plain.Line(name)+"? Its sessions go on.", func() {
			m.Request("Forgetting "+name, func(ctx context.Context) error { return m.Client.DropHost(ctx, name) }, nil)
		})
	default:
		return false
	}
	return true
}

// linked warns if a host is down. A command must not wait for the link, and take effect when nobody expects it.
func (m *model) linked(host *api.Host) bool {
	if down(host) {
		m.Warn("Not done: there is no link to " + host.Name + ". Try again when it is back.")
	}
	return !down(host)
}

// connect dials now. If a question may come, the terminal is free for it.
func (m *model) connect(host *api.Host) {
	name := host.Name
	dial := func(ctx context.Context, c *ops.Client) error {
		_, err := c.Connect(ctx, name, dialTimeout)
		return err
	}
	if m.prompter.Ask == nil || !look.NeedsSecret(*host) {
		m.Request("Connecting to "+name, func(ctx context.Context) error { return dial(ctx, m.Client) }, nil)
		return
	}
	prompter := m.Client.Quiet()
	prompter.Ask = m.prompter.Ask
	m.outside(func() error { return dial(m.Loop.Context(), prompter) })
}

// outside releases the terminal while run runs.
func (m *model) outside(run func() error) {
	m.Loop.Outside(run, func(err error) {
		if m.inbox.disarm(); err != nil {
			m.Warn(err.Error())
		}
	})
}

// open shows a chat in its tab, and a running terminal on the whole screen.
func (m *model) open(s api.Placed) {
	if s.Route != wire.Terminal || s.Verdict == wire.Exited || down(s.On) {
		m.showTab(s.ID)
		return
	}
	m.sessions.choose(s.ID)
	m.attach(*s.Session)
}

func (m *model) attach(s wire.Session) {
	if s.News != nil && permit.Has(&s, permit.Answer) {
		m.ChangeTab(s, wire.TabChange{Seen: s.News.ID}, nil)
	}
	m.outside(func() error {
		_, err := termview.Run(m.Loop.Context(), m.Client, s, m.terminals)
		return err
	})
}

func (m *model) closeTab(s wire.Session) {
	if m.ChangeTab(s, wire.TabChange{Closed: new(!s.Tab.Closed)}, nil); !s.Tab.Closed {
		m.place.Closed = s.ID
		m.Notice = look.Faint.On("Closed "+plain.Line(s.Name)+", which stops nothing. ") + look.Key(m.keys.name("reopen"), "reopens it.")
	}
}

func (m *model) reopen() {
	s, found := m.byID[m.place.Closed]
	if !found || !s.Tab.Closed {
		m.Warn("No tab to reopen; " + m.keys.name("show_closed") + " shows all that are closed.")
	} else if m.linked(s.On) {
		m.ChangeTab(*s.Session, wire.TabChange{Closed: new(false)}, nil)
	}
}

// tabs lists those of the tab bar in their order: the open ones that are neither ended nor a command,
// and the one with this id in any case.
func (m *model) tabs(id string) (tabs []api.Placed, at int) {
	return m.openTabs(id, func(s api.Placed) bool {
		return s.Verdict == wire.Exited || s.LastKnown != nil && s.LastKnown.Verdict == wire.Exited || len(s.Command) > 0
	})
}

// openTabs lists the one with this id, and the open ones that are neither in the background nor skipped.
func (m *model) openTabs(id string, skip func(api.Placed) bool) (tabs []api.Placed, at int) {
	tabs = slices.DeleteFunc(slices.Clone(m.fleet.sessions), func(s api.Placed) bool { return (s.Tab.Closed || isOrchestrator(s) || skip(s)) && s.ID != id })
	return tabs, slices.IndexFunc(tabs, func(s api.Placed) bool { return s.ID == id })
}

// move puts a tab just past its neighbour, so that no other has to change.
func (m *model) move(s wire.Session, by int) {
	tabs, at := m.openTabs(s.ID, func(api.Placed) bool { return false })
	beside := func(i int) bool { return i >= 0 && i < len(tabs) && tabs[i].On == tabs[at].On }
	if !beside(at + by) {
		return
	}
	passed := tabs[at+by].Tab.Order
	order := passed + float64(by)
	if beside(at+2*by) && tabs[at+2*by].Tab.Order != passed {
		order = (passed + tabs[at+2*by].Tab.Order) / 2
	}
	m.ChangeTab(s, wire.TabChange{Order: &order}, nil)
}

// newSession offers the selected host first, or else the one used last. Some host must allow it.
func (m *model) newSession() {
	if len(m.hosts) == 0 {
		m.show(newHostsView(m))
		return
	}
	var names []string
	for _, host := range m.hosts {
		if m.joined.HostRefusal(&host) == "" {
			names = append(names, host.Name)
		}
	}
	slices.Sort(names)
	first := m.place.Host
	if r := m.sessions.selected(); r.host != nil && (r.session.Session == nil || first == "") {
		first = r.host.Name
	}
	m.NewSession(manage.FormOptions{
		Hosts: names, Host: names[max(slices.Index(names, first), 0)], Last: m.store.now.Choices,
		Chosen: func(host string, choices manage.Choices) {
			m.place.Host = host
			m.store.change(func(s *state) { s.Choices[host] = choices })
		},
		Open: m.openStarted,
	})
}

func (m *model) newSessionLike(s api.Placed) {
	if !manage.CanStartLike(s.Session) {
		m.Warn("Select a chat in a git repository to start another like it.")
	} else if m.linked(s.On) {
		m.NewSession(manage.FormOptions{Hosts: []string{s.On.Name}, Host: s.On.Name, Like: s.Session, Open: m.openStarted})
	}
}

// openStarted shows a new session, which may not be listed yet.
func (m *model) openStarted(s wire.Session) {
	if s.Route != wire.Terminal || s.Verdict != wire.Live {
		m.showTab(s.ID)
		return
	}
	m.sessions.chosen, m.place.Selected = false, s.ID
	m.show(m.sessions)
	m.sessions.arrange()
	m.attach(s)
}
