package panel

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/wire"
)

// view fills the screen between the header and the footer.
type view interface {
	// scope says whose keys apply. With none, every key goes to input.
	scope() scope
	// draw is called on the loop after every change, and starts reading what it has to show.
	draw(area) look.Frame
	hints() []hint
	// act reports whether the view has a meaning of its own for an action.
	act(action) bool
	// input takes pastes, and the keys that are no action.
	input(tea.Msg)
}

// hint is a key in the footer. One without an action names its key itself.
type hint struct {
	action    action
	key, does string
}

type model struct {
	manage.Actions
	// prompter may ask for a passphrase, while the panel has released the terminal.
	prompter  *ops.Client
	terminals termview.Options
	keys      keymap
	joined    permit.Hosts
	store     *store
	place     place
	// orphanedDrafts are the drafts of sessions that have been removed.
	orphanedDrafts map[string]draft

	fleet
	// listed says that the controller has sent the list of hosts.
	listed bool
	// restoring says that lost sessions are being resumed.
	restoring bool
	// focused is the time of the last `terminal switch` that has been handled.
	focused time.Time

	// alone says that there is only a review, and no fleet.
	alone    bool
	view     view
	sessions *fleetView
	inbox    *inboxView
	tab      *tabView
	previews previews

	width, height int
	frame         look.Frame
	zones         []zone
	// countdown says that this frame shows one. ticking and ageing say that the timers for countdowns and ages are set.
	countdown, ticking, ageing bool
	// away says that the terminal has reported losing the focus, so nobody is reading.
	away bool
	// quitting waits for the commands under way, unless forceQuit is set.
	quitting, forceQuit bool
	err                 error
}

func newModel(l *loop.Loop, c *ops.Client, keys keymap) *model {
	m := &model{Actions: manage.Actions{Loop: l, Client: c.Quiet()}, prompter: c, keys: keys, focused: time.Now(), orphanedDrafts: map[string]draft{}}
	var err error
	if m.store, err = openStore(c.Config.Paths.State); err != nil {
		m.Warn(err.Error())
	}
	m.place, m.joined = m.store.now.Place, permit.Read(c.Config.Paths.State)
	m.sessions, m.inbox, m.tab = &fleetView{model: m}, newInboxView(m), &tabView{model: m}
	m.previews.model, m.view = m, m.sessions
	m.resize(0, 0)
	return m
}

func (m *model) resize(width, height int) {
	if width <= 0 || height <= 0 {
		width, height = 80, 24
	}
	m.width, m.height = max(width, 20), max(height, 6)
	m.Size = wire.Size{Cols: uint16(width), Rows: uint16(height)}
}

func (m *model) Init() tea.Cmd { return m.proceed() }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		m.away = false
		m.press(msg)
	case tea.FocusMsg:
		m.away = false
	case tea.BlurMsg:
		m.away = true
	case tea.PasteMsg:
		m.sendInput(msg)
	case tea.MouseClickMsg, tea.MouseWheelMsg:
		if v, reviewing := m.view.(*reviewView); !reviewing || !v.mouse(msg.(tea.MouseMsg)) {
			m.point(msg.(tea.MouseMsg).Mouse())
		}
	case tea.MouseMotionMsg:
		if v, reviewing := m.view.(*reviewView); !reviewing || !v.mouse(msg) {
			return m, nil
		}
	case tea.WindowSizeMsg:
		m.resize(msg.Width, msg.Height)
	case tea.KeyboardEnhancementsMsg:
		if msg.SupportsKeyDisambiguation() {
			m.keys.showCmd()
		}
	case loop.Outcome:
		msg()
	default:
		return m, nil
	}
	return m, m.proceed()
}

func (m *model) View() tea.View {
	view := m.frame.View()
	view.AltScreen, view.ReportFocus, view.MouseMode = true, true, tea.MouseModeCellMotion
	return view
}

// proceed draws, and starts whatever the new state calls for.
func (m *model) proceed() tea.Cmd {
	m.previews.begin()
	m.inbox.drawn = false
	m.draw()
	m.previews.end()
	if !m.inbox.drawn {
		m.inbox.disarm()
	}
	if m.listed && m.place != m.store.now.Place {
		m.store.change(func(s *state) { s.Place = m.place })
	}
	if m.err != nil || m.quitting && (m.forceQuit || m.Calls == 0 && !m.previews.busy()) {
		return tea.Quit
	}
	m.every(time.Second, &m.ticking, m.countdown)
	m.every(ageInterval, &m.ageing, true)
	return m.Loop.Take()
}

