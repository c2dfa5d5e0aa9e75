package match

import (
	"bytes"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/escape"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxLine is how much of an unfinished line is kept. A longer one is searched in parts.
	maxLine = 1 << 20
	// overlap is what such parts share, so that no text is missed between them.
	// It holds the longest text of a search, even if each of its letters has three bytes in the line.
	overlap = 4 << 10
)

// Scanner reads one session's events in order, and reports each line that matches once.
type Scanner struct {
	Pattern *Pattern
	// Found gets each line, without its newline, and the event in which it ends.
	// The lines of one event come with the same pointer.
	Found func(event *wire.Event, line string)
	// Gap, if set, gets each event that stands for missing history.
	Gap func(*wire.Event)

	// A reply and its thinking may stream at the same time.
	text, thinking stream
	terminal       escape.Unstyler
	// lastStored is the JSON of the latest event that was not a terminal's output.
	lastStored []byte
	// scratch holds the folded form of what is being searched.
	scratch []byte
}

// stream is a block of text that comes in pieces.
type stream struct {
	id string
	// line is its unfinished last line.
	line []byte
	// checked says that line has not grown since it was last searched, and reported that it matched.
	checked, reported bool
	// The latest piece came in event or, if that is nil, in the event that encoded holds.
	event   *wire.Event
	encoded []byte
}

// Event reads the next event.
func (s *Scanner) Event(event *wire.Event) {
	if block := s.stream(event.Kind); block != nil {
		s.enter(block, []byte(event.ID))
		block.event = event
		s.add(block, []byte(event.Text))
		return
	}
	// Nothing marks the end of a block, so its last line is searched as soon as anything else comes.
	s.Flush()
	if event.Kind == wire.KindGap && s.Gap != nil {
		s.Gap(event)
		return
	}
	for _, text := range texts(event) {
		for line := range strings.Lines(text) {
			if line = strings.TrimSuffix(line, "\n"); s.matches([]byte(line)) {
				s.Found(event, line)
			}
		}
	}
}

// Flush searches the lines that are unfinished. Call it after the last event.
func (s *Scanner) Flush() {
	s.check(&s.thinking)
	s.check(&s.text)
}

func (s *Scanner) stream(kind wire.Kind) *stream {
	switch kind {
	case wire.KindText:
		return &s.text
	case wire.KindThinking:
		return &s.thinking
	}
	return nil
}

// enter readies a stream for a piece of the block with this id.
func (s *Scanner) enter(block *stream, id []byte) {
	if block == &s.text {
		s.check(&s.thinking)
	} else {
		s.check(&s.text)
	}
	if block.id != string(id) {
		s.endLine(block)
		block.id = string(id)
	}
}

func (s *Scanner) add(block *stream, piece []byte) {
	for len(piece) > 0 {
		end := bytes.IndexByte(piece, '\n')
		if end < 0 {
			block.line, block.checked = append(block.line, piece...), false
			break
		}
		block.line, block.checked = append(block.line, piece[:end]...), false
		s.endLine(block)
		piece = piece[end+1:]
	}
	if len(block.line) > maxLine {
		s.check(block)
		block.line = append(block.line[:0], block.line[len(block.line)-overlap:]...)
	}
}

func (s *Scanner) endLine(block *stream) {
	s.check(block)
	block.line, block.reported = block.line[:0], false
}

func (s *Scanner) check(block *stream) {
	if block.checked || block.reported {
		return
	}
	if block.checked = true; s.matches(block.line) {
		block.reported = true
		s.Found(block.latest(), string(block.line))
	}
}

// matches searches a line as it is shown: without colours. An empty line never matches.
func (s *Scanner) matches(line []byte) bool {
	line = bytes.TrimSuffix(line, []byte("\r"))
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = []byte(plain.Text(string(line)))
	}
	switch {
	case len(line) == 0:
		return false
	case s.Pattern.expression != nil:
		return s.Pattern.expression.Match(line)
	}
	return s.contains(line)
}

func (s *Scanner) contains(text []byte) bool {
	s.scratch = appendFolded(s.scratch[:0], text)
	return bytes.Contains(s.scratch, s.Pattern.folded)
}

// texts lists what a person would read in an event.
func texts(event *wire.Event) []string {
	all := []string{event.Text, event.Reason}
	if tool := event.Tool; tool != nil {
		all = append(all, tool.Name, tool.Summary, tool.Output, tool.Diff)
	}
	if request := event.Request; request != nil {
		all = append(all, request.Summary, request.Detail, request.Diff, request.Reason)
		for _, question := range request.Questions {
			all = append(all, question.Text)
			for _, choice := range question.Choices {
				all = append(all, choice.Label, choice.Description)
			}
		}
	}
	for _, todo := range event.Todos {
		all = append(all, todo.Text)
	}
	return all
}
