package wire

import (
	"strings"
	"time"
	"unicode/utf8"
)

// Limits of a review.
const (
	// MaxComments counts the comments that one session keeps. Together they must also fit in a prompt.
	MaxComments = 500
	// MaxComment bounds the text of one comment.
	MaxComment = 32 << 10
	// MaxQuoteLines bounds the lines that a comment quotes.
	MaxQuoteLines = 200
	// MaxQuoteLine bounds each of them.
	MaxQuoteLine = 1 << 10
	// maxCommentPath is the longest path that a file system takes.
	maxCommentPath = 4096
)

// Comment is a remark on lines of a file, which the host keeps until a prompt has delivered it.
type Comment struct {
	// ID is the id of the command that made it. The host sets it.
	ID string `json:"id,omitempty"`
	// Path is relative to the top of the workspace, with forward slashes.
	Path string `json:"path"`
	// Line is the first line, from 1, and End the last. A caller may leave End out for a single line.
	Line int `json:"line"`
	End  int `json:"end,omitempty"`
	// Removed says that the lines are no longer in the file, and are numbered as they were before.
	Removed bool `json:"removed,omitempty"`
	// Quote holds the lines as they were, each behind a patch's sign. If it is empty, the host reads them from the file.
	Quote []string  `json:"quote,omitempty"`
	Text  string    `json:"text"`
	Time  time.Time `json:"time,omitzero"`
	// Prompt is the id of the prompt that carries it, while that is neither accepted nor rejected. The host sets it.
	Prompt string `json:"prompt,omitempty"`
}

// Review names what a review has shown, within the diff that its call selects.
type Review struct {
	// Path keeps the diff to one file. From is that file's old path, if it was renamed.
	Path string `json:"path,omitempty"`
	From string `json:"from,omitempty"`
	// Whole asks for all unchanged lines as context.
	Whole bool `json:"whole,omitempty"`
	// Digest identifies the change as it was shown: that of the file, or without a Path the whole diff.
	Digest string `json:"digest,omitempty"`
	// Hunk is the one to revert, from 1. Zero is the whole file.
	Hunk int `json:"hunk,omitempty"`
}

func hasComment(c *Call) bool { return c.Comment != nil }

// check refuses a new comment, or with OpEditComment a new text, that is malformed or past a limit.
func (c *Comment) check(op Op) error {
	switch {
	case c == nil:
		return nil
	case strings.TrimSpace(c.Text) == "":
		return Errorf(CodeUsage, "the comment is empty; give it some text")
	case len(c.Text) > MaxComment:
		return Errorf(CodeTooLarge, "the comment is over the limit of %d KiB; send it as a prompt", MaxComment>>10)
	case !utf8.ValidString(c.Text):
		return Errorf(CodeUsage, "the comment is not UTF-8 text; save it as UTF-8")
	case op == OpEditComment:
		return nil
	case c.Path == "" || len(c.Path) > maxCommentPath || c.Line < 1 || c.End != 0 && c.End < c.Line:
		return Errorf(CodeUsage, "a comment needs a file, and a line or a rising range of lines, counted from 1")
	case c.Removed && len(c.Quote) == 0:
		return Errorf(CodeUsage, "a comment on removed lines must quote them")
	case len(c.Quote) > MaxQuoteLines:
		return Errorf(CodeTooLarge, "a comment quotes at most %d lines; choose fewer", MaxQuoteLines)
	}
	for _, line := range c.Quote {
		if line == "" || len(line) > MaxQuoteLine || strings.Contains(line, "\n") {
			return Errorf(CodeUsage, "each quoted line needs its sign, no line feed, and at most %d bytes", MaxQuoteLine)
		}
	}
	return nil
}
