// Package cli is orca-ctl's commands. Scripts depend on their names, JSON
// fields and exit codes; what they print for people may change.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The exit codes.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitUnknown = 3
	exitTimeout = 4
	// exitInterrupted is the shell's code for Ctrl-C.
	exitInterrupted = 130
)

// gcPercent lets a command's small heap grow to 16 MB before it is collected.
const gcPercent = 400

var errInterrupted = errors.New("interrupted")

// app is what the commands of one run share: the client, the console and the common flags.
type app struct {
	sshConfig string
	// id is the --id flag of a command that changes a session.
	id string
	// host is the --host flag of a command that has one.
	host string
	// trust is the --trust flag of a command that makes a worktree.
	trust  bool
	ctx    context.Context
	client *ops.Client
	*console
	// parsed is set once the command line has been understood.
	parsed bool
}

// Main runs a command, and returns its exit code.
func Main(args []string) int {
	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		signal.Stop(signals) // A second one ends the program.
		interrupt(errInterrupted)
	}()

	// Collect less often: a command decodes many hosts' sessions, and little of that is garbage.
	debug.SetGCPercent(gcPercent)
	a := &app{console: newConsole(), ctx: ctx}
	root := rootCommand(a)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err = cmp.Or(err, stdout.failure); err == nil {
		return 0
	}
	if !a.parsed && stdout.failure == nil {
		// --json may come after the mistake that ended the parsing.
		if end := slices.Index(args, "--"); end >= 0 {
			args = args[:end]
		}
		a.json = a.json || slices.Contains(args, "--json")
		err = wire.Errorf(wire.CodeUsage, "%s; see `%s --help`", oneLine(err), command.CommandPath())
	}
	a.fail(err)
	return exitCode(err)
}

// oneLine words an error of the parser, which lists the commands that may have been meant on lines of their own.
func oneLine(err error) string {
	message, suggestions, found := strings.Cut(err.Error(), "\n\nDid you mean this?\n")
	if found {
		message += " (did you mean " + strings.Join(strings.Fields(suggestions), " or ") + "?)"
	}
	return plain.Line(message)
}

func exitCode(err error) int {
	switch wire.CodeOf(err) {
	case wire.CodeUsage:
		return exitUsage
	case wire.CodeHostUnreachable, wire.CodeHostUnknown, wire.CodeOutcomeUnknown, wire.CodeUnverifiable, wire.CodeRuntimeUnavailable:
		return exitUnknown
	case wire.CodeTimeout:
		return exitTimeout
	}
	if errors.Is(err, errInterrupted) {
		return exitInterrupted
	}
	return exitFailed
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "orca-ctl",
		Short: "Supervise coding agents and terminals on other machines, over SSH",
		Long: `orca-ctl runs Claude Code, Codex and terminals on any host that ssh reaches.
They go on while you are away. Without a command, it opens the panel, with those that need you first.

A HOST is whatever ssh accepts, "local", wsl:DISTRO, or a name from "host add" or "pair join".
A SESSION is HOST/NAME, a name, or an id or its start.`,
		Example:       "  orca-ctl run gpu1 --push --worktree fix/login --name login --prompt 'make the tests pass'\n  orca-ctl recap\n  orca-ctl review login\n  orca-ctl land login --here",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		// The flags of a mistyped subcommand are unknown to its parent. Report the subcommand instead.
		if words := command.Flags().Args(); command.HasSubCommands() && len(words) > 0 {
			return noSubcommand(command, words)
		}
		if unknown, is := errors.AsType[*pflag.NotExistError](err); is && unknown.GetSpecifiedShortnames() != "" {
			return fmt.Errorf("%w (put -- before a text that starts with a dash)", err)
		}
		return err
	})
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print one JSON document")
	flags.StringVarP(&a.sshConfig, "ssh-config", "F", "", "read this SSH config `file`, as ssh -F does")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	group("A usual day", runCommand(a), pushCommand(a), attachCommand(a), sendCommand(a), psCommand(a), recapCommand(a), reviewCommand(a), rewindCommand(a), moveCommand(a), landCommand(a))
	group(groupWatch, webCommand(a), logsCommand(a), searchCommand(a), usageCommand(a), waitCommand(a))
	group("Talk to a session", approveCommand(a), denyCommand(a), answerCommand(a), interruptCommand(a), setCommand(a), queueCommand(a), retryCommand(a))
	group("Look at its work", diffCommand(a), turnsCommand(a), commentCommand(a), fetchCommand(a), shellCommand(a), cpCommand(a), forwardCommand(a))
	group("Start in other ways", raceCommand(a), compareCommand(a), forkCommand(a), adoptCommand(a), quickCommand(a), upCommand(a), downCommand(a))
	group("Manage sessions", stopCommand(a), resumeCommand(a), restoreCommand(a), tabCommand(a), rmCommand(a))
	group("Hosts", hostCommand(a), doctorCommand(a), modelsCommand(a), loginCommand(a), serveCommand(a), pairCommand(a))
	group("Workspaces", worktreeCommand(a), repoCommand(a), ticketCommand(a))
	group("For programs", mcpCommand(a), statusCommand(a), terminalCommand(a))
	addPanel(a, root)
	root.AddCommand(shutdownCommand(a), versionCommand(a), uploadPackCommand(a))
	return root
}

