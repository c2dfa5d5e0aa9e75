package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/chat"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/panel"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/picker"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// watchedEvents is how much of a chat's past a read-only view shows.
const watchedEvents = 2000

func attachCommand(a *app) *cobra.Command {
	var readOnly bool
	command := a.command(&cobra.Command{
		Use:   "attach HOST|SESSION",
		Short: "Pick or start a session on a host, or open one",
		Long: `Connect to a host, put the agent there if it is missing, and pick or start a session; or open a
session directly. Ctrl-], or the detach_key of config.toml, detaches, and the session goes on.
Without a terminal, connect and print as ps does.`,
		Example:           "  orca-ctl attach gpu1\n  orca-ctl attach gpu1/fix-login",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, hostArg|sessionArg),
	}, func(ctx context.Context, args []string) error {
		session, err := a.client.Identify(ctx, args[0])
		switch {
		case err != nil:
			return err
		case session != nil && a.interactive():
			return openSession(ctx, a, *session, readOnly)
		case session != nil:
			return attachHost(ctx, a, session.Host, session.ID, readOnly)
		}
		return attachHost(ctx, a, args[0], "", readOnly)
	})
	command.Flags().BoolVarP(&readOnly, "read-only", "r", false, "watch a session without being able to type into it, answer it or resize it; a chat is printed as it goes on")
	return command
}

func (c *console) interactive() bool { return c.stdinIsTerminal && c.stdoutIsTerminal && !c.json }

// reachHost connects to a host, showing each step.
func reachHost(ctx context.Context, a *app, name string) (api.Host, error) {
	dialer := a.client.Copy()
	dialer.Progress = a.progress // Also without a terminal.
	defer a.clearProgress()
	host, err := dialer.Connect(ctx, name, api.Forever)
	if host == nil {
		return api.Host{}, err
	}
	if err != nil {
		return *host, partial{err, ops.Flatten([]api.Host{*host}, false)}
	}
	return *host, nil
}

// attachHost offers a host's sessions. Without a terminal it lists them, or just the one with the id only.
func attachHost(ctx context.Context, a *app, name, only string, readOnly bool) error {
	host, err := reachHost(ctx, a, name)
	if err != nil {
		return err
	}
	if !a.interactive() {
		for i, session := range host.Sessions {
			if session.ID == only {
				host.Sessions = host.Sessions[i : i+1]
			}
		}
		return printListing(a.console, []api.Host{host}, listView{closedToo: only != ""})
	}
	session, err := picker.Run(ctx, a.client, name)
	if session == nil {
		return err
	}
	return openSession(ctx, a, *session, readOnly)
}

// dialForView dials if the session's link is down, because a view cannot ask a login's questions.
func dialForView(ctx context.Context, a *app, session wire.Session) error {
	defer a.clearProgress()
	if session.LastKnown == nil {
		return nil
	}
	if host, err := reachHost(ctx, a, session.Host); err != nil && host.Contact != api.Unreachable {
		return err
	}
	return nil
}

// openSession shows a session in the view for its route, and switches views if a resume elsewhere changes the route.
func openSession(ctx context.Context, a *app, session wire.Session, readOnly bool) error {
	if err := dialForView(ctx, a, session); err != nil {
		return err
	}
	review := func(now wire.Session) error { return panel.Review(ctx, a.client, now, ops.ReviewScope{}) }
	for {
		var err error
		if session.Route == wire.Terminal {
			if _, err = openTerminal(ctx, a, session, readOnly); wire.CodeOf(err) != wire.CodeUnsupported {
				return err
			}
		} else if readOnly {
			return watchChat(ctx, a, session)
		} else if err = chat.Run(ctx, a.client, session, review); !errors.Is(err, chat.ErrTerminal) {
			return err
		}
		now, lookup := a.client.Show(ctx, api.Of(session))
		if lookup != nil || now.Route == session.Route {
			return errors.Join(err, lookup)
		}
		session = now
	}
}

// watchChat follows a chat read-only. The only keys that it takes are those that leave.
func watchChat(ctx context.Context, a *app, session wire.Session) error {
	key, err := termview.DetachKey(a.client.Config)
	if err != nil {
		return err
	}
	ctx, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	release, err := termview.Listen(key, func() { leave(errInterrupted) })
	if err != nil {
		return err
	}
	defer release()
	out := termview.Lines{Out: stdout}
	fmt.Fprintf(out, "[watching %s; %s or Ctrl-C leaves]\n", plain.Line(ops.Label(&session)), key)
	// The keyboard is in use, so a dial cannot ask questions.
	viewer := *a
	viewer.client = a.client.Quiet()
	viewer.client.Progress = a.client.Progress
	viewer.client.Warn = func(text string) {
		a.clearProgress()
		fmt.Fprintln(termview.Lines{Out: os.Stderr}, "orca-ctl:", plain.Text(text))
	}
	err = printEvents(ctx, &viewer, session, wire.Read{Tail: new(uint64(watchedEvents)), Follow: true}, transcript.NewPrinter(out, a.colour))
	if errors.Is(context.Cause(ctx), errInterrupted) {
		return nil
	}
	return err
}

// openTerminal returns the session once it has exited, or nil if the user detached.
func openTerminal(ctx context.Context, a *app, session wire.Session, readOnly bool) (*wire.Session, error) {
	a.clearProgress()
	key, err := termview.DetachKey(a.client.Config)
	if err != nil {
		return nil, err
	}
	ended, err := termview.Run(ctx, a.client, session, termview.Options{DetachKey: key, ReadOnly: readOnly})
	switch {
	case err != nil:
	case ended != nil:
		say("[%s has exited: %s]", ops.Label(&session), ended.Evidence)
	default:
		say("[detached; come back with `orca-ctl attach %s`]", plain.Quote(ops.Label(&session)))
	}
	return ended, err
}
