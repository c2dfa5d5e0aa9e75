package review

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// listFrom is the least width that has room for the list of files, and splitFrom for two columns of code beside it.
	listFrom, splitFrom = 110, 190
	shortTitleBelow     = 60
	maxListWidth        = 36
	maxMenuWidth        = 100
	// scrollMargin is how many rows are kept in sight beyond the cursor.
	scrollMargin = 2
	// wheelRows is how far one notch scrolls.
	wheelRows = 3
)

// zone is a part of one line of the screen that can be clicked.
type zone struct {
	x, y, width int
	click       func()
}

// Draw fills an area of the screen.
func (v *View) Draw(width, height int) look.Frame {
	v.width, v.height, v.zones, v.rowAt = width, height, v.zones[:0], map[int]int{}
	if v.stale && !v.busy() && !v.offline() {
		v.readChanges()
	}
	if !v.actions.Asking() {
		v.toRevert = lineRange{}
	}
	if split := v.wantsSplit(); split != v.split {
		v.keepingPlace(func() { v.split = split })
		v.onOld = false
	}
	var body look.Frame
	switch y := 1 + len(v.banner()); {
	case v.menu != nil:
		body = v.drawMenu(y, height-y)
	case len(v.rows) == 0:
		body.Add("")
		body.Add(look.Indent("  ", look.Wrap(v.emptyText(), width-4))...)
	default:
		body = v.drawFiles(y)
	}
	f := look.Frame{Lines: append([]string{v.title()}, v.banner()...)}
	if f.Join(body); v.search.field != nil {
		summary := look.Faint.On(v.search.summary)
		field := v.search.field.Frame(" "+look.Accent.On("/"), width-look.Width(summary)-2)
		field.Lines[0] = look.Apart(field.Lines[0], summary, width-1)
		f.Join(field)
	}
	return f
}

func (v *View) wantsSplit() bool {
	if v.sideBySide != nil {
		return *v.sideBySide
	}
	return v.width >= splitFrom
}

// listWidth includes the rule beside the list of files.
func (v *View) listWidth() int {
	if v.width < listFrom || len(v.files) < 2 {
		return 0
	}
	return min(v.width/4, maxListWidth)
}

func (v *View) codeWidth() int { return v.width - v.listWidth() }

// room is how many lines of the screen the rows have, below the header that names the first one's file.
func (v *View) room() int {
	room := v.height - 2 - len(v.banner())
	if v.search.field != nil {
		room--
	}
	return max(room, 1)
}

func (v *View) title() string {
	parts := []string{look.Bold.On(scopeName(v.scope))}
	if short, _, _ := strings.Cut(scopeName(v.scope), " "); v.width < shortTitleBelow && v.scope.Turn == 0 {
		parts[0] = look.Bold.On(short)
	}
	if v.shown != nil && len(v.shown.Files) > 0 {
		added, removed := 0, 0
		for _, f := range v.shown.Files {
			added, removed = added+f.Added, removed+f.Removed
		}
		parts = append(parts, plain.Count(len(v.shown.Files), "file")+" "+counts(added, removed))
	}
	if len(v.comments) > 0 {
		parts = append(parts, look.Warn.On(plain.Count(len(v.comments), "comment")))
	}
	parts = append(parts, plain.Line(v.status.Session.Host+"/"+v.status.Session.Name))
	var state string
	switch {
	case v.stopReading != nil && v.shown != nil:
		state = "reading…"
	case v.search.field == nil && v.search.summary != "":
		state = v.search.summary
	case v.status.Session.AtWork():
		state = "the agent is at work"
	case len(v.files) > 1:
		state = fmt.Sprintf("%d/%d", slices.Index(v.files, v.current().file)+1, len(v.files))
	}
	if state != "" {
		state = " " + look.Faint.On(look.Clip(state, v.width/2)) + " " + look.Accent.On("─")
	}
	width := v.width - look.Width(state)
	return look.Rule(look.Accent, look.Flow(width-4, parts...)[0], width) + state
}

