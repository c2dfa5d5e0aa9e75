package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) fork() *cobra.Command {
	var f startFlags
	command := a.changing(&cobra.Command{
		Use:               "fork SESSION",
		Short:             "Start a new session from a copy of a conversation",
		Example:           "  orca-ctl fork fix-login --name other-way --prompt 'try it without the cache'",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(aSession),
	}, func(ctx context.Context, args []string) error {
		parent, err := a.client.Find(ctx, args[0])
		if err != nil {
			return err
		}
		f.start.Fork, f.start.Provider = parent.ID, parent.Provider
		return a.start(ctx, parent.Host, &f)
	})
	f.add(command)
	return command
}
