package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func shellCommand(a *app) *cobra.Command {
	var f launchFlags
	command := a.changing(&cobra.Command{
		Use:               "shell SESSION",
		Short:             "Open a terminal in a session's folder",
		Long:              "Open your login shell in a session's folder. It is a session of its own: detach to keep it, or exit to have it removed.",
		Example:           "  orca-ctl shell fix-login",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		launch, err := launchOf(a, &f)
		if err != nil {
			return err
		}
		started, err := a.client.Shell(ctx, args[0], launch)
		if err != nil {
			return err
		}
		_, err = openTemporary(ctx, a, started)
		return err
	})
	command.Flags().StringArrayVar(&f.env, "env", nil, "pass `NAME[=VALUE]`")
	return command
}

// openTemporary opens a terminal session that is of no use once it has exited, and then removes it.
// It gives the exit, if there was one. Without a terminal it only names the session.
func openTemporary(ctx context.Context, a *app, started *ops.Result) (*wire.Session, error) {
	session := started.Session
	if !a.interactive() {
		return nil, a.done(started, "Started %s. Open it with `orca-ctl attach %s`.", ops.Label(session), plain.Quote(ops.Label(session)))
	}
	ended, err := openTerminal(ctx, a, *session, false)
	if ended != nil {
		_, err = a.client.Remove(ctx, ops.On(*session))
	}
	return ended, err
}
