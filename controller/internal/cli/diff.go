package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

type diffResult struct {
	Base  string          `json:"base"`
	Files []wire.FileDiff `json:"files"`
	Patch string          `json:"patch"`
	// Exact is given when the patch is not UTF-8, which a JSON string cannot hold.
	Exact []byte `json:"patchBase64,omitempty"`
}

func diffCommand(a *app) *cobra.Command {
	var base string
	var turns *wire.TurnRange
	var patch, stat, onlyNew bool
	command := a.command(&cobra.Command{
		Use:   "diff SESSION",
		Short: "Show what a session has changed, committed or not",
		Long: `Show what differs in a session's worktree from its base, new files included. The base is the branch that the
worktree was made from or, in any other checkout, the commit that the session started at. In a plain folder it is
the state before the first turn. With --turn it compares that turn's checkpoints.`,
		Example:           "  orca-ctl diff fix-login\n  orca-ctl diff fix-login --turn 2..3\n  orca-ctl diff fix-login --patch | git apply",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		diff, err := a.client.Diff(ctx, ops.DiffRequest{Session: api.Target{Session: args[0]}, Base: base, Turns: turns, New: onlyNew, Summary: stat})
		if err != nil {
			return err
		}
		result := diffResult{Base: diff.Base, Files: diff.Files, Patch: string(diff.Patch)}
		if !utf8.Valid(diff.Patch) {
			result.Exact = diff.Patch
		}
		switch a.clearProgress(); {
		case a.json:
		case patch && !a.stdoutIsTerminal:
			_, err = stdout.Write(diff.Patch)
		case patch:
			printPatch(a.console, result.Patch)
		default:
			printDiffSummary(a.console, diff.Files)
			printPatch(a.console, result.Patch)
		}
		if diff.TooLarge {
			return partial{wire.Errorf(wire.CodeTooLarge, "the patch is over the limit of %d MiB; have it committed, and use `orca-ctl fetch`", wire.MaxPatch>>20), result}
		}
		return cmp.Or(err, a.done(result, ""))
	})
	flags := command.Flags()
	flags.StringVar(&base, "base", "", "compare with where it parted from this `revision`")
	flags.Func("turn", "show only what changed in turn `N`, or in the turns N..M", func(text string) (err error) {
		turns, err = wire.ParseTurnRange(text)
		return err
	})
	flags.BoolVar(&onlyNew, "new", false, "show only what is new since the last review")
	command.MarkFlagsMutuallyExclusive("base", "turn", "new")
	flags.BoolVar(&patch, "patch", false, "print only the patch, as git apply takes it")
	flags.BoolVar(&stat, "stat", false, "print only the summary")
	command.MarkFlagsMutuallyExclusive("patch", "stat")
	return command
}

func printDiffSummary(out *console, files []wire.FileDiff) {
	if len(files) == 0 {
		say("Nothing has changed.")
		return
	}
	var rows [][]cell
	for _, file := range files {
		row := []cell{{text: file.Status}, {fmt.Sprintf("+%d", file.Added), green}, {fmt.Sprintf("-%d", file.Removed), red}, {text: file.Path}}
		if file.From != "" {
			row[3].text = file.From + " → " + file.Path
		}
		if file.Binary {
			row[1], row[2] = cell{text: "binary"}, cell{}
		}
		rows = append(rows, row)
	}
	out.table([]string{"CHANGE", "ADDED", "REMOVED", "FILE"}, rows)
}

func printPatch(out *console, patch string) {
	var text strings.Builder
	inHunk, inBinary := false, false
	for line := range strings.Lines(plain.Text(patch)) {
		c := cell{text: strings.TrimSuffix(line, "\n")}
		switch {
		case strings.HasPrefix(line, "diff --git "):
			text.WriteString("\n")
			c.colour, inHunk, inBinary = bold, false, false
		case inBinary:
			continue
		case strings.HasPrefix(line, "@@"):
			c.colour, inHunk = cyan, true
		case !inHunk:
			c.colour, inBinary = faint, c.text == "GIT binary patch"
		case line[0] == '+':
			c.colour = green
		case line[0] == '-':
			c.colour = red
		}
		text.WriteString(out.paint(c) + "\n")
	}
	fmt.Fprint(stdout, text.String())
}