// every schedules a redraw, if one is wanted and none is scheduled.
func (m *model) every(period time.Duration, set *bool, wanted bool) {
	if wanted && !*set {
		*set = true
		m.Loop.After(period, func() { *set = false })
	}
}

func (m *model) setFleet(now fleet) {
	first, before := !m.listed, m.fleet
	m.fleet, m.listed = now, true
	m.followMoves(before)
	if first && isOrchestrator(m.byID[m.place.Selected]) {
		m.place.Selected = ""
	}
	m.previews.update()
	m.sessions.arrange()
	m.inbox.arrange()
	switch _, found := m.byID[m.place.Selected]; {
	case first && len(m.hosts) == 0:
		m.view = newHostsView(m)
	case first && m.view == m.sessions && m.place.View == "inbox":
		m.show(m.inbox)
	case first && m.view == m.sessions && m.place.View == "tab" && found && m.place.Selected == m.store.now.Place.Selected:
		m.showTab(m.place.Selected)
	}
	m.tab.check()
	for _, host := range m.hosts {
		if focus := host.Focus; focus != nil && focus.Time.After(m.focused) && m.byID[focus.Session].Session != nil {
			m.focused = focus.Time
			m.Cancel()
			m.showTab(focus.Session)
		}
	}
}

// show changes the view, and notes those that a later panel opens with.
func (m *model) show(v view) {
	m.view = v
	if name, kept := map[view]string{m.sessions: "", m.inbox: "inbox", m.tab: "tab"}[v]; kept {
		m.place.View = name
	}
}

// switchTo is show at the user's wish. The inbox opens on its most urgent item.
func (m *model) switchTo(v view) {
	if v == m.inbox && m.view != m.inbox {
		m.inbox.at = 0
	}
	m.show(v)
}

func (m *model) press(press tea.KeyPressMsg) {
	m.Notice = ""
	a := m.keys.find(m.view.scope(), press.String())
	if a == "deny" && !m.inbox.onRequest() && m.keys.bound(inFleet, press.String()) == "new" {
		a = "new"
	}
	if !m.inbox.concerns(a, press) {
		m.inbox.disarm()
	}
	switch {
	case m.Asking() && press.String() == "ctrl+c":
		m.Cancel()
	case m.Asking(), a == "":
		m.sendInput(press)
	default:
		m.do(a)
	}
}

func (m *model) sendInput(msg tea.Msg) {
	if m.Asking() {
		m.Input(msg)
	} else {
		m.view.input(msg)
	}
}

// do runs an action: the view's own handler, or else the default one.
func (m *model) do(a action) {
	if m.refuse(a) || m.view.act(a) {
		return
	}
	switch a {
	case "quit":
		m.quitting, m.forceQuit = true, m.quitting
		m.Notice = look.Faint.On("Waiting for a host to answer…")
		m.Loop.After(quitTimeout, func() { m.forceQuit = true })
	case "help", "tab_help":
		m.show(&helpView{model: m, from: m.view})
	case "inbox", "tab_inbox":
		m.switchTo(m.inbox)
	case "back":
		m.show(m.sessions)
	case "new", "new_tab":
		m.newSession()
	case "new_like":
		m.newSessionLike(m.target(m.view).session)
	case "land":
		if r := m.target(m.view); r.session.Session != nil && m.linked(r.host) {
			m.Land(*r.session.Session)
		}
	case "compare":
		m.showRace()
	case "move":
		if r := m.target(m.view); r.session.Session != nil && m.linked(r.host) {
			m.Move(*r.session.Session)
		}
	case "search_history":
		m.showSearch()
	case "restore":
		m.restore()
	case "recap":
		m.showRecap()
	case "usage":
		m.showUsage()
	case "add_host":
		m.show(newHostsView(m))
	case "scroll_up":
		m.previews.scroll(-m.height / 2)
	case "scroll_down":
		m.previews.scroll(m.height / 2)
	}
}

// step gives the place in a list of count rows to which an action moves, if it is one that moves.
func step(a action, from, count int) (to int, moved bool) {
	to, moved = map[action]int{"up": from - 1, "down": from + 1, "first": 0, "last": count - 1}[a]
	return max(min(to, count-1), 0), moved
}
