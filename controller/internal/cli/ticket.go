package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

type ticketsResult struct {
	Workspace wire.Workspace `json:"workspace"`
	Tickets   []wire.Ticket  `json:"tickets"`
}

type ticketResult struct {
	Ticket wire.Ticket `json:"ticket"`
}

type mistakesResult struct {
	Tickets  int            `json:"tickets"`
	Mistakes []wire.Mistake `json:"mistakes"`
}

func ticketCommand(a *app) *cobra.Command {
	return parent("ticket", "Clarify a request as a ticket, and give it Go",
		ticketIntakeCommand(a),
		ticketNewCommand(a),
		onSite(a, &cobra.Command{Use: "init", Short: "Give a workspace tickets", Example: "  orca-ctl ticket init --host gpu1 --cwd app"}, ticketInit),
		onSite(a, &cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the tickets", Example: "  orca-ctl ticket ls"}, ticketList),
		onSite(a, &cobra.Command{Use: "show ID", Short: "Print a ticket", Args: cobra.ExactArgs(1), Example: "  orca-ctl ticket show T-1"}, ticketShow),
		onSite(a, &cobra.Command{Use: "doctor", Short: "Name the file and line of each mistake in the tickets", Example: "  orca-ctl ticket doctor"}, ticketDoctor),
		ticketGoCommand(a),
		ticketDoneCommand(a),
	)
}

// onSite makes a command that acts on a workspace's tickets.
func onSite(a *app, command *cobra.Command, do func(context.Context, *console, ops.Site, []string) error) *cobra.Command {
	var folder string
	addHost(a, command)
	command.Flags().StringVar(&folder, "cwd", "", "a `folder` of the workspace, on the host")
	return a.command(command, func(ctx context.Context, args []string) error {
		host := cmp.Or(a.host, os.Getenv("ORCA_ENVIRONMENT"), hosts.Local)
		return do(ctx, a.console, a.client.Site(host, folder), args)
	})
}

// ticketHint is a ticket command that acts on this workspace, wherever it is typed.
func ticketHint(subcommand string, site ops.Site, home wire.Workspace) string {
	return fmt.Sprintf("`orca-ctl ticket %s --host %s --cwd %s`", subcommand, plain.Quote(site.Host), plain.Quote(plain.Line(home.Path)))
}

func ticketInit(ctx context.Context, out *console, site ops.Site, _ []string) error {
	home, tickets, err := site.InitTickets(ctx)
	if err != nil {
		return err
	}
	result := ticketsResult{Workspace: home, Tickets: tickets}
	return out.done(result, "%s has tickets, in .tickets. Make one with %s.", home.Path, ticketHint("intake TEXT", site, home))
}

func ticketList(ctx context.Context, out *console, site ops.Site, _ []string) error {
	home, tickets, err := site.Tickets(ctx)
	if err != nil {
		return err
	}
	return out.show(ticketsResult{Workspace: home, Tickets: tickets}, func() {
		if len(tickets) == 0 {
			say("There is no ticket yet. Make one with %s.", ticketHint("intake TEXT", site, home))
			return
		}
		var rows [][]cell
		for _, t := range tickets {
			row := cells(t.ID, string(t.Status), t.Title, cmp.Or(t.Session, t.Advice))
			if len(t.Mistakes) > 0 {
				row[1], row[3] = cell{"broken", red}, cell{text: "see " + ticketHint("doctor", site, home)}
			}
			rows = append(rows, row)
		}
		out.table([]string{"TICKET", "STATUS", "TITLE", "SESSION OR ROUTING"}, rows)
	})
}

func ticketShow(ctx context.Context, out *console, site ops.Site, args []string) error {
	_, t, err := site.Ticket(ctx, args[0])
	if err != nil {
		return err
	}
	return out.show(ticketResult{t}, func() {
		say("%s is %s (%s)", t.ID, t.Status, t.Path)
		for _, field := range [][2]string{{"Routing", t.Advice}, {"Provider", t.Provider}, {"Branch", t.Branch}, {"Session", t.Session}} {
			if field[1] != "" {
				say("%s: %s", field[0], field[1])
			}
		}
		say("\n%s", t.Body)
	})
}

func ticketDoctor(ctx context.Context, out *console, site ops.Site, _ []string) error {
	_, tickets, err := site.Tickets(ctx)
	if err != nil {
		return err
	}
	result := mistakesResult{Tickets: len(tickets), Mistakes: []wire.Mistake{}}
	var lines []string
	for _, t := range tickets {
		for _, mistake := range t.Mistakes {
			result.Mistakes, lines = append(result.Mistakes, mistake), append(lines, mistake.String())
		}
	}
	if len(lines) > 0 {
		return partial{wire.Errorf(wire.CodeBadTicket, "the tickets have %d mistake(s):\n%s", len(lines), strings.Join(lines, "\n")), result}
	}
	return out.done(result, "All %d ticket(s) are sound.", len(tickets))
}

func ticketIntakeCommand(a *app) *cobra.Command {
	var f launchFlags
	var start wire.Start
	command := onSite(a, &cobra.Command{
		Use: "intake TEXT|-", Short: "Have an Intake session clarify a request with you, and write its ticket", Args: cobra.MinimumNArgs(1),
		Long: `Launch an Intake session with your request. It asks what is unclear, writes the ticket, and reports it to the
workspace's Orchestrator, which is started if there is none. Neither can edit code: only "orca-ctl ticket go" starts the work.`,
		Example: "  orca-ctl ticket intake 'logins feel slow' --host gpu1 --cwd app --attach",
	}, func(ctx context.Context, _ *console, site ops.Site, args []string) error {
		launch, err := launchOf(a, &f)
		if err == nil {
			start.Prompt, err = new(promptFlags).read(strings.Join(args, " "))
		}
		if err != nil {
			return err
		}
		intake, err := site.Intake(ctx, start, launch)
		if intake != nil && !intake.Handoff.OK {
			a.warn(intake.Handoff.Warning)
		}
		if err != nil {
			return failure(intake, err)
		}
		if f.attach {
			return openSession(ctx, a, *intake.Session, false)
		}
		handoff := ""
		if intake.Handoff.OK && intake.Orchestrator != nil {
			handoff = ", which reports to " + ops.Label(intake.Orchestrator)
		}
		return a.done(intake, "Launched %s%s. Talk to it with `orca-ctl attach %s`.", ops.Label(intake.Session), handoff, plain.Quote(ops.Label(intake.Session)))
	})
	addAgentFlags(a, command, &start, &f, "the `provider`: "+strings.Join(providers.WithRoles(), " or "))
	command.Flags().StringVar(&start.Options.Model, "model", "", "the `model`")
	return command
}

func ticketGoCommand(a *app) *cobra.Command {
	var f launchFlags
	var start wire.Start
	command := onSite(a, &cobra.Command{
		Use: "go ID", Short: "Start implementing a ready ticket, in a new worktree", Args: cobra.ExactArgs(1),
		Example: "  orca-ctl ticket go T-1 --host gpu1 --cwd app --permissions edits",
	}, func(ctx context.Context, _ *console, site ops.Site, args []string) error {
		launch, err := launchOf(a, &f)
		if err != nil {
			return err
		}
		started, err := site.Go(ctx, args[0], start, launch)
		switch {
		case started == nil:
			return err
		case err != nil:
			return partial{err, started}
		case f.attach:
			return openSession(ctx, a, *started.Session, false)
		}
		if started.Replayed {
			return a.done(started, "%s had been given Go already: %s has it, and is %s.", started.Ticket.ID, ops.Label(started.Session), started.Session.Verdict)
		}
		return a.done(started, "%s is being implemented by %s, in %s.", started.Ticket.ID, ops.Label(started.Session), started.Session.Cwd)
	})
	addAgentFlags(a, command, &start, &f, "the `provider`, if not the one that the Orchestrator advised")
	addOptionFlags(command, &start.Options)
	addTrust(a, command)
	return command
}

// addAgentFlags adds the flags of a command that starts a chat whose folder and prompt are decided for it.
func addAgentFlags(a *app, command *cobra.Command, start *wire.Start, f *launchFlags, providerHelp string) {
	command.Flags().StringVar(&start.Provider, "provider", "", providerHelp)
	offerWords(command, "provider", providers.WithRoles()...)
	command.Flags().StringVar(&start.Name, "name", "", "the session's `name`")
	f.addCommon(command)
	a.addID(command)
}
