package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/morning"
)

func recapCommand(a *app) *cobra.Command {
	var request ops.RecapRequest
	var markSeen bool
	command := a.changing(&cobra.Command{
		Use:   "recap [SESSION|HOST...]",
		Short: "Sum up what has happened since you last looked",
		Long: `For each session, ended ones too: the turns that were done, failed or were interrupted since you last read it,
what waits, the files changed, the commits, the cost and its last words. No model is called.
Nothing counts as seen until you read the chat, dismiss its news, or add --mark-seen.`,
		Example:           "  orca-ctl recap\n  orca-ctl recap gpu1 fix-login --since 'yesterday 18:00'\n  orca-ctl recap --mark-seen",
		ValidArgsFunction: completer(a, hostArg|sessionArg|everyArg),
	}, func(ctx context.Context, targets []string) error {
		request.Targets = targets
		recaps, err := a.client.Recap(ctx, request)
		if err != nil {
			return err
		}
		// What could not be shown is not marked.
		if a.clearProgress(); !a.json {
			printRecaps(a.console, recaps, request.Since)
		}
		if markSeen && stdout.failure == nil {
			if err := a.client.MarkSeen(ctx, recaps.Sessions, a.id); err != nil {
				return partial{err, recaps}
			}
		}
		return a.done(recaps, "")
	})
	flags := command.Flags()
	addSince(command, &request.Since, "begin at this `time` and not at your last look, such as 8h, 18:30 or yesterday")
	flags.BoolVar(&markSeen, "mark-seen", false, "have the next recap begin where this one ends")
	flags.DurationVar(&request.Timeout, "timeout", ops.ReportTimeout, "how long to wait for slow hosts")
	return command
}

func printRecaps(out *console, recaps ops.Recaps, since time.Time) {
	var blocks [][]string
	now := time.Now()
	for _, recap := range recaps.Sessions {
		heading, details := morning.Recap(recap, now)
		blocks = append(blocks, append([]string{heading}, look.Indent("  ", details)...))
	}
	nothing := "Nothing has happened since you last looked."
	if !since.IsZero() {
		nothing = "Nothing has happened since " + morning.Moment(since, now) + "."
	}
	printReport(out, blocks, recaps.Hosts, nothing)
}

func usageCommand(a *app) *cobra.Command {
	var request ops.UsageRequest
	command := a.command(&cobra.Command{
		Use:   "usage [HOST...]",
		Short: "Show tokens and cost by day, and how much of each subscription is used",
		Long: `Show the tokens and cost of the last 30 days by day, host and provider, removed sessions included, and each
subscription's windows as its provider last reported them. Days are those of your time zone.
A cost that the provider does not report is unknown.`,
		Example:           "  orca-ctl usage\n  orca-ctl usage gpu1 --since 7d --json",
		ValidArgsFunction: completer(a, hostArg|everyArg),
	}, func(ctx context.Context, names []string) error {
		request.Hosts = names
		usage, err := a.client.Usage(ctx, request)
		if err != nil {
			return err
		}
		return a.show(usage, func() {
			printReport(a.console, [][]string{morning.Days(usage.Days), morning.Meters(usage.Limits, time.Now())}, usage.Hosts, "Nothing was used in that time.")
		})
	})
	addSince(command, &request.Since, "begin at this `time`, such as 7d, today or 2026-03-01")
	command.Flags().DurationVar(&request.Timeout, "timeout", ops.ReportTimeout, "how long to wait for slow hosts")
	return command
}

// printReport prints blocks of styled lines, and the hosts that they leave out.
func printReport(out *console, blocks [][]string, hosts []api.Host, nothing string) {
	unanswered := morning.Unanswered(hosts)
	isEmpty := func(lines []string) bool { return len(lines) == 0 }
	switch blocks = slices.DeleteFunc(blocks, isEmpty); {
	case len(hosts) == 0:
		blocks = [][]string{{"No host is known yet. Start with `orca-ctl attach HOST`."}}
	case len(blocks) == 0 && len(unanswered) < len(hosts):
		blocks = [][]string{{nothing}}
	}
	var paragraphs []string
	for _, lines := range slices.DeleteFunc(append(blocks, unanswered), isEmpty) {
		paragraphs = append(paragraphs, strings.Join(lines, "\n"))
	}
	text := strings.Join(paragraphs, "\n\n")
	if !out.colour {
		text = ansi.Strip(text)
	}
	fmt.Fprintln(stdout, text)
}
