package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func resumeCommand(a *app) *cobra.Command {
	var f launchFlags
	var cwd string
	command := a.changing(&cobra.Command{
		Use:   "resume SESSION",
		Short: "Continue the conversation of an exited session",
		Long: `Run an exited session again, on the same conversation; a command runs again from its start. With --terminal
or --structured a live, idle session moves between the chat and the provider's own interface:
it is stopped first, and proved gone.`,
		Example:           "  orca-ctl resume fix-login\n  orca-ctl resume fix-login --terminal --attach",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		launch, err := launchOf(a, &f)
		if err != nil {
			return err
		}
		result, err := a.client.Resume(ctx, ops.Resume{Session: api.Target{Session: args[0]}, Cwd: cwd, Launch: launch})
		if err != nil {
			return f.advise(err)
		}
		if f.attach {
			return openSession(ctx, a, *result.Session, false)
		}
		return a.done(result, "%s Open it with `orca-ctl attach %s`.", resumed(result.Session), plain.Quote(ops.Label(result.Session)))
	})
	f.add(command)
	command.Flags().StringVar(&cwd, "cwd", "", "run it in this `folder` on the host from now on, as after a rename")
	return command
}

// resumed says what a resume has done.
func resumed(session *wire.Session) string {
	if session.Provider == wire.ProviderTerminal {
		return "Started the command of " + ops.Label(session) + " again."
	}
	return "Resumed " + ops.Label(session) + "."
}
