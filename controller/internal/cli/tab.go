package cli

import (
	"context"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

func tabCommand(a *app) *cobra.Command {
	setClosed := func(closed bool) change {
		return func(ctx context.Context, on ops.Command, _ []string) (*ops.Result, error) {
			return a.client.ChangeTab(ctx, on, wire.TabChange{Closed: &closed})
		}
	}
	return parent("tab", "Rename, move, close and reopen a session's tab",
		onSession(a, &cobra.Command{
			Use: "rename SESSION TITLE", Short: "Give a tab a title", Args: cobra.ExactArgs(2), Example: "  orca-ctl tab rename claude-1 'Login bug'",
		}, "Renamed the tab of %s.", func(ctx context.Context, on ops.Command, rest []string) (*ops.Result, error) {
			return a.client.ChangeTab(ctx, on, wire.TabChange{Title: &rest[0]})
		}),
		onSession(a, &cobra.Command{
			Use: "move SESSION ORDER", Short: "Give a tab its order; lower comes first, and fractions fit between", Args: cobra.ExactArgs(2),
			Example: "  orca-ctl tab move fix-login 0.5",
		}, "Moved the tab of %s.", func(ctx context.Context, on ops.Command, rest []string) (*ops.Result, error) {
			order, err := strconv.ParseFloat(rest[0], 64)
			if err != nil || math.IsInf(order, 0) || math.IsNaN(order) {
				return nil, wire.Errorf(wire.CodeUsage, "%q is not an order; give a number such as 2 or 0.5", rest[0])
			}
			return a.client.ChangeTab(ctx, on, wire.TabChange{Order: &order})
		}),
		onSession(a, &cobra.Command{
			Use: "close SESSION", Short: "Hide a session from lists; it goes on", Example: "  orca-ctl tab close fix-login",
		}, "Closed the tab of %s; `orca-ctl ps --all` still shows it.", setClosed(true)),
		onSession(a, &cobra.Command{
			Use: "open SESSION", Short: "Show a closed tab again", Example: "  orca-ctl tab open fix-login",
		}, "Reopened the tab of %s.", setClosed(false)),
	)
}
