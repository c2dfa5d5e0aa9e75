// Package rewind is the dialog in which the chat and the panel take a session back: pick a turn, confirm, read the outcome.
package rewind

import (
	"fmt"
	"slices"
	"sort"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// LastButOne has a Dialog start at the turn before the last.
const LastButOne = -1

// Dialog is a look.Dialog.
type Dialog struct {
	loop    *loop.Loop
	client  *ops.Client
	session wire.Session

	turns      []wire.Turn
	neighbours []string
	// filesOnly says that the provider is known not to go back.
	filesOnly bool

	step step
	// waiting says what the host is being asked, if anything.
	waiting string
	failure error
	// attempt is that of the request tried, so that repeating it after a lost link cannot undo an undo.
	attempt ops.Attempt
	tried   wire.Rewind
}

// step is one screen of the dialog.
type step struct {
	title    string
	notes    []string
	options  []option
	selected int
	// back, if set, is what Esc does in place of closing.
	back func()
}

// option closes the dialog if it has no choose.
type option struct {
	label, note string
	choose      func()
}

// Open reads a session's turns, and starts at the last one up to this number.
func Open(l *loop.Loop, c *ops.Client, session wire.Session, turn int) *Dialog {
	d := &Dialog{loop: l, client: c, session: session, waiting: "Reading the turns"}
	d.step.title = "Rewind " + plain.Line(ops.Label(&session))
	l.Start(func() loop.Outcome {
		ctx := l.Context()
		turns, err := c.Turns(ctx, api.Of(session))
		neighbours := c.Neighbours(ctx, session)
		providers, _ := c.Site(session.Host, session.Cwd).Providers(ctx)
		return func() {
			d.waiting, d.failure, d.turns, d.neighbours = "", err, ops.CurrentTurns(turns), neighbours
			d.filesOnly = slices.ContainsFunc(providers, func(p wire.ProviderInfo) bool { return p.Name == session.Provider && !p.Rewinds })
			if err == nil {
				d.pickTurn(turn)
			}
		}
	})
	return d
}

// pickTurn lists the turns, newest first.
func (d *Dialog) pickTurn(selected int) {
	s := step{title: "Rewind " + plain.Line(ops.Label(&d.session)) + " to the end of which turn?"}
	if d.session.Rewinds > 0 {
		s.options = append(s.options, option{"Undo the last rewind", "", d.confirmUndo})
	}
	if len(d.turns) == 0 && d.session.Rewinds == 0 {
		s.notes = []string{look.Faint.On("It has had no turn yet.")}
		d.step = s
		return
	}
	if s.selected = len(s.options) + min(1, len(d.turns)); selected != LastButOne {
		s.selected = len(s.options) + d.turnsAfter(selected)
	}
	for _, turn := range slices.Backward(d.turns) {
		label := fmt.Sprintf("%3d  %s", turn.Number, plain.Brief(turn.Prompt, 200))
		s.options = append(s.options, option{label, counts(turn), func() { d.confirm(turn.Number) }})
	}
	s.options = append(s.options, option{"  0  Before the first turn", "", func() { d.confirm(0) }})
	d.step = s
}

func (d *Dialog) turnsAfter(number int) int {
	return len(d.turns) - sort.Search(len(d.turns), func(i int) bool { return d.turns[i].Number > number })
}

func counts(turn wire.Turn) string {
	text := "no changes"
	if turn.Files > 0 {
		text = fmt.Sprintf("%s +%d -%d", plain.Count(turn.Files, "file"), turn.Added, turn.Removed)
	}
	if turn.State != wire.StateCompleted {
		text += ", " + plain.Line(string(turn.State))
	}
	return text
}

func (d *Dialog) confirm(turn int) {
	to := func(rewind wire.Rewind) func() {
		rewind.To = turn
		return func() { d.run(rewind) }
	}
	lost := "any edits made by hand"
	if later := d.turnsAfter(turn); later > 0 {
		lost = plain.Count(later, "turn") + " and " + lost
	}
	d.step = step{
		title: "Go back to " + wire.EndOfTurn(turn) + "?",
		notes: d.notes("That takes back " + lost + ". It can be undone."),
		options: []option{
			{"Files and conversation", "the model forgets what followed", to(wire.Rewind{})},
			{"Conversation only", "the files stay as they are", to(wire.Rewind{ConversationOnly: true})},
			{"Files only", "the agent is told with its next prompt", to(wire.Rewind{FilesOnly: true})},
		},
		back: func() { d.pickTurn(turn) },
	}
	if d.filesOnly {
		d.step.options = d.step.options[2:]
		d.step.notes = append(d.step.notes, plain.Line(d.session.Provider)+" cannot take its conversation back.")
	}
}

func (d *Dialog) confirmUndo() {
	d.step = step{
		title:   "Go back to just before the last rewind?",
		notes:   d.notes("What has happened since is kept, and undoing again brings it back."),
		options: []option{{"Undo it", "", d.undo}},
		back:    func() { d.pickTurn(LastButOne) },
	}
}

func (d *Dialog) notes(first string) []string {
	if len(d.neighbours) == 0 {
		return []string{first}
	}
	return []string{first, look.Alert(ops.NeighboursWarning(d.neighbours))}
}

func (d *Dialog) undo() { d.run(wire.Rewind{Undo: true}) }

func (d *Dialog) run(rewind wire.Rewind) {
	if rewind != d.tried {
		d.attempt, d.tried = ops.Attempt{}, rewind
	}
	ctx, c, command := d.loop.Context(), d.client, ops.Command{Session: api.Of(d.session), ID: d.attempt.Begin()}
	d.waiting = "Rewinding"
	d.loop.Start(func() loop.Outcome {
		result, err := c.Rewind(ctx, command, rewind)
		return func() {
			d.attempt.End(err)
			if d.waiting, d.failure = "", err; err == nil {
				d.report(result)
			}
		}
	})
}

func (d *Dialog) report(result *ops.Rewound) {
	d.step = step{title: "It was done.", options: []option{{label: "Close"}, {"Undo", "", d.undo}}}
	if result.Rewind != nil {
		d.step.title = result.Rewind.Summary()
	}
	for _, caveat := range result.Caveats() {
		d.step.notes = append(d.step.notes, look.Alert(plain.Line(caveat)))
	}
}

// Input takes a key, and reports whether the dialog has closed.
func (d *Dialog) Input(msg tea.Msg) (closed bool) {
	press, _ := msg.(tea.KeyPressMsg)
	key := press.String()
	s, count := &d.step, len(d.step.options)
	switch {
	case key == "esc" && (s.back == nil || d.waiting != ""):
		return true
	case d.waiting != "" || count == 0:
	case key == "esc":
		d.failure = nil
		s.back()
	case key == "up", key == "k":
		s.selected = (s.selected + count - 1) % count
	case key == "down", key == "j":
		s.selected = (s.selected + 1) % count
	case key == "enter" && s.options[s.selected].choose == nil:
		return true
	case key == "enter":
		d.failure = nil
		s.options[s.selected].choose()
	}
	return false
}

// Frame draws the dialog, with at most rows of its options.
func (d *Dialog) Frame(width, rows int) (f look.Frame) {
	s := d.step
	f.Point(0, 0)
	f.Add(look.Wrap(look.Bold.On(s.title), width)...)
	for _, note := range s.notes {
		f.Add(look.Wrap(note, width)...)
	}
	if d.failure != nil {
		f.Add(look.Item(look.Bad.On("✗ "), plain.Line(d.failure.Error()), width)...)
	}
	if d.waiting != "" {
		f.Add(look.Faint.On(d.waiting + "…"))
		return f
	}
	column := 0
	for _, option := range s.options {
		column = min(max(column, look.Width(option.label)), width*3/5)
	}
	from, to := look.Window(len(s.options), s.selected, max(rows, 3))
	for i, option := range s.options[from:to] {
		if from+i == s.selected {
			f.Point(0, 0)
		}
		f.Add(look.Clip(look.Pointer(from+i == s.selected)+look.Fit(option.label, column)+"  "+look.Faint.On(option.note), width))
	}
	return f
}

// Keys names those that work now.
func (d *Dialog) Keys() []string {
	switch {
	case d.waiting != "" || len(d.step.options) == 0:
		return []string{look.Key("Esc", "close")}
	case d.step.back != nil:
		return []string{look.Key("↑↓", "move"), look.Key("Enter", "rewind"), look.Key("Esc", "back")}
	}
	return []string{look.Key("↑↓", "move"), look.Key("Enter", "choose"), look.Key("Esc", "close")}
}
