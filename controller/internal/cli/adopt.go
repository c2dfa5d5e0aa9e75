package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

type conversationsResult struct {
	Conversations []wire.Conversation `json:"conversations"`
}

func (a *app) adopt() *cobra.Command {
	var f startFlags
	command := a.changing(&cobra.Command{
		Use:               "adopt HOST [CONVERSATION]",
		Short:             "List the conversations begun outside orca-ctl, or continue one",
		Example:           "  orca-ctl adopt gpu1\n  orca-ctl adopt gpu1 3f2a --name old-work --attach",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.complete(aHost),
	}, func(ctx context.Context, args []string) error {
		all, err := a.client.Conversations(ctx, args[0])
		if err != nil {
			return err
		}
		if len(args) == 1 {
			return a.listConversations(all)
		}
		found := slices.DeleteFunc(all, func(c wire.Conversation) bool { return !strings.HasPrefix(c.ID, strings.ToLower(args[1])) })
		switch {
		case len(found) == 0 || args[1] == "":
			return wire.Errorf(wire.CodeSessionNotFound, "%s has no conversation %q; `orca-ctl adopt %s` lists those it has", args[0], args[1], plain.Quote(args[0]))
		case len(found) > 1:
			return wire.Errorf(wire.CodeAmbiguous, "%d conversations start with %q; give more of the id", len(found), args[1])
		}
		f.start.Adopt, f.start.Provider = found[0].ID, found[0].Provider
		return a.start(ctx, args[0], &f)
	})
	f.add(command)
	return command
}

func (a *app) listConversations(all []wire.Conversation) error {
	free := append([]wire.Conversation{}, slices.DeleteFunc(all, func(c wire.Conversation) bool { return c.Session != "" })...)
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
