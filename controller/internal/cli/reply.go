package cli

import (
	"os"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/wire"
)

// replyPrinter prints what a command waits for. The reply, or a command's output, goes to
// standard output. Thinking, tool calls and requests go to standard error, so that a pipe gets only the reply.
type replyPrinter struct {
	console         *console
	reply, progress *transcript.Printer
}

// newReplyPrinter returns nil under --json, where only the result is printed.
func (c *console) newReplyPrinter() *replyPrinter {
	if c.json {
		return nil
	}
	return &replyPrinter{c, transcript.NewPrinter(stdout, c.colour), transcript.NewPrinter(os.Stderr, c.colour && c.stderrIsTerminal)}
}

func (p *replyPrinter) Print(event wire.Event) {
	p.console.clearProgress()
	to, other := p.progress, p.reply
	if event.Kind == wire.KindText {
		to, other = other, to
	}
	other.EndLine() // The two may share a terminal.
	to.Print(event)
}

// Close ends an open line.
func (p *replyPrinter) Close() {
	if p != nil {
		p.reply.EndLine()
		p.progress.EndLine()
	}
}
