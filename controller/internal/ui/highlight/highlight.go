// Package highlight colours source code a line at a time, so that a line can be printed as soon as it has arrived.
//
// It never changes the text. Code past its limits is drawn in one colour, so the work for one reply is bounded.
package highlight

import (
	"strings"
	"time"

	// Version 2 parses all its languages at start-up, which takes 25 ms. This one takes under 1 ms.
	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

const (
	// maxLineBytes keeps minified code from the lexers, whose work grows faster than the line.
	maxLineBytes = 400
	// maxBytes bounds the code that is highlighted in one reply.
	maxBytes = 64 << 10
	// maxTime bounds the time for one reply, since a lexer's patterns can backtrack.
	maxTime = 750 * time.Millisecond
	// maxLanguageBytes is longer than any language's name.
	maxLanguageBytes = 32
)

// closers is lexed after each line. Many lexers know a comment or string of several lines only once it is closed.
const closers = "x */ \"\"\" ''' ` -->\n"

// Code highlights the code blocks of one reply. The zero value is ready for use, and a copy is independent.
type Code struct {
	language string
	lexer    chroma.Lexer
	// open is the first line of a comment or string that the last line left open.
	open string

	bytes int
	spent time.Duration
}

// Begin starts a block. info is what follows its fence, such as "go" or "rust,ignore".
func (c *Code) Begin(info string) {
	name := strings.TrimSpace(info)
	if end := strings.IndexAny(name, " \t,:{"); end >= 0 {
		name = name[:end]
	}
	if c.language, c.lexer, c.open = name, nil, ""; len(name) > maxLanguageBytes {
		c.language = ""
	}
}

// Line colours the block's next line, which must be plain text.
func (c *Code) Line(line string) string {
	if c.language == "" || len(line) > maxLineBytes || c.bytes > maxBytes || c.spent > maxTime || look.Colourless() {
		return look.Accent.On(line)
	}
	began := time.Now()
	coloured, ok := c.lex(line)
	c.bytes, c.spent = c.bytes+len(line)+len(closers), c.spent+time.Since(began)
	if !ok {
		c.language = ""
		return look.Accent.On(line)
	}
	return coloured
}

func (c *Code) lex(line string) (coloured string, ok bool) {
	// A lexer panics when one of its patterns times out.
	defer func() { ok = recover() == nil && ok }()
	if c.lexer == nil {
		if c.lexer = lexers.Get(c.language); c.lexer == nil {
			return "", false
		}
	}
	text := c.open + line + "\n" + closers
	tokens, err := c.lexer.Tokenise(nil, text)
	if err != nil {
		return "", false
	}
	var out strings.Builder
	from, to := len(c.open), len(c.open)+len(line)
	// The tokens from runStart to at are all comments, all strings, or all neither.
	at, runStart, runKind := 0, 0, chroma.None
	for token := range tokens {
		if !strings.HasPrefix(text[at:], token.Value) {
			return "", false
		}
		if kind := spanningKind(token.Type); kind != runKind && token.Value != "" {
			runStart, runKind = at, kind
		}
		end := at + len(token.Value)
		if start, stop := max(at, from), min(end, to); start < stop {
			out.WriteString(styleOf(token.Type).On(text[start:stop]))
		}
		if at = end; at > to+1 {
			break // This token has the first of the closers.
		}
	}
	if c.open = ""; runKind != chroma.None && runStart < to && at > to+1 {
		first, _, _ := strings.Cut(text[runStart:], "\n")
		c.open = first + "\n"
	}
	return out.String(), at >= to
}

// spanningKind gives the category of a token that may go on past its line, or else None.
func spanningKind(t chroma.TokenType) chroma.TokenType {
	switch {
	case t.InCategory(chroma.Comment):
		return chroma.Comment
	case t.InSubCategory(chroma.LiteralString):
		return chroma.LiteralString
	}
	return chroma.None
}

func styleOf(t chroma.TokenType) look.Style {
	switch {
	case t == chroma.KeywordType, t == chroma.NameTag, t == chroma.NameClass, t == chroma.NameDecorator,
		t.InSubCategory(chroma.NameFunction), t.InSubCategory(chroma.NameBuiltin):
		return look.Accent
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t.InSubCategory(chroma.CommentPreproc):
		return look.Ask
	case t.InCategory(chroma.Comment), t == chroma.GenericSubheading, t == chroma.GenericPrompt:
		return look.Faint
	case t.InSubCategory(chroma.LiteralString), t == chroma.GenericInserted:
		return look.Good
	case t.InSubCategory(chroma.LiteralNumber):
		return look.Warn
	case t == chroma.GenericDeleted:
		return look.Bad
	case t == chroma.GenericHeading:
		return look.Bold
	}
	return look.Style{}
}
