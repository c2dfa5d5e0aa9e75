package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/wire"
)

// onHost makes a command of the kind that Orca's command line has: it acts on
// `local` unless told otherwise, and its errors are in Orca's terms.
func onHost(a *app, command *cobra.Command, do action) *cobra.Command {
	addHost(a, command)
	return a.command(command, func(ctx context.Context, args []string) error {
		a.host = cmp.Or(a.host, os.Getenv("ORCA_ENVIRONMENT"), hosts.Local)
		err := do(ctx, args)
		// Orca's drivers take a code with `not_found`, `stale` or `closed` in it as proof that a terminal is gone.
		switch wire.CodeOf(err) {
		case wire.CodeHostUnreachable, wire.CodeHostUnknown, wire.CodeUnverifiable, wire.CodeHostKeyChanged, wire.CodeHostKeyUnknown, wire.CodeAuthFailed, wire.CodeDeployFailed:
			return wire.Errorf(wire.CodeRuntimeUnavailable, "%v", err)
		}
		return err
	})
}

// addHost gives a command the --host flag in place of a HOST argument.
func addHost(a *app, command *cobra.Command) {
	command.Flags().StringVar(&a.host, "host", "", "act on this `host`, not on ORCA_ENVIRONMENT or local")
	_ = command.RegisterFlagCompletionFunc("host", completer(a, hostArg|everyArg))
	if command.Args == nil {
		command.Args = noArguments
	}
}

// hostSessions asks the command's host for all its sessions.
func hostSessions(ctx context.Context, a *app) ([]wire.Session, error) {
	host, err := a.client.Connect(ctx, a.host, api.Forever)
	if err != nil {
		return nil, err
	}
	return host.Sessions, nil
}

type statusResult struct {
	Runtime runtimeStatus `json:"runtime"`
}

type runtimeStatus struct {
	Reachable bool   `json:"reachable"`
	State     string `json:"state"`
	Host      string `json:"host"`
	Version   string `json:"version"`
	Sessions  int    `json:"sessions"`
}

func statusCommand(a *app) *cobra.Command {
	return onHost(a, &cobra.Command{
		Use: "status", Short: "Say whether a host's runtime answers", Example: "  orca-ctl status --json",
	}, func(ctx context.Context, _ []string) error {
		sessions, err := hostSessions(ctx, a)
		if err != nil {
			return err
		}
		status := runtimeStatus{Reachable: true, State: "ready", Host: a.host, Version: build.Version, Sessions: len(sessions)}
		return a.done(statusResult{status}, "%s is reachable, and has %d session(s).", a.host, len(sessions))
	})
}
