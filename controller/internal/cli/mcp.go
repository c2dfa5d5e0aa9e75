package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/mcp"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

func mcpCommand(a *app) *cobra.Command {
	var options mcp.Options
	var mode string
	command := a.command(&cobra.Command{
		Use:   "mcp",
		Short: "Let an agent start and follow sessions, within limits that you set",
		Long: `Serve the Model Context Protocol on standard input and output, so that an agent can hand work to others.
The flags are a ceiling that no call can raise. The agent reads any session on the allowed hosts, and changes only those that it started.
An agent that may run shell commands can get round all this by running orca-ctl itself.`,
		Example: "  claude mcp add orca -- orca-ctl mcp --host 'gpu*' --permissions edits\n  codex mcp add orca -- orca-ctl mcp --host gpu1 --max-sessions 2",
		Args:    noArguments,
	}, func(ctx context.Context, _ []string) error {
		options.Permissions = wire.Permissions(strings.ToLower(mode))
		return mcp.Serve(ctx, a.client, options)
	})
	flags := command.Flags()
	flags.StringArrayVar(&options.Hosts, "host", nil, "allow only this host, `pattern` or group; may be repeated (default: your known hosts, SSH aliases and local)")
	flags.StringVar(&mode, "permissions", "", "the widest `mode`: plan, ask, edits or full (default: that of config.toml)")
	flags.IntVar(&options.MaxSessions, "max-sessions", ops.DefaultMaxSessions, "allow this `number` of sessions that have not exited")
	flags.BoolVar(&options.MayApprove, "may-approve", false, "let it approve, deny and answer the requests of its own sessions")
	flags.StringVar(&options.Name, "name", "", "the `name` that marks its sessions (default: the session that it runs in, or its program and folder)")
	offerWords(command, "permissions", "plan", "ask", "edits", "full")
	_ = command.RegisterFlagCompletionFunc("host", completer(a, hostArg))
	return command
}
