package transcript

import (
	"io"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

const (
	// longestColour bounds the start of a colour sequence that is held for its end.
	longestColour = 64
	// longestHeld bounds a carriage return and the colours behind it, which are held for a line feed.
	longestHeld = 4 * longestColour
)

// flow writes streamed text as it comes, with whole lines in between.
type flow struct {
	w       io.Writer
	current *conversation.Block
	// margin starts each line of the current block, and paint styles it.
	margin string
	paint  func(string) string
	// held is the start of a line ending or a colour sequence.
	held    string
	midLine bool
}

func (f *flow) write(text string) { _, _ = io.WriteString(f.w, text) }

// begin ends the current block, unless this one continues it with no line between, and reports whether it did.
func (f *flow) begin(block *conversation.Block) bool {
	if f.current != nil && f.current.ID == block.ID && f.current.Thinking == block.Thinking {
		return false
	}
	f.end()
	f.current = block
	return true
}

func (f *flow) stream(text string) {
	text = f.held + text
	whole := len(text)
	if at := strings.LastIndexByte(text[:whole], '\x1b'); at >= 0 && whole-at < longestColour {
		if rest := text[at+1 : whole]; rest == "" || rest[0] == '[' && strings.Trim(rest[1:], "0123456789;:") == "" {
			whole = at
		}
	}
	if at := strings.LastIndexByte(text[:whole], '\r'); at >= 0 && whole-at < longestHeld && plain.Text(text[at+1:whole]) == "" {
		whole = at
	}
	f.held = text[whole:]
	f.show(text[:whole])
}

func (f *flow) show(text string) {
	var out strings.Builder
	for line := range strings.Lines(plain.Text(text)) {
		if !f.midLine {
			line = f.margin + line
		}
		body, ended := strings.CutSuffix(line, "\n")
		if f.paint != nil {
			body = f.paint(body)
		}
		out.WriteString(body)
		if f.midLine = !ended; ended {
			out.WriteByte('\n')
		}
	}
	if out.Len() > 0 {
		f.write(out.String())
	}
}

// end finishes the current block and its line.
func (f *flow) end() {
	f.show(f.held)
	if f.midLine {
		f.write("\n")
	}
	*f = flow{w: f.w}
}
