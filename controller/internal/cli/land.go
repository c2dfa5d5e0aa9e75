package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/editor"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// scissors ends the message in the editor, so that a line of it may start with #.
const scissors = "# ------------------------ >8 ------------------------"

func landCommand(a *app) *cobra.Command {
	var request ops.Land
	var command *cobra.Command
	command = a.changing(&cobra.Command{
		Use:   "land SESSION --merge|--origin|--pr|--here",
		Short: "Commit a session's work, and merge, push or fetch it",
		Long: `Commit what a session has left uncommitted, with the repository's hooks, and land its branch. On a terminal you edit the proposed message in $EDITOR.

Nothing is ever forced. After a conflict or a failed hook all is as it was, and the error gives a command that hands the problem to the agent.`,
		Example:           "  orca-ctl land fix-login --merge --squash --remove\n  orca-ctl land fix-login --pr --message 'Fix the login timeout'\n  orca-ctl land fix-login --here",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) (err error) {
		if request.Way, err = chosenWay(command); err != nil {
			return err
		}
		if request.As != "" && request.Way != wire.LandHere {
			return wire.Errorf(wire.CodeUsage, "--as goes only with --here")
		}
		if command.Flags().Changed("message") && strings.TrimSpace(request.Message) == "" {
			return wire.Errorf(wire.CodeUsage, "the message is empty; give it some text, or leave out --message")
		}
		request.Command = ops.Command{Session: api.Target{Session: args[0]}, ID: a.id}
		var edited string
		if a.interactive() {
			request.Edit = func(plan *ops.LandPlan, message string) (_ string, err error) {
				a.clearProgress()
				if edited, err = editMessage(plan, request.Way, message); edited == message {
					edited = ""
					return message, err
				}
				return edited, err
			}
		}
		landed, err := a.client.Land(ctx, request)
		if err != nil {
			if edited != "" && landed == nil {
				a.warn("to use your message again, add --message " + plain.Quote(edited))
			}
			return failure(landed, err)
		}
		return a.done(landed, "%s", landed.Summary())
	})
	flags := command.Flags()
	flags.Bool(string(wire.LandMerge), false, "merge into the base branch on the host")
	flags.Bool(string(wire.LandOrigin), false, "push the branch to its origin")
	flags.Bool(string(wire.LandPR), false, "push the branch, and open a pull request with the host's gh or glab")
	flags.Bool(string(wire.LandHere), false, "bring the branch into the clone that you are in")
	flags.BoolVar(&request.Squash, "squash", false, "land all the work as one commit")
	flags.StringVarP(&request.Message, "message", "m", "", "the commit message, as `text`")
	flags.BoolVar(&request.Remove, "remove", false, "then stop the session and remove its worktree")
	flags.StringVar(&request.Into, "into", "", "the base `branch`, if not the one that the worktree was made from")
	flags.StringVar(&request.As, "as", "", "with --here, the `branch` here, if not the same name")
	return command
}

func chosenWay(command *cobra.Command) (wire.LandWay, error) {
	var chosen []wire.LandWay
	for _, way := range wire.LandWays() {
		if set, _ := command.Flags().GetBool(string(way)); set {
			chosen = append(chosen, way)
		}
	}
	if len(chosen) != 1 {
		return "", wire.Errorf(wire.CodeUsage, "say where the work goes with exactly one of --merge, --origin, --pr and --here")
	}
	return chosen[0], nil
}

// editMessage has the user edit a proposed message, above a list of what is landed.
func editMessage(plan *ops.LandPlan, way wire.LandWay, message string) (string, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%s\n# All from the line above is ignored. An empty message lands nothing.\n#\n", message, scissors)
	fmt.Fprintf(&text, "# %s: %s and %s\n", plain.Line(plan.Destination(way)), plain.Count(plan.Commits, "commit"), plain.Count(plan.Uncommitted, "uncommitted file"))
	for _, file := range plan.Files {
		fmt.Fprintf(&text, "#   %s\n", plain.Line(file))
	}
	edited, err := editor.Edit(text.String(), "orca-*-COMMIT_EDITMSG")
	edited, _, _ = strings.Cut(edited, scissors)
	return strings.TrimSpace(edited), err
}
