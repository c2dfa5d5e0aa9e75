package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

type modelsResult struct {
	Provider string `json:"provider"`
	Path     string `json:"path"`
	wire.Catalog
}

// providerOn returns the provider that the arguments name, or the host's default.
func providerOn(a *app, args []string) string {
	start := wire.Start{Provider: strings.Join(args[1:], "")}
	a.client.Config.Complete(args[0], &start)
	return start.Provider
}

func modelsCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use: "models HOST [PROVIDER]", Short: "List the models and efforts that a provider offers on a host", Args: cobra.RangeArgs(1, 2),
		Example: "  orca-ctl models gpu1 codex", ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) error {
		provider := providerOn(a, args)
		proof, err := a.client.Catalog(ctx, args[0], provider)
		if err != nil {
			return err
		}
		return a.show(modelsResult{Provider: provider, Path: proof.Path, Catalog: proof.Catalog}, func() {
			say("%s %s at %s", provider, proof.Catalog.Version, proof.Path)
			if proof.Catalog.LoggedOut {
				say("It is logged out; run `orca-ctl login %s %s`.", plain.Quote(args[0]), provider)
			}
			var rows [][]cell
			for _, model := range proof.Catalog.Models {
				rows = append(rows, cells(model.Name, strings.Join(model.Efforts, " "), strings.Join(model.Aliases, " ")))
			}
			a.table([]string{"MODEL", "EFFORTS", "ALSO CALLED"}, rows)
		})
	})
}
