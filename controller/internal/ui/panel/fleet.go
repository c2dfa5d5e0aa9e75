package panel

import (
	"cmp"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/wire"
)

// fleetView lists hosts and sessions, beside a preview of the selected one.
type fleetView struct {
	*model
	rows   []row
	totals []string
	// at is the selected row. place.Selected names it, so that a change of the list moves no key to another.
	at int
	// chosen says that the selection is the user's. Until then it stays on what is most urgent.
	chosen bool
	scroller

	search    *manage.Field
	searching bool
}

func (v *fleetView) scope() scope {
	if v.searching {
		return 0
	}
	return inFleet
}

func (v *fleetView) selected() row {
	if v.at < len(v.rows) {
		return v.rows[v.at]
	}
	return row{}
}

func (v *fleetView) query() string {
	if v.search == nil {
		return ""
	}
	return v.search.Text()
}

// arrange rebuilds the rows, and finds the selection among them.
func (v *fleetView) arrange() {
	v.rows, v.totals = v.list(v.place, v.query()), v.fleet.totals()
	at := slices.IndexFunc(v.rows, func(r row) bool { return r.key != "" && r.key == v.place.Selected })
	switch {
	case at >= 0:
		v.at, v.chosen = at, true
	case v.view == v.tab:
	case v.chosen:
		v.pick(min(v.at, len(v.rows)-1), 1)
	default:
		v.at = max(slices.IndexFunc(v.rows, func(r row) bool { return r.session.Session != nil && !isOrchestrator(r.session) }), 0)
	}
}

// pick selects a row, or the nearest in a direction that is no heading.
func (v *fleetView) pick(at, direction int) {
	for _, by := range []int{direction, -direction} {
		for i := at; i >= 0 && i < len(v.rows); i += by {
			if v.rows[i].key != "" {
				v.at, v.place.Selected, v.chosen = i, v.rows[i].key, true
				return
			}
		}
	}
}

// choose selects a session, if it is listed.
func (v *fleetView) choose(id string) {
	v.place.Selected = id
	v.arrange()
}

// next gives the word after now, in a ring.
func next(now string, ring ...string) string { return ring[(slices.Index(ring, now)+1)%len(ring)] }

func (v *fleetView) act(a action) bool {
	if to, moved := step(a, v.at, len(v.rows)); moved {
		v.pick(to, cmp.Or(cmp.Compare(to, v.at), 1))
		return true
	}
	// After any key, the selection stays on its row instead of following the most urgent.
	v.pick(v.at, 1)
	switch a {
	case "search":
		v.search, v.searching = manage.NewField(v.query(), "name, host, folder, branch or state"), true
	case "back":
		v.search, v.place.Filter = nil, ""
	case "filter":
		v.place.Filter = next(v.place.Filter, "", needing, string(wire.Working), string(wire.Live), string(wire.Exited))
	case "group":
		v.place.Group = next(v.place.Group, byHost, byWorkspace, byNothing)
	case "show_closed":
		v.place.ShowClosed = !v.place.ShowClosed
	case "reopen":
		v.reopen()
	default:
		return v.actOn(v.selected(), a)
	}
	v.arrange()
	return true
}

func (v *fleetView) input(msg tea.Msg) {
	if !v.searching {
		return
	}
	press, _ := msg.(tea.KeyPressMsg)
	switch name := press.String(); name {
	case "enter":
		v.searching = false
	case "esc", "ctrl+c":
		v.search, v.searching = nil, false
		v.arrange()
	case "up", "down":
		v.act(action(name))
	default:
		v.search.Input(msg)
		v.rows = v.list(v.place, v.query())
		v.pick(0, 1)
	}
}

