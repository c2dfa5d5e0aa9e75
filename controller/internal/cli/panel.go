package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/panel"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
)

// addPanel makes the panel what plain orca-ctl runs, and adds the inbox.
func addPanel(a *app, root *cobra.Command) {
	root.Long += "\n\nWithout a terminal, plain orca-ctl prints as ps does."
	root.Example = "  orca-ctl\n" + root.Example
	a.command(root, func(ctx context.Context, _ []string) error {
		if !a.interactive() {
			found, err := a.client.List(ctx, ops.List{Timeout: listTimeout})
			if err != nil {
				return err
			}
			return printListing(a.console, found, listView{})
		}
		key, err := termview.DetachKey(a.client.Config)
		if err != nil {
			return err
		}
		return panel.Run(ctx, a.client, termview.Options{DetachKey: key})
	})
	inbox := inboxCommand(a)
	inbox.GroupID = groupWatch
	root.AddCommand(inbox)
}
