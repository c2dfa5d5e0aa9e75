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

// Class says what a piece of code is. It is empty for the rest.
type Class string

// The classes.
const (
	Name    Class = "name"
	Keyword Class = "keyword"
	Comment Class = "comment"
	String  Class = "string"
	Number  Class = "number"
	Deleted Class = "deleted"
	Heading Class = "heading"
)

// Span is a piece of a line.
type Span struct {
	Class Class
	Text  string
}

// Line colours the block's next line for a terminal. It must be plain text.
func (c *Code) Line(line string) string {
	if look.Colourless() {
		return look.Accent.On(line)
	}
	spans, ok := c.Spans(line)
	if !ok {
		return look.Accent.On(line)
	}
	var out strings.Builder
	for _, span := range spans {
		out.WriteString(styleOf(span.Class).On(span.Text))
	}
	return out.String()
}

// Spans splits the block's next line. It reports false for an unknown language, and past the limits.
func (c *Code) Spans(line string) (spans []Span, ok bool) {
	if c.language == "" || len(line) > maxLineBytes || c.bytes > maxBytes || c.spent > maxTime {
		return nil, false
	}
	began := time.Now()
	spans, ok = c.lex(line)
	c.bytes, c.spent = c.bytes+len(line)+len(closers), c.spent+time.Since(began)
	if !ok {
		c.language = ""
	}
	return spans, ok
}

func (c *Code) lex(line string) (spans []Span, ok bool) {
	// A lexer panics when one of its patterns times out.
	defer func() { ok = recover() == nil && ok }()
	if c.lexer == nil {
		if c.lexer = lexers.Get(c.language); c.lexer == nil {
			return nil, false
		}
	}
	text := c.open + line + "\n" + closers
	tokens, err := c.lexer.Tokenise(nil, text)
	if err != nil {
		return nil, false
	}
	from, to := len(c.open), len(c.open)+len(line)
	// The tokens from runStart to at are all comments, all strings, or all neither.
	at, runStart, runKind := 0, 0, chroma.None
	for token := range tokens {
		if !strings.HasPrefix(text[at:], token.Value) {
			return nil, false
		}
		if kind := spanningKind(token.Type); kind != runKind && token.Value != "" {
			runStart, runKind = at, kind
		}
		end := at + len(token.Value)
		if start, stop := max(at, from), min(end, to); start < stop {
			spans = append(spans, Span{classOf(token.Type), text[start:stop]})
		}
		if at = end; at > to+1 {
			break // This token has the first of the closers.
		}
	}
	if c.open = ""; runKind != chroma.None && runStart < to && at > to+1 {
		first, _, _ := strings.Cut(text[runStart:], "\n")
		c.open = first + "\n"
	}
	return spans, at >= to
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

func classOf(t chroma.TokenType) Class {
	switch {
	case t == chroma.KeywordType, t == chroma.NameTag, t == chroma.NameClass, t == chroma.NameDecorator,
		t.InSubCategory(chroma.NameFunction), t.InSubCategory(chroma.NameBuiltin):
		return Name
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t.InSubCategory(chroma.CommentPreproc):
		return Keyword
	case t.InCategory(chroma.Comment), t == chroma.GenericSubheading, t == chroma.GenericPrompt:
		return Comment
	case t.InSubCategory(chroma.LiteralString), t == chroma.GenericInserted:
		return String
	case t.InSubCategory(chroma.LiteralNumber):
		return Number
	case t == chroma.GenericDeleted:
		return Deleted
	case t == chroma.GenericHeading:
		return Heading
	}
	return ""
}

func styleOf(class Class) look.Style {
	switch class {
	case Name:
		return look.Accent
	case Keyword:
		return look.Ask
	case Comment:
		return look.Faint
	case String:
		return look.Good
	case Number:
		return look.Warn
	case Deleted:
		return look.Bad
	case Heading:
		return look.Bold
	}
	return look.Style{}
}
