package screen

import (
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// cursorKeys is the private mode in which the arrow keys send SS3 sequences.
const cursorKeys = 1

// Span is a run of cells that look the same.
type Span struct {
	Text string
	Look
}

// Look is how a cell is drawn.
type Look struct {
	Foreground, Background                            Colour
	Bold, Faint, Italic, Underline, Reverse, Crossout bool
	// Cursor marks the cell of a visible cursor, and Wide a character that takes two cells.
	Cursor, Wide bool
}

// Colour is the terminal's default unless Set. Index is in the palette of 256, or -1 for R, G and B.
type Colour struct {
	Set     bool
	Index   int
	R, G, B uint8
}

// Spans returns the visible rows with their styles, without trailing blanks. A wide character is a span of its own.
func (s *Screen) Spans() [][]Span {
	s.Flush()
	g := s.term.grid()
	cursorX, cursorY, _ := g.cursor()
	if !s.term.modes.on(showCursor) {
		cursorY = -1
	}
	rows := make([][]Span, s.term.rows)
	for y := range rows {
		end := g.used(y)
		if y == cursorY {
			end = max(end, cursorX+1)
		}
		var text []rune
		var look Look
		flush := func() {
			if len(text) > 0 {
				rows[y], text = append(rows[y], Span{string(text), look}), text[:0]
			}
		}
		for x := 0; x < end; {
			char, style, cells := g.cell(x, y)
			next := style.look()
			if next.Cursor, next.Wide = y == cursorY && x == cursorX, cells == 2; next != look || next.Wide {
				flush()
			}
			if concealed := style.flags&(1<<8) != 0; concealed {
				char = ' '
			}
			look, text = next, append(append(text, style.glyph(char)), []rune(style.marks)...)
			x += cells
		}
		flush()
	}
	return rows
}

// ApplicationKeys reports whether the program wants the arrow keys as ESC O A, and not as ESC [ A.
func (s *Screen) ApplicationKeys() bool {
	s.Flush()
	return s.term.modes.on(cursorKeys)
}

func (p pen) look() Look {
	has := func(sgr int) bool { return p.flags&(1<<sgr) != 0 }
	return Look{
		Foreground: p.fg.exported(), Background: p.bg.exported(),
		Bold: has(1), Faint: has(2), Italic: has(3), Underline: p.underline > 0, Reverse: has(7), Crossout: has(9),
	}
}

func (k colour) exported() Colour {
	switch k.form {
	case basic, indexed:
		return Colour{Set: true, Index: int(k.r)}
	case bright:
		return Colour{Set: true, Index: 8 + int(k.r)}
	case direct:
		return Colour{Set: true, Index: -1, R: k.r, G: k.g, B: k.b}
	}
	return Colour{}
}

// OfText makes a screen that shows rows such as Text returns, and no cursor.
func OfText(rows []string) *Screen {
	cols := 0
	for _, row := range rows {
		cells := 0
		for _, char := range row {
			cells += runeWidth(char)
		}
		cols = max(cols, cells)
	}
	s := NewShallow(wire.Size{Cols: uint16(min(max(cols, 80), MaxCols)), Rows: uint16(min(len(rows), MaxRows))})
	s.Write(append(appendMode(nil, showCursor, false), strings.Join(rows, endOfLine)...), nil)
	return s
}
