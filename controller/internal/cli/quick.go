package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

type quickResult struct {
	Quick []string `json:"quick"`
}

func quickNames(a *app) []string {
	return append([]string{}, slices.Sorted(maps.Keys(a.client.Config.Quick))...)
}

func quickCommand(a *app) *cobra.Command {
	var f startFlags
	command := a.changing(&cobra.Command{
		Use:     "quick [NAME [HOST]]",
		Short:   "Run a launch that config.toml names, or list them",
		Long:    "Run a [quick.NAME] table of config.toml. Flags, and a HOST, replace what it says.\nIt takes the keys of a manifest's agent: see `orca-ctl up --help`.",
		Example: "  orca-ctl quick review\n  orca-ctl quick review gpu2 --attach",
		Args:    cobra.MaximumNArgs(2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 && a.connect() == nil {
				return quickNames(a), cobra.ShellCompDirectiveNoFileComp
			}
			return completer(a, hostArg|everyArg)(cmd, args, typed)
		},
	}, func(ctx context.Context, args []string) error {
		names := quickNames(a)
		if len(args) == 0 {
			return a.done(quickResult{names}, "%s", cmp.Or(strings.Join(names, "\n"), "config.toml has no [quick.NAME] tables."))
		}
		agent, found := a.client.Config.Quick[strings.ToLower(args[0])]
		if !found {
			return wire.Errorf(wire.CodeUsage, "%s has no [quick.%s]; it has: %s", a.client.Config.Paths.File, args[0], cmp.Or(strings.Join(names, ", "), "none"))
		}
		env, err := agent.Environment(os.LookupEnv)
		if err != nil {
			return err
		}
		start := agent.Start()
		if len(start.Command) > 0 && f.setsProviderOptions() {
			return wire.Errorf(wire.CodeUsage, "%s is a command, and takes no --model, --effort, --permissions or --on-limit", args[0])
		}
		start.Name, start.Cwd, start.Options = f.start.Name, cmp.Or(f.start.Cwd, start.Cwd), start.Options.With(f.start.Options)
		start.OnLimit = cmp.Or(f.start.OnLimit, start.OnLimit)
		f.worktree.Branch, f.worktree.Reuse = cmp.Or(f.worktree.Branch, agent.Worktree), true
		f.start, f.env = start, append(env, f.env...)
		if !f.terminal && !f.structured {
			f.terminal, f.structured = agent.Want() == wire.Terminal, agent.Want() == wire.Structured
		}
		return startSession(ctx, a, cmp.Or(strings.Join(args[1:], ""), agent.Host, hosts.Local), &f)
	})
	f.add(command)
	return command
}
