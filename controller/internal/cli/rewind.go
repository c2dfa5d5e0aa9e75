package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func rewindCommand(a *app) *cobra.Command {
	var rewind wire.Rewind
	command := a.changing(&cobra.Command{
		Use:   "rewind SESSION",
		Short: "Take a session's files and conversation back to the end of a turn",
		Long: `Take the files and the conversation back to the end of a turn, so that the model no longer sees what followed.
orca-ctl turns lists the numbers, and 0 is the state before the first. The files are saved first, so --undo brings
back even edits made by hand. Ignored files are never touched.`,
		Example:           "  orca-ctl rewind fix-login --to 2\n  orca-ctl rewind fix-login --to 0 --files-only\n  orca-ctl rewind fix-login --undo",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		result, err := a.client.Rewind(ctx, a.on(args[0]), rewind)
		if err != nil {
			return err
		}
		for _, caveat := range result.Caveats() {
			a.warn(caveat)
		}
		return a.show(result, func() {
			label := ops.Label(result.Session)
			if result.Replayed {
				say("This id has already taken effect on %s; nothing was done again.", label)
				return
			}
			say("%s `orca-ctl rewind %s --undo` takes that back.", result.Rewind.Summary(), plain.Quote(label))
		})
	})
	flags := command.Flags()
	flags.IntVar(&rewind.To, "to", 0, "go back to the end of the turn with this `number`")
	flags.BoolVar(&rewind.Undo, "undo", false, "go back to just before the last rewind")
	flags.BoolVar(&rewind.FilesOnly, "files-only", false, "keep the conversation, and tell the agent with its next prompt")
	flags.BoolVar(&rewind.ConversationOnly, "conversation-only", false, "keep the files")
	command.PreRunE = func(*cobra.Command, []string) error {
		if !flags.Changed("to") && !rewind.Undo {
			return errors.New("give --to with a number from `orca-ctl turns`, or --undo")
		}
		return nil
	}
	command.MarkFlagsMutuallyExclusive("to", "undo")
	command.MarkFlagsMutuallyExclusive("files-only", "conversation-only", "undo")
	return command
}
