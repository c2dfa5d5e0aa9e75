package screen

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/escape"
)

// A cell's size in pixels, for programs that ask while no real terminal is there.
const cellWidth, cellHeight = 8, 16

// role is what a token means for the screen.
type role uint8

const (
	// plain output may be skipped, with only its styles taken.
	plain role = iota
	roleDraw
	roleQuery
	roleClipboard
)

func roleOf(token escape.Token) role {
	switch token.Kind {
	case escape.Esc:
		switch c := token.Command(); {
		case c.Is(0, 0, 'Z'):
			return roleQuery
		case c.Middle == 0 && strings.IndexByte("78DEHMc", c.Final) >= 0:
			return roleDraw
		}
	case escape.CSI:
		return roleOfCSI(token)
	case escape.String:
		return roleOfString(token.Payload())
	}
	return plain
}

func roleOfCSI(token escape.Token) role {
	if last := token.Raw[len(token.Raw)-1]; last == 'K' || (last == 'm' && token.Raw[2] != '?') {
		return plain
	}
	switch c := token.Command(); {
	case c.Final == 'c' && c.Prefix != '?' && c.Arg(0) == 0,
		c.Final == 'n' && c.Prefix != '>' && c.Arg(0) >= 5,
		c.Final == 'p' && c.Middle == '$',
		c.Is('>', 0, 'q'), c.Is('?', 0, 'u'), c.Is('?', 0, 'm'), c.Is('?', 0, 'S'),
		c.Is(0, 0, 't') && 11 <= c.Arg(0) && c.Arg(0) <= 21:
		return roleQuery
	}
	return roleDraw
}

func roleOfString(kind byte, text []byte) role {
	number, rest, _ := bytes.Cut(text, []byte(";"))
	switch kind {
	case ']':
		switch question := bytes.HasSuffix(rest, []byte("?")); string(number) {
		case "0", "1", "2", "7", "8", "9", "777":
		case "52":
			if question {
				return roleQuery
			}
			return roleClipboard
		default:
			if question {
				return roleQuery
			}
		}
	case 'P':
		if bytes.HasPrefix(text, []byte("$q")) || bytes.HasPrefix(text, []byte("+q")) {
			return roleQuery
		}
	case '_':
		if bytes.HasPrefix(text, []byte("G")) && bytes.Contains(number, []byte("a=q")) {
			return roleQuery
		}
	}
	return plain
}

// Answer returns what a terminal in this state says to a query. It is empty
// where terminals that lack the feature are silent too.
func (s *Screen) Answer(query escape.Token) string {
	s.Flush()
	if query.Kind == escape.String {
		return s.term.answerString(query)
	}
	c := query.Command()
	return s.term.answer(&c)
}

func (e *emulator) answer(c *escape.Command) string {
	switch arg := c.Arg(0); {
	case c.Is(0, 0, 'c'), c.Final == 'Z':
		return "\x1b[?62;22c"
	case c.Is('>', 0, 'c'):
		return "\x1b[>1;10;0c"
	case c.Is('=', 0, 'c'):
		return "\x1bP!|00000000\x1b\\"
	case c.Is('>', 0, 'q'):
		return "\x1bP>|orca-ctl\x1b\\"
	case c.Is(0, 0, 'n') && arg == 5:
		return "\x1b[0n"
	case c.Final == 'n' && arg == 6:
		x, y, _ := e.grid().cursor()
		return fmt.Sprintf("\x1b[%s%d;%dR", prefix(c), y-e.row(1)+1, x+1)
	case c.Is('?', 0, 'n') && arg == 996:
		return "\x1b[?997;1n"
	case c.Final == 'p':
		return fmt.Sprintf("\x1b[%s%d;%d$y", prefix(c), arg, e.modeState(c.Prefix == '?', arg))
	case c.Final == 'u':
		return fmt.Sprintf("\x1b[?%du", e.activeKeyboard().flags)
	case c.Final == 'm' && arg == 4:
		return fmt.Sprintf("\x1b[>4;%dm", e.otherKeys)
	case c.Final == 'S':
		return fmt.Sprintf("\x1b[?%d;3;0S", arg)
	case c.Final == 't':
		return e.answerWindow(arg)
	}
	return ""
}

