// Package match finds lines in a session's events, in any letter case and however
// a provider split them while streaming. Its memory is bounded whatever comes.
package match

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Pattern is what to look for. It is safe for concurrent use.
type Pattern struct {
	// Either expression is set, or folded is the text to find.
	expression *regexp.Regexp
	folded     []byte
	// verbatim says that the pattern is a text which JSON writes without escapes.
	verbatim bool
}

// Text makes the pattern that finds a text.
func Text(text string) *Pattern {
	escaped := func(r rune) bool {
		return r < ' ' || r == '"' || r == '\\' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError
	}
	return &Pattern{folded: appendFolded(nil, []byte(text)), verbatim: !strings.ContainsFunc(text, escaped)}
}

// Compile makes the pattern of a search.
func Compile(search wire.Search) (*Pattern, error) {
	if !search.Regexp {
		return Text(search.Text), nil
	}
	// It is first compiled as typed, so that an error quotes only what the user wrote.
	expression, err := regexp.Compile(search.Text)
	if err == nil {
		expression, err = regexp.Compile("(?i)" + search.Text)
	}
	if err != nil {
		return nil, wire.Errorf(wire.CodeUsage, "%v; the syntax is RE2's, and a plain text needs no --regexp", err)
	}
	return &Pattern{expression: expression}, nil
}

// Find returns the bounds of the first match in a line.
func (p *Pattern) Find(line string) (start, end int, found bool) {
	if p.expression != nil {
		if bounds := p.expression.FindStringIndex(line); bounds != nil {
			return bounds[0], bounds[1], true
		}
		return 0, 0, false
	}
	at := bytes.Index(appendFolded(nil, []byte(line)), p.folded)
	if at < 0 {
		return 0, 0, false
	}
	// Folding can change a character's length, so the offsets are counted back.
	var scratch [utf8.UTFMax]byte
	folded := 0
	for i, r := range line {
		if folded <= at {
			start = i
		}
		if folded >= at+len(p.folded) {
			return start, i, true
		}
		folded += len(appendFoldedRune(scratch[:0], r))
	}
	return start, len(line), true
}

// Excerpt returns a line, safe to draw. Of one longer than size bytes it gives about that much around the first match.
func (p *Pattern) Excerpt(line string, size int) string {
	line = strings.TrimSpace(plain.Text(strings.TrimSuffix(line, "\r")))
	if len(line) <= size {
		return strings.Clone(line)
	}
	start, _, _ := p.Find(line)
	start = len(plain.Head(line, max(0, min(start-size/4, len(line)-size))))
	excerpt := plain.Head(line[start:], size+utf8.UTFMax)
	if start+len(excerpt) < len(line) {
		excerpt += "…"
	}
	if start > 0 {
		excerpt = "…" + excerpt
	}
	return strings.Clone(excerpt) // It must not keep a long line in memory.
}

// appendFolded appends text in a form that is the same for every letter case.
func appendFolded(folded, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(text[i:])
			folded, i = appendFoldedRune(folded, r), i+size-1
			continue
		}
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		folded = append(folded, b)
	}
	return folded
}

func appendFoldedRune(folded []byte, r rune) []byte {
	// Going through the capital joins letters that have two small forms, such as σ and ς.
	if r = unicode.ToLower(unicode.ToUpper(r)); r == 'ß' {
		return append(folded, "ss"...)
	}
	return utf8.AppendRune(folded, r)
}
