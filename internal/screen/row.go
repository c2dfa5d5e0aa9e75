package screen

import (
	"strings"
	"unicode/utf8"
)

const endOfLine = "\r\n"

// continuation is whether and how a row continues the one above it.
type continuation uint8

const (
	unwrapped continuation = iota
	wrapped
	// padded is wrapped, with the last cell above left empty for a wide character.
	padded
)

func (g *grid) continuationBelow(y int, wraps bool) continuation {
	if !wraps {
		return unwrapped
	}
	if last, _ := g.raw(g.cols-1, y); last == padding {
		return padded
	}
	return wrapped
}

// history holds the rows that have left the main screen, as the output that
// draws them. One that does not end in endOfLine wraps into the next.
type history struct {
	rows  []string
	bytes int
	// continuation is how the screen's first row continues the last row of the history.
	continuation continuation
	// stale counts the next rows that are not to be kept.
	stale int
	// scrolled counts all rows that were ever added.
	scrolled int
	scratch  []byte
}

func (h *history) add(g *grid, y int, wraps bool) {
	if h.scrolled++; h.stale > 0 {
		h.stale--
		return
	}
	h.scratch = appendIf(g.appendRow(h.scratch[:0], y, g.cols, h.continuation, wraps), !wraps, endOfLine)
	h.continuation = g.continuationBelow(y, wraps)
	h.rows, h.bytes = append(h.rows, string(h.scratch)), h.bytes+len(h.scratch)
	for h.bytes > historyBytes || len(h.rows) > historyRows {
		h.bytes -= len(h.rows[0])
		h.rows[0], h.rows = "", h.rows[1:]
	}
}

// lineStart returns the first row of the line that row i is part of.
func (h *history) lineStart(i int) int {
	for i > 0 && !strings.HasSuffix(h.rows[i-1], endOfLine) {
		i--
	}
	return i
}

// appendRow appends what draws up to cols cells of a row on an empty one, starting and ending with the default pen. A
// row that continues the one above starts by printing, and one that wraps is printed to its end, so that the terminal
// treats them as one line.
func (g *grid) appendRow(out []byte, y, cols int, above continuation, wraps bool) []byte {
	end := min(g.used(y), cols)
	switch below := g.continuationBelow(y, wraps); {
	case below == padded:
		end = cols - 1
	case below == wrapped:
		end = cols
	case above != unwrapped:
		end = max(end, 1)
	}
	out = appendIf(out, above == padded && g.start(1, y) != 0, " ")
	var now style
	coloured := false
	for x := 0; x < end; {
		char, s, cells := g.cell(x, y)
		if x+cells > cols {
			break
		}
		out, now = s.appendChange(out, now), *s
		if first := above != unwrapped && x == 0; s.printed || s.bg.form == unset || wraps || first {
			coloured = coloured || (first && s.bg.form != unset)
			out = append(utf8.AppendRune(out, char), s.marks...)
			x += cells
			continue
		}
		for _, id := g.raw(x, y); x+cells < end; cells++ {
			if _, next := g.raw(x+cells, y); next != id {
				break
			}
		}
		if x += cells; x == cols {
			out = append(out, "\x1b[K"...)
		} else {
			out = appendCSI(appendCSI(out, 'X', cells), 'C', cells)
		}
	}
	// Some terminals fill a row with the colour in which they wrapped into it.
	return appendIf((&style{}).appendChange(out, now), coloured && end < cols && !wraps, "\x1b[K")
}

func (s *style) appendChange(out []byte, from style) []byte {
	out = appendIf(out, s.graphics && !from.graphics, "\x1b(0")
	out = appendIf(out, !s.graphics && from.graphics, "\x1b(B")
	if s.pen == from.pen {
		return out
	}
	return s.pen.appendChange(out, from.pen)
}

// appendLines appends rows from up to, but not including, to. The cursor stays in the last.
func (g *grid) appendLines(out []byte, from, to int, above continuation) []byte {
	for y := from; y < to; y++ {
		wraps := y+1 < to && g.wrapped(y)
		out = appendIf(g.appendRow(out, y, g.cols, above, wraps), !wraps && y+1 < to, endOfLine)
		above = g.continuationBelow(y, wraps)
	}
	return out
}
