// Package screen tracks the state that a stream of output has put a terminal in, and can bring another terminal into
// that state or out of it.
//
// Writing only scans and copies. The emulator runs when the state is read, or when enough output has accumulated, and
// it never sees lines that would have scrolled out of the history anyway. So a flood of text costs next to nothing.
package screen

import (
	"bytes"

	"orca-ctl.invalid/orca-ctl/internal/escape"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// MaxCols and MaxRows bound a screen's memory.
	MaxCols, MaxRows = 1000, 500

	// historyBytes and historyRows bound the scrollback, and so what an attach costs.
	historyBytes = 64 << 10
	historyRows  = 5000
	// maxTail is the most text that is emulated after a skip.
	maxTail = 384 << 10
	// maxBacklog is the size at which text is skipped even if nobody reads the state.
	maxBacklog = 1 << 20
	// maxDrawing is how much output that cannot be skipped may gather: a few milliseconds' work.
	maxDrawing = 16 << 10
)

// Screen is a terminal's state. It is not safe for concurrent use.
type Screen struct {
	term    *emulator
	scanner escape.Scanner
	backlog []byte
	// plainFrom is the offset from which the backlog holds only text and styles.
	plainFrom int
	// depth is how many bytes of text are emulated to fill the history.
	depth int
}

// New makes an empty screen.
func New(size wire.Size) *Screen {
	return &Screen{term: newEmulator(Fit(size)), depth: historyBytes}
}

// NewShallow makes an empty screen that spends no time on its history.
func NewShallow(size wire.Size) *Screen {
	return &Screen{term: newEmulator(Fit(size))}
}

// Fit returns the nearest size that a screen can have. No size at all gives 80×24.
func Fit(size wire.Size) wire.Size {
	if size.Cols == 0 || size.Rows == 0 {
		return wire.Size{Cols: 80, Rows: 24}
	}
	return wire.Size{Cols: min(max(size.Cols, 2), MaxCols), Rows: min(size.Rows, MaxRows)}
}

// Effect is a sequence that does more than draw, and so must not be replayed.
type Effect struct {
	Token escape.Token
	// End is the index behind the sequence in what was written.
	End int
	// Query says that the program waits for an answer. If not, it sets the clipboard.
	Query bool
}

// Write takes output. If found is not nil, it is called for each Effect, with the screen in its state at that point.
func (s *Screen) Write(p []byte, found func(Effect)) {
	copied := 0
	for at := 0; at < len(p); {
		token, n := s.scanner.Next(p[at:])
		at += n
		switch role := roleOf(token); {
		case role == roleDraw:
			if start := at - n; len(s.backlog)+start-copied-s.plainFrom > s.depth+maxDrawing {
				s.backlog, copied = append(s.backlog, p[copied:start]...), start
				s.trimBacklog()
			}
			s.plainFrom = len(s.backlog) + at - copied
		case role != plain && found != nil:
			s.backlog, copied = append(s.backlog, p[copied:at]...), at
			found(Effect{Token: token, End: at, Query: role == roleQuery})
		}
	}
	s.backlog = append(s.backlog, p[copied:]...)
	if len(s.backlog) > maxBacklog {
		s.trimBacklog()
	} else if s.plainFrom > maxDrawing {
		s.emulate(s.plainFrom)
	}
}

// Backlog is how many bytes wait for the emulator.
func (s *Screen) Backlog() int { return len(s.backlog) }

// Flush emulates the output that Write has deferred.
func (s *Screen) Flush() {
	s.trimBacklog()
	s.emulate(len(s.backlog))
	if cap(s.backlog) > historyBytes {
		s.backlog = nil
	}
}

// trimBacklog drops from the backlog the text that can no longer be seen.
func (s *Screen) trimBacklog() {
	s.emulate(s.plainFrom)
	if over := len(s.backlog) - maxTail; over > 0 && bytes.IndexByte(s.backlog[over:], '\n') < 0 && bytes.IndexByte(s.backlog, '\n') >= 0 {
		// The endless last line may be a progress bar, which leaves the lines above it in view.
		lines := bytes.LastIndexByte(s.backlog, '\n') + 1
		unseen := s.unseen(s.backlog[:lines])
		s.skip(unseen)
		s.emulate(lines - unseen)
	}
	s.skip(s.unseen(s.backlog))
}

// unseen returns the length of the prefix of text that the rest scrolls out of both the screen and the history.
func (s *Screen) unseen(text []byte) int {
	cols, rows := s.term.cols, s.term.rows
	floor := max(len(text)-maxTail, 0)
	// Lines are counted a block at a time, which is many times faster than one by one.
	const block = 4 << 10
	for at, lines := len(text), 0; at-block > floor; at -= block {
		lines += bytes.Count(text[at-block:at], []byte{'\n'})
		if lines > historyRows+2*rows || (lines > 2*rows && len(text)-at >= s.depth) {
			return at - block + bytes.IndexByte(text[at-block:], '\n') + 1
		}
	}
	// Whole rows are dropped from a long line, so that the rest wraps where it would have.
	line := 0
	if bytes.IndexByte(text[:floor], '\n') >= 0 {
		line = bytes.LastIndexByte(text[:floor], '\n') + 1
	}
	return floor - (floor-line)%cols
}

func (s *Screen) emulate(n int) {
	s.term.write(s.backlog[:n])
	s.consume(n)
}

func (s *Screen) skip(n int) {
	s.term.skim(s.backlog[:n])
	s.consume(n)
}

func (s *Screen) consume(n int) {
	if n > 0 {
		s.backlog, s.plainFrom = s.backlog[:copy(s.backlog, s.backlog[n:])], 0
	}
}

// Size is the screen's size.
func (s *Screen) Size() wire.Size { return s.term.size() }

// Resize changes the size, and wraps the main screen's lines anew.
func (s *Screen) Resize(size wire.Size) {
	if size = Fit(size); size != s.Size() {
		s.Flush()
		s.term = s.term.resized(size)
	}
}

// Unfinished counts the last bytes written that are the start of a sequence or
// of a character. Nothing else may be sent to a terminal that has got them.
func (s *Screen) Unfinished() int {
	s.Flush()
	if pending := s.scanner.Pending(); pending > 0 {
		return pending
	}
	return len(s.term.partial)
}

// Text returns the visible rows, without styles and trailing blanks.
func (s *Screen) Text() []string {
	s.Flush()
	rows := make([]string, s.term.rows)
	for y := range rows {
		rows[y] = s.term.grid().text(y)
	}
	return rows
}
