package cli

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

func ticketNewCommand(a *app) *cobra.Command {
	var ready bool
	var body string
	command := onSite(a, &cobra.Command{
		Use: "new TEXT|-", Short: "Write a ticket yourself", Args: cobra.MinimumNArgs(1),
		Long:    "Write a draft ticket with the next free id. The first line of the text is its title, and the rest its body.",
		Example: "  orca-ctl ticket new 'Faster login' --body 'Under a second.' --ready\n  orca-ctl ticket new - --host gpu1 --cwd app < notes.md",
	}, func(ctx context.Context, out *console, site ops.Site, args []string) error {
		text, err := new(promptFlags).read(strings.Join(args, " "))
		if err != nil {
			return err
		}
		more, err := new(promptFlags).read(body)
		if err != nil {
			return err
		}
		request, err := parseTicket(text.Text + "\n\n" + more.Text)
		if err != nil {
			return err
		}
		request.ID, request.Ready = a.id, ready
		made, err := site.NewTicket(ctx, request)
		if err != nil {
			return err
		}
		return out.done(made, "%s is %s: %s (%s)", made.Ticket.ID, made.Ticket.Status, made.Ticket.Title, made.Ticket.Path)
	})
	command.Flags().StringVar(&body, "body", "", "add this `text` to the body; - reads it from standard input")
	command.Flags().BoolVar(&ready, "ready", false, "make it ready for Go, and not a draft")
	a.addID(command)
	return command
}

// parseTicket takes a text's first line, which may be a Markdown heading, as the title.
func parseTicket(text string) (ops.NewTicket, error) {
	if !utf8.ValidString(text) {
		return ops.NewTicket{}, wire.Errorf(wire.CodeUsage, "the ticket is not UTF-8 text; save it as UTF-8")
	}
	title, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if title = strings.TrimSpace(title); title == "---" {
		return ops.NewTicket{}, wire.Errorf(wire.CodeUsage, "the text starts with a header; leave that out, or copy the file into .tickets as it is")
	}
	if heading, isHeading := strings.CutPrefix(strings.TrimLeft(title, "#"), " "); isHeading {
		title = heading
	}
	return ops.NewTicket{Title: title, Body: body}, nil
}

func ticketDoneCommand(a *app) *cobra.Command {
	command := onSite(a, &cobra.Command{
		Use: "done ID", Short: "Mark a ticket as done", Args: cobra.ExactArgs(1),
		Long:    "Mark a ticket as done, whatever its status. Its session and worktree stay as they are.",
		Example: "  orca-ctl ticket done T-1 --host gpu1 --cwd app",
	}, func(ctx context.Context, out *console, site ops.Site, args []string) error {
		done, err := site.FinishTicket(ctx, a.id, args[0])
		if err != nil {
			return err
		}
		return out.done(done, "%s is %s: %s", done.Ticket.ID, done.Ticket.Status, done.Ticket.Title)
	})
	a.addID(command)
	return command
}
