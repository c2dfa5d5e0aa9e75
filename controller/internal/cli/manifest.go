package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	_ "orca-ctl.invalid/orca-ctl/controller/orca" // The default runtime.
)

// onManifest sets up the command up or down.
func onManifest(a *app, command *cobra.Command, operation func(*ops.Client, context.Context, ops.Manifest) ([]ops.Outcome, error)) *cobra.Command {
	var dry bool
	command.Args = cobra.ExactArgs(1)
	command.Flags().BoolVar(&dry, "dry-run", false, "show the plan, and change nothing")
	return a.command(command, func(ctx context.Context, args []string) error {
		outcomes, err := operation(a.client, ctx, ops.Manifest{Path: args[0], DryRun: dry})
		if err != nil {
			return err
		}
		return printOutcomes(a.console, outcomes, func(o ops.Outcome) string {
			switch {
			case dry && o.Action != ops.ActionNone:
				return "would " + string(o.Action)
			case o.Session == nil:
				return "not on the host"
			}
			done := map[ops.Action]string{ops.ActionStart: "started: ", ops.ActionResume: "resumed: ", ops.ActionNone: "already " + string(o.Session.Verdict) + ": "}
			return done[o.Action] + o.Session.Evidence
		})
	})
}

func upCommand(a *app) *cobra.Command {
	command := onManifest(a, &cobra.Command{
		Use:   "up FILE",
		Short: "Start the agents of a manifest that are missing",
		Long: `Start the agents of a manifest that are missing, and resume those that were stopped or lost in a reboot.
One that runs, has ended by itself, or is unverifiable is left as it is, so running this again starts nothing twice.

  [defaults]
  host = "gpu1"
  cwd = "app"

  [[agents]]
  name = "reviewer"
  prompt = "review the last commit"

  [[agents]]
  name = "server"
  command = "make serve"

The keys of both tables are host, provider, command, cwd, worktree, prompt, model, effort, permissions, on_limit, view, env and pass_env.`,
		Example: "  orca-ctl up agents.toml --dry-run\n  orca-ctl up agents.toml",
	}, (*ops.Client).Up)
	addTrust(a, command)
	return command
}

func downCommand(a *app) *cobra.Command {
	return onManifest(a, &cobra.Command{
		Use:     "down FILE",
		Short:   "Stop the agents of a manifest, and wait for proof",
		Example: "  orca-ctl down agents.toml",
	}, (*ops.Client).Down)
}
