package panel

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// diffView shows what a session has changed. It folds only the lines that are on screen.
type diffView struct {
	*model
	from    view
	session api.Placed
	changes
	// stop is set while the changes are being read, and err if that has failed.
	stop context.CancelFunc
	err  error
	// top is the first line on screen, and room the place that the lines have.
	top  int
	room area
}

// changes is a diff as lines of any length.
type changes struct {
	lines []diffLine
	// files holds the line at which each file starts.
	files []int
}

type diffLine struct {
	text  string
	style look.Style
}

func inRepository(s api.Placed) bool {
	return s.Workspace != nil && s.Workspace.Kind != wire.WorkspaceFolder
}

func (m *model) showDiff(s api.Placed) {
	if s.Session != nil && m.linked(s.On) {
		v := &diffView{model: m, from: m.view, session: s}
		v.read()
		m.show(v)
	}
}

func (v *diffView) read() {
	ctx, stop := context.WithCancel(v.Loop.Context())
	c, target := v.Client, api.Of(*v.session.Session)
	v.stop, v.err = stop, nil
	v.Loop.Start(func() loop.Outcome {
		defer stop()
		diff, err := c.Diff(ctx, ops.DiffRequest{Session: target})
		var now changes
		if err == nil {
			now = changesOf(diff)
		}
		return func() { v.changes, v.err, v.stop = now, err, nil }
	})
}

func changesOf(diff wire.Diff) (c changes) {
	add := func(style look.Style, text string) { c.lines = append(c.lines, diffLine{text, style}) }
	for _, line := range summarise(diff) {
		add(look.Style{}, line)
	}
	inHunk, inBinary := false, false
	for line := range strings.Lines(plain.Text(string(diff.Patch))) {
		line = strings.TrimSuffix(line, "\n")
		switch names, starts := strings.CutPrefix(line, "diff --git "); {
		case starts:
			add(look.Style{}, "")
			c.files, inHunk, inBinary = append(c.files, len(c.lines)), false, false
			add(look.Bold, "━━ "+plain.Line(newName(names)))
		case inBinary:
		case strings.HasPrefix(line, "@@"):
			inHunk = true
			add(look.Accent, line)
		case inHunk && line != "":
			add(map[byte]look.Style{'+': look.Good, '-': look.Bad}[line[0]], line)
		case line == "GIT binary patch":
			inBinary = true
			add(look.Faint, "binary")
		case !strings.HasPrefix(line, "index ") && !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ "):
			add(look.Faint, line)
		}
	}
	return c
}

// newName gives the second of the two names that head a file in a patch.
func newName(names string) string {
	if name, err := strconv.Unquote(names[strings.LastIndex(names, ` "b/`)+1:]); err == nil {
		return strings.TrimPrefix(name, "b/")
	}
	if name := names[min(len(names)/2+len(" b/"), len(names)):]; names == "a/"+name+" b/"+name {
		return name
	}
	return strings.TrimPrefix(names[strings.LastIndex(names, " b/")+1:], "b/")
}

func summarise(diff wire.Diff) []string {
	if len(diff.Files) == 0 {
		return []string{"Nothing has changed."}
	}
	counts := func(added, removed int) string {
		return look.Good.On(fmt.Sprint("+", added)) + " " + look.Bad.On(fmt.Sprint("-", removed))
	}
	lines, added, removed := []string{""}, 0, 0
	for _, file := range diff.Files {
		name, size := plain.Line(file.Path), counts(file.Added, file.Removed)
		if file.From != "" {
			name = plain.Line(file.From) + " → " + name
		}
		if file.Binary {
			size = "binary"
		}
		added, removed = added+file.Added, removed+file.Removed
		lines = append(lines, look.Faint.On(look.Pad(plain.Line(file.Status), 9))+look.Pad(size, 10)+" "+name)
	}
	lines[0] = look.Bold.On(plain.Count(len(diff.Files), "file")) + " " + counts(added, removed) + look.Faint.On(" since "+plain.Line(plain.Head(diff.Base, 10)))
	if diff.TooLarge {
		lines = append(lines, "", look.Alert(fmt.Sprintf("The patch is over the limit of %d MiB; have it committed, and use orca-ctl fetch.", wire.MaxPatch>>20)))
	}
	return lines
}

func (v *diffView) scope() scope  { return inDiff }
func (v *diffView) input(tea.Msg) {}

func (v *diffView) hints() []hint {
	return []hint{{action: "back", does: "back"}, {action: "next_file", does: "next file"}, {action: "previous_file", does: "previous"},
		{action: "scroll_down", does: "scroll"}, {action: "refresh", does: "refresh"}, {action: "help", does: "keys"}}
}

// file counts the files that start above a line.
func (v *diffView) file(line int) int {
	count, _ := slices.BinarySearch(v.files, line)
	return count
}

func (v *diffView) act(a action) bool {
	switch to, moved := step(a, v.top, len(v.lines)); {
	case a == "last":
		v.top = v.page(len(v.lines)-1, -1) + 1
	case moved:
		v.top = to
	case a == "scroll_down":
		v.top = max(v.page(v.top, 1), v.top+1)
	case a == "scroll_up":
		v.top = min(v.page(v.top-1, -1)+1, v.top-1)
	case a == "next_file" && v.file(v.top+1) < len(v.files):
		v.top = v.files[v.file(v.top+1)]
	case a == "previous_file" && v.file(v.top) > 0:
		v.top = v.files[v.file(v.top)-1]
	case a == "previous_file":
		v.top = 0
	case a == "refresh" && v.stop == nil:
		if s, listed := v.byID[v.session.ID]; listed && v.linked(s.On) {
			v.read()
		}
	case a == "back":
		if v.stop != nil {
			v.stop()
		}
		v.show(v.from)
		v.tab.check()
	default:
		return false
	}
	return true
}

// fold gives a line's rows, but no more than fill the screen.
func (v *diffView) fold(i int) []string {
	line := v.lines[i]
	rows := look.Fold(plain.Head(line.text, 4*v.room.width*v.room.height), v.room.width-1)
	look.Indent("↪", rows[1:])
	return line.style.Each(rows)
}

// page gives the first line, in a direction, that does not fit on a screen which begins with the given one.
func (v *diffView) page(line, by int) int {
	for used := 0; line >= 0 && line < len(v.lines); line += by {
		if used += len(v.fold(line)); used > v.room.height {
			break
		}
	}
	return line
}

func (v *diffView) draw(a area) (f look.Frame) {
	v.room = v.inside(a)
	last := min(v.page(len(v.lines)-1, -1)+1, len(v.lines)-1)
	if len(v.files) > 0 {
		last = max(last, v.files[len(v.files)-1])
	}
	v.top = max(min(v.top, last), 0)
	v.onWheel(a, func(notches int) { v.top += notches * wheelLines })
	for i := v.top; i < len(v.lines) && len(f.Lines) < v.room.height; i++ {
		f.Add(v.fold(i)...)
	}
	title := look.Bold.On("Changes") + " of " + label(v.session.Session)
	switch at := v.file(v.top + 1); {
	case v.stop != nil:
		title += look.Faint.On(" · reading…")
	case v.err != nil:
		f.Add(look.Wrap(look.Alert("Cannot read the changes: "+plain.Line(v.err.Error())), v.room.width)...)
	case at > 0:
		title += look.Faint.On(fmt.Sprintf(" · file %d of %d", at, len(v.files)))
	}
	return v.box(a, title, look.Accent, f)
}