// banner says what is wrong with the changes on show, if anything is.
func (v *View) banner() []string {
	var text string
	switch {
	case v.offline():
		text = look.Outage(v.status.Host, time.Now())
	case v.readErr != nil && v.shown != nil:
		text = "These changes may be out of date: " + plain.Line(v.readErr.Error())
	case v.shown != nil && v.shown.TooLarge:
		text = fmt.Sprintf("The diff is over %d MiB, so each file is read on its own.", wire.MaxPatch>>20)
	default:
		return nil
	}
	lines := look.Wrap(look.Alert(text), v.width-1)
	return look.Indent(" ", lines[:min(len(lines), 2)])
}

func (v *View) emptyText() string {
	other := "\n\n" + look.Key(v.keyName("turns"), "shows other changes.")
	switch {
	case v.shown == nil && v.offline():
		return look.Faint.On("The changes will be read when the link is back.")
	case v.readErr != nil && v.shown == nil:
		return look.Alert("Cannot read the changes: "+plain.Line(v.readErr.Error())) + "\n\n" + look.Key(v.keyName("refresh"), "tries again.") + " " + strings.TrimSpace(other)
	case v.shown == nil:
		return look.Faint.On("Reading the changes…")
	case v.scope.New:
		return "Nothing is new since your last review." + other
	case v.scope.Turn > 0:
		return "This turn changed no file." + other
	}
	return "Nothing has changed."
}

// rowAfter returns the row that lies some lines of the screen from another, in a direction, and at least the next.
func (v *View) rowAfter(from, step, lines int) int {
	to := from
	for to+step >= 0 && to+step < len(v.rows) {
		if lines -= len(v.drawRow(to+min(step, 0), false).Lines); lines < 0 && to != from {
			break
		}
		to += step
	}
	return to
}

// topFor returns the first row of a screen that ends with the given one.
func (v *View) topFor(last int) int {
	top := last
	for room := v.room() - len(v.drawRow(last, false).Lines); top > 0; top-- {
		if room -= len(v.drawRow(top-1, false).Lines); room < 0 {
			break
		}
	}
	return top
}

// scrollToCursor scrolls as little as will show the cursor with a margin. Only a jump to a file leaves room below the end.
func (v *View) scrollToCursor() {
	last := len(v.rows) - 1
	if v.current().kind != fileRow {
		v.top = min(v.top, v.cursor-scrollMargin)
	}
	if end := v.topFor(last); end == 0 || v.current().kind != fileRow {
		v.top = min(v.top, end)
	}
	v.top = min(max(v.top, v.topFor(min(v.cursor+scrollMargin, last)), 0), v.cursor)
}

// drawFiles draws the rows, below the header of the first one's file, and beside the list of files.
func (v *View) drawFiles(y int) (f look.Frame) {
	v.scrollToCursor()
	x, height := v.listWidth(), v.room()+1
	if first := v.rows[v.top]; first.kind != fileRow {
		f.Add(v.drawHeader(first.file, false))
	}
	for i := v.top; i < len(v.rows) && len(f.Lines) < height; i++ {
		drawn, r := v.drawRow(i, true), v.rows[i]
		for line := range drawn.Lines {
			v.rowAt[y+len(f.Lines)+line] = i
		}
		if f.Join(drawn); i == len(v.rows)-1 || v.rows[i+1].file != r.file {
			r.file.read = r.file.read || !r.file.omitted() && !r.file.folded
		}
	}
	f.Add(make([]string, max(height-len(f.Lines), 0))...)
	if f.Lines = f.Lines[:height]; x == 0 {
		return f
	}
	list := v.drawList(y, height)
	for i, line := range f.Lines {
		f.Lines[i] = look.Fit(list[i], x-1) + look.Faint.On("│") + line
	}
	if f.Cursor != nil {
		f.Cursor.X += x
	}
	return f
}

// drawList gives exactly height lines that list the files around the cursor's, under their folders.
func (v *View) drawList(y, height int) []string {
	type item struct {
		folder string
		file   *file
	}
	var items []item
	folder, current, at := "", v.current().file, 0
	for _, f := range v.files {
		if dir, _ := path.Split(f.Path); dir != folder {
			folder, items = dir, append(items, item{folder: cmp.Or(dir, "./")})
		}
		if f == current {
			at = len(items)
		}
		items = append(items, item{file: f})
	}
	lines, width := make([]string, height), v.listWidth()-2
	from, to := look.Window(len(items), at, height)
	for i, item := range items[from:to] {
		if item.file == nil {
			lines[i] = " " + look.Faint.On(clipPath(item.folder, width-1))
			continue
		}
		lines[i] = look.Pointer(item.file == current) + fileEntry(item.file, path.Base(item.file.Path), width-2)
		v.zones = append(v.zones, zone{0, y + i, width, func() { v.showFile(item.file) }})
	}
	return lines
}

