// Package picker lists a host's sessions, to pick one or start a new one.
package picker

import (
	"cmp"
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Run shows a connected host's sessions as they change. It returns the one to
// attach, which it may have started, or nil if the user quit.
func Run(ctx context.Context, c *ops.Client, host string) (*wire.Session, error) {
	detachKey, err := termview.DetachKey(c.Config)
	if err != nil {
		return nil, err
	}
	l := loop.New(ctx)
	defer l.Close()
	m := &model{Actions: manage.Actions{Loop: l, Client: c.Quiet()}, detachKey: detachKey, joined: permit.Read(c.Config.Paths.State), host: api.Host{Name: host, Contact: api.Connecting}, width: 79, height: 24}
	l.Go(func() {
		for hosts, err := range m.Client.Watch(l.Context(), host) {
			if err != nil {
				l.Tell(func() { m.done, m.err = true, err })
				return
			}
			l.Tell(func() { m.setHost(hosts[0]) })
		}
	})
	if err := l.Run(m); err != nil {
		return nil, err
	}
	return m.picked, m.err
}

// Keys gives each key of the list the name of its action, which is the same as in the panel.
var Keys = map[string]string{
	"up": "up", "k": "up", "down": "down", "j": "down", "enter": "open", "esc": "back", "q": "quit", "ctrl+d": "quit",
	"n": "new", "t": "rename", "s": "stop", "x": "remove", "r": "resume", "c": "close", ".": "show_closed",
}

type model struct {
	manage.Actions
	detachKey     termview.Key
	joined        permit.Hosts
	width, height int

	host api.Host
	// listed says that the host has answered once.
	listed     bool
	showClosed bool
	// selected is a session's id, so that a change of the list moves no key to
	// another session. It is empty for the row that starts a new one.
	selected string

	done   bool
	picked *wire.Session
	err    error
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if m.done {
		return m, nil
	}
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = max(msg.Width-1, 20), msg.Height
		m.Size = wire.Size{Cols: uint16(msg.Width), Rows: uint16(msg.Height)}
	case loop.Outcome:
		msg()
	case tea.PasteMsg:
		if m.Asking() {
			m.Input(msg)
		}
	case tea.KeyPressMsg:
		m.press(msg)
	}
	if m.done {
		return m, tea.Quit
	}
	return m, m.Loop.Take()
}

// mayStart reports whether the list has the row that starts a session.
func (m *model) mayStart() bool { return m.joined.HostRefusal(&m.host) == "" }

func (m *model) openForm() {
	if why := m.joined.HostRefusal(&m.host); why != "" {
		m.Warn(why)
		return
	}
	m.NewSession(manage.FormOptions{Hosts: []string{m.host.Name}, Host: m.host.Name, Open: func(s wire.Session) { m.done, m.picked = true, &s }})
}

func (m *model) setHost(host api.Host) {
	m.host = host
	if m.listed && m.selected == "" && !m.mayStart() && len(m.sessions()) > 0 {
		m.selected = m.sessions()[0].ID
	}
	if m.listed || host.Contact != api.Connected {
		return
	}
	m.listed = true
	if sessions := m.sessions(); len(sessions) > 0 {
		waiting := slices.IndexFunc(sessions, func(s wire.Session) bool { return s.Verdict == wire.Live && s.Activity == wire.NeedsInput })
		m.selected = sessions[max(waiting, 0)].ID
	} else if len(host.Sessions) == 0 && !m.Asking() && m.mayStart() {
		m.openForm()
	}
}

// sessions gives the rows of the list, in the order of their tabs.
func (m *model) sessions() []wire.Session {
	sessions := slices.DeleteFunc(slices.Clone(m.host.Sessions), func(s wire.Session) bool { return s.Tab.Closed && !m.showClosed })
	slices.SortStableFunc(sessions, func(a, b wire.Session) int {
		return cmp.Or(cmp.Compare(a.Tab.Order, b.Tab.Order), a.Created.Compare(b.Created))
	})
	return sessions
}

// row is the selected one. That after the last session starts a new one, where one may be started.
func (m *model) row(sessions []wire.Session) int {
	if at := slices.IndexFunc(sessions, func(s wire.Session) bool { return s.ID == m.selected }); at >= 0 {
		return at
	}
	return len(sessions)
}

func (m *model) press(press tea.KeyPressMsg) {
	m.Notice = ""
	switch name := press.String(); {
	case name == "ctrl+c", name == m.detachKey.Press():
		m.done = true
	case m.Asking():
		m.Input(press)
		m.done = m.done || name == "esc" && len(m.host.Sessions) == 0
	default:
		m.actOnList(Keys[name])
	}
}

func (m *model) actOnList(action string) {
	sessions := m.sessions()
	row := m.row(sessions)
	move := func(by int) {
		rows := sessions
		if m.mayStart() || len(rows) == 0 {
			rows = append(rows, wire.Session{})
		}
		m.selected = rows[(min(row, len(rows)-1)+by+len(rows))%len(rows)].ID
	}
	switch {
	case action == "quit", action == "back":
		m.done = true
	case !m.listed:
	case action == "up":
		move(-1)
	case action == "down":
		move(1)
	case action == "show_closed":
		m.showClosed = !m.showClosed
	case action == "new", action == "open" && row == len(sessions) && m.mayStart():
		m.openForm()
	case row < len(sessions):
		m.act(action, sessions[row])
	}
}

func (m *model) act(action string, session wire.Session) {
	change := map[string]func(wire.Session){
		"rename": m.Rename, "stop": m.Stop, "remove": m.Remove, "resume": m.Resume,
		"close": func(s wire.Session) { m.ChangeTab(s, wire.TabChange{Closed: new(!s.Tab.Closed)}, nil) },
	}[action]
	switch {
	case action == "open":
		m.done, m.picked = true, &session
	case change == nil:
	case permit.Has(&session, permit.Control):
		change(session)
	default:
		m.Warn(permit.Refusal(&session, permit.Control))
	}
}