// groupWatch is the heading in the help under which the inbox stands.
const groupWatch = "Watch"

// worksWithBadConfig lists the commands that a mistake in config.toml does not block.
var worksWithBadConfig = []string{"interrupt", "stop", "shutdown"}

// action is the body of a command.
type action func(ctx context.Context, args []string) error

// command sets up a command whose action needs a client.
func (a *app) command(command *cobra.Command, do action) *cobra.Command {
	command.RunE = func(cmd *cobra.Command, args []string) error {
		a.parsed = true
		if err := a.connect(); wire.CodeOf(err) == wire.CodeBadConfig && a.client != nil && slices.Contains(worksWithBadConfig, cmd.Name()) {
			a.warn(err.Error() + "; the file is used as it was before")
		} else if err != nil {
			return err
		}
		defer a.clearProgress()
		return do(cmd.Context(), args)
	}
	return command
}

// changing is like command, for one that changes a session and so takes --id.
func (a *app) changing(command *cobra.Command, do action) *cobra.Command {
	a.addID(command)
	return a.command(command, do)
}

func (a *app) addID(command *cobra.Command) {
	command.Flags().Func("id", "take effect at most once under this `id`, however often it is repeated", func(id string) error {
		// An unset shell variable must not pass for an id, or a retry would act twice.
		if a.id = id; id == "" {
			return errors.New("an id cannot be empty")
		}
		return nil
	})
}

// parent makes a command that only holds others.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: noSubcommand, Example: children[0].Example}
	command.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	command.AddCommand(children...)
	return command
}

// noArguments refuses words that follow a command which takes only flags.
func noArguments(command *cobra.Command, words []string) error {
	if len(words) == 0 {
		return nil
	}
	return fmt.Errorf("%s takes no arguments, but was given %q", command.CommandPath(), words[0])
}

// noSubcommand refuses words that follow a command which only holds others.
func noSubcommand(command *cobra.Command, words []string) error {
	if len(words) == 0 {
		return nil
	}
	var names []string
	for _, child := range command.Commands() {
		names = append(names, child.Name())
	}
	return fmt.Errorf("unknown command %q for %q; it has: %s", words[0], command.CommandPath(), strings.Join(names, ", "))
}

// environ is the process's environment, with -F in it.
func (a *app) environ() []string {
	if a.sshConfig == "" {
		return os.Environ()
	}
	return append(os.Environ(), "ORCA_CTL_SSH_CONFIG="+a.sshConfig)
}

// connect makes the client. The controller is not contacted until it is used.
func (a *app) connect() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if a.client, err = ops.New(program, a.environ()); a.client == nil {
		return err
	}
	if a.client.Warn = a.warn; a.stderrIsTerminal {
		a.client.Progress = a.progress
	}
	if a.stdinIsTerminal && a.stderrIsTerminal {
		a.client.Ask = a.ask
	}
	a.client.Trust = a.askTrust
	a.client.SetupOutput = a.printSetup
	return err
}
