package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
)

func pushCommand(a *app) *cobra.Command {
	return a.changing(&cobra.Command{
		Use:   "push HOST[:DIR]",
		Short: "Send the clone that you are in to a host, with its uncommitted work",
		Long: `Send this clone's branch, and its staged, unstaged and new files, over the host's link. Ignored files go only if
.orca-ctl.toml lists them under copy. Without DIR, the host finds the repository by its history, or makes it in the home.
Work on the host is never overwritten, and no branch is moved under a live session.`,
		Example:           "  orca-ctl push gpu1\n  orca-ctl push gpu1:src/app",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) error {
		push, err := ops.ParsePush(args[0])
		if err != nil {
			return err
		}
		push.ID = a.id
		pushed, err := a.client.Push(ctx, push)
		if err != nil {
			return err
		}
		what := cmp.Or(pushed.Branch, "HEAD")
		if pushed.Commit != "" {
			what += " (" + pushed.Commit[:min(len(pushed.Commit), 7)] + ")"
		}
		if pushed.Replayed {
			return a.done(pushed, "%s was already pushed to %s:%s under this id.", what, push.Host, pushed.Path)
		}
		return a.done(pushed, "Pushed %s to %s:%s.", what, push.Host, pushed.Path)
	})
}
