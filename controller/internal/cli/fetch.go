package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
)

func fetchCommand(a *app) *cobra.Command {
	var local string
	command := a.command(&cobra.Command{
		Use:               "fetch SESSION",
		Short:             "Fetch a session's branch into the clone that you are in",
		Long:              "Fetch the branch of a session's worktree into the clone that you are in, over the existing link. A branch here is only ever fast-forwarded.",
		Example:           "  orca-ctl fetch fix-login\n  orca-ctl fetch fix-login --as review/login",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		fetched, err := a.client.Fetch(ctx, ops.FetchRequest{Session: args[0], Branch: local, Env: a.environ()})
		switch {
		case err != nil:
			return err
		case fetched.Uncommitted:
			return a.done(fetched, "Fetched %s. Its uncommitted changes are not in it: `orca-ctl diff` shows all.", fetched.Branch)
		}
		return a.done(fetched, "Fetched %s.", fetched.Branch)
	})
	command.Flags().StringVar(&local, "as", "", "the `branch` here, if not the same name")
	return command
}

// uploadPackCommand is what `fetch` has git run.
func uploadPackCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{Use: "upload-pack HOST ID", Hidden: true, Args: cobra.ExactArgs(2)}, func(ctx context.Context, args []string) error {
		return a.client.UploadPack(ctx, api.Target{Host: args[0], Session: args[1]}, transfer.Pipes{From: os.Stdin, To: os.Stdout})
	})
}
