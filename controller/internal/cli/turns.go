package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// turnPromptWidth is how much of a prompt the table shows.
const turnPromptWidth = 60

type turnsResult struct {
	Turns []wire.Turn `json:"turns"`
}

func turnsCommand(a *app) *cobra.Command {
	var all bool
	command := a.command(&cobra.Command{
		Use:   "turns SESSION",
		Short: "List a session's turns, and what each has changed",
		Long: `List a session's turns with their numbers, which diff --turn and rewind take. The counts compare the host's
checkpoints of the workspace at each turn's start and end.`,
		Example:           "  orca-ctl turns fix-login\n  orca-ctl diff fix-login --turn 2",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		turns, err := a.client.Turns(ctx, api.Target{Session: args[0]})
		if err != nil {
			return err
		}
		listed := turns
		if !all {
			listed = ops.CurrentTurns(turns)
		}
		if a.clearProgress(); !a.json {
			if len(listed) > 0 || len(turns) == 0 {
				printTurns(a.console, listed)
			}
			if hidden := len(turns) - len(listed); hidden > 0 {
				say("A rewind has abandoned %s; --all lists those too.", plain.Count(hidden, "turn"))
			}
		}
		return a.done(turnsResult{listed}, "")
	})
	command.Flags().BoolVar(&all, "all", false, "list the turns that a rewind has abandoned too")
	return command
}

func printTurns(out *console, turns []wire.Turn) {
	if len(turns) == 0 {
		say("It has had no turn yet.")
		return
	}
	var rows [][]cell
	for _, turn := range turns {
		state := cell{text: string(turn.State)}
		switch turn.State {
		case wire.StateStarted:
			state = cell{"running", cyan}
		case wire.StateFailed:
			state.colour = red
		}
		if turn.Abandoned {
			state = cell{"abandoned", faint}
		}
		counts := []cell{{text: strconv.Itoa(turn.Files)}, {fmt.Sprintf("+%d", turn.Added), green}, {fmt.Sprintf("-%d", turn.Removed), red}}
		if turn.Start == "" || turn.End == "" {
			counts = []cell{{"-", faint}, {"-", faint}, {"-", faint}}
		}
		row := []cell{{text: strconv.Itoa(turn.Number)}, state, {text: turn.Time.Local().Format("Jan 2 15:04")}}
		rows = append(rows, append(append(row, counts...), cell{text: plain.Brief(turn.Prompt, turnPromptWidth)}))
	}
	out.table([]string{"TURN", "STATE", "BEGAN", "FILES", "ADDED", "REMOVED", "PROMPT"}, rows)
	for _, note := range turnNotes(turns) {
		fmt.Fprintln(stdout, out.paint(cell{plain.Line(note), faint}))
	}
}

// turnNotes says which turns have no checkpoint, once for each run of turns with one reason, and what the last checkpoint lacks.
func turnNotes(turns []wire.Turn) (notes []string) {
	var leftOut []string
	first := 0
	for i, turn := range turns {
		if turn.End != "" {
			leftOut = turn.LeftOut
		}
		switch {
		case i+1 < len(turns) && turns[i+1].NoCheckpoint == turn.NoCheckpoint:
			continue
		case turn.NoCheckpoint == "":
		case i == first:
			notes = append(notes, fmt.Sprintf("Turn %d has no checkpoint: %s", turn.Number, turn.NoCheckpoint))
		default:
			notes = append(notes, fmt.Sprintf("Turns %d to %d have no checkpoint: %s", turns[first].Number, turn.Number, turn.NoCheckpoint))
		}
		first = i + 1
	}
	for _, line := range leftOut {
		notes = append(notes, "The last checkpoint "+line)
	}
	return notes
}
