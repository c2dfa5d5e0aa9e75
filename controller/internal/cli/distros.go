package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/hosts"
)

// completionTimeout is how long a Tab waits for wsl.exe.
const completionTimeout = 2 * time.Second

type distrosResult struct {
	Distros []hosts.Distro `json:"distros"`
}

func hostDistrosCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use: "distros [HOST]", Short: "List the WSL distros of this machine or of an SSH host, without starting them", Args: cobra.MaximumNArgs(1),
		Example: "  orca-ctl host distros\n  orca-ctl host distros winbox", ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) error {
		all, err := a.client.Distros(ctx, strings.Join(args, ""))
		if err != nil {
			return err
		}
		var rows [][]cell
		for _, distro := range all {
			rows = append(rows, cells(distro.Host, map[bool]string{true: "yes"}[distro.Default]))
		}
		return a.show(distrosResult{all}, func() { a.table([]string{"HOST", "DEFAULT"}, rows) })
	})
}

// offerDistros returns this machine's distros, if what was typed could be one.
func offerDistros(ctx context.Context, a *app, typed string) (words []string) {
	if !strings.HasPrefix(typed, hosts.WSL) && !strings.HasPrefix(hosts.WSL, typed) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	all, _ := a.client.Quiet().Distros(ctx, "")
	for _, distro := range all {
		words = append(words, distro.Host)
	}
	return words
}
