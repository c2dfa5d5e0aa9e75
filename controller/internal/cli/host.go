package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

type hostResult struct {
	Host api.Named `json:"host"`
}

type hostsResult struct {
	Hosts []api.Named `json:"hosts"`
}

func hostCommand(a *app) *cobra.Command {
	return parent("host", "Add, import, list, forget and clean hosts", hostAddCommand(a), hostImportCommand(a), hostListCommand(a), hostDistrosCommand(a), hostRemoveCommand(a), hostCleanCommand(a))
}

func hostAddCommand(a *app) *cobra.Command {
	var host api.Named
	command := a.command(&cobra.Command{
		Use: "add NAME [DESTINATION]", Short: "Make a host known, under a name of your own if you like", Args: cobra.RangeArgs(1, 2),
		Example: `  orca-ctl host add lab ssh://dev@lab.example.org:2222 --group gpus
  orca-ctl host add box --command 'podman exec -i box'
  orca-ctl host add pod --command 'kubectl exec -i web-0 --' --via bastion`,
		ValidArgsFunction: completer(a, hostArg|everyArg),
	}, func(ctx context.Context, args []string) error {
		host.Name, host.Destination = args[0], strings.Join(args[1:], "")
		if host.Command != "" && host.Destination != "" || host.Command == "" && host.Via != "" {
			return wire.Errorf(wire.CodeUsage, "give a DESTINATION, or --command with or without --via")
		}
		host.Groups = groupNames(host.Groups)
		if err := a.client.AddHosts(ctx, host); err != nil {
			return err
		}
		return a.done(hostResult{host}, "%s is known. Connect with `orca-ctl attach %s`.", host.Name, plain.Quote(host.Name))
	})
	flags := command.Flags()
	flags.StringVar(&host.Command, "command", "", "reach it through this `command`, which runs the arguments added to it with its input and output attached")
	flags.StringVar(&host.Via, "via", "", "run that command on this SSH `host`")
	flags.StringSliceVar(&host.Groups, "group", nil, "put it in this `group`, which commands take as @group")
	return command
}

// groupNames takes groups with or without their @.
func groupNames(typed []string) (names []string) {
	for _, name := range typed {
		if name = strings.TrimPrefix(strings.TrimSpace(name), "@"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func hostImportCommand(a *app) *cobra.Command {
	var groups []string
	command := a.command(&cobra.Command{
		Use: "import [INVENTORY]", Short: "Make the hosts of your SSH config, or of an Ansible inventory, known", Args: cobra.MaximumNArgs(1),
		Example: "  orca-ctl host import\n  orca-ctl host import inventory.ini",
	}, func(ctx context.Context, args []string) error {
		found, err := a.client.ImportHosts(ctx, ops.Import{Inventory: strings.Join(args, ""), Groups: groupNames(groups)})
		if err != nil {
			return err
		}
		return a.done(hostsResult{found}, "%d host(s) are known. See them with `orca-ctl host ls`.", len(found))
	})
	command.Flags().StringSliceVar(&groups, "group", nil, "put them all in this `group` too")
	return command
}

func hostListCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the known hosts, without dialling them", Args: noArguments, Example: "  orca-ctl host ls",
	}, func(ctx context.Context, _ []string) error {
		known, err := a.client.Hosts(ctx)
		if err != nil {
			return err
		}
		result := hostsResult{Hosts: []api.Named{}}
		var rows [][]cell
		for _, host := range known {
			result.Hosts = append(result.Hosts, api.Named{Name: host.Name, Way: host.Way})
			way := cmp.Or(host.Command, host.Destination, host.Name)
			if host.Via != "" {
				way += " on " + host.Via
			}
			groups := slices.Clone(host.Groups)
			for group, members := range a.client.Config.Groups {
				if slices.Contains(members, host.Name) {
					groups = append(groups, group)
				}
			}
			slices.Sort(groups)
			rows = append(rows, cells(host.Name, way, strings.Join(slices.Compact(groups), " "), strconv.Itoa(len(host.Sessions))))
		}
		return a.show(result, func() { a.table([]string{"HOST", "REACHED BY", "GROUPS", "SESSIONS LAST SEEN"}, rows) })
	})
}

func hostRemoveCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use: "rm NAME", Short: "Forget a host, or a group of them; their sessions go on", Args: cobra.ExactArgs(1), Example: "  orca-ctl host rm lab", ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) error {
		names, err := a.client.ForgetHosts(ctx, args[0])
		if err != nil {
			return err
		}
		var result hostsResult
		for _, name := range names {
			result.Hosts = append(result.Hosts, api.Named{Name: name})
		}
		return a.done(result, "Forgot %s. Sessions there go on.", strings.Join(names, ", "))
	})
}

func hostCleanCommand(a *app) *cobra.Command {
	var force bool
	command := a.command(&cobra.Command{
		Use: "clean HOST", Short: "Remove all that orca-ctl has put on a host, and forget it", Args: cobra.ExactArgs(1),
		Long:    "Remove the agents and every session with its history from a host. Your files, worktrees and the providers' own transcripts stay.",
		Example: "  orca-ctl host clean gpu1", ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) error {
		if err := a.client.CleanHost(ctx, args[0], force); err != nil {
			return err
		}
		return a.done(hostResult{api.Named{Name: args[0]}}, "orca-ctl is gone from %s.", args[0])
	})
	command.Flags().BoolVar(&force, "force", false, "end the sessions that have not exited")
	return command
}
