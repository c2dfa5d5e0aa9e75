package patch

import (
	"fmt"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// elision stands in a quote for the lines that it leaves out.
const elision = "…"

// Quote returns lines as they stand in a patch, each behind its sign, and abridged to the limits of a comment.
func Quote(lines []Line) []string {
	var quote []string
	for i, line := range lines {
		switch tooMany := len(lines) > wire.MaxQuoteLines && i < len(lines)-1; {
		case tooMany && i == wire.MaxQuoteLines-2:
			quote = append(quote, elision)
		case !tooMany || i < wire.MaxQuoteLines-2:
			quote = append(quote, string(line.Kind)+quotedText(line))
		}
	}
	return quote
}

func quotedText(line Line) string {
	text := validUTF8(plain.Head(strings.TrimSuffix(line.Text, "\r"), wire.MaxQuoteLine))
	if len(text) < wire.MaxQuoteLine {
		return text
	}
	return plain.Head(text, wire.MaxQuoteLine-1-len(elision)) + elision
}

// NewComment returns a comment, without text, on consecutive lines of a file's diff.
// It is numbered by the new file, unless all the lines are removed ones.
func NewComment(path string, lines []Line) wire.Comment {
	comment := wire.Comment{Path: path, Quote: Quote(lines)}
	comment.Removed = !slices.ContainsFunc(lines, func(line Line) bool { return line.Kind != Removed })
	for _, line := range lines {
		if number := line.Number(comment.Removed); number > 0 {
			if comment.End = number; comment.Line == 0 {
				comment.Line = number
			}
		}
	}
	return comment
}

// Number is the line's number in the old or the new file, or 0 if it is not in that one.
func (l Line) Number(old bool) int {
	if old {
		return l.Old
	}
	return l.New
}

// Locate finds the last line of a comment among lines: the nearest that still has the quoted text. It returns -1 if
// there is none, as when the line has been rewritten since.
func Locate(comment wire.Comment, lines []Line) int {
	var want string
	for _, quoted := range comment.Quote {
		if quoted != "" && quoted != elision && (Kind(quoted[0]) == Removed) == comment.Removed {
			want = quoted[1:]
		}
	}
	// A line such as a lone brace occurs all over a file, so it counts only in its own place.
	found, nearest := -1, 1
	if len(strings.TrimSpace(want)) > 3 {
		nearest = 1 << 30
	}
	for i, line := range lines {
		distance := line.Number(comment.Removed) - max(comment.End, comment.Line)
		if distance = max(distance, -distance); distance < nearest && (line.Kind == Removed) == comment.Removed && quotedText(line) == want {
			found, nearest = i, distance
		}
	}
	return found
}

// Place names a comment's lines as FILE:LINE or FILE:LINE-LINE.
func Place(comment wire.Comment) string {
	place := fmt.Sprintf("%s:%d", Visible(comment.Path), comment.Line)
	if comment.End > comment.Line {
		place += fmt.Sprint("-", comment.End)
	}
	if comment.Removed {
		place += " (removed)"
	}
	return place
}
