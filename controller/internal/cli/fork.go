package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
)

func forkCommand(a *app) *cobra.Command {
	var f startFlags
	var at *int
	command := a.changing(&cobra.Command{
		Use:   "fork SESSION",
		Short: "Start a new session from a copy of a conversation",
		Long: `Start a new session from a copy of a conversation. It shares the folder, unless --worktree gives it a new branch
with its own copy of the files: the present ones, uncommitted work included, or with --at those of that turn.`,
		Example:           "  orca-ctl fork fix-login --name other-way --prompt 'try it without the cache'\n  orca-ctl fork fix-login --at 2 --worktree fix/other-way",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		return startWith(ctx, a, "", &f, func(ctx context.Context, start ops.Start) (*ops.Result, error) {
			start.Session.At = at
			return a.client.Fork(ctx, args[0], start)
		})
	})
	f.add(command)
	command.Flags().Func("at", "copy the conversation only up to the end of the turn with this `number`", func(text string) error {
		turn, err := strconv.Atoi(text)
		if at = &turn; err != nil {
			return errors.New("give the number of a turn; orca-ctl turns lists them")
		}
		return nil
	})
	command.Flags().StringVar(&f.worktree.Branch, "worktree", "", "run in a worktree of this new `branch`, with a copy of the session's files")
	command.MarkFlagsMutuallyExclusive("worktree", "cwd")
	addTrust(a, command)
	return command
}
