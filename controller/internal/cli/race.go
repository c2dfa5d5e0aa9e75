package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// failureLines is how many lines of a failed check's output follow the table.
const failureLines = 5

func raceCommand(a *app) *cobra.Command {
	var race ops.Race
	var launch launchFlags
	var prompt promptFlags
	var text string
	command := a.changing(&cobra.Command{
		Use:   "race HOST --name NAME --with PROVIDER[:MODEL]... --prompt TEXT",
		Short: "Give one prompt to several providers or models",
		Long: `Start a session for each --with, each in a new worktree of the repository at --cwd, and all from the same commit.
The host runs --check in each when its turn ends, also while you are away. "compare" ranks them.`,
		Example: `  orca-ctl race gpu1 --cwd app --name login --with claude --with codex --prompt 'fix the login test' --check 'make test'
  orca-ctl race gpu1 --cwd app --name speed --with claude:opus,claude:sonnet --permissions edits --prompt - --wait < task.md`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) (err error) {
		race.Host, race.With, race.Wait = args[0], append(race.With, args[1:]...), prompt.waitFor(nil)
		if race.Launch, err = launchOf(a, &launch); err != nil {
			return err
		}
		read, err := prompt.read(text)
		if err != nil {
			return err
		}
		race.Prompt = *read
		comparison, err := a.client.Race(ctx, race)
		if err != nil || race.Wait != nil {
			return showComparison(a.console, comparison, err, false)
		}
		return a.show(comparison, func() {
			printComparison(a.console, comparison, false)
			say("\nSee how they do with `orca-ctl compare %s`.", plain.Quote(race.Name))
		})
	})
	flags := command.Flags()
	flags.StringVar(&race.Name, "name", "", "the race's `name`, which starts those of its sessions and branches")
	flags.StringVar(&race.Cwd, "cwd", "", "the `folder` on the host")
	flags.StringSliceVar(&race.With, "with", nil, "an entry, as `PROVIDER[:MODEL]`; repeat it, or use commas")
	flags.StringVar(&text, "prompt", "", "the prompt, as `text`, or - for standard input")
	flags.StringVar(&race.Check, "check", "", "the shell `command` that ranks them; exit code 0 passes")
	flags.DurationVar(&race.CheckTimeout, "check-timeout", 0, "end a check after this long (default 30m)")
	flags.StringVar(&race.Base, "base", "", "start from this `revision`, and not from HEAD")
	flags.BoolVar(&a.trust, "trust", false, "allow the repository's set-up command")
	addPermissionsFlag(command, &race.Permissions)
	launch.addEnv(command)
	prompt.add(command)
	flags.Lookup("wait").Usage = "wait for all turns and checks, and print the ranking"
	offerWords(command, "with", slices.DeleteFunc(providers.Names(), func(name string) bool { return name == wire.ProviderTerminal })...)
	for _, name := range []string{"name", "with", "prompt"} {
		_ = command.MarkFlagRequired(name)
	}
	command.AddCommand(raceClearCommand(a))
	return command
}

func raceClearCommand(a *app) *cobra.Command {
	var keep string
	var force bool
	command := a.command(&cobra.Command{
		Use:               "clear [HOST/]NAME",
		Short:             "Throw a race's entries away, or all but one",
		Long:              "Delete the entries of a race for good, each with its worktree, branch and history. It lists their changes, and asks first.",
		Example:           "  orca-ctl race clear login --keep login-codex",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, raceArg),
	}, func(ctx context.Context, args []string) error {
		others, err := a.client.Others(ctx, args[0], keep)
		if err != nil {
			return err
		}
		if len(others.Entries) == 0 {
			return a.done(others, "The race has no other entry to clear.")
		}
		if !force && !a.confirm("Throw these away for good, each with its worktree, branch and history?\n"+others.Listing()+"\n") {
			return wire.Errorf(wire.CodeUnsavedWork, "nothing was cleared; --force throws these away for good:\n%s", others.Listing())
		}
		if err := a.client.ClearRace(ctx, others.Sessions()); err != nil {
			return err
		}
		return a.done(others, "Cleared:\n%s", others.Listing())
	})
	command.Flags().Func("keep", "leave this `session` as it is", func(session string) error {
		// An unset shell variable must not clear the winner too.
		if keep = session; keep == "" {
			return errors.New("it names no session")
		}
		return nil
	})
	_ = command.RegisterFlagCompletionFunc("keep", completer(a, sessionArg))
	command.Flags().BoolVar(&force, "force", false, "do not ask")
	return command
}

func compareCommand(a *app) *cobra.Command {
	var wait promptFlags
	var output bool
	command := a.command(&cobra.Command{
		Use:   "compare [HOST/]NAME",
		Short: "Rank the entries of a race",
		Long: `Rank the entries of a race by its check: passed, no result yet, failed. Among equals, a completed turn comes first,
then having changed anything, then fewer changed lines, then less time.`,
		Example:           "  orca-ctl compare login\n  orca-ctl compare login --wait --output",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, raceArg),
	}, func(ctx context.Context, args []string) error {
		comparison, err := a.client.Compare(ctx, args[0], wait.waitFor(nil))
		return showComparison(a.console, comparison, err, output)
	})
	wait.addWait(command)
	command.Flags().Lookup("wait").Usage = "wait for all turns and checks first"
	command.Flags().BoolVar(&output, "output", false, "print all that was kept of each check's output")
	return command
}

// showComparison prints the entries, also those that come with an error.
func showComparison(out *console, comparison *ops.Comparison, err error, wholeOutput bool) error {
	if err == nil {
		return out.show(comparison, func() { printComparison(out, comparison, wholeOutput) })
	}
	if comparison != nil && !out.json {
		out.clearProgress()
		printComparison(out, comparison, wholeOutput)
	}
	return failure(comparison, err)
}

func printComparison(out *console, comparison *ops.Comparison, wholeOutput bool) {
	var rows [][]cell
	for _, entry := range comparison.Entries {
		row := cells(ops.Label(&entry.Session), look.Entrant(&entry.Session), entry.Outcome(), look.Seconds(entry.Seconds), look.KnownCost(entry.CostUSD), entry.Size())
		if entry.Passed() {
			row[2].colour = green
		} else if entry.Check != nil {
			row[2].colour = red
		}
		rows = append(rows, row)
	}
	out.table([]string{"SESSION", "PROVIDER", "RESULT", "TIME", "COST", "CHANGES"}, rows)
	for _, entry := range comparison.Entries {
		switch name := plain.Line(entry.Session.Name); {
		case entry.Reason != "":
			say("\n%s is unchecked: %s", name, entry.Reason)
		case entry.Check != nil && wholeOutput:
			say("\nThe check of %s:\n%s", name, cmp.Or(entry.Check.Output, "(no output)"))
		case entry.Check != nil && !entry.Passed() && entry.Check.Output != "":
			say("\nThe check of %s ended with:\n  %s", name, strings.Join(look.Last(strings.Split(entry.Check.Output, "\n"), failureLines), "\n  "))
		}
	}
}
