package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

func waitCommand(a *app) *cobra.Command {
	var condition string
	var timeout time.Duration
	var first bool
	command := a.command(&cobra.Command{
		Use:               "wait SESSION...",
		Short:             "Wait until a session is idle, needs input or has exited",
		Long:              "Wait until a session is idle with an empty queue, needs input, has its queue on hold, or has exited. Waiting outlasts a lost link.\nWith several sessions or a pattern it waits for all of them, or with --any for the first.",
		Example:           "  orca-ctl wait fix-login --for idle --timeout 10m\n  orca-ctl wait fix-login --for idle,input --json\n  orca-ctl wait 'fix-*' --any",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completer(a, sessionArg|everyArg),
	}, func(ctx context.Context, args []string) error {
		condition = strings.ToLower(condition)
		ctx, cancel := ops.Within(ctx, timeout, condition)
		defer cancel()
		if first || a.client.NamesSeveral(ctx, args...) {
			outcomes, err := a.client.WaitAll(ctx, a.client.SelectSessions(ctx, args), condition, first)
			if err != nil {
				return err
			}
			return printOutcomes(a.console, outcomes, func(o ops.Outcome) string { return sessionState(*o.Session) })
		}
		result, err := a.client.Wait(ctx, args[0], condition)
		if err != nil {
			return failure(result, err)
		}
		return a.done(result, "%s is %s", ops.Label(result.Session), sessionState(*result.Session))
	})
	command.Flags().StringVar(&condition, "for", "idle", "the `condition`: idle, input, hold or exit, or several with commas")
	command.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long")
	command.Flags().BoolVar(&first, "any", false, "return the first session that meets the condition")
	offerWords(command, "for", "idle", "input", "hold", "exit", "idle,input")
	return command
}

func sessionState(session wire.Session) string {
	row := sessionRow(session, true)
	return strings.TrimSuffix(row[1].text+" and "+row[2].text, " and -") + ": " + row[len(row)-1].text
}
