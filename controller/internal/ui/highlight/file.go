package highlight

import (
	"path"
	"slices"
	"time"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

// slowLine is far longer than an ordinary line takes to lex. Only slower ones count towards a file's maxTime.
const slowLine = 20 * time.Millisecond

// File highlights the lines of one file, in any order.
type File struct {
	lexer chroma.Lexer
	spent time.Duration
}

// Line is a line of a File that has been lexed.
type Line struct {
	Spans []Span
	// open is what it leaves open, as in Code.
	open string
}

// Style is how a terminal shows the span.
func (s Span) Style() look.Style { return styleOf(s.Class) }

// ForFile chooses the language by the file's name.
func ForFile(name string) *File {
	if look.Colourless() {
		return new(File)
	}
	// Match also tries every pattern with every suffix of a backup, which for all languages takes 15 ms a file.
	name = path.Base(name)
	fits := func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	}
	var candidates chroma.LexerRegistry
	for _, lexer := range lexers.GlobalLexerRegistry.Lexers {
		if config := lexer.Config(); slices.ContainsFunc(config.Filenames, fits) || slices.ContainsFunc(config.AliasFilenames, fits) {
			candidates.Lexers = append(candidates.Lexers, lexer)
		}
	}
	return &File{lexer: candidates.Match(name)}
}

// Line lexes the line that follows before, which is the zero Line if that is not known.
// A line that cannot be lexed, or is past the limits, has no spans.
func (f *File) Line(before Line, text string) Line {
	if f.lexer == nil || len(text) > maxLineBytes || f.spent > maxTime {
		return Line{}
	}
	began := time.Now()
	code := Code{lexer: f.lexer, open: before.open}
	spans, ok := code.lex(text)
	if took := time.Since(began); took > slowLine {
		f.spent += took
	}
	if !ok {
		return Line{}
	}
	return Line{spans, code.open}
}
