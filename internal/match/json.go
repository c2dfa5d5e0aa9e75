package match

import (
	"bytes"
	"encoding/json"

	"orca-ctl.invalid/orca-ctl/wire"
)

// JSON reads the next events as a holder sends them, one to a line, and keeps no reference to lines.
// It searches a terminal's output as its text, and gives that the time of the event before it.
//
// Decoding an event takes far longer than searching it. So an event is decoded
// only if it may match, or is not laid out as expected.
func (s *Scanner) JSON(lines []byte) error {
	for line := range bytes.Lines(lines) {
		kind, fields := kindOf(line)
		switch block := s.stream(kind); {
		case block != nil && s.piece(block, fields, line):
		case block == nil && kind != wire.KindGap && s.cannotMatch(line):
			s.Flush()
		default:
			event := new(wire.Event)
			if err := json.Unmarshal(line, event); err != nil {
				return wire.Errorf(wire.CodeJournalDamaged, "an event cannot be read: %v", err)
			}
			// A holder dates a terminal's output, and gaps in it, by when it was read.
			if event.Terminal {
				event.Text, event.Time = string(s.terminal.Append(nil, []byte(event.Text))), decode(s.lastStored).Time
			}
			if s.Event(event); event.Terminal || event.Kind == wire.KindGap {
				continue
			}
		}
		s.lastStored = line
	}
	s.text.encoded, s.thinking.encoded = s.text.keepEncoded(), s.thinking.keepEncoded()
	s.lastStored = bytes.Clone(s.lastStored)
	return nil
}

// kindOf returns an event's kind, if it is text, thinking or a gap, and the JSON that follows the kind.
func kindOf(line []byte) (kind wire.Kind, fields []byte) {
	// The fields before the kind are a number, a cursor in hexadecimal digits and a time: none has a k.
	at := bytes.IndexByte(line, 'k')
	if at < 0 {
		return "", nil
	}
	if fields, ok := cutPrefix(line[at:], `kind":"text",`); ok {
		return wire.KindText, fields
	}
	if fields, ok := cutPrefix(line[at:], `kind":"thinking",`); ok {
		return wire.KindThinking, fields
	}
	if _, ok := cutPrefix(line[at:], `kind":"gap"`); ok {
		return wire.KindGap, nil
	}
	return "", nil
}

func cutPrefix(text []byte, prefix string) ([]byte, bool) {
	if len(text) < len(prefix) || string(text[:len(prefix)]) != prefix {
		return text, false
	}
	return text[len(prefix):], true
}

// piece reads an event whose only other fields are an id and a text, and reports false for any other.
func (s *Scanner) piece(block *stream, fields, line []byte) bool {
	rest, hasID := cutPrefix(fields, `"id":"`)
	id, rest := cutUnescaped(rest)
	quoted, hasText := cutPrefix(rest, `","text":`)
	quoted, isLast := bytes.CutSuffix(quoted, []byte("}\n"))
	if !hasID || !hasText || !isLast || len(quoted) == 0 {
		return false
	}
	text, rest := cutUnescaped(quoted[1:])
	if string(rest) != `"` {
		var unescaped string
		if json.Unmarshal(quoted, &unescaped) != nil {
			return false
		}
		text = []byte(unescaped)
	}
	s.enter(block, id)
	block.event, block.encoded = nil, line
	s.add(block, text)
	return true
}

// cutUnescaped splits the inside of a JSON string at its first escape, or else at its end.
func cutUnescaped(text []byte) (before, after []byte) {
	for i, b := range text {
		if b == '"' || b == '\\' {
			return text[:i], text[i:]
		}
	}
	return text, nil
}

// cannotMatch reports whether an event's JSON alone shows that it has no match.
// A \u escape may stand for a colour, which can split a word.
func (s *Scanner) cannotMatch(line []byte) bool {
	return s.Pattern.verbatim && !bytes.Contains(line, []byte(`\u`)) && !s.contains(line)
}

// latest returns the event of the stream's latest piece.
func (b *stream) latest() *wire.Event {
	if b.event == nil {
		b.event = decode(b.encoded)
	}
	return b.event
}

// keepEncoded copies the latest piece's JSON, if it may still be needed.
func (b *stream) keepEncoded() []byte {
	if b.event != nil || b.checked {
		return nil
	}
	return bytes.Clone(b.encoded)
}

// decode reads an event that has passed its checksum. It is empty if there is none.
func decode(line []byte) *wire.Event {
	event := new(wire.Event)
	_ = json.Unmarshal(line, event)
	return event
}
