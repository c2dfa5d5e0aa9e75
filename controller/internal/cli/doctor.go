package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/wire"
)

func doctorCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use:               "doctor HOST",
		Short:             "Check each step to a host and all that sessions need there, with remedies",
		Example:           "  orca-ctl doctor gpu1",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) error {
		result, err := a.client.Doctor(ctx, args[0])
		if result == nil {
			return err
		}
		var rows [][]cell
		for _, check := range result.Checks {
			colour := map[wire.Health]string{wire.Good: green, wire.Warning: yellow, wire.Failed: red, wire.Skipped: faint}[check.Health]
			rows = append(rows, []cell{{text: check.Name}, {string(check.Health), colour}, {text: check.Detail}})
		}
		if a.clearProgress(); !a.json {
			a.table([]string{"CHECK", "RESULT", "DETAIL"}, rows)
		}
		if err != nil {
			return partial{err, result}
		}
		return a.done(result, "")
	})
}
