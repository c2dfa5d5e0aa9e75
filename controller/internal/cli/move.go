package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func moveCommand(a *app) *cobra.Command {
	var f launchFlags
	var request ops.Move
	command := a.changing(&cobra.Command{
		Use:   "move SESSION|HOST HOST",
		Short: "Take a session, with its conversation and its work, to another host",
		Long: `Move a chat with claude or codex to another host, with its history, its waiting prompts, its branch and its
uncommitted files. With a host in place of the session, move all that host's sessions.
The move waits for the end of the running turn. No login or --env value is copied, and the old host's files stay.
If a move is cut off, repeat the command. To call it off instead, name the host that it began on.`,
		Example: "  orca-ctl move fix-login gpu1\n  orca-ctl move fix-login local --cwd ~/src/app --now\n  orca-ctl move gpu1 gpu2",
		Args:    cobra.ExactArgs(2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return completer(a, hostArg)(cmd, nil, typed)
			}
			return completer(a, sessionArg|hostArg)(cmd, args, typed)
		},
	}, func(ctx context.Context, args []string) error {
		launch, err := launchOf(a, &f)
		if err != nil {
			return err
		}
		request.Command, request.Host, request.Env = a.on(args[0]), args[1], launch.Env
		session, err := a.client.Identify(ctx, args[0])
		if err != nil {
			return err
		}
		if session == nil {
			return moveAll(ctx, a, args[0], request, f.attach)
		}
		request.Session = api.Of(*session)
		moved, err := a.client.Move(ctx, request)
		if err != nil {
			return err
		}
		if f.attach {
			return openSession(ctx, a, *moved.Session, false)
		}
		return a.done(moved, "%s", describeMoved(moved))
	})
	f.addCommon(command)
	addTrust(a, command)
	command.Flags().StringVar(&request.Cwd, "cwd", "", "the `folder` for its workspace on the new host")
	command.Flags().BoolVar(&request.Now, "now", false, "interrupt a running turn")
	return command
}

func describeMoved(moved *ops.Moved) string {
	session := moved.Session
	next := " Open it with `orca-ctl attach " + plain.Quote(session.Name) + "`."
	if session.Verdict != wire.Live {
		next = " It has ended; run it again with `orca-ctl resume " + plain.Quote(session.Name) + "`."
	}
	return moved.Summary() + next
}

func moveAll(ctx context.Context, a *app, from string, request ops.Move, attach bool) error {
	if attach {
		return wire.Errorf(wire.CodeUsage, "--attach takes one session, and %s is a host", from)
	}
	moves, err := a.client.MoveAll(ctx, from, request)
	if err != nil {
		return err
	}
	if len(moves) == 0 {
		return a.done(outcomesResult{Results: []ops.Outcome{}}, "%s has no sessions to move.", from)
	}
	return printOutcomes(a.console, moves, func(o ops.Outcome) string { return string(o.Session.Verdict) + " in " + o.Session.Cwd })
}
