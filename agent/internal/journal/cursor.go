package journal

import (
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Position is a place in a session's history: after event Seq, and after Offset bytes of its terminal's output.
type Position struct {
	Seq    uint64
	Offset uint64
}

// Cursor writes the position as SESSION.SEQ, with .OFFSET once the session has terminal output.
func (p Position) Cursor(session string) wire.Cursor {
	cursor := session + "." + strconv.FormatUint(p.Seq, 10)
	if p.Offset > 0 {
		cursor += "." + strconv.FormatUint(p.Offset, 10)
	}
	return wire.Cursor(cursor)
}

// ParseCursor reads a cursor, and reports whether it is one of this session's.
func ParseCursor(session string, cursor wire.Cursor) (Position, bool) {
	numbers, _ := strings.CutPrefix(string(cursor), session+".")
	seq, offset, _ := strings.Cut(numbers, ".")
	var p Position
	p.Seq, _ = strconv.ParseUint(seq, 10, 64)
	p.Offset, _ = strconv.ParseUint(offset, 10, 64)
	if p.Cursor(session) != cursor {
		return Position{}, false
	}
	return p, true
}
