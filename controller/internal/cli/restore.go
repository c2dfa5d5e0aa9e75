package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
)

func restoreCommand(a *app) *cobra.Command {
	var f launchFlags
	command := a.command(&cobra.Command{
		Use:   "restore [HOST...]",
		Short: "Resume every session that a reboot ended",
		Long: `Resume every session that was running when its host went down, or whose holder was killed. No prompt
is sent again, and a terminal's command runs anew. Sessions that were stopped, or exited by themselves, are left.`,
		Example:           "  orca-ctl restore gpu1",
		ValidArgsFunction: completer(a, hostArg|everyArg),
	}, func(ctx context.Context, names []string) error {
		launch, err := launchOf(a, &f)
		if err != nil {
			return err
		}
		result, err := a.client.Restore(ctx, ops.Restore{Hosts: names, Launch: launch})
		if result == nil {
			return err
		}
		if a.clearProgress(); !a.json {
			for _, session := range result.Sessions {
				say("%s", resumed(&session))
			}
		}
		switch {
		case err != nil:
			return partial{err, result}
		case len(result.Sessions) == 0:
			return a.done(result, "Nothing to restore.")
		}
		return a.done(result, "")
	})
	command.Flags().StringArrayVar(&f.env, "env", nil, "give `NAME[=VALUE]` to the sessions that were started with it")
	return command
}
