package cli

import (
	"context"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
)

func cpCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "cp SOURCE... DESTINATION",
		Short: "Copy files and folders to and from a session's folder",
		Long: `Copy files and folders between this machine and a host, over its link. One side is SESSION:PATH, below the
session's folder, or HOST:PATH, below the home. Start a path here with ./ if it has a colon.`,
		Example: "  orca-ctl cp design.png fix-login:docs/\n  orca-ctl cp fix-login:report.html .\n  orca-ctl cp data gpu1:",
		Args:    cobra.MinimumNArgs(2),
	}, func(ctx context.Context, args []string) error {
		// A terminal that is closed must not leave a scratch file behind. Under nohup the copy goes on.
		if !signal.Ignored(syscall.SIGHUP) {
			var stop context.CancelFunc
			ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
			defer stop()
		}
		totals, err := a.client.CopyFiles(ctx, ops.CopyRequest{
			Sources: args[:len(args)-1], Destination: args[len(args)-1],
			Confirm: func(warning string) bool { return confirmCopy(ctx, a.console, warning) },
		})
		if err != nil {
			return err
		}
		return a.done(totals, "Copied %d bytes in %d file(s).", totals.Bytes, totals.Files)
	})
}

// confirmCopy warns, and asks if there is a terminal. A script goes on.
func confirmCopy(ctx context.Context, out *console, warning string) bool {
	if out.warn(warning); !out.stdinIsTerminal || !out.stderrIsTerminal {
		return true
	}
	answer, _ := out.ask(ctx, hosts.Question{Text: "Copy anyway? [y/N]"})
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
