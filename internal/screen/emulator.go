package screen

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/internal/escape"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxMarks bounds the combining characters of one cell, in bytes.
const maxMarks = 32

// emulator drives the grids, and keeps the state that the library lacks or hides.
type emulator struct {
	cols, rows int
	main, alt  *grid // alt is nil unless it is shown
	history    history

	scanner escape.Scanner
	partial []byte // the start of a character
	last    rune

	brush
	top, bottom int
	// stops is nil while there is one every eight columns.
	stops []bool
	// saved is DECSC's cursor, and beforeAlt the one that comes back with the main screen.
	saved     *place
	beforeAlt place
	// restored says that the program has used saved since it was set.
	restored bool
	settings
}

// brush is the state that is saved with the cursor.
type brush struct {
	pen pen
	// graphics says whether G0 and G1 are the line-drawing set, and shifted which is in use.
	graphics [2]bool
	shifted  int
	origin   bool
}

type place struct {
	x, y int
	brush
}

func newEmulator(size wire.Size) *emulator {
	cols, rows := int(size.Cols), int(size.Rows)
	return &emulator{cols: cols, rows: rows, main: newGrid(cols, rows), bottom: rows - 1}
}

func (e *emulator) size() wire.Size { return wire.Size{Cols: uint16(e.cols), Rows: uint16(e.rows)} }

func (e *emulator) grid() *grid {
	if e.alt != nil {
		return e.alt
	}
	return e.main
}

func (e *emulator) write(p []byte) {
	for len(p) > 0 {
		token, n := e.scanner.Next(p)
		if p = p[n:]; token.Kind == escape.Text {
			e.text(token.Raw)
		} else {
			e.sequence(token)
		}
	}
}

// skim applies the style changes in plain output, and drops its text.
func (e *emulator) skim(p []byte) {
	if bytes.IndexByte(p, '\n') >= 0 {
		e.grid().sendString("\r")
		if e.alt == nil && e.top == 0 {
			// The history so far is not contiguous with what follows, so drop it.
			_, y, _ := e.main.cursor()
			e.history = history{stale: y, scrolled: e.history.scrolled}
		}
	}
	for len(p) > 0 {
		token, n := e.scanner.Next(p)
		if p, e.partial = p[n:], nil; token.Kind != escape.Text {
			e.sequence(token)
		}
	}
}

func (e *emulator) text(p []byte) {
	if len(e.partial) > 0 {
		p, e.partial = slices.Concat(e.partial, p), nil
	}
	for len(p) > 0 {
		n := 0
		for n < len(p) && ' ' <= p[n] && p[n] <= '~' {
			n++
		}
		switch {
		case n > 0:
			e.printASCII(p[:n])
		case p[0] < utf8.RuneSelf:
			n = 1
			e.control(p[0])
		case !utf8.FullRune(p):
			e.partial = bytes.Clone(p)
			return
		default:
			var r rune
			if r, n = utf8.DecodeRune(p); n > 1 && r >= 0xa0 && r != rightHalf && r != padding {
				e.print(r)
			}
		}
		p = p[n:]
	}
}

func (e *emulator) control(b byte) {
	switch b {
	case '\r', '\b':
		e.grid().sendRune(rune(b))
	case '\t':
		e.tab(1)
	case '\n', '\v', '\f':
		if e.index(); e.newline {
			e.control('\r')
		}
	case 0x0e:
		e.shifted = 1
	case 0x0f:
		e.shifted = 0
	}
}

func (e *emulator) printASCII(p []byte) {
	g := e.grid()
	for e.last = rune(p[len(p)-1]); len(p) > 0; {
		x := e.makeRoom(1)
		n := min(len(p), e.cols-x)
		if e.insert {
			g.sendCSI('@', n)
		}
		g.use(style{pen: e.pen, printed: true, graphics: e.graphics[e.shifted]})
		g.send(p[:n])
		p = p[n:]
	}
}

