package land

import (
	"errors"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// messageRows bounds the rows of the message, beyond which it scrolls.
const messageRows = 6

// Frame draws the dialog.
func (d *Dialog) Frame(width, rows int) (f look.Frame) {
	title := look.Bold.On("Land " + plain.Line(ops.Label(&d.session)))
	if d.plan != nil && d.landed == nil {
		title += look.Faint.On(" · " + plain.Count(d.plan.Commits, "commit") + ", " + plain.Count(d.plan.Uncommitted, "uncommitted file"))
	}
	if d.busy != "" || d.landed != nil || d.err != nil {
		f.Point(0, 0)
	}
	f.Add(look.Clip(title, width))
	switch {
	case d.busy != "":
		f.Add(look.Faint.On(d.busy + "…"))
	case d.landed != nil || d.err != nil:
		lines := look.Wrap(strings.Join(d.outcome(), "\n"), width)
		// The first line says what failed, and the end of a hook's output says why.
		if rows = max(rows, 4); len(lines) > rows {
			lines = append([]string{lines[0], look.Faint.On("…")}, look.Last(lines, rows-2)...)
		}
		f.Add(lines...)
	default:
		f.Join(d.form(width))
	}
	return f
}

func (d *Dialog) form(width int) (f look.Frame) {
	for _, way := range wire.LandWays() {
		line := plain.Line(d.plan.Destination(way))
		if obstacle := d.plan.Obstacles[way]; obstacle != nil {
			line = look.Faint.On(line + ": " + plain.Line(obstacle.Message))
		}
		if way == d.way && !d.editing {
			f.Point(0, 0)
		}
		f.Add(look.Clip(look.Pointer(way == d.way)+line, width))
	}
	f.Add("", look.Clip(checkbox(d.squash)+"Squash into one commit", width))
	if d.plan.Removable {
		f.Add(look.Clip(checkbox(d.remove)+"Then stop the session and remove its worktree", width))
	}
	if !d.plan.NeedsMessage(d.way, d.squash) {
		return f
	}
	label := look.Faint.On("  Message ")
	d.message.Resize(width-look.Width(label), messageRows)
	lines, cursor := d.message.View("Write one")
	if f.Add(""); d.editing {
		f.Point(look.Width(label)+cursor.X, cursor.Y)
	}
	f.Add(look.Hang(label, lines)...)
	return f
}

func checkbox(on bool) string {
	if on {
		return "  " + look.Accent.On("[x] ")
	}
	return "  [ ] "
}

// outcome gives the lines that say what was done, and what went wrong.
func (d *Dialog) outcome() (lines []string) {
	if d.landed != nil {
		lines = strings.Split(look.Good.On("✓ ")+plain.Text(d.landed.Summary()), "\n")
	}
	for _, warning := range d.warnings {
		lines = append(lines, look.Alert(plain.Line(warning)))
	}
	if d.err == nil {
		return lines
	}
	text := d.err.Error()
	if failure, _ := errors.AsType[*wire.Error](d.err); ops.AgentPrompt(d.err) != "" {
		text = failure.Message // A key takes the place of the command that follows it.
	}
	return append(lines, strings.Split(look.Bad.On("✗ ")+plain.Text(text), "\n")...)
}

// Keys names those that work now.
func (d *Dialog) Keys() []string {
	switch {
	case d.busy != "":
		return []string{look.Key("Esc", "close without waiting")}
	case d.landed != nil:
		return []string{look.Key("Enter", "close")}
	case ops.AgentPrompt(d.err) != "":
		return []string{look.Key("a", "hand it to the agent"), look.Key("Enter", "try again"), look.Key("Esc", "close")}
	case d.err != nil:
		return []string{look.Key("Enter", "try again"), look.Key("Esc", "close")}
	case d.editing:
		return []string{look.Key("Enter", "land"), look.Key("Ctrl-J", "new line"), look.Key("Tab", "back")}
	}
	keys := []string{look.Key("Enter", "land"), look.Key("↑↓", "way"), look.Key("s", "squash")}
	if d.plan.Removable {
		keys = append(keys, look.Key("x", "remove"))
	}
	if d.plan.NeedsMessage(d.way, d.squash) {
		keys = append(keys, look.Key("e", "edit message"))
	}
	return append(keys, look.Key("Esc", "cancel"))
}
