package patch

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// maxWordBytes bounds the part of a line that is compared word by word, which bounds the time for one pair of lines.
const maxWordBytes = 2000

// Span is a range of bytes in a line's Text.
type Span struct{ Start, End int }

// Words returns the words of line i that differ from its Pair, in order. It returns none if the two have too little in
// common for that to help. It compares on each call, so call it only for lines that are shown.
func (h *Hunk) Words(i int) []Span {
	line := h.Lines[i]
	if line.Pair < 0 {
		return nil
	}
	if line.Kind == Removed {
		removed, _ := changedWords(line.Text, h.Lines[line.Pair].Text)
		return removed
	}
	_, added := changedWords(h.Lines[line.Pair].Text, line.Text)
	return added
}

func changedWords(before, after string) (removed, added []Span) {
	if len(before) > maxWordBytes || len(after) > maxWordBytes {
		return nil, nil
	}
	oldWords, oldOffsets := splitWords(before)
	newWords, newOffsets := splitWords(after)
	for _, change := range lcs.DiffLines(oldWords, newWords) {
		removed = addSpan(removed, before, Span{oldOffsets[change.Start], oldOffsets[change.End]})
		added = addSpan(added, after, Span{newOffsets[change.ReplStart], newOffsets[change.ReplEnd]})
	}
	oldSize, newSize := len(strings.TrimSpace(before)), len(strings.TrimSpace(after))
	if kept := oldSize - nonSpaceBytes(before, removed); 3*kept < min(oldSize, newSize) || 6*kept < max(oldSize, newSize) {
		return nil, nil
	}
	return removed, added
}

// addSpan appends a span, and joins it to the last if only spaces lie between them.
func addSpan(spans []Span, text string, span Span) []Span {
	switch last := len(spans) - 1; {
	case span.Start == span.End:
	case last >= 0 && strings.TrimSpace(text[spans[last].End:span.Start]) == "":
		spans[last].End = span.End
	default:
		spans = append(spans, span)
	}
	return spans
}

// nonSpaceBytes sums the spans' lengths, without the white space at their ends.
func nonSpaceBytes(text string, spans []Span) (n int) {
	for _, span := range spans {
		n += len(strings.TrimSpace(text[span.Start:span.End]))
	}
	return n
}

// splitWords splits text into words and single other characters. offsets has each one's start, and then the text's end.
func splitWords(text string) (words []string, offsets []int) {
	inWord := false
	for at, r := range text {
		isWord := r == '_' || unicode.IsDigit(r) || unicode.IsLetter(r) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
		if at > 0 && unicode.IsMark(r) {
			continue
		}
		if !isWord || !inWord {
			offsets = append(offsets, at)
		}
		inWord = isWord
	}
	offsets = append(offsets, len(text))
	for i := 1; i < len(offsets); i++ {
		words = append(words, text[offsets[i-1]:offsets[i]])
	}
	return words, offsets
}

// Visible returns text with each character that could control a terminal or reorder a line replaced by a symbol. Tabs
// stay. Unlike plain.Text it drops nothing, since a reviewer must see all that a file holds.
func Visible(text string) string {
	const controlPictures = '\u2400'
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return r
		case r < ' ':
			return controlPictures + r
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r), r == '\u200b', r == '\u2028', r == '\u2029', r == '\ufeff':
			return utf8.RuneError
		}
		return r
	}, text)
}
