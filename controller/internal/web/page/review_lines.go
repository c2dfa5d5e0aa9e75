package page

import (
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// reviewLineBytes is how much of a line is shown. A minified file can be one line.
const reviewLineBytes = 4000

type reviewFile struct {
	*patch.File
	Lines []reviewLine
	// Link is set, in place of Lines, for a file that does not fit.
	Link   string
	Revert *revertForm
}

func (f reviewFile) Name() string {
	if f.From != "" {
		return patch.Visible(f.From) + " → " + patch.Visible(f.Path)
	}
	return patch.Visible(f.Path)
}

// EscapedPath survives the browser, which would change a line end or a byte that is not UTF-8.
func (f reviewFile) EscapedPath() string { return url.PathEscape(f.Path) }

type reviewLine struct {
	patch.Line
	// Hunk is the heading before a hunk's first line.
	Hunk   string
	Revert *revertForm
	HTML   template.HTML
	// Quote is the line's text, escaped, if that differs from what is shown.
	Quote    string
	Comments []reviewComment
}

func (l reviewLine) Sign() string { return string(l.Kind) }

func (l reviewLine) Class() string {
	return map[patch.Kind]string{patch.Added: "added", patch.Removed: "removed"}[l.Kind]
}

// Shown is the line's number in the new file or, of a removed one, in the old.
func (l reviewLine) Shown() int { return l.Number(l.Kind == patch.Removed) }

func countLines(file *patch.File) (count int) {
	for _, hunk := range file.Hunks {
		count += len(hunk.Lines)
	}
	return count
}

// layOut takes up to reviewLines lines of a file, and moves the comments on them out of p.Elsewhere.
func (p *reviewPage) layOut(file *patch.File, skip int) reviewFile {
	shown := reviewFile{File: file, Revert: p.revertFile(file)}
	var lines []patch.Line
	for index, hunk := range file.Hunks {
		for i, line := range hunk.Lines {
			if skip--; skip >= 0 || len(lines) == reviewLines {
				continue
			}
			drawn := drawLine(line, hunk.Words(i))
			if i == 0 {
				drawn.Revert = shown.revertHunk(index)
			}
			if i == 0 && (len(lines) > 0 || hunk.Heading != "" || drawn.Revert != nil) {
				drawn.Hunk = strings.TrimSpace("⋯ " + patch.Visible(hunk.Heading))
			}
			lines, shown.Lines = append(lines, line), append(shown.Lines, drawn)
		}
	}
	p.Elsewhere = slices.DeleteFunc(p.Elsewhere, func(comment reviewComment) bool {
		if comment.Path != file.Path {
			return false
		}
		at := patch.Locate(comment.Comment, lines)
		if at >= 0 {
			shown.Lines[at].Comments = append(shown.Lines[at].Comments, comment)
		}
		return at >= 0
	})
	return shown
}

// drawLine marks the words that have changed.
func drawLine(line patch.Line, words []patch.Span) reviewLine {
	text := line.Text
	if len(text) > reviewLineBytes {
		text, words = plain.Head(text, reviewLineBytes), nil
	}
	escape := func(part string) string { return template.HTMLEscapeString(patch.Visible(part)) }
	var html strings.Builder
	done := 0
	for _, word := range words {
		html.WriteString(escape(text[done:word.Start]) + "<mark>" + escape(text[word.Start:word.End]) + "</mark>")
		done = word.End
	}
	html.WriteString(escape(text[done:]))
	if left := len(line.Text) - len(text); left > 0 {
		fmt.Fprintf(&html, " <small>… and %d more bytes</small>", left)
	}
	drawn := reviewLine{Line: line, HTML: template.HTML(html.String())}
	if patch.Visible(text) != line.Text {
		drawn.Quote = url.PathEscape(text)
	}
	return drawn
}
