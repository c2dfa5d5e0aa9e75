package holder

import (
	"bytes"
	"encoding/json"
	"math"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/wire"
)

// position is the place just behind an event.
func (r *reader) position(seq uint64) (journal.Position, error) {
	if _, end := r.terminal.Span(); seq == 0 || end == 0 {
		return journal.Position{Seq: seq}, nil
	}
	line, _, err := r.journal.Read(seq-1, seq, math.MaxInt)
	var event wire.Event
	if err == nil {
		err = json.Unmarshal(line, &event)
	}
	position, _ := journal.ParseCursor(r.folder.ID(), event.Cursor)
	return journal.Position{Seq: seq, Offset: position.Offset}, err
}

// lastLines is the place before the last count lines of terminal output.
func (r *reader) lastLines(count uint64, end journal.Position) (journal.Position, error) {
	first, _ := r.terminal.Span()
	start := end.Offset
	for buffer := make([]byte, readSize); start > first && count > 0; {
		from := max(first, start-min(start, readSize))
		chunk := r.readFull(buffer[:start-from], from)
		if start == end.Offset {
			chunk = bytes.TrimSuffix(chunk, []byte("\n"))
		}
		start = from
		for at := bytes.LastIndexByte(chunk, '\n'); at >= 0; at = bytes.LastIndexByte(chunk[:at], '\n') {
			if count--; count == 0 {
				start = from + uint64(at) + 1
				break
			}
		}
	}
	for seq := end.Seq; ; seq-- {
		if event, err := r.position(seq); err != nil || event.Offset <= start {
			return journal.Position{Seq: seq, Offset: start}, err
		}
	}
}

// readFull reads terminal output until the buffer is full or a gap comes.
func (r *reader) readFull(buffer []byte, offset uint64) []byte {
	filled := 0
	for filled < len(buffer) {
		n, at := r.terminal.ReadAt(buffer[filled:], offset+uint64(filled))
		if n == 0 || at != offset+uint64(filled) {
			break
		}
		filled += n
	}
	return buffer[:filled]
}

// sendOutput sends terminal output as text events. Unless this is all there
// will be, a character whose last bytes are still to come is held back.
func (r *reader) sendOutput(end uint64, final bool) error {
	var buffer []byte
	for r.at.Offset < end {
		if buffer == nil {
			buffer = make([]byte, readSize)
		}
		n, at := r.terminal.ReadAt(buffer[:1], r.at.Offset)
		if n == 0 {
			at = end
		}
		if lost := min(at, end) - r.at.Offset; lost > 0 {
			r.at.Offset += lost
			if err := r.sendSynthetic(wire.Event{Kind: wire.KindGap, Reason: "some terminal output is no longer kept"}); err != nil {
				return err
			}
			continue
		}
		want := min(uint64(r.room()), end-at)
		text := r.readFull(buffer[:want], at)
		if uint64(len(text)) == want && (!final || at+want < end) {
			if text = wholeCharacters(text); len(text) == 0 {
				return nil
			}
		}
		r.at.Offset += uint64(len(text))
		if err := r.sendSynthetic(wire.Event{Kind: wire.KindText, Text: string(text), Terminal: true}); err != nil {
			return err
		}
	}
	return nil
}

func wholeCharacters(text []byte) []byte {
	for start := len(text) - 1; start >= 0 && start > len(text)-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			if !utf8.FullRune(text[start:]) {
				return text[:start]
			}
			break
		}
	}
	return text
}
