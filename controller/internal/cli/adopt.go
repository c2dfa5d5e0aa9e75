package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

type conversationsResult struct {
	Conversations []wire.Conversation `json:"conversations"`
}

func adoptCommand(a *app) *cobra.Command {
	var f startFlags
	command := a.changing(&cobra.Command{
		Use:               "adopt HOST [CONVERSATION]",
		Short:             "List the conversations begun outside orca-ctl, or continue one",
		Example:           "  orca-ctl adopt gpu1\n  orca-ctl adopt gpu1 3f2a --name old-work --attach",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) error {
		if len(args) == 1 {
			return listConversations(ctx, a, args[0])
		}
		return startWith(ctx, a, args[0], &f, func(ctx context.Context, start ops.Start) (*ops.Result, error) {
			return a.client.Adopt(ctx, args[1], start)
		})
	})
	f.add(command)
	return command
}

func listConversations(ctx context.Context, a *app, host string) error {
	free, err := a.client.Adoptable(ctx, host)
	if err != nil {
		return err
	}
	return a.show(conversationsResult{Conversations: free}, func() {
		var rows [][]cell
		for _, c := range free {
			rows = append(rows, cells(c.ID, c.Provider, ago(c.Updated), c.Cwd, c.Summary))
		}
		if len(rows) == 0 {
			say("The host has no conversations but those of its sessions.")
			return
		}
		a.table([]string{"CONVERSATION", "PROVIDER", "UPDATED", "FOLDER", "BEGINS"}, rows)
	})
}
