package panel

import (
	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// tabView gives one session the whole screen, under a bar of its neighbours.
type tabView struct {
	*model
	id string
	// from is the list to go back to.
	from view
	// wasListed says that the session has been listed, which a new one may not be yet.
	wasListed bool
	// open and at are the tabs, and this one's place among them.
	open []api.Placed
	at   int
	// seen is the key of the news that was last marked for being on screen.
	seen string
}

func (m *model) showTab(id string) {
	if m.view != m.tab {
		m.tab.from = m.sessions
	}
	if m.view == m.inbox {
		m.tab.from = m.inbox
	}
	m.tab.id, m.tab.wasListed = id, false
	m.tab.open, m.tab.at = m.tabs(id)
	m.show(m.tab)
	m.sessions.choose(id)
}

// check follows a change of the fleet.
func (v *tabView) check() {
	if v.view == v {
		v.open, v.at = v.tabs(v.id)
	}
}

func (v *tabView) scope() scope { return inTab }

func (v *tabView) act(a action) bool {
	switch by := map[action]int{"next_tab": 1, "previous_tab": -1}[a]; {
	case a == "leave":
		v.show(v.from)
		v.sessions.arrange()
	case a == "intake":
		v.toggleIntake()
	case a == "tab_diff":
		v.showReview(v.byID[v.id])
	case by != 0 && len(v.open) > 0:
		v.showTab(v.open[(max(v.at, 0)+by+len(v.open))%len(v.open)].ID)
	default:
		return false
	}
	return true
}

// input never moves on by itself when a session vanishes, so that no typing reaches a list.
func (v *tabView) input(msg tea.Msg) {
	if pane := v.previews.shown; pane != nil {
		if pane.Input(msg) {
			v.act("leave")
		}
		return
	}
	press, _ := msg.(tea.KeyPressMsg)
	switch s, listed := v.byID[v.id]; {
	case press.String() == "esc", press.String() == "ctrl+c":
		v.act("leave")
	case !listed:
	case press.String() == "enter" && s.Verdict != wire.Exited && v.linked(s.On):
		v.attach(*s.Session)
	case press.String() == "ctrl+r" && !v.refuse("resume"):
		v.actOn(row{host: s.On, session: s}, "resume")
	}
}

func (v *tabView) hints() []hint {
	var hints []hint
	switch s, listed := v.byID[v.id]; {
	case v.previews.shown != nil && v.previews.shown.HasRecipient():
		hints = append(hints, hint{key: "Enter", does: "launch Intake"}, hint{action: "intake", does: "to the session"})
	case offersIntake(s):
		hints = append(hints, hint{action: "intake", does: "Intake"})
	case !listed || s.Route != wire.Terminal:
	case down(s.On):
		hints = append(hints, hint{key: "Ctrl-R", does: "connect"})
	case s.Verdict == wire.Exited && v.refusal("resume") != "":
	case s.Verdict == wire.Exited:
		hints = append(hints, hint{key: "Ctrl-R", does: "resume"})
	default:
		hints = append(hints, hint{key: "Enter", does: "attach"})
	}
	return append(hints, hint{action: "leave", does: "back"}, hint{action: "next_tab", does: "next tab"}, hint{action: "tab_inbox", does: "inbox"},
		hint{action: "new_tab", does: "new"}, hint{action: "tab_diff", does: "review"}, hint{action: "scroll_up", does: "scroll"}, hint{action: "tab_help", does: "keys"})
}

func (v *tabView) draw(a area) (f look.Frame) {
	s, listed := v.byID[v.id]
	if v.wasListed = v.wasListed || listed; !listed {
		if v.wasListed {
			f.Add(look.Wrap(" "+look.Alert("This session has been removed, or its host forgotten."), a.width)...)
		}
		return f
	}
	if s.News != nil && !v.away && s.Verdict != wire.Unverifiable && v.seen != s.ID+s.News.ID && permit.Has(s.Session, permit.Answer) {
		v.seen = s.ID + s.News.ID
		v.ChangeTab(*s.Session, wire.TabChange{Seen: s.News.ID}, nil)
	}
	f.Add(v.bar(a))
	inner := area{a.x + 1, a.y + 1, a.width - 2, a.height - 1}
	var content look.Frame
	if s.Route == wire.Terminal {
		content = v.previews.describe(s, inner)
	} else {
		content = v.previews.content(s, inner, true)
	}
	if content.Cursor != nil {
		f.Point(content.Cursor.X+1, content.Cursor.Y)
	}
	for _, line := range content.Lines {
		f.Add(" " + look.Clip(line, inner.width))
	}
	return f
}

// bar shows as many tabs around this one as fit.
func (v *tabView) bar(a area) string {
	label := func(i int) string {
		s := v.open[i]
		mark, _, style := stateOf(s)
		title := look.Clip(titleOf(s), min(24, a.width/3))
		if i == v.at {
			return look.Reverse.On(look.Bold.On("[" + mark + " " + look.Clip(plain.Line(s.On.Name), a.width/4) + "/" + title + "]"))
		}
		return " " + style.On(mark) + " " + title + " "
	}
	from, to, used := v.at, v.at+1, look.Width(label(v.at))+6
	take := func(i int) bool {
		fits := i >= 0 && i < len(v.open) && used+look.Width(label(i)) <= a.width
		if fits {
			from, to, used = min(from, i), max(to, i+1), used+look.Width(label(i))
		}
		return fits
	}
	for grew := true; grew; {
		grew = take(to)
		grew = take(from-1) || grew
	}
	line := look.Faint.On("─" + map[bool]string{true: "‹", false: "─"}[from > 0])
	for i := from; i < to; i++ {
		v.button(&line, a.y, label(i), func() { v.showTab(v.open[i].ID) })
	}
	if to < len(v.open) {
		line += look.Faint.On("›")
	}
	return line + look.Rule(look.Faint, "", a.width-look.Width(line))
}
