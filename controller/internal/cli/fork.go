package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
)

func forkCommand(a *app) *cobra.Command {
	var f startFlags
	command := a.changing(&cobra.Command{
		Use:               "fork SESSION",
		Short:             "Start a new session from a copy of a conversation",
		Example:           "  orca-ctl fork fix-login --name other-way --prompt 'try it without the cache'",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		return startWith(ctx, a, "", &f, func(ctx context.Context, start ops.Start) (*ops.Result, error) {
			return a.client.Fork(ctx, args[0], start)
		})
	})
	f.add(command)
	return command
}
