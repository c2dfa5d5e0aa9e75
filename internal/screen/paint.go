package screen

import (
	"slices"
	"strings"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/wire"
)

// plainBrush resets a brush, except for its link and origin.
const plainBrush = "\x1b[0m\x1b(B\x1b)B\x0f"

// Parts selects what Paint restores beside the screen and the cursor.
type Parts struct {
	// History is the lines that have scrolled away.
	History bool
	// Settings is the modes, keyboard protocols, title and colours.
	Settings bool
}

// Paint returns the output that brings a terminal of the given size from its
// default modes into this state. What it shows so far moves into its
// scrollback. The output holds no query and sets no clipboard.
func (s *Screen) Paint(size wire.Size, parts Parts) []byte {
	s.Flush()
	e := s.term
	if size != (wire.Size{}) && Fit(size) != e.size() {
		e = e.resized(Fit(size))
	}
	out := make([]byte, 0, e.history.bytes+4*e.rows)
	out = append(out, "\x1b[0m\r"+strings.Repeat("\n", e.rows-1)+"\x1b[H\x1b[K"...)
	// The first row is erased apart from the rest, or tmux would add an empty screen to its history.
	out = appendIf(out, e.rows > 1, "\n\x1b[J\x1b[H")
	above := unwrapped
	if parts.History {
		for _, row := range e.history.rows {
			out = append(out, row...)
		}
		above = e.history.continuation
	}
	out = e.main.appendLines(out, 0, e.rows, above)
	if parts.Settings {
		out = e.keyboard[0].appendTo(out)
	}
	if e.alt != nil {
		out = appendMode(e.beforeAlt.appendTo(out), e.altMode, true)
		out = e.alt.appendLines(append(out, plainBrush+"\x1b[H\x1b[2J"...), 0, e.rows, unwrapped)
		if parts.Settings {
			out = e.keyboard[1].appendTo(out)
		}
	}
	if e.stops != nil {
		out = appendStops(out, e.cols, e.isStop)
	}
	out = e.appendCursor(out)
	if parts.Settings {
		out = e.settings.appendTo(out)
	}
	return out
}

func appendStops(out []byte, cols int, isStop func(x int) bool) []byte {
	out = append(out, "\x1b[3g"...)
	for x := range cols {
		if isStop(x) {
			out = append(appendCSI(out, 'G', x+1), "\x1bH"...)
		}
	}
	return out
}

// appendTo moves the cursor to the place, and restores its brush without the link.
func (p place) appendTo(out []byte) []byte {
	p.pen.link = ""
	return p.brush.appendTo(appendCSI(out, 'H', p.y+1, p.x+1))
}

func (b brush) appendTo(out []byte) []byte {
	out = appendIf(out, b.graphics[0], "\x1b(0")
	out = appendIf(out, b.graphics[1], "\x1b)0")
	out = appendIf(out, b.shifted == 1, "\x0e")
	return b.pen.appendChange(out, pen{})
}

// appendCursor restores the saved cursor, margins, position and brush, on a
// terminal that wraps and has a plain brush.
func (e *emulator) appendCursor(out []byte) []byte {
	if e.saved != nil {
		out = append(e.saved.appendTo(out), "\x1b7"+plainBrush...)
	}
	if e.top > 0 || e.bottom < e.rows-1 {
		out = appendCSI(out, 'r', e.top+1, e.bottom+1)
	}
	g, above := e.grid(), 0
	if e.origin {
		out, above = appendMode(out, 6, true), e.top
	}
	x, y, full := g.cursor()
	if full {
		x = g.start(x, y)
	}
	out = appendCSI(out, 'H', max(y-above, 0)+1, x+1)
	if full {
		// Only printing in the last column leaves a terminal about to wrap.
		char, s, _ := g.cell(x, y)
		out = append(utf8.AppendRune(s.appendChange(out, style{}), char), s.marks...)
		out = (&style{}).appendChange(out, *s)
	}
	return e.brush.appendTo(out)
}

