package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/panel"
	"orca-ctl.invalid/orca-ctl/wire"
)

func reviewCommand(a *app) *cobra.Command {
	var scope ops.ReviewScope
	var mark bool
	var command *cobra.Command
	command = a.command(&cobra.Command{
		Use:   "review SESSION",
		Short: "Read a session's changes, comment on them and revert them",
		Long: `Open a view of a session's changes, in which ? lists the keys. It needs a terminal; scripts use diff and comment.
Comments are kept on the host until you send them.`,
		Example:           "  orca-ctl review fix-login\n  orca-ctl review fix-login --new",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		switch {
		case mark:
			if err := a.client.MarkReviewed(ctx, api.Target{Session: args[0]}, nil); err != nil {
				return err
			}
			return a.done(struct{}{}, "Marked as reviewed. From now on, --new shows what changes.")
		case command.Flags().Changed("turn") && scope.Turn < 1:
			return wire.Errorf(wire.CodeUsage, "turns are numbered from 1; `orca-ctl turns` lists them")
		case !a.interactive():
			return wire.Errorf(wire.CodeUsage, "review needs a terminal; without one, use `orca-ctl diff` and `orca-ctl comment`")
		}
		session, err := a.client.Find(ctx, args[0])
		if err == nil {
			err = dialForView(ctx, a, session)
		}
		if err != nil {
			return err
		}
		return panel.Review(ctx, a.client, session, scope)
	})
	flags := command.Flags()
	flags.IntVar(&scope.Turn, "turn", 0, "start with the changes of the turn with this `number`")
	flags.BoolVar(&scope.New, "new", false, "start with what is new since the last review")
	flags.BoolVar(&mark, "mark", false, "open nothing, and mark all present changes as reviewed")
	command.MarkFlagsMutuallyExclusive("turn", "new", "mark")
	return command
}
