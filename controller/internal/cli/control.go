package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// on addresses the session that the user named, under the command's id.
func (a *app) on(session string) ops.Command {
	return ops.Command{Session: api.Target{Session: session}, ID: a.id}
}

// change is the operation of a command on a session. rest holds the arguments after the session.
type change func(ctx context.Context, on ops.Command, rest []string) (*ops.Result, error)

// onSession makes a command whose first argument is a session. On success it prints format, with the session's label as
// the argument.
func onSession(a *app, command *cobra.Command, format string, do change) *cobra.Command {
	if command.ValidArgsFunction = completer(a, sessionArg); command.Args == nil {
		command.Args = cobra.ExactArgs(1)
	}
	return a.changing(command, func(ctx context.Context, args []string) error {
		result, err := do(ctx, a.on(args[0]), args[1:])
		return printChange(a.console, format, result, err)
	})
}

func printChange(out *console, format string, result *ops.Result, err error) error {
	if err != nil {
		return err
	}
	return out.done(result, changeFormat(format, result), ops.Label(result.Session))
}

func changeFormat(format string, result *ops.Result) string {
	if result.Replayed {
		return "This id has already taken effect on %s; nothing was done again."
	}
	return format
}

// decision is the change of a command that takes an optional request.
func decision(a *app, answer *wire.Answer) change {
	return func(ctx context.Context, on ops.Command, rest []string) (*ops.Result, error) {
		answer.Request = strings.Join(rest, "")
		return a.client.Answer(ctx, on, *answer)
	}
}

func approveCommand(a *app) *cobra.Command {
	answer := &wire.Answer{State: wire.StateApproved}
	command := onSession(a, &cobra.Command{
		Use: "approve SESSION [REQUEST]", Short: "Approve a command, a file change or a plan", Args: cobra.RangeArgs(1, 2),
		Example: "  orca-ctl approve fix-login\n  orca-ctl approve fix-login r3 --always",
	}, "Approved in %s.", decision(a, answer))
	command.Flags().BoolVar(&answer.Always, "always", false, "approve its like too, until the session stops")
	return command
}

func denyCommand(a *app) *cobra.Command {
	answer := &wire.Answer{State: wire.StateDenied}
	command := onSession(a, &cobra.Command{
		Use: "deny SESSION [REQUEST]", Short: "Deny a request", Args: cobra.RangeArgs(1, 2),
		Example: "  orca-ctl deny fix-login --reason 'use the test database'",
	}, "Denied in %s.", decision(a, answer))
	command.Flags().StringVar(&answer.Reason, "reason", "", "tell the model why, in this `text`")
	return command
}

func interruptCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "interrupt SESSION", Short: "End the running turn and its command; in a terminal, press Ctrl-C",
		Example: "  orca-ctl interrupt fix-login\n  orca-ctl interrupt fix-login --task b4k2x9q1z",
	}
	task := command.Flags().String("task", "", "stop only the background task with this `id`, which ps shows")
	return onSession(a, command, "Sent an interrupt to %s.", func(ctx context.Context, on ops.Command, _ []string) (*ops.Result, error) {
		if command.Flags().Changed("task") {
			return a.client.StopTask(ctx, on, *task)
		}
		return a.client.Interrupt(ctx, on)
	})
}

// onSessions is onSession for a command that also takes several sessions, or a pattern.
func onSessions(a *app, command *cobra.Command, format string, choose func(*ops.Client, context.Context, []string) ops.Selection, do ops.Change) *cobra.Command {
	command.Args, command.ValidArgsFunction = cobra.MinimumNArgs(1), completer(a, sessionArg|everyArg)
	return a.changing(command, func(ctx context.Context, args []string) error {
		if !a.client.NamesSeveral(ctx, args...) {
			result, err := do(a.client, ctx, a.on(args[0]))
			return printChange(a.console, format, result, err)
		}
		outcomes := a.client.ChangeAll(ctx, choose(a.client, ctx, args), a.id, do)
		return printOutcomes(a.console, outcomes, func(o ops.Outcome) string { return fmt.Sprintf(changeFormat(format, &o.Result), o.Session.Name) })
	})
}

func stopCommand(a *app) *cobra.Command {
	return onSessions(a, &cobra.Command{
		Use: "stop SESSION...", Short: "End a session's process and all that it started; its history stays",
		Example: "  orca-ctl stop fix-login\n  orca-ctl stop 'gpu1/fix-*' reviewer",
	}, "%s has exited.", (*ops.Client).SelectSessions, (*ops.Client).Stop)
}

func setCommand(a *app) *cobra.Command {
	var options wire.Options
	command := onSession(a, &cobra.Command{
		Use: "set SESSION", Short: "Change a session's model, effort or permissions", Example: "  orca-ctl set fix-login --model opus --permissions edits",
	}, "Changed the options of %s.", func(ctx context.Context, on ops.Command, _ []string) (*ops.Result, error) {
		return a.client.SetOptions(ctx, on, options)
	})
	addOptionFlags(command, &options)
	command.MarkFlagsOneRequired("model", "effort", "permissions")
	return command
}

func rmCommand(a *app) *cobra.Command {
	var forget bool
	command := onSessions(a, &cobra.Command{
		Use: "rm SESSION...", Short: "Delete an exited session and its history", Example: "  orca-ctl rm fix-login\n  orca-ctl rm 'gpu1/fix-*'",
	}, "Removed %s.", (*ops.Client).SelectForRemoval, func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		if forget {
			return c.Forget(ctx, on)
		}
		return c.Remove(ctx, on)
	})
	command.Flags().BoolVar(&forget, "forget", false, "drop an unverifiable session, without calling it exited")
	return command
}
