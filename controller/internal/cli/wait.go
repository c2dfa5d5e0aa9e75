package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
)

func waitCommand(a *app) *cobra.Command {
	var condition string
	var timeout time.Duration
	command := a.command(&cobra.Command{
		Use:               "wait SESSION",
		Short:             "Wait until a session is idle, needs input or has exited",
		Long:              "Wait until a session is idle with an empty queue, needs input, has its queue on hold, or has exited. Waiting outlasts a lost link.",
		Example:           "  orca-ctl wait fix-login --for idle --timeout 10m\n  orca-ctl wait fix-login --for idle,input --json",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		condition = strings.ToLower(condition)
		ctx, cancel := ops.Within(ctx, timeout, condition)
		defer cancel()
		result, err := a.client.Wait(ctx, args[0], condition)
		if err != nil {
			return failure(result, err)
		}
		return a.show(result, func() {
			row := sessionRow(*result.Session, true)
			say("%s is %s: %s", row[0].text, strings.TrimSuffix(row[1].text+" and "+row[2].text, " and -"), row[len(row)-1].text)
		})
	})
	command.Flags().StringVar(&condition, "for", "idle", "the `condition`: idle, input, hold or exit, or several with commas")
	command.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long")
	offerWords(command, "for", "idle", "input", "hold", "exit", "idle,input")
	return command
}
