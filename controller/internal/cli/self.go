package cli

import (
	"context"
	"runtime"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/wire"
)

type shutdownResult struct {
	WasRunning bool `json:"wasRunning"`
}

func shutdownCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use: "shutdown", Short: "End the background controller; sessions go on", Args: noArguments, Example: "  orca-ctl shutdown",
	}, func(ctx context.Context, _ []string) error {
		was, err := a.client.Shutdown(ctx)
		if err != nil {
			return err
		}
		if !was {
			return a.done(shutdownResult{}, "No controller was running.")
		}
		return a.done(shutdownResult{WasRunning: true}, "The controller has ended. Sessions go on.")
	})
}

type versionResult struct {
	Version  string `json:"version"`
	Wire     int    `json:"wire"`
	Platform string `json:"platform"`
}

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: noArguments, Example: "  orca-ctl version --json",
		RunE: func(*cobra.Command, []string) error {
			result := versionResult{Version: build.Version, Wire: wire.Version, Platform: runtime.GOOS + "/" + runtime.GOARCH}
			return a.done(result, "orca-ctl %s (%s, wire %d)", result.Version, result.Platform, result.Wire)
		},
	}
}