// resized returns a copy of another size. As in most terminals, the main screen's
// lines wrap anew and the alternate screen is cropped.
func (e *emulator) resized(size wire.Size) *emulator {
	next := newEmulator(size)
	cursor := e.place()
	if e.alt != nil {
		cursor = e.beforeAlt
	} else if _, _, full := e.main.cursor(); full {
		cursor.x++
	}
	// A full screen stays full: rows come back from the history if there is room.
	kept := len(e.history.rows)
	if cursor.y == e.rows-1 {
		kept = max(kept-next.rows, 0)
	}
	kept = e.history.lineStart(kept)
	next.history.rows = slices.Clone(e.history.rows[:kept])
	for _, row := range next.history.rows {
		next.history.bytes += len(row)
	}
	next.write([]byte(strings.Join(e.history.rows[kept:], "")))

	line := cursor.y
	for line > 0 && e.main.wrapped(line-1) {
		line--
	}
	above := e.history.continuation
	if line > 0 {
		next.write(append(e.main.appendLines(nil, 0, line, above), endOfLine...))
		above = unwrapped
	}
	x, y, full := next.main.cursor()
	if full {
		x++
	}
	cells := (next.history.scrolled+y)*next.cols + x + (cursor.y-line)*e.cols + cursor.x
	next.write(e.main.appendLines(nil, line, max(e.main.height(), cursor.y+1), above))
	_, lowest, _ := next.main.cursor()
	if cursor.x, cursor.y = cells%next.cols, max(cells/next.cols-next.history.scrolled, 0); cursor.y > lowest {
		cursor.x, cursor.y = next.cols-1, lowest
	}
	next.goTo(cursor)

	if e.alt != nil {
		next.switchScreen(e.altMode, true)
		next.brush = brush{}
		x, y, _ := e.alt.cursor()
		cut := max(y+1-next.rows, 0)
		for row := range min(e.rows-cut, next.rows) {
			next.write(e.alt.appendRow(appendCSI(nil, 'H', row+1), row+cut, min(e.cols, next.cols), unwrapped, false))
		}
		next.alt.moveTo(x, y-cut)
	}
	next.brush, next.saved, next.restored, next.settings = e.brush, e.saved, e.restored, e.settings
	next.scanner, next.partial, next.last = e.scanner, e.partial, e.last
	return next
}

// Leave returns the output that returns a terminal in this state to its default
// modes and its main screen, with the cursor on an empty line below all text.
func (s *Screen) Leave() []byte {
	out := appendIf(nil, s.Unfinished() > 0, "\x18")
	e := s.term
	_, y, _ := e.grid().cursor()
	moved := e.origin || e.top > 0 || e.bottom < e.rows-1
	out = appendIf(out, moved, "\x1b[r")
	if e.alt != nil {
		out = appendMode(e.keyboard[1].appendUndo(out), e.altMode, false)
		y, moved = e.beforeAlt.y, moved || e.altMode != 1049 || e.beforeAlt.origin
	}
	if moved {
		out = appendCSI(appendMode(out, 6, false), 'H', y+1)
	}
	out = e.appendUndo(e.keyboard[0].appendUndo(out))
	out = append(pen{}.appendChange(out, pen{link: e.pen.link}), plainBrush...)
	if e.stops != nil {
		out = appendStops(out, e.cols, new(emulator).isStop)
	}
	return append(out, "\r"+strings.Repeat("\n", max(e.main.height()-y, 0))...)
}

// Cover returns the output that shows a note in one row of a terminal in this state, and the output that removes it.
// Neither changes anything else. They are valid until the next Write or Resize, and only while Unfinished is zero.
func (s *Screen) Cover(note string) (show, hide []byte) {
	s.Flush()
	e, g := s.term, s.term.grid()
	row := e.rows - 1
	_, y, full := g.cursor()
	if y == row {
		row = 0
	}
	// Prefer the terminal's own saved cursor, which is more reliable because terminals differ in how they resize.
	borrow := !full && !e.origin && (e.saved == nil || e.restored)
	around := func(content []byte) []byte {
		out := appendIf(nil, borrow, "\x1b7")
		out = append(pen{}.appendChange(out, pen{link: e.pen.link}), plainBrush...)
		out = appendIf(appendIf(out, e.origin, "\x1b[?6l"), e.insert, "\x1b[4l")
		out = append(append(appendCSI(out, 'H', row+1), "\x1b[K"...), content...)
		if borrow {
			out = pen{link: e.pen.link}.appendChange(append(out, "\x1b8"...), pen{})
		} else {
			out = e.appendCursor(out)
		}
		return appendIf(out, e.insert, "\x1b[4h")
	}
	text, room := []byte("\x1b[7m"), e.cols-1
	for _, r := range note {
		if room -= runeWidth(r); room < 0 {
			break
		}
		text = utf8.AppendRune(text, r)
	}
	return around(append(text, "\x1b[0m"...)), around(g.appendRow(nil, row, e.cols, unwrapped, false))
}
