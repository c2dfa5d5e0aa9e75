package screen

import (
	"cmp"

	"orca-ctl.invalid/orca-ctl/internal/escape"
)

func (e *emulator) sequence(token escape.Token) {
	e.partial = nil
	switch token.Kind {
	case escape.Esc:
		c := token.Command()
		e.esc(&c)
	case escape.CSI:
		if c := token.Command(); c.Prefix == 0 && c.Middle == 0 {
			e.csi(&c)
		} else {
			e.private(&c)
		}
	case escape.String:
		if kind, text := token.Payload(); kind == ']' && len(token.Raw) == token.Size {
			e.osc(string(text))
		}
	}
}

func (e *emulator) esc(c *escape.Command) {
	if c.Middle == '(' || c.Middle == ')' {
		e.graphics[c.Middle-'('] = c.Final == '0'
	}
	if c.Middle != 0 {
		return
	}
	switch c.Final {
	case '7':
		e.save()
	case '8':
		e.restore()
	case '=', '>':
		e.keypad = c.Final == '='
	case 'D':
		e.index()
	case 'E':
		e.index()
		e.control('\r')
	case 'H':
		e.setStop(true)
	case 'M':
		e.useEraser()
		e.grid().sendString("\x1bM")
	case 'c':
		e.keep(e.main.height())
		fresh := newEmulator(e.size())
		fresh.history, fresh.scanner, fresh.title, fresh.titles = e.history, e.scanner, e.title, e.titles
		*e = *fresh
	}
}

func (e *emulator) save() {
	saved := e.place()
	e.saved, e.restored = &saved, false
}

func (e *emulator) restore() {
	e.goTo(*cmp.Or(e.saved, &place{}))
	e.restored = true
}

func (e *emulator) csi(c *escape.Command) {
	g, n := e.grid(), c.Count(0)
	x, y, full := g.cursor()
	switch c.Final {
	case 'm':
		e.pen.apply(c)
	case 'A', 'B', 'E', 'F', 'e':
		if c.Final == 'A' || c.Final == 'F' {
			n = -n
		}
		if c.Final == 'E' || c.Final == 'F' {
			x = 0
		}
		g.moveTo(x, e.withinMargins(y, y+n))
	case 'C', 'D', 'G', '`', 'a':
		g.sendCSI(c.Final, n)
	case 'H', 'f':
		g.moveTo(c.Count(1)-1, e.row(n))
	case 'd':
		g.moveTo(x, e.row(n))
	case 'I':
		e.tab(n)
	case 'Z':
		e.tab(-n)
	case 'g':
		if c.Arg(0) == 3 {
			e.stops = make([]bool, e.cols)
		} else if c.Arg(0) == 0 {
			e.setStop(false)
		}
	case 'J':
		e.eraseDisplay(c.Arg(0))
	case 'K':
		if e.useEraser(); !full || c.Arg(0) != 0 {
			g.sendCSI('K', c.Arg(0))
		}
	case '@', 'L', 'M', 'P', 'S', 'T', 'X':
		if c.Final == 'S' && e.top == 0 {
			e.keep(min(n, e.bottom+1))
		}
		e.useEraser()
		g.sendCSI(c.Final, n)
	case 'b':
		for i := 0; i < min(n, e.cols) && e.last != 0; i++ {
			e.text([]byte(string(e.last)))
		}
	case 'h', 'l':
		for i := range c.Len() {
			e.setANSIMode(c.Arg(i), c.Final == 'h')
		}
	case 'r':
		if bottom := min(cmp.Or(c.Arg(1), e.rows), e.rows); n < bottom {
			e.setMargins(n-1, bottom-1)
			g.moveTo(0, e.row(1))
		}
	case 's':
		e.save()
	case 't':
		e.stackTitle(c.Arg(0))
	case 'u':
		e.restore()
	}
}

// withinMargins stops a move from one row to another at a margin that it would cross.
func (e *emulator) withinMargins(from, to int) int {
	if from >= e.top {
		to = max(to, e.top)
	}
	if from <= e.bottom {
		to = min(to, e.bottom)
	}
	return max(to, 0)
}

// row turns a row's number, as a program gives it, into its index.
func (e *emulator) row(number int) int {
	if e.origin {
		return min(e.top+number-1, e.bottom)
	}
	return number - 1
}

func (e *emulator) setMargins(top, bottom int) {
	g := e.grid()
	x, y, _ := g.cursor()
	e.top, e.bottom = top, bottom
	g.sendCSI('r', top+1, bottom+1)
	g.moveTo(x, y)
}

func (e *emulator) eraseDisplay(part int) {
	g := e.grid()
	x, y, full := g.cursor()
	e.useEraser()
	switch {
	case part == 3:
		e.history = history{scrolled: e.history.scrolled}
	case part == 2, part == 0 && x == 0 && y == 0:
		e.keep(g.height())
		g.sendCSI('J', 2)
	case part == 1 && y == 1:
		// The library fails to erase the first row in this case.
		g.sendString("\x1b7\x1b[H\x1b[2K\x1b8\x1b[1K")
	case part == 0 && full:
		if y+1 < e.rows {
			g.sendString("\x1b7")
			g.moveTo(0, y+1)
			g.sendString("\x1b[J\x1b8")
		}
	default:
		g.sendCSI('J', part)
	}
}

// switchScreen shows the alternate screen, which starts empty, or the main one.
func (e *emulator) switchScreen(mode int, alternate bool) {
	here := e.place()
	switch {
	case alternate && e.alt == nil:
		e.alt, e.altMode, e.beforeAlt = newGrid(e.cols, e.rows), mode, here
	case !alternate && e.alt != nil:
		e.alt, e.keyboard[1] = nil, keyboard{}
		if mode == 1049 {
			here = e.beforeAlt
		}
	default:
		return
	}
	e.setMargins(e.top, e.bottom)
	e.goTo(here)
}
