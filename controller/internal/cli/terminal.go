package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// orcaTerminal is a terminal session as Orca's command line describes one.
type orcaTerminal struct {
	// Handle and PtyID are both the session's id, which never goes stale while the session exists.
	Handle string `json:"handle"`
	PtyID  string `json:"ptyId"`
	// Connected is false only with proof that the process has exited.
	Connected    bool         `json:"connected"`
	Writable     bool         `json:"writable"`
	Verdict      wire.Verdict `json:"verdict"`
	Title        string       `json:"title"`
	WorktreeID   string       `json:"worktreeId,omitempty"`
	WorktreePath string       `json:"worktreePath,omitempty"`
	ExitCode     *int         `json:"exitCode,omitempty"`
	Tail         []string     `json:"tail,omitzero"`
}

func terminalOf(session *wire.Session) orcaTerminal {
	t := orcaTerminal{
		Handle: session.ID, PtyID: session.ID, Connected: session.Verdict != wire.Exited, Writable: session.Verdict == wire.Live,
		Verdict: session.Verdict, Title: session.Tab.Title, ExitCode: session.ExitCode,
	}
	if w := session.Workspace; w != nil {
		t.WorktreeID, t.WorktreePath = w.ID, w.Path
	}
	return t
}

type terminalResult struct {
	Terminal orcaTerminal `json:"terminal"`
}

type terminalsResult struct {
	Terminals []orcaTerminal `json:"terminals"`
}

type waitResult struct {
	Wait terminalWait `json:"wait"`
}

type terminalWait struct {
	Handle    string `json:"handle"`
	Condition string `json:"condition"`
	Satisfied bool   `json:"satisfied"`
	Status    string `json:"status"`
	ExitCode  *int   `json:"exitCode"`
}

func terminalCommand(a *app) *cobra.Command {
	return parent("terminal", "Drive terminal sessions from a program, as with Orca's command line",
		terminalCreateCommand(a), terminalListCommand(a),
		onTerminal(a, &cobra.Command{Use: "show", Short: "Show a terminal"}, func(ctx context.Context, target api.Target) error {
			session, err := a.client.Show(ctx, target)
			return showTerminal(a.console, &ops.Result{Session: &session}, err)
		}),
		terminalSendCommand(a), terminalReadCommand(a), terminalWaitCommand(a), terminalRenameCommand(a),
		changeTerminal(a, &cobra.Command{Use: "switch", Short: "Open a terminal's tab, and focus it in an open panel"}, (*ops.Client).SwitchTo),
		changeTerminal(a, &cobra.Command{Use: "close", Short: "End a terminal's process, and close its tab"}, (*ops.Client).StopAndClose),
	)
}

// onTerminal makes a command that takes --terminal.
func onTerminal(a *app, command *cobra.Command, do func(context.Context, api.Target) error) *cobra.Command {
	var handle string
	command.Example = "  orca-ctl terminal " + command.Use + " --terminal HANDLE" + command.Example
	command.Flags().StringVar(&handle, "terminal", "", "the terminal's `handle`, or its session's name")
	_ = command.MarkFlagRequired("terminal")
	return onHost(a, command, func(ctx context.Context, _ []string) error {
		err := do(ctx, api.Target{Host: a.host, Session: handle})
		switch wire.CodeOf(err) {
		case wire.CodeSessionNotFound:
			return wire.Errorf(wire.CodeTerminalHandleStale, "%v", err)
		case wire.CodeSessionExited, wire.CodeHolderLost:
			return wire.Errorf(wire.CodeTerminalNotWritable, "%v", err)
		}
		return err
	})
}

// changeTerminal makes a command that is one operation on a terminal.
func changeTerminal(a *app, command *cobra.Command, operation ops.Change) *cobra.Command {
	a.addID(command)
	return onTerminal(a, command, func(ctx context.Context, target api.Target) error {
		result, err := operation(a.client, ctx, ops.Command{Session: target, ID: a.id})
		return showTerminal(a.console, result, err)
	})
}

func showTerminal(out *console, result *ops.Result, err error) error {
	if err != nil {
		return err
	}
	session := result.Session
	return out.done(terminalResult{terminalOf(session)}, "%s (%s) is %s: %s", session.ID, session.Tab.Title, session.Verdict, session.Evidence)
}

func terminalCreateCommand(a *app) *cobra.Command {
	var selector, script string
	start := wire.Start{Provider: wire.ProviderTerminal}
	command := onHost(a, &cobra.Command{
		Use: "create", Short: "Start a terminal in a workspace", Example: "  orca-ctl terminal create --title tests --command 'make test' --json",
	}, func(ctx context.Context, _ []string) error {
		workspace, err := a.client.OnHost(a.host).Select(ctx, selector)
		if err != nil {
			return err
		}
		if start.Cwd = workspace.Path; script != "" {
			start.Command = []string{"/bin/sh", "-c", script}
		}
		result, err := a.client.Start(ctx, ops.Start{Host: a.host, Session: start, Launch: ops.Launch{ID: a.id}})
		return showTerminal(a.console, result, err)
	})
	flags := command.Flags()
	flags.StringVar(&selector, "worktree", "", selectorHelp)
	flags.StringVar(&start.Title, "title", "", "the tab's `title`")
	flags.StringVar(&script, "command", "", "run this POSIX shell `text` instead of the login shell")
	a.addID(command)
	return command
}

