// Package markdown renders Markdown for a terminal, or as HTML, while it is still arriving.
//
// Whatever it has given as finished never changes, and does not depend on how
// the text was split. No control character of the source reaches its output.
// The work is linear in the text: a block that would cost more is drawn as plain text.
package markdown

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/highlight"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

const (
	// longParagraph counts the lines after which a paragraph is finished in parts.
	longParagraph = 24
	// peekBytes bounds the work of showing an unfinished block. It fills a large screen.
	peekBytes = 16 << 10
)

// Stream cuts text into blocks, by whole lines alone, and renders each when
// nothing that follows can change it. The zero Stream is ready for use.
type Stream struct {
	// NoHighlight draws code in one colour, which is much faster.
	NoHighlight bool

	highlighter highlight.Code
	// partial is the line that has no end yet.
	partial []byte
	// block holds the lines of the open paragraph, table, quote or list item.
	block []string
	// item says that the block is a list item, whose marker stands at column margin.
	item   bool
	margin int
	// fence is the run of marks that opened the current code block, at column margin.
	fence string
	// blank says that the last line was empty; spaced, that an empty line precedes the next output.
	blank, spaced, begun bool
}

// Render renders a whole document.
func Render(text string, width int) []string {
	var s Stream
	return append(s.Write(text, width), s.Close(width)...)
}

// Write takes more text, and returns the lines that it finishes.
func (s *Stream) Write(text string, width int) []string {
	var out []string
	for part := range strings.Lines(text) {
		s.partial = append(s.partial, part...)
		if strings.HasSuffix(part, "\n") {
			out = append(out, s.endLine(width)...)
		}
	}
	return out
}

// Close returns the remaining lines.
func (s *Stream) Close(width int) []string {
	var out []string
	if len(s.partial) > 0 {
		out = s.endLine(width)
	}
	return append(out, s.endBlock(width)...)
}

// Peek returns what Close would, or the end of it if that is very long.
func (s *Stream) Peek(width int) []string {
	ahead := *s
	ahead.partial = s.partial[max(len(s.partial)-peekBytes, 0):]
	from := len(s.block)
	for size := len(ahead.partial); from > 0 && size < peekBytes; from-- {
		size += len(s.block[from-1]) + 1
	}
	if ahead.block = slices.Clone(s.block[from:]); len(ahead.block) > 0 {
		first := ahead.block[0]
		ahead.block[0] = first[max(len(first)-peekBytes, 0):]
	}
	return ahead.Close(width)
}

func (s *Stream) endLine(width int) []string {
	line := strings.TrimSuffix(plain.Text(string(s.partial)), "\n")
	s.partial = s.partial[:0]
	body := strings.TrimLeft(line, " \t")
	indent := len(strings.ReplaceAll(line[:len(line)-len(body)], "\t", "    "))
	switch {
	case s.fence != "":
		return s.fenced(line, body, indent, width)
	case body == "":
		s.blank = true
		if s.item {
			s.block = append(s.block, "")
			return nil
		}
		return s.endBlock(width)
	}

	var out []string
	outer := !s.item && indent < 4 || s.item && indent < s.margin+2
	fence, item, heading := opensFence(body), opensItem(body), opensHeading(body)
	long := !s.item && len(s.block) >= longParagraph && !strings.Contains(line, "|")
	if outer && (s.blank || fence != "" || item || heading || long) {
		out = s.endBlock(width)
	}
	if len(s.block) == 0 {
		s.spaced = s.spaced || s.blank || heading
		s.item, s.margin = outer && item, indent
	}
	s.blank = false
	if outer && fence != "" {
		s.fence, s.spaced = fence, true
		s.highlighter.Begin(body[len(fence):])
		return out
	}
	s.block = append(s.block, line)
	return out
}

// fenced takes a line inside a code block, which is finished line by line.
func (s *Stream) fenced(line, body string, indent, width int) []string {
	if indent < s.margin+4 && closesFence(body, s.fence) {
		s.fence, s.blank = "", true
		return nil
	}
	spaces := len(line) - len(strings.TrimLeft(line, " "))
	return s.emit(s.renderer("").codeLine(line[min(spaces, s.margin):], width))
}

func (s *Stream) endBlock(width int) []string {
	if len(s.block) == 0 {
		return nil
	}
	source := strings.Join(s.block, "\n") + "\n"
	s.block, s.item = nil, false
	return s.emit(s.renderer(source).render(width))
}

func (s *Stream) renderer(source string) renderer {
	if s.NoHighlight {
		return renderer{source: []byte(source)}
	}
	return renderer{[]byte(source), &s.highlighter}
}

func (s *Stream) emit(lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	if s.spaced && s.begun {
		lines = slices.Insert(lines, 0, "")
	}
	s.spaced, s.begun = false, true
	return lines
}

func opensFence(body string) string {
	if !strings.HasPrefix(body, "```") && !strings.HasPrefix(body, "~~~") {
		return ""
	}
	info := strings.TrimLeft(body, body[:1])
	if body[0] == '`' && strings.Contains(info, "`") {
		return ""
	}
	return body[:len(body)-len(info)]
}

func closesFence(body, fence string) bool {
	return strings.HasPrefix(body, fence) && strings.Trim(strings.TrimRight(body, " \t"), fence[:1]) == ""
}

func opensItem(body string) bool {
	marks, rest := "-+*", strings.TrimLeft(body, "0123456789")
	if rest != body {
		marks = ".)"
	}
	return len(rest) > 1 && strings.Contains(marks, rest[:1]) && rest[1] == ' '
}

func opensHeading(body string) bool {
	rest := strings.TrimLeft(body, "#")
	return rest != body && strings.HasPrefix(rest, " ")
}
