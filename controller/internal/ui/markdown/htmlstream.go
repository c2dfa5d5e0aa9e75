package markdown

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/highlight"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// A piece ends at the next chance once it has this many lines, which bounds what is redrawn while text arrives.
const (
	pieceLines = 60
	// maxPieceLines ends a piece anywhere, even inside a table or a list item.
	maxPieceLines = 1000
)

// HTMLStream is Stream for a browser. It cuts text into pieces of whole elements, which are safe to put into a page.
// The zero HTMLStream is ready for use.
type HTMLStream struct {
	highlighter highlight.Code
	partial     []byte
	// lines holds the open piece: its source or, inside a fence, its HTML.
	lines []string
	fence string
	// continued says that the open piece of code goes on from the one before.
	continued bool
	blank     bool
}

// HTML renders a whole document.
func HTML(text string) string {
	var s HTMLStream
	return strings.Join(append(s.Write(text), s.Close()...), "")
}

// Write takes more text, and returns the pieces that it finishes.
func (s *HTMLStream) Write(text string) (pieces []string) {
	for part := range strings.Lines(text) {
		s.partial = append(s.partial, part...)
		if strings.HasSuffix(part, "\n") {
			pieces = append(pieces, s.endLine()...)
		}
	}
	return pieces
}

// Close returns the remaining pieces.
func (s *HTMLStream) Close() (pieces []string) {
	if len(s.partial) > 0 {
		pieces = s.endLine()
	}
	return append(pieces, s.endPiece()...)
}

// Peek returns what Close would as one piece, with only the end of a very long last line.
func (s *HTMLStream) Peek() string {
	ahead := *s
	ahead.partial, ahead.lines = s.partial[max(len(s.partial)-peekBytes, 0):], slices.Clone(s.lines)
	return strings.Join(ahead.Close(), "")
}

func (s *HTMLStream) endLine() (pieces []string) {
	line := strings.TrimSuffix(plain.Text(string(s.partial)), "\n")
	s.partial = s.partial[:0]
	if s.fence != "" {
		return s.fenced(line)
	}
	if strings.TrimSpace(line) == "" {
		if s.blank = true; len(s.lines) > 0 {
			s.lines = append(s.lines, "")
		}
		return nil
	}
	fence, long := opensFence(line), len(s.lines) >= pieceLines
	breaks := s.blank && (long || !opensItem(line)) || fence != "" || long && !strings.Contains(line, "|")
	if outer := line[0] != ' ' && line[0] != '\t'; outer && breaks || len(s.lines) >= maxPieceLines {
		pieces = s.endPiece()
	}
	if s.blank, s.fence = false, fence; fence != "" {
		s.highlighter.Begin(line[len(fence):])
	} else {
		s.lines = append(s.lines, line)
	}
	return pieces
}

func (s *HTMLStream) fenced(line string) (pieces []string) {
	if body := strings.TrimLeft(line, " "); len(line)-len(body) < 4 && closesFence(body, s.fence) {
		pieces = s.endPiece()
		s.fence, s.continued = "", false
		return pieces
	}
	if len(s.lines) >= pieceLines {
		pieces = s.endPiece()
		s.continued = true
	}
	s.lines = append(s.lines, codeLineHTML(line, &s.highlighter))
	return pieces
}

func (s *HTMLStream) endPiece() []string {
	lines := s.lines
	switch s.lines = nil; {
	case len(lines) == 0:
		return nil
	case s.fence == "":
		return []string{blockHTML(strings.Join(lines, "\n")+"\n", &s.highlighter)}
	case s.continued:
		return []string{`<pre class="continued">` + strings.Join(lines, "") + "</pre>"}
	}
	return []string{"<pre>" + strings.Join(lines, "") + "</pre>"}
}
