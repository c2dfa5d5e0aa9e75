package panel

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// entryWidth is the narrowest column of an entry.
	entryWidth = 26
	// checkInterval is how often the view asks about checks that are running. The host announces all other changes.
	checkInterval = time.Second
)

// compareView shows the entries of a race side by side, best first.
type compareView struct {
	*model
	host, race string
	report     report[*ops.Comparison]
	// chosen is the id of the selected session, once the user has moved. Until then the best one is selected.
	chosen string
	// seen sums up the sessions as of the last reading, and polling says that the timer for the next is set.
	seen    string
	polling bool
	// back counts the lines by which the checks' output is scrolled up.
	back int
}

// showRace compares the race of the selected session, or else the newest race.
func (m *model) showRace() {
	s := m.target(m.view).session
	if s.Session == nil || s.Race == nil {
		s = api.Placed{}
		for _, other := range m.fleet.sessions {
			if other.Race != nil && (s.Session == nil || other.Created.After(s.Created)) {
				s = other
			}
		}
	}
	if s.Session == nil {
		m.Warn("There is no race to compare; start one with `orca-ctl race`.")
		return
	}
	m.show(&compareView{model: m, host: s.On.Name, race: s.Race.Name})
}

// racers lists the race's sessions as their host last described them.
func (v *compareView) racers() (sessions []wire.Session) {
	for _, s := range v.fleet.sessions {
		if s.Race != nil && s.Race.Name == v.race && s.On.Name == v.host {
			sessions = append(sessions, *s.Session)
		}
	}
	return sessions
}

// update reads the ranking again if a session has changed, or a check may have ended.
func (v *compareView) update() {
	sessions, now := v.racers(), ""
	for _, s := range sessions {
		now += fmt.Sprintln(s.ID, s.Verdict, s.Activity, s.InTurn, s.Changes, s.Usage)
	}
	switch {
	case v.report.asking:
	case now != v.seen || v.report.asked.IsZero():
		c := v.Client
		v.seen = now
		v.report.ask(v.Loop, func(ctx context.Context) (*ops.Comparison, error) { return c.Rank(ctx, sessions, true) })
	case !v.polling && slices.ContainsFunc(v.entries(), func(e ops.RaceEntry) bool { return e.State == wire.EntryChecking }):
		v.polling = true
		v.Loop.After(checkInterval, func() { v.polling, v.seen = false, "" })
	}
}

func (v *compareView) entries() []ops.RaceEntry {
	if v.report.answer == nil {
		return nil
	}
	return v.report.answer.Entries
}

func (v *compareView) at() int {
	return max(slices.IndexFunc(v.entries(), func(e ops.RaceEntry) bool { return e.Session.ID == v.chosen }), 0)
}

// selected is the chosen entry's session. It is empty if there is none.
func (v *compareView) selected() api.Placed {
	if entries := v.entries(); len(entries) > 0 {
		return v.byID[entries[v.at()].Session.ID]
	}
	return api.Placed{}
}

// scope is the session list's, so that its keys for a session mean the same here.
func (v *compareView) scope() scope { return inFleet }

func (v *compareView) input(msg tea.Msg) {
	press, _ := msg.(tea.KeyPressMsg)
	if a, found := map[string]action{"left": "up", "h": "up", "right": "down", "l": "down"}[press.String()]; found {
		v.act(a)
	}
}

func (v *compareView) hints() []hint {
	return []hint{
		{key: "←→", does: "choose"}, {action: "diff", does: "review"}, {action: "land", does: "land"}, {action: "remove", does: "clear the others"},
		{action: "open", does: "open"}, {action: "scroll_up", does: "scroll"}, {action: "back", does: "back"},
	}
}

func (v *compareView) act(a action) bool {
	s := v.selected()
	switch to, moved := step(a, v.at(), len(v.entries())); {
	case a == "compare":
		v.seen = ""
	case s.Session == nil:
		return false
	case moved:
		v.chosen = v.entries()[to].Session.ID
	case a == "scroll_up":
		v.back += v.height / 2
	case a == "scroll_down":
		v.back -= v.height / 2
	case a == "land":
		if v.chosen = s.ID; v.linked(s.On) {
			v.LandThen(*s.Session, func() { v.clearAllBut(*s.Session) })
		}
	case a == "remove":
		if v.chosen = s.ID; v.linked(s.On) {
			v.clearAllBut(*s.Session)
		}
	case a == "open", a == "diff", a == "stop", a == "resume":
		v.chosen = s.ID
		return v.actOn(row{host: s.On, session: s}, a)
	default:
		return false
	}
	return true
}