// fileEntry is a file's line in a list: its status, a name for it, and how much has changed.
func fileEntry(f *file, name string, width int) string {
	size := fileSize(f)
	style := look.Style{}
	if f.read {
		style = look.Faint
	}
	return look.Apart(statusLetter(f)+" "+style.On(clipPath(name, width-look.Width(size)-3)), size, width)
}

func statusLetter(f *file) string {
	switch f.Status {
	case "added":
		return look.Good.On("A")
	case "deleted":
		return look.Bad.On("D")
	case "renamed", "copied":
		return look.Ask.On(strings.ToUpper(f.Status[:1]))
	case "":
		return look.Faint.On("·")
	}
	return look.Accent.On("M")
}

func fileSize(f *file) string {
	size := counts(f.Added, f.Removed)
	if count := f.commentCount(); count > 0 {
		size = strings.TrimSpace(look.Warn.On(fmt.Sprint("●", count)) + " " + size)
	}
	return size
}

func counts(added, removed int) string {
	var parts []string
	if added > 0 {
		parts = append(parts, look.Good.On(fmt.Sprint("+", added)))
	}
	if removed > 0 {
		parts = append(parts, look.Bad.On(fmt.Sprint("-", removed)))
	}
	return strings.Join(parts, " ")
}

// clipPath keeps the end of a path, which tells the most.
func clipPath(name string, width int) string {
	name = strings.ReplaceAll(patch.Visible(name), "\t", "␉")
	if over := look.Width(name) - max(width, 2); over > 0 {
		return look.Clip(ansi.TruncateLeft(name, over+1, "…"), width)
	}
	return name
}

// Mouse takes a click, a drag or a turn of the wheel, at a place within the view.
func (v *View) Mouse(msg tea.MouseMsg, x, y int) {
	button := msg.Mouse().Button
	_, dragged := msg.(tea.MouseMotionMsg)
	row, onRow := v.rowAt[y]
	switch notches := map[tea.MouseButton]int{tea.MouseWheelUp: -1, tea.MouseWheelDown: 1}[button]; {
	case v.editor.open, v.search.field != nil:
	case notches != 0 && v.menu != nil:
		v.menu.move(notches)
	case notches != 0 && len(v.rows) > 0:
		v.scroll(notches * wheelRows)
	case button != tea.MouseLeft:
	case onRow && x >= v.listWidth() && row < len(v.rows):
		v.clickRow(row, x-v.listWidth(), dragged)
	case !dragged:
		if at := slices.IndexFunc(v.zones, func(z zone) bool { return z.y == y && x >= z.x && x < z.x+z.width }); at >= 0 {
			v.zones[at].click()
		}
	}
}

// scroll moves the rows, and the cursor only if it would leave the screen.
func (v *View) scroll(rows int) {
	v.top = max(min(v.top+rows, len(v.rows)-1), 0)
	bottom := v.rowAfter(v.top, 1, v.room()) - 1 - scrollMargin
	if v.cursor < v.top+scrollMargin && rows > 0 {
		v.moveTo(v.top + scrollMargin)
	} else if v.cursor > bottom && rows < 0 {
		v.moveTo(max(bottom, v.top))
	}
}

// clickRow moves the cursor, and folds or unfolds. A drag selects.
func (v *View) clickRow(row, x int, dragged bool) {
	if dragged {
		if v.anchor == noSelection && v.current().kind == lineRow && row != v.cursor {
			v.anchor = v.cursor
		}
		v.moveTo(row)
		return
	}
	v.anchor, v.onOld = noSelection, v.split && x < v.codeWidth()/2
	if v.moveTo(row); v.current().kind != lineRow && v.current().kind != commentRow {
		v.open()
	}
}
