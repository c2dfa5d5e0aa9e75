package cli

import (
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/internal/match"
	"orca-ctl.invalid/orca-ctl/wire"
)

// grepPrinter passes on the events that hold a text. Of what a provider or a terminal said, it passes on only those lines.
type grepPrinter struct {
	out     printer
	scanner match.Scanner
	// last is the latest event that was passed on whole.
	last *wire.Event
}

func newGrepPrinter(out printer, text string) *grepPrinter {
	g := &grepPrinter{out: out}
	g.scanner = match.Scanner{Pattern: match.Text(text), Found: g.found}
	return g
}

func (g *grepPrinter) Print(event wire.Event) { g.scanner.Event(&event) }

func (g *grepPrinter) Close() {
	g.scanner.Flush()
	g.out.Close()
}

func (g *grepPrinter) found(event *wire.Event, line string) {
	switch {
	case event.Kind == wire.KindText || event.Kind == wire.KindThinking || event.Kind == wire.KindSubagent:
		part := *event
		part.Text = line + "\n"
		g.out.Print(part)
	case event != g.last:
		g.last = event
		g.out.Print(*event)
		if text, is := g.out.(*transcript.Printer); is && event.Kind == wire.KindPrompt {
			text.Close() // It would hold the prompt until its delivery, which is not passed on.
		}
	}
}
