package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// launchFlags are those of every command that starts a process.
type launchFlags struct {
	env                  []string
	terminal, structured bool
	attach               bool
}

// addCommon adds the flags that apply whichever the route.
func (f *launchFlags) addCommon(command *cobra.Command) {
	f.addEnv(command)
	command.Flags().BoolVarP(&f.attach, "attach", "a", false, "attach once it has started")
}

func (f *launchFlags) addEnv(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.env, "env", nil, "pass `NAME[=VALUE]`; with the name alone, its value here, which keeps it off the command line")
}

func (f *launchFlags) add(command *cobra.Command) {
	f.addCommon(command)
	flags := command.Flags()
	flags.BoolVar(&f.terminal, "terminal", false, "run the provider's own interface in a terminal session")
	flags.BoolVar(&f.structured, "structured", false, "fail instead of falling back to a terminal")
	command.MarkFlagsMutuallyExclusive("terminal", "structured")
}

// advise adds a workaround to a host's refusal of --structured.
func (f *launchFlags) advise(err error) error {
	if f.structured && err != nil && wire.ErrorOf(err).Instead == wire.Terminal {
		return fmt.Errorf("%w; leave out --structured to get a terminal there", err)
	}
	return err
}

func launchOf(a *app, f *launchFlags) (ops.Launch, error) {
	launch := ops.Launch{ID: a.id, Size: a.size()}
	if f.attach && !a.interactive() {
		return launch, wire.Errorf(wire.CodeUsage, "--attach needs a terminal, and does not go with --json")
	}
	switch {
	case f.terminal:
		launch.Want = wire.Terminal
	case f.structured:
		launch.Want = wire.Structured
	}
	for _, pair := range f.env {
		if !strings.Contains(pair, "=") {
			value, set := os.LookupEnv(pair)
			if !set {
				return launch, wire.Errorf(wire.CodeEnvMissing, "--env %s: no such variable is set here; export it first", pair)
			}
			pair += "=" + value
		}
		launch.Env = append(launch.Env, pair)
	}
	return launch, nil
}

func addOptionFlags(command *cobra.Command, options *wire.Options) {
	flags := command.Flags()
	flags.StringVar(&options.Model, "model", "", "the `model`; see orca-ctl models HOST")
	flags.StringVar(&options.Effort, "effort", "", "the reasoning `effort`")
	addPermissionsFlag(command, &options.Permissions)
}

func addPermissionsFlag(command *cobra.Command, permissions *wire.Permissions) {
	command.Flags().Func("permissions", "what it may do unasked, as a `mode`: ask, edits, plan or full", func(mode string) error {
		*permissions = wire.Permissions(strings.ToLower(mode))
		return nil
	})
	offerWords(command, "permissions", "ask", "edits", "plan", "full")
}

// startFlags are those of every command that makes a session.
type startFlags struct {
	launchFlags
	promptFlags
	start    wire.Start
	prompt   string
	worktree wire.Worktree
	push     bool
	command  *cobra.Command
}

func (f *startFlags) add(command *cobra.Command) {
	f.command = command
	flags := command.Flags()
	flags.StringVar(&f.start.Name, "name", "", "the session's `name`")
	flags.StringVar(&f.start.Cwd, "cwd", "", "the `folder` on the host")
	flags.StringVar(&f.prompt, "prompt", "", "the first prompt, as `text`, or - for standard input")
	addOptionFlags(command, &f.start.Options)
	flags.Func("on-limit", "what the host does when a usage limit resets, as a `choice`: queue, continue or hold", func(choice string) error {
		f.start.OnLimit = wire.OnLimit(strings.ToLower(choice))
		return nil
	})
	offerWords(command, "on-limit", "queue", "continue", "hold")
	f.launchFlags.add(command)
	f.promptFlags.add(command)
}

