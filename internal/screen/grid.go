package screen

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hinshun/vt10x"
	"golang.org/x/text/width"
)

// Bits that vt10x reports without naming them.
const (
	wrappedCell = 1 << 6
	wrapPending = 1 << 1
)

// These Unicode noncharacters are placeholders in the extra cells that a wide character needs.
const (
	rightHalf = '\uFDD0'
	// padding fills the last cell of a row in which a wide character had no room.
	padding = '\uFDD1'
)

// minStyles is the size below which the table of styles is not swept.
const minStyles = 1024

// style is everything about a cell except its base character.
type style struct {
	pen
	// printed tells a space from an erased cell.
	printed bool
	// graphics says that the line-drawing character set was in use.
	graphics bool
	// marks holds the combining characters.
	marks string
}

// grid is one screen of a vt10x terminal. The library's cells know neither wide
// characters nor links nor most attributes, so each holds, in place of its
// colour, an index into a table of styles.
type grid struct {
	vt         vt10x.Terminal
	cols, rows int
	scratch    []byte

	styles  []style
	index   map[style]int
	free    []int
	sweepAt int
	current int
}

func newGrid(cols, rows int) *grid {
	return &grid{
		vt:   vt10x.New(vt10x.WithSize(cols, rows)),
		cols: cols, rows: rows,
		styles: []style{{}}, index: map[style]int{{}: 0}, sweepAt: minStyles,
	}
}

func (g *grid) send(p []byte) { _, _ = g.vt.Write(p) }

func (g *grid) sendString(s string) {
	g.scratch = append(g.scratch[:0], s...)
	g.send(g.scratch)
}

func (g *grid) sendRune(r rune) {
	g.scratch = utf8.AppendRune(g.scratch[:0], r)
	g.send(g.scratch)
}

func (g *grid) sendCSI(final byte, args ...int) {
	g.scratch = appendCSI(g.scratch[:0], final, args...)
	g.send(g.scratch)
}

func (g *grid) moveTo(x, y int) { g.sendCSI('H', y+1, x+1) }

// cursor returns the position, and whether the last column has been filled.
func (g *grid) cursor() (x, y int, full bool) {
	cursor := g.vt.Cursor()
	return cursor.X, cursor.Y, cursor.State&wrapPending != 0
}

// use makes s the style of the cells that are printed or erased next.
func (g *grid) use(s style) {
	if s == g.styles[g.current] {
		return
	}
	id, known := g.index[s]
	if !known {
		id = g.add(s)
	}
	// The library's parser is slow, so the shortest form is used.
	switch g.current = id; {
	case id < 8:
		g.sendCSI('m', foreground+id)
	case id < 256:
		g.sendCSI('m', 38, 5, id)
	default:
		g.sendCSI('m', 38, 2, id>>16, id>>8&0xff, id&0xff)
	}
}

func (g *grid) add(s style) int {
	if len(g.free) == 0 && len(g.styles) >= g.sweepAt {
		g.sweep()
	}
	if len(g.free) == 0 {
		g.free, g.styles = append(g.free, len(g.styles)), append(g.styles, style{})
	}
	id := g.free[len(g.free)-1]
	g.free, g.styles[id], g.index[s] = g.free[:len(g.free)-1], s, id
	return id
}

// sweep frees the styles that no cell has any more.
func (g *grid) sweep() {
	used := make([]bool, len(g.styles))
	used[0] = true
	for y := range g.rows {
		for x := range g.cols {
			_, id := g.raw(x, y)
			used[id] = true
		}
	}
	for id, s := range g.styles {
		if !used[id] {
			delete(g.index, s)
			g.free = append(g.free, id)
		}
	}
	g.sweepAt = max(minStyles, 2*len(g.index))
}

func (g *grid) raw(x, y int) (char rune, id int) {
	cell := g.vt.Cell(x, y)
	if cell.FG == vt10x.DefaultFG {
		return cell.Char, 0
	}
	return cell.Char, int(cell.FG)
}

// cell returns the character that starts at a position, and its width. A wide
// character that has lost one half has lost both.
func (g *grid) cell(x, y int) (char rune, s *style, cells int) {
	char, id := g.raw(x, y)
	switch {
	case char < utf8.RuneSelf:
	case char == rightHalf || char == padding:
		return ' ', &g.styles[0], 1
	case runeWidth(char) == 2:
		if next, _ := g.raw(min(x+1, g.cols-1), y); next != rightHalf {
			return ' ', &g.styles[0], 1
		}
		return char, &g.styles[id], 2
	}
	return char, &g.styles[id], 1
}

// start returns the column at which the character that covers a position starts.
func (g *grid) start(x, y int) int {
	if x > 0 {
		if _, _, cells := g.cell(x-1, y); cells == 2 {
			return x - 1
		}
	}
	return x
}

// wrapped reports whether a row's text goes on in the next.
func (g *grid) wrapped(y int) bool { return g.vt.Cell(g.cols-1, y).Mode&wrappedCell != 0 }

// used is the length of a row without the cells at its end that are erased and have no colour.
func (g *grid) used(y int) int {
	for x := g.cols - 1; x >= 0; x-- {
		if _, id := g.raw(x, y); id != 0 {
			return x + 1
		}
	}
	return 0
}

// height counts the rows down to the last that is not empty.
func (g *grid) height() int {
	y := g.rows
	for y > 0 && g.used(y-1) == 0 {
		y--
	}
	return y
}

func (g *grid) text(y int) string {
	var row strings.Builder
	for x, end := 0, g.used(y); x < end; {
		char, s, cells := g.cell(x, y)
		row.WriteRune(s.glyph(char))
		row.WriteString(s.marks)
		x += cells
	}
	return strings.TrimRight(row.String(), " ")
}

// glyph returns what a character looks like in this style.
func (s *style) glyph(char rune) rune {
	if s.graphics && '`' <= char && char <= '~' {
		return []rune("◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")[char-'`']
	}
	return char
}

// runeWidth agrees with wcwidth, by which programs lay out their text.
func runeWidth(r rune) int {
	switch {
	case r < 0x300:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf), 0x1160 <= r && r <= 0x11ff:
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