func terminalListCommand(a *app) *cobra.Command {
	var selector string
	command := onHost(a, &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List every terminal that has not both exited and been closed", Example: "  orca-ctl terminal list --json",
	}, func(ctx context.Context, _ []string) (err error) {
		var only wire.Workspace
		if selector != "" {
			if only, err = a.client.OnHost(a.host).Select(ctx, selector); err != nil {
				return err
			}
		}
		sessions, err := hostSessions(ctx, a)
		if err != nil {
			return err
		}
		result := terminalsResult{Terminals: []orcaTerminal{}}
		var rows [][]cell
		for _, session := range sessions {
			// A session whose record cannot be read has no route. List it, or it would be taken for gone.
			if t := terminalOf(&session); session.Route != wire.Structured && (t.Connected || !session.Tab.Closed) && (selector == "" || t.WorktreeID == only.ID) {
				result.Terminals, rows = append(result.Terminals, t), append(rows, cells(t.Handle, string(t.Verdict), t.Title, session.Cwd))
			}
		}
		return a.show(result, func() { a.table([]string{"HANDLE", "VERDICT", "TITLE", "FOLDER"}, rows) })
	})
	command.Flags().StringVar(&selector, "worktree", "", "only those of this workspace, as a `selector`")
	return command
}

func terminalSendCommand(a *app) *cobra.Command {
	var text string
	var enter, interrupt bool
	command := changeTerminal(a, &cobra.Command{Use: "send", Short: "Type into a terminal", Example: " --text 'make test' --enter"}, func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		keys := []byte(text)
		if enter {
			keys = append(keys, '\r')
		}
		if interrupt {
			keys = append(keys, '\x03')
		}
		return c.Type(ctx, on, keys)
	})
	flags := command.Flags()
	flags.StringVar(&text, "text", "", "the `text` to type, escape keys included")
	flags.BoolVar(&enter, "enter", false, "then press Enter")
	flags.BoolVar(&interrupt, "interrupt", false, "then press Ctrl-C")
	command.MarkFlagsOneRequired("text", "enter", "interrupt")
	return command
}

func terminalRenameCommand(a *app) *cobra.Command {
	var title string
	command := changeTerminal(a, &cobra.Command{Use: "rename", Short: "Give a terminal's tab a title", Example: " --title tests"}, func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		return c.ChangeTab(ctx, on, wire.TabChange{Title: &title})
	})
	command.Flags().StringVar(&title, "title", "", "the new `title`")
	_ = command.MarkFlagRequired("title")
	return command
}

func terminalReadCommand(a *app) *cobra.Command {
	var screen bool
	var limit uint64
	command := onTerminal(a, &cobra.Command{Use: "read", Short: "Read a terminal's screen, or its last lines", Example: " --screen"}, func(ctx context.Context, target api.Target) error {
		var session *wire.Session
		var lines []string
		var err error
		if screen {
			session, lines, err = a.client.Screen(ctx, target)
		} else {
			session, lines, err = a.client.Tail(ctx, target, limit)
		}
		if err != nil {
			return err
		}
		t := terminalOf(session)
		t.Tail = append([]string{}, lines...)
		return a.done(terminalResult{t}, "%s", strings.TrimRight(strings.Join(t.Tail, "\n"), "\n"))
	})
	command.Flags().BoolVar(&screen, "screen", false, "give the screen as it is drawn, a line for each row")
	command.Flags().Uint64Var(&limit, "limit", ops.DefaultLines, "give the last `N` lines of output")
	return command
}

func terminalWaitCommand(a *app) *cobra.Command {
	var asked string
	var milliseconds uint32
	command := onTerminal(a, &cobra.Command{Use: "wait", Short: "Wait until a terminal has exited, or its provider is idle", Example: " --for exit --timeout-ms 5000"}, func(ctx context.Context, target api.Target) error {
		condition := map[string]string{"exit": "exit", "tui-idle": "idle"}[asked]
		if condition == "" {
			return wire.Errorf(wire.CodeUsage, "cannot wait for %q; use exit or tui-idle", asked)
		}
		ctx, cancel := ops.Within(ctx, time.Duration(milliseconds)*time.Millisecond, asked)
		defer cancel()
		result, err := a.client.Wait(ctx, target.Host+"/"+target.Session, condition)
		if err != nil {
			return err
		}
		session := result.Session
		status := map[bool]string{true: "exited", false: "running"}[session.Verdict == wire.Exited]
		return a.done(waitResult{terminalWait{Handle: session.ID, Condition: asked, Satisfied: true, Status: status, ExitCode: session.ExitCode}}, "%s: %s", status, session.Evidence)
	})
	command.Flags().StringVar(&asked, "for", "exit", "the `condition`: exit or tui-idle")
	command.Flags().Uint32Var(&milliseconds, "timeout-ms", 0, "give up after `N` milliseconds")
	return command
}
