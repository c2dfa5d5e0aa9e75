package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/wire"
)

// printer writes events in some form.
type printer interface {
	Print(wire.Event)
	Close()
}

type jsonPrinter struct{}

func (jsonPrinter) Print(event wire.Event) { _ = printJSON(event) }
func (jsonPrinter) Close()                 {}

func logsCommand(a *app) *cobra.Command {
	var read wire.Read
	var tail uint64
	var grep string
	var markdown, all bool
	command := &cobra.Command{
		Use:   "logs SESSION",
		Short: "Print, follow, search or export what a session has said and done",
		Long: `Print a session's history. With --json each line is one event, whose cursor --after takes.
Following outlasts a lost link, and ends when the session has exited.`,
		Example:           "  orca-ctl logs fix-login --follow\n  orca-ctl logs fix-login --grep migration\n  orca-ctl logs fix-login --markdown > fix-login.md",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}
	a.command(command, func(ctx context.Context, args []string) error {
		if command.Flags().Changed("tail") {
			read.Tail = &tail
		}
		if a.json && markdown {
			return wire.Errorf(wire.CodeUsage, "choose one of --json and --markdown")
		}
		if a.json && grep == "" {
			return copyEvents(ctx, a, api.Target{Session: args[0]}, read)
		}
		session, err := a.client.Find(ctx, args[0])
		if err != nil {
			return err
		}
		var out printer = transcript.NewPrinter(stdout, a.colour)
		switch {
		case a.json:
			out = jsonPrinter{}
		case markdown:
			out = transcript.NewMarkdown(stdout, session)
		}
		if folding, ok := out.(interface{ Fold(wire.Spans) }); ok && !all && grep == "" {
			folding.Fold(session.Abandoned)
		}
		if grep != "" {
			out = newGrepPrinter(out, grep)
		}
		return printEvents(ctx, a, session, read, out)
	})
	flags := command.Flags()
	flags.BoolVarP(&read.Follow, "follow", "f", false, "go on with new events")
	flags.StringVar((*string)(&read.After), "after", "", "start behind this `cursor`")
	flags.Uint64VarP(&tail, "tail", "n", 0, "only the last `N` events, or lines of a terminal")
	flags.StringVar(&grep, "grep", "", "only the events, and lines of what was said, that hold this `text` in any letter case")
	flags.BoolVar(&all, "all", false, "show the turns that a rewind has abandoned too, as --json and --grep do")
	flags.BoolVar(&markdown, "markdown", false, "export the conversation as Markdown")
	return command
}

// copyEvents passes the journal's own lines on, undecoded.
func copyEvents(ctx context.Context, a *app, target api.Target, read wire.Read) error {
	for lines, err := range a.client.Lines(ctx, target, read) {
		if a.clearProgress(); err == nil {
			_, err = stdout.Write(lines)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// printEvents prints the selected events. Unless they are printed as JSON, a terminal's output is reduced to plain
// text.
func printEvents(ctx context.Context, a *app, session wire.Session, read wire.Read, out printer) error {
	defer out.Close()
	batches := a.client.PlainEvents
	if a.json {
		batches = a.client.Events
	}
	for events, err := range batches(ctx, api.Of(session), read) {
		a.clearProgress()
		for _, event := range events {
			out.Print(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
