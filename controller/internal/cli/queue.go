package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

type queueResult struct {
	Queue []wire.Queued `json:"queue"`
}

func queueCommand(a *app) *cobra.Command {
	list := a.command(&cobra.Command{
		Use: "ls SESSION", Short: "List the prompts that wait, and those whose delivery is unknown",
		Example: "  orca-ctl queue ls fix-login", Args: cobra.ExactArgs(1), ValidArgsFunction: completer(a, aSession),
	}, func(ctx context.Context, args []string) error {
		session, err := a.client.Show(ctx, api.Target{Session: args[0]})
		if err != nil {
			return err
		}
		return a.show(queueResult{Queue: append([]wire.Queued{}, session.Queue...)}, func() {
			var rows [][]cell
			for _, prompt := range session.Queue {
				rows = append(rows, cells(prompt.ID, string(prompt.State), prompt.Summary))
			}
			a.table([]string{"PROMPT", "STATE", "TEXT"}, rows)
		})
	})
	withdraw := onSession(a, &cobra.Command{
		Use: "rm SESSION PROMPT", Short: "Withdraw a waiting prompt, or dismiss an unknown one",
		Example: "  orca-ctl queue rm fix-login review-7", Args: cobra.ExactArgs(2),
	}, "The prompt is off the queue of %s.", func(ctx context.Context, on ops.Command, rest []string) (*ops.Result, error) {
		return a.client.Withdraw(ctx, on, rest[0])
	})
	resend := a.changing(&cobra.Command{
		Use: "resend SESSION PROMPT", Short: "Send a prompt of unknown delivery again, under a new id",
		Example: "  orca-ctl queue resend fix-login review-7", Args: cobra.ExactArgs(2), ValidArgsFunction: completer(a, aSession),
	}, func(ctx context.Context, args []string) error {
		result, err := a.client.Resend(ctx, a.on(args[0]), args[1])
		return showDelivery(a.console, result, err)
	})
	return parent("queue", "See and edit the prompts that wait", list, withdraw, resend)
}
