package panel

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/internal/match"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxMatches is more than a person scrolls through.
	maxMatches = 1000
	// matchRows is the height of a match: where it is, and its text.
	matchRows = 2
)

// searchView finds text in the sessions of all hosts. Its field keeps the keyboard, so no letter is an action.
type searchView struct {
	*model
	from  view
	field *manage.Field
	// results is nil before the first search.
	results *searchResults
}

// searchResults belong to one search, so that a late answer cannot reach the next.
type searchResults struct {
	text    string
	pattern *match.Pattern
	matches []wire.Match
	at      int
	list    scroller
	stop    context.CancelFunc
	done    bool
	// problems say what was not searched.
	problems []string
}

func (m *model) showSearch() {
	m.show(&searchView{model: m, from: m.view, field: manage.NewField("", "text in a prompt, reply, tool call or terminal")})
}

func (v *searchView) scope() scope { return 0 }

// act takes a click on the footer, whose hints have no action.
func (v *searchView) act(action) bool { return true }

func (v *searchView) hints() []hint {
	if v.canOpen() {
		return []hint{{key: "Enter", does: "open"}, {key: "↑↓", does: "move"}, {key: "Esc", does: "back"}}
	}
	return []hint{{key: "Enter", does: "search"}, {key: "Esc", does: "back"}}
}

// canOpen reports whether there is a match, and the field still has the text that found it.
func (v *searchView) canOpen() bool {
	return v.results != nil && v.results.text == v.field.Text() && len(v.results.matches) > 0
}

func (v *searchView) input(msg tea.Msg) {
	press, _ := msg.(tea.KeyPressMsg)
	page := max(v.height/matchRows/2, 1)
	switch key := press.String(); {
	case key == "esc", key == "ctrl+c":
		v.stop()
		v.show(v.from)
		v.tab.check()
	case key == "enter" && v.canOpen():
		v.open(v.results.matches[v.results.at])
	case key == "enter":
		v.search()
	case key == "up", key == "down", key == "pgup", key == "pgdown":
		v.move(map[string]int{"up": -1, "down": 1, "pgup": -page, "pgdown": page}[key])
	default:
		v.field.Input(msg)
	}
}

func (v *searchView) move(by int) {
	if r := v.results; r != nil {
		r.at = max(min(r.at+by, len(r.matches)-1), 0)
	}
}

func (v *searchView) stop() {
	if v.results != nil {
		v.results.stop()
	}
}

func (v *searchView) search() {
	text := v.field.Text()
	if text == "" {
		return
	}
	v.stop()
	l, c := v.Loop, v.Client
	ctx, stop := context.WithCancel(l.Context())
	r := &searchResults{text: text, pattern: match.Text(text), stop: stop}
	v.results = r
	request := ops.Search{Search: wire.Search{Text: text}, Timeout: ops.SearchTimeout, Limit: maxMatches, Found: func(matches []wire.Match) error {
		l.Tell(func() { r.matches = append(r.matches, matches...) })
		return nil
	}}
	l.Go(func() {
		defer stop()
		searched, err := c.Search(ctx, request)
		l.Tell(func() {
			if r.done = true; err != nil {
				r.problems = []string{err.Error()}
			} else {
				r.problems = searched.Missed()
			}
		})
	})
}

// open shows a match's tab, with a chat at that place. Leaving it comes back to the results.
func (v *searchView) open(m wire.Match) {
	if _, listed := v.byID[m.Session]; !listed {
		v.Warn("That session has been removed, or its host forgotten.")
		return
	}
	v.showTab(m.Session)
	v.tab.from = v
	// Drawing the tab makes its pane, if it is a chat.
	if v.model.draw(); v.previews.shown != nil {
		v.previews.shown.ShowEvent(m.Seq, m.Cursor)
	}
}

func (v *searchView) draw(a area) look.Frame {
	inner := v.inside(a)
	f := v.field.Frame(look.Bold.On("Find: "), inner.width)
	title := look.Bold.On("Search")
	r := v.results
	if r == nil {
		return v.box(a, title+look.Faint.On(" · all hosts, ended sessions too"), look.Accent, f)
	}
	shown := min(len(r.problems), inner.height/4)
	for _, problem := range r.problems[:shown] {
		f.Add(look.Alert(plain.Line(problem)))
	}
	if more := len(r.problems) - shown; more > 0 {
		f.Add(look.Alert(fmt.Sprintf("%d not searched in full; orca-ctl search names them", more)))
	}
	f.Add("")
	room := inner.rows(len(f.Lines), inner.height)
	v.onWheel(room, v.move)
	from, to := r.list.window(len(r.matches), r.at, room.height, func(int) int { return matchRows })
	for i := from; i < to; i++ {
		v.onClick(room.rows((i-from)*matchRows, matchRows), func() {
			r.at = i
			v.open(r.matches[i])
		})
		f.Add(r.rows(i, inner.width)...)
	}
	return v.box(a, title+look.Faint.On(" · "+r.status()), look.Accent, f)
}

func (r *searchResults) status() string {
	switch {
	case !r.done:
		return fmt.Sprintf("%d so far…", len(r.matches))
	case len(r.matches) == maxMatches:
		return fmt.Sprintf("the first %d; type more to narrow them", maxMatches)
	case len(r.matches) == 0:
		return "nothing found"
	}
	return fmt.Sprint(len(r.matches), " found")
}

func (r *searchResults) rows(i, width int) []string {
	m := r.matches[i]
	about := plain.Line(look.MatchKind(m)) + " · " + m.Time.Local().Format("Jan 2 15:04")
	text := r.pattern.Excerpt(plain.Line(m.Text), width-6)
	if start, end, found := r.pattern.Find(text); found {
		text = text[:start] + look.Reverse.On(text[start:end]) + text[end:]
	}
	return []string{look.Pointer(i == r.at) + look.Bold.On(plain.Line(m.Host+"/"+m.Name)) + " " + look.Faint.On(about), "    " + text}
}
