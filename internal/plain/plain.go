// Package plain makes text from a provider or a host safe to draw: it can no longer move the cursor, change a mode or
// reorder the text around it.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text keeps newlines and tabs, drops colours, and shows other control characters as symbols.
func Text(s string) string {
	return strings.Map(escapeControl, strings.ReplaceAll(stripStyles(s), "\r\n", "\n"))
}

// stripStyles removes the sequences that tools use for styling, which cannot hide text. A regular expression would add
// a quarter of a megabyte to the agent.
func stripStyles(s string) string {
	const introducer = "\x1b["
	if !strings.Contains(s, introducer) {
		return s
	}
	parts := strings.Split(s, introducer)
	for i := 1; i < len(parts); i++ {
		if rest := strings.TrimLeft(parts[i], "0123456789;:"); strings.HasPrefix(rest, "m") || strings.HasPrefix(rest, "K") {
			parts[i] = rest[1:]
		} else {
			parts[i] = introducer + parts[i]
		}
	}
	return strings.Join(parts, "")
}

func escapeControl(r rune) rune {
	const controlPictures = '\u2400'
	switch {
	case r == '\n' || r == '\t':
		return r
	case r < ' ':
		return controlPictures + r
	case unicode.IsControl(r), '\u202a' <= r && r <= '\u202e', '\u2066' <= r && r <= '\u2069':
		return utf8.RuneError
	}
	return r
}

// Line is Text on one line, with each run of white space as one space.
func Line(s string) string {
	return strings.Join(strings.Fields(Text(s)), " ")
}

// Brief is Line, ended with an ellipsis where it would pass limit bytes.
func Brief(s string, limit int) string {
	// White space may shrink, so a little more than the limit is looked at.
	head := Head(s, 4*limit)
	line := Line(head)
	if len(line) <= limit && len(head) == len(s) {
		return line
	}
	return Head(line, limit) + "…"
}

// Head is the longest start of s that has at most limit bytes and splits no character.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := limit
	for end > 0 && end > limit-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// Quote is word as it must be typed in a shell.
func Quote(word string) string {
	if !strings.ContainsAny(word, " \t'\"\\$`!*?[](){}<>|&;#~") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Count returns a number with its noun, as in "1 line" and "2 lines".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
