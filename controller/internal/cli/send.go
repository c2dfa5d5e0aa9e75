package cli

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/attachment"
	"orca-ctl.invalid/orca-ctl/wire"
)

// promptFlags are those of every command that carries a prompt.
type promptFlags struct {
	images  []string
	wait    bool
	timeout time.Duration
}

func (f *promptFlags) add(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.images, "image", nil, "send this image `file` from your machine with the prompt")
	f.addWait(command)
}

func (f *promptFlags) addWait(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVarP(&f.wait, "wait", "w", false, "wait for the prompt's turn, and print the reply")
	flags.DurationVar(&f.timeout, "timeout", 0, "give up waiting after this long")
}

// waitFor is the wait that the flags ask for, if they do. Its events go to reply, unless that is nil.
func (f *promptFlags) waitFor(reply *replyPrinter) *ops.Wait {
	if !f.wait {
		return nil
	}
	wait := &ops.Wait{Timeout: f.timeout}
	if reply != nil {
		wait.Event = reply.Print
	}
	return wait
}

// read makes the prompt from its text, or from standard input for a dash.
func (f *promptFlags) read(text string) (*wire.Prompt, error) {
	if text == "-" {
		utf8 := transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop))
		// Read up to twice the limit, because CRLF becomes LF before the size check.
		typed, err := io.ReadAll(io.LimitReader(utf8, 2*wire.MaxPrompt+2))
		if err != nil {
			return nil, err
		}
		text = strings.ReplaceAll(string(typed), "\r\n", "\n")
	}
	prompt := &wire.Prompt{Text: text}
	for _, path := range f.images {
		image, err := attachment.Load(path)
		if err != nil {
			return nil, err
		}
		// Checked as they come, so that no more are read than a prompt can have.
		prompt.Images = append(prompt.Images, image)
		if err := ops.CheckPrompt(*prompt); err != nil {
			return nil, err
		}
	}
	return prompt, nil
}

func sendCommand(a *app) *cobra.Command {
	var f promptFlags
	var steer, holdOnFailure bool
	command := a.changing(&cobra.Command{
		Use:   "send SESSION TEXT|-",
		Short: "Send a prompt",
		Long: `Send a prompt, and return once it is on the host's disk. It waits there until the provider is idle.
If the host cannot be reached it is not sent later; repeating it with the same --id is always safe.`,
		Example:           "  orca-ctl send fix-login 'now add a test' --wait\n  git diff | orca-ctl send gpu1/review - --id review-7",
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		prompt, err := f.read(strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		prompt.Steer, prompt.HoldOnFailure = steer, holdOnFailure
		reply := a.newReplyPrinter()
		result, err := a.client.Send(ctx, ops.Send{Command: a.on(args[0]), Prompt: *prompt, Wait: f.waitFor(reply)})
		if reply.Close(); err == nil && f.wait {
			return a.done(result, "")
		}
		return showDelivery(a.console, result, err)
	})
	f.add(command)
	command.Flags().BoolVar(&steer, "steer", false, "join the running turn instead of waiting for its end")
	command.Flags().BoolVar(&holdOnFailure, "hold-on-failure", false, "keep the prompt waiting if the turn before it fails or is cut off")
	return command
}

func retryCommand(a *app) *cobra.Command {
	var f promptFlags
	command := a.changing(&cobra.Command{
		Use:               "retry SESSION",
		Short:             "Have the last failed turn finished",
		Long:              "Ask the provider, in a new prompt, to finish the last turn that failed or was cut off. The prompts that wait come after it.",
		Example:           "  orca-ctl retry fix-login --wait",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		reply := a.newReplyPrinter()
		result, err := a.client.Retry(ctx, a.on(args[0]), f.waitFor(reply))
		if reply.Close(); err == nil && f.wait {
			return a.done(result, "")
		}
		return showDelivery(a.console, result, err)
	})
	f.addWait(command)
	return command
}

// showDelivery prints how far a prompt has come.
func showDelivery(out *console, result *ops.Result, err error) error {
	switch {
	case err != nil:
		return failure(result, err)
	case result.Replayed:
		return out.done(result, "Prompt %s was sent before, and is %s.", result.Delivery.ID, result.Delivery.State)
	case result.Delivery.State == wire.StateQueued && result.Session.Hold != nil && result.Session.Activity != wire.Working:
		return out.done(result, "Prompt %s is queued. The queue is %s.", result.Delivery.ID, inbox.HoldAdvice(result.Session))
	}
	return out.done(result, "Prompt %s is %s.", result.Delivery.ID, result.Delivery.State)
}