func (v *fleetView) hints() []hint {
	if v.searching {
		return []hint{{key: "Enter", does: "done"}, {key: "↑↓", does: "move"}, {key: "Esc", does: "cancel"}}
	}
	var hints []hint
	add := func(a action, does string) { hints = append(hints, hint{action: a, does: does}) }
	r := v.selected()
	s := r.session.Session
	if s != nil {
		add("open", "open")
	}
	if v.query() != "" || v.place.Filter != "" {
		add("back", "show all")
	}
	if r.host != nil && down(r.host) {
		add("resume", "connect")
	} else if s != nil && s.Verdict == wire.Exited {
		add("resume", "resume")
	}
	add("new", "new")
	add("inbox", "inbox")
	if s != nil && inRepository(r.session) {
		add("diff", "review")
	}
	if s != nil && s.Changes != nil && s.Changes.Files > 0 && !s.InTurn {
		add("land", "land")
	}
	if s != nil && s.Race != nil {
		add("compare", "compare")
	}
	if manage.CanStartLike(s) {
		add("new_like", "branch")
	}
	add("search", "find")
	switch {
	case s == nil:
		add("add_host", "add host")
	case s.Verdict == wire.Live:
		add("stop", "stop")
	default:
		add("remove", "remove")
	}
	if s != nil {
		add("rename", "rename")
		add("close", map[bool]string{false: "close", true: "reopen"}[s.Tab.Closed])
	}
	add("recap", "recap")
	add("usage", "usage")
	add("filter", "filter")
	add("group", "group")
	add("quit", "quit")
	add("help", "keys")
	return hints
}

func (v *fleetView) title() string {
	order := "by " + cmp.Or(v.place.Group, "host")
	if v.place.Group == byNothing {
		order = "in tab order"
	}
	if v.query() != "" {
		order = "found"
	}
	title := look.Bold.On("Sessions") + " " + look.Faint.On(order)
	if v.place.Filter != "" {
		title += look.Accent.On(" · only " + v.place.Filter)
	}
	if v.place.ShowClosed {
		title += look.Faint.On(" · with closed")
	}
	return title
}

func (v *fleetView) draw(a area) look.Frame {
	if a.width < splitWidth {
		return v.drawList(a)
	}
	list, preview := a.split()
	left, r := v.drawList(list), v.selected()
	switch inner := v.inside(preview); {
	case r.session.Session != nil:
		v.onClick(preview, func() { v.open(r.session) })
		return beside(left, v.box(preview, sessionTitle(r.session), look.Faint, v.previews.describe(r.session, inner)))
	case r.host != nil:
		return beside(left, v.box(preview, hostTitle(r.host), look.Faint, v.describeHost(r.host, inner.width)))
	}
	return beside(left, v.box(preview, "", look.Faint, look.Frame{}))
}

func (v *fleetView) drawList(a area) look.Frame {
	var f look.Frame
	inner := v.inside(a)
	f.Add(v.drawRestore(inner)...)
	if v.search != nil {
		if f.Join(v.search.Frame(look.Accent.On("/ "), inner.width)); !v.searching {
			f.Cursor = nil
		}
	}
	room := inner.height - len(f.Lines)
	from, to := v.window(len(v.rows), v.at, room, func(i int) int { return v.rows[i].height(inner.width, i == 0) })
	for i := from; i < to; i++ {
		lines := v.drawRow(v.rows[i], inner.width, i == v.at, i == 0)
		if v.rows[i].key != "" {
			v.onClick(inner.rows(len(f.Lines), len(lines)), func() {
				if v.searching = false; i == v.at {
					v.do("open")
				}
				v.pick(i, 1)
			})
		}
		f.Add(lines...)
	}
	v.onWheel(a, func(notches int) { v.pick(max(min(v.at+notches, len(v.rows)-1), 0), notches) })
	switch {
	case !v.listed:
	case len(v.rows) == 0 && (v.query() != "" || v.place.Filter != ""):
		f.Add(look.Faint.On("  No session matches."))
	case len(v.fleet.sessions) == 0 && v.refusal("new") != "":
		f.Add("", "  "+look.Faint.On("No sessions yet."))
	case len(v.fleet.sessions) == 0:
		f.Add("", "  "+look.Faint.On("No sessions yet. ")+look.Key(v.keys.name("new"), "starts one."))
	}
	title := v.title()
	if from > 0 || to < len(v.rows) {
		title += look.Faint.On(fmt.Sprintf(" · %d%%", 100*(v.at+1)/len(v.rows)))
	}
	return v.box(a, title, look.Accent, f)
}