// clearAllBut asks whether to throw the other entries away, with their changes as they are now.
func (v *compareView) clearAllBut(kept wire.Session) {
	c, others := v.Client, slices.DeleteFunc(v.racers(), func(s wire.Session) bool { return s.ID == kept.ID })
	if len(others) == 0 {
		v.Notice = look.Faint.On("The race has no other entry to clear.")
		return
	}
	var now *ops.Comparison
	v.Request("Counting the others' changes", func(ctx context.Context) (err error) {
		now, err = c.Rank(ctx, others, false)
		return err
	}, func(err error) {
		if err != nil || v.view != v || v.Asking() {
			return
		}
		question := fmt.Sprintf("Keep %s, and throw these away for good, each with its worktree, branch and history?\n%s", plain.Line(kept.Name), now.Listing())
		v.Confirm(question, func() {
			v.Request("Clearing the others", func(ctx context.Context) error { return c.ClearRace(ctx, others) }, nil)
		})
	})
}

func (v *compareView) draw(a area) (f look.Frame) {
	v.update()
	inner, entries := v.inside(a), v.entries()
	title := look.Bold.On("Race "+plain.Line(v.race)) + look.Faint.On(" on "+plain.Line(v.host))
	switch {
	case v.report.err != nil:
		f.Add(look.Wrap(look.Alert(plain.Line(v.report.err.Error())), inner.width)...)
	case v.report.asked.IsZero():
		f.Add(look.Faint.On("Asking the host…"))
	case len(entries) == 0:
		f.Add(look.Faint.On("All its sessions have been removed."))
	default:
		from, to := look.Window(len(entries), v.at(), inner.width/entryWidth)
		if to-from < len(entries) {
			title += look.Faint.On(fmt.Sprintf(" · %d to %d of %d", from+1, to, len(entries)))
		}
		if race := entries[0].Session.Race; race != nil && race.Check != "" {
			title += look.Faint.On(" · check: " + plain.Line(race.Check))
		}
		f.Lines = v.columns(inner, from, to)
		v.onWheel(a, func(notches int) { v.back -= notches * wheelLines })
	}
	return v.box(a, title, look.Accent, f)
}

// columns draws some of the entries side by side.
func (v *compareView) columns(a area, from, to int) []string {
	const gap = " │ "
	width, lines, longest := (a.width+look.Width(gap))/(to-from)-look.Width(gap), make([]string, max(a.height, 0)), 0
	v.back = max(v.back, 0)
	for i := from; i < to; i++ {
		entry := &v.entries()[i]
		head, output := entryHead(entry, i+1, i == v.at(), width), entryOutput(entry, width)
		room := max(a.height-len(head), 0)
		longest = max(longest, len(output)-room)
		column := append(head, look.Last(output[:max(len(output)-v.back, min(room, len(output)))], room)...)
		for y, line := range fill(look.Frame{Lines: column}, len(lines)).Lines {
			if i > from {
				lines[y] += look.Faint.On(gap)
			}
			lines[y] += look.Fit(line, width)
		}
		v.onClick(area{a.x + (i-from)*(width+look.Width(gap)), a.y, width, a.height}, func() { v.chosen = entry.Session.ID })
	}
	v.back = min(v.back, longest)
	return lines
}

func entryHead(entry *ops.RaceEntry, place int, selected bool, width int) []string {
	name, style := fmt.Sprintf("%d. %s", place, plain.Line(entry.Session.Name)), look.Warn
	if selected {
		name = look.Accent.On(name)
	}
	if entry.Passed() {
		style = look.Good
	} else if entry.Check != nil {
		style = look.Bad
	}
	fact := func(label, value string) string { return "  " + look.Faint.On(look.Pad(label, 5)) + value }
	return []string{
		look.Pointer(selected) + look.Bold.On(name),
		"  " + look.Entrant(&entry.Session),
		"  " + style.On(plain.Line(entry.Outcome())),
		fact("Time", look.Seconds(entry.Seconds)),
		fact("Cost", look.KnownCost(entry.CostUSD)),
		fact("Diff", entry.Size()),
		look.Faint.On(strings.Repeat("─", max(width, 0))),
	}
}

// entryOutput gives the check's output or, without any, the provider's last line.
func entryOutput(entry *ops.RaceEntry, width int) []string {
	switch {
	case entry.Check != nil && strings.TrimSpace(entry.Check.Output) != "":
		return look.Fold(plain.Text(entry.Check.Output), width)
	case entry.Reason != "":
		return look.Wrap(plain.Line(entry.Reason), width)
	}
	return look.Faint.Each(look.Wrap(look.LastLine(&entry.Session), width))
}