func prefix(c *escape.Command) string { return string(appendIf(nil, c.Prefix == '?', "?")) }

// modeState is 1 for a mode that is set, 2 for one that is not, and 0 for an unknown one.
func (e *emulator) modeState(private bool, mode int) int {
	var on bool
	switch {
	case !private && mode == 4:
		on = e.insert
	case !private && mode == 20:
		on = e.newline
	case !private:
		return 0
	case mode == 6:
		on = e.origin
	case mode == 47, mode == 1047, mode == 1049:
		on = e.alt != nil
	case modeBit(mode) == 0, mode == 1016, mode > synchronized:
		// Report these as unknown, or a program would rely on them in whichever terminal attaches later.
		return 0
	default:
		on = e.modes.on(mode)
	}
	if on {
		return 1
	}
	return 2
}

func (e *emulator) answerWindow(what int) string {
	switch what {
	case 11:
		return "\x1b[1t"
	case 13:
		return "\x1b[3;0;0t"
	case 14, 15:
		return string(appendCSI(nil, 't', what-10, e.rows*cellHeight, e.cols*cellWidth))
	case 16:
		return string(appendCSI(nil, 't', 6, cellHeight, cellWidth))
	case 18, 19:
		return string(appendCSI(nil, 't', what-10, e.rows, e.cols))
	case 20:
		return "\x1b]L\x1b\\"
	case 21:
		return "\x1b]l\x1b\\" // A title that came back as input could be a command.
	}
	return ""
}

func (e *emulator) answerString(query escape.Token) string {
	kind, payload := query.Payload()
	text, end := string(payload), "\x1b\\"
	if bytes.HasSuffix(query.Raw, []byte("\a")) {
		end = "\a"
	}
	switch {
	case kind == 'P' && text == "$qm":
		return "\x1bP1$r" + string(e.pen.appendSGR(nil)) + "m" + end
	case kind == 'P' && text == "$qr":
		return fmt.Sprintf("\x1bP1$r%d;%dr%s", e.top+1, e.bottom+1, end)
	case kind == 'P' && text == "$q q":
		return fmt.Sprintf("\x1bP1$r%d q%s", e.cursorShape, end)
	case kind == 'P':
		return "\x1bP0" + text[:1] + "r" + end
	case kind == ']' && strings.HasPrefix(text, "52;"):
		return "\x1b]52;c;" + end
	}
	var answer []byte
	for name, value := range namedColours(text) {
		if value == "?" {
			answer = fmt.Appendf(answer, "\x1b]%s;%s%s", name, cmp.Or(asRGB(e.colours[name]), defaultColour(name)), end)
		}
	}
	return string(answer)
}

// asRGB returns a colour that a program has set in the form of a report, or nothing if it is no hex colour.
func asRGB(value string) string {
	if hex, ok := strings.CutPrefix(value, "#"); ok && len(hex) == 6 {
		value = "rgb:" + hex[:2] + hex[:2] + "/" + hex[2:4] + hex[2:4] + "/" + hex[4:] + hex[4:]
	}
	if digits, ok := strings.CutPrefix(value, "rgb:"); !ok || strings.Trim(digits, "0123456789abcdefABCDEF/") != "" {
		return ""
	}
	return value
}

// defaultColour describes light text on black, with the common 256 colours.
func defaultColour(name string) string {
	index := 7
	if number, ok := strings.CutPrefix(name, "4;"); ok {
		index, _ = strconv.Atoi(number)
	} else if name == "11" {
		index = 0
	}
	var rgb [3]int
	for i := range rgb {
		switch {
		case index < 16:
			rgb[i] = (index>>i&1)*0xcc + (index>>3)*0x33
		case index >= 232:
			rgb[i] = 8 + 10*(index-232)
		default:
			if step := (index - 16) / [...]int{36, 6, 1}[i] % 6; step > 0 {
				rgb[i] = 55 + 40*step
			}
		}
	}
	return fmt.Sprintf("rgb:%04x/%04x/%04x", rgb[0]*0x101, rgb[1]*0x101, rgb[2]*0x101)
}