func runCommand(a *app) *cobra.Command {
	var f startFlags
	command := a.changing(&cobra.Command{
		Use:   "run HOST [-- COMMAND...]",
		Short: "Start a provider, or a command in a terminal",
		Long: `Start a session on a host. If the host cannot prove that the provider works, the reason is shown and
the session is a terminal on that same host. A COMMAND always runs in a terminal.
HOST may be several: a list with commas, a pattern such as 'gpu*', or a @group.`,
		Example: `  orca-ctl run gpu1 --cwd app --name fix-login --prompt 'fix the login test'
  orca-ctl run gpu1 --provider codex --prompt 'explain main.go' --wait
  orca-ctl run gpu1 --push --worktree fix/login --prompt 'finish this'
  orca-ctl run gpu1 --attach -- htop
  orca-ctl run 'gpu*' --wait -- git -C app pull`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash == 1 || dash < 0 && len(args) == 1 {
				return nil
			}
			return errors.New("name one host, and put a command after --")
		},
		ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) error {
		if f.start.Command = args[1:]; len(f.start.Command) > 0 && (f.start.Provider != "" || f.setsProviderOptions()) {
			return wire.Errorf(wire.CodeUsage, "a command takes no --provider, --model, --effort, --permissions or --on-limit; give it its own arguments")
		}
		f.worktree.Reuse = true
		return startSession(ctx, a, args[0], &f)
	})
	addProviderFlag(command, &f.start)
	command.Flags().StringVar(&f.worktree.Branch, "worktree", "", "run in a worktree of this `branch`, made if need be from the repository at --cwd")
	command.Flags().BoolVar(&f.push, "push", false, "first push the clone that you are in, with its uncommitted work, and run there")
	addWorktreeFlags(a, command, &f)
	f.add(command)
	return command
}

// setsProviderOptions reports whether a flag was given that a command has no use for.
func (f *startFlags) setsProviderOptions() bool {
	return f.start.Options != wire.Options{} || f.start.OnLimit != ""
}

func addProviderFlag(command *cobra.Command, start *wire.Start) {
	command.Flags().StringVar(&start.Provider, "provider", "", "the `provider`: "+strings.Join(providers.Names(), ", ")+" (a shell), or one from config.toml; the default is "+providers.Default())
	offerWords(command, "provider", providers.Names()...)
}

// startRequest is the session that the flags describe.
func startRequest(a *app, host string, f *startFlags) (start ops.Start, err error) {
	start = ops.Start{Host: host, Session: f.start, Push: f.push}
	if start.Launch, err = launchOf(a, &f.launchFlags); err != nil {
		return start, err
	}
	if f.worktree.Branch != "" || f.command.Flags().Changed("worktree") {
		start.Worktree = &f.worktree
	}
	if f.command.Flags().Changed("prompt") || len(f.images) > 0 {
		start.Session.Prompt, err = f.read(f.prompt)
	}
	return start, err
}

// startSession starts the session that the flags describe, on one host or on several.
func startSession(ctx context.Context, a *app, host string, f *startFlags) error {
	if a.client.Several(host) {
		return startMany(ctx, a, host, f)
	}
	return startWith(ctx, a, host, f, a.client.Start)
}

// startWith calls an operation that starts one session, and goes on as the flags ask.
func startWith(ctx context.Context, a *app, host string, f *startFlags, operation func(context.Context, ops.Start) (*ops.Result, error)) error {
	start, err := startRequest(a, host, f)
	if err != nil {
		return err
	}
	reply := a.newReplyPrinter()
	start.Wait = f.waitFor(reply)
	result, err := operation(ctx, start)
	if reply.Close(); err != nil {
		return failure(result, f.advise(err))
	}
	switch session := result.Session; {
	case f.attach:
		return openSession(ctx, a, *session, false)
	case f.wait && (result.Delivery != nil || session.Route == wire.Terminal):
		return a.done(result, "")
	case result.Replayed:
		return a.done(result, "%s was already started under this id, and is %s.", ops.Label(session), session.Verdict)
	default:
		return a.done(result, "Started %s in %s. Open it with `orca-ctl attach %s`.", ops.Label(session), session.Cwd, plain.Quote(ops.Label(session)))
	}
}
