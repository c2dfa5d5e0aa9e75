package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

type queueResult struct {
	Queue []wire.Queued `json:"queue"`
	Hold  *wire.Hold    `json:"hold,omitempty"`
}

func queueCommand(a *app) *cobra.Command {
	list := a.command(&cobra.Command{
		Use: "ls SESSION", Short: "List the prompts that wait, and those whose delivery is unknown",
		Example: "  orca-ctl queue ls fix-login", Args: cobra.ExactArgs(1), ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		session, err := a.client.Show(ctx, api.Target{Session: args[0]})
		if err != nil {
			return err
		}
		return a.show(queueResult{Queue: append([]wire.Queued{}, session.Queue...), Hold: session.Hold}, func() {
			var rows [][]cell
			for _, prompt := range session.Queue {
				state := string(prompt.State)
				if prompt.Held {
					state = "held"
				}
				rows = append(rows, cells(prompt.ID, state, prompt.Summary))
			}
			a.table([]string{"PROMPT", "STATE", "TEXT"}, rows)
			if session.Hold != nil {
				say("The queue is %s.", inbox.HoldAdvice(&session))
			}
		})
	})
	withdraw := onSession(a, &cobra.Command{
		Use: "rm SESSION PROMPT", Short: "Withdraw a waiting prompt, or dismiss an unknown one",
		Example: "  orca-ctl queue rm fix-login review-7", Args: cobra.ExactArgs(2),
	}, "The prompt is off the queue of %s.", func(ctx context.Context, on ops.Command, rest []string) (*ops.Result, error) {
		return a.client.Withdraw(ctx, on, rest[0])
	})
	resend := a.changing(&cobra.Command{
		Use: "resend SESSION PROMPT", Short: "Send a prompt of unknown delivery again, under a new id",
		Example: "  orca-ctl queue resend fix-login review-7", Args: cobra.ExactArgs(2), ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		result, err := a.client.Resend(ctx, a.on(args[0]), args[1])
		return showDelivery(a.console, result, err)
	})
	hold := onSession(a, &cobra.Command{
		Use: "hold SESSION", Short: "Let the running turn end, and start no other", Example: "  orca-ctl queue hold fix-login",
	}, "The queue of %s is held until `orca-ctl queue go`.", func(ctx context.Context, on ops.Command, _ []string) (*ops.Result, error) {
		return a.client.HoldQueue(ctx, on)
	})
	return parent("queue", "See, edit and hold the prompts that wait", list, withdraw, resend, queueEditCommand(a), queueMoveCommand(a), hold, queueGoCommand(a))
}

func queueEditCommand(a *app) *cobra.Command {
	return a.changing(&cobra.Command{
		Use: "edit SESSION PROMPT TEXT|-", Short: "Replace the text of a waiting prompt",
		Long:    "Replace the text of a waiting prompt. It keeps its place and its images, and gets a new id.",
		Example: "  orca-ctl queue edit fix-login review-7 'review only the tests'", Args: cobra.MinimumNArgs(3), ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		prompt, err := new(promptFlags).read(strings.Join(args[2:], " "))
		if err != nil {
			return err
		}
		result, err := a.client.EditPrompt(ctx, a.on(args[0]), args[1], prompt.Text)
		return showDelivery(a.console, result, err)
	})
}

func queueMoveCommand(a *app) *cobra.Command {
	return onSession(a, &cobra.Command{
		Use: "move SESSION PROMPT PLACE", Short: "Move a waiting prompt; place 1 is sent next",
		Example: "  orca-ctl queue move fix-login review-7 1", Args: cobra.ExactArgs(3),
	}, "The prompt has moved in the queue of %s.", func(ctx context.Context, on ops.Command, rest []string) (*ops.Result, error) {
		place, _ := strconv.Atoi(rest[1]) // What is no number is refused as place 0.
		return a.client.MovePrompt(ctx, on, rest[0], place)
	})
}

func queueGoCommand(a *app) *cobra.Command {
	return a.changing(&cobra.Command{
		Use: "go SESSION", Short: "Go on with a held queue",
		Long:    "End the hold that `orca-ctl queue ls` shows. A failed turn is left as it is; a provider that was rate limited or logged out is tried now.",
		Example: "  orca-ctl queue go fix-login", Args: cobra.ExactArgs(1), ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		result, err := a.client.ReleaseQueue(ctx, a.on(args[0]))
		switch {
		case err != nil:
			return err
		case result.Session.Hold != nil:
			return a.done(result, "The queue of %s is now %s.", ops.Label(result.Session), inbox.HoldAdvice(result.Session))
		}
		return a.done(result, "The queue of %s goes on.", ops.Label(result.Session))
	})
}