func (e *emulator) print(r rune) {
	g, cells := e.grid(), runeWidth(r)
	if cells == 0 {
		e.combine(r)
		return
	}
	x := e.makeRoom(cells)
	if x+cells > e.cols {
		return
	}
	if e.insert {
		g.sendCSI('@', cells)
	}
	g.use(style{pen: e.pen, printed: true})
	g.scratch = appendCell(g.scratch[:0], r, cells)
	g.send(g.scratch)
	e.last = r
}

func appendCell(out []byte, r rune, cells int) []byte {
	if out = utf8.AppendRune(out, r); cells == 2 {
		out = utf8.AppendRune(out, rightHalf)
	}
	return out
}

// makeRoom returns the column in which a character of this width will start.
func (e *emulator) makeRoom(cells int) int {
	g := e.grid()
	x, y, full := g.cursor()
	switch {
	case !e.modes.on(autoWrap):
		if full {
			g.moveTo(x, y)
		}
		return x
	case !full && x+cells <= e.cols:
		return x
	case !full:
		g.use(style{})
		g.sendRune(padding)
	}
	// Only printing marks a row as wrapped, so print a space and then move back over it.
	e.noteScroll(y, true)
	g.use(style{pen: e.pen, printed: true})
	g.sendString(" \r")
	if e.insert {
		e.useEraser()
		g.sendCSI('X', 1)
	}
	return 0
}

// combine adds a mark to the character before the cursor.
func (e *emulator) combine(mark rune) {
	g := e.grid()
	x, y, full := g.cursor()
	if !full {
		x--
	}
	if x < 0 {
		return
	}
	start := g.start(x, y)
	char, old, cells := g.cell(start, y)
	if s := *old; s.printed && len(s.marks) < maxMarks && start+cells-1 == x {
		s.marks += string(mark)
		g.use(s)
		g.moveTo(start, y)
		g.send(appendCell(nil, char, cells))
	}
}

// index moves down a row, and scrolls at the bottom margin.
func (e *emulator) index() {
	g := e.grid()
	_, y, _ := g.cursor()
	e.noteScroll(y, false)
	if e.pen.bg.form == unset {
		g.sendRune('\n')
		return
	}
	e.useEraser()
	g.sendString("\x1bD")
}

func (e *emulator) useEraser() { e.grid().use(style{pen: pen{bg: e.pen.bg}}) }

// noteScroll saves the top row to the history if moving down from row y scrolls it away.
func (e *emulator) noteScroll(y int, wrapping bool) {
	if y == e.bottom && e.top == 0 && e.alt == nil {
		e.history.add(e.main, 0, e.main.wrapped(0) || (wrapping && y == 0))
	}
}

// keep adds the main screen's first rows to the history.
func (e *emulator) keep(rows int) {
	for y := 0; y < rows && e.alt == nil; y++ {
		e.history.add(e.main, y, e.main.wrapped(y))
	}
}

// tab moves by n tab stops, to the left if n is negative.
func (e *emulator) tab(n int) {
	from, y, _ := e.grid().cursor()
	x, step := from, min(max(n, -1), 1)
	for n != 0 && 0 <= x+step && x+step < e.cols {
		if x += step; e.isStop(x) {
			n -= step
		}
	}
	if x != from {
		e.grid().moveTo(x, y)
	}
}

func (e *emulator) isStop(x int) bool {
	if e.stops == nil {
		return x > 0 && x%8 == 0
	}
	return e.stops[x]
}

func (e *emulator) setStop(on bool) {
	stops := make([]bool, e.cols)
	for x := range stops {
		stops[x] = e.isStop(x)
	}
	x, _, _ := e.grid().cursor()
	stops[x], e.stops = on, stops
}

func (e *emulator) place() place {
	x, y, _ := e.grid().cursor()
	return place{x, y, e.brush}
}

func (e *emulator) goTo(p place) {
	link := e.pen.link
	e.brush = p.brush
	e.pen.link = link
	e.grid().moveTo(p.x, p.y)
}
