package ops

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// unstyler turns a terminal's output into its text. A sequence may be split between two events.
type unstyler struct {
	parser *ansi.Parser
	out    strings.Builder
	// returned says that the cursor went back to the start of a line that has text, and skipped that it moved along it.
	returned, skipped, lineHasText bool
}

func (u *unstyler) text(output string) string {
	if u.parser == nil {
		u.parser = ansi.NewParser()
		u.parser.SetHandler(ansi.Handler{Print: u.put, Execute: u.control, HandleCsi: u.move})
	}
	u.out.Reset()
	for i := range len(output) {
		u.parser.Advance(output[i])
	}
	return u.out.String()
}

func (u *unstyler) put(r rune) {
	// What would overwrite a line, as a progress bar does, gets a line of its own.
	if u.returned {
		u.control('\n')
	}
	if u.skipped {
		u.out.WriteByte(' ')
	}
	u.out.WriteRune(r)
	u.lineHasText, u.skipped = true, false
}

// move keeps the words and rows of a full-screen program apart.
func (u *unstyler) move(command ansi.Cmd, _ ansi.Params) {
	switch command.Final() {
	case 'C', 'G':
		u.skipped = u.lineHasText
	case 'A', 'B', 'E', 'F', 'H', 'd', 'f':
		u.control('\r')
	}
}

func (u *unstyler) control(b byte) {
	switch b {
	case '\r':
		u.returned = u.lineHasText
	case '\n':
		u.out.WriteByte(b)
		u.returned, u.skipped, u.lineHasText = false, false, false
	case '\t':
		u.put('\t')
	}
}
