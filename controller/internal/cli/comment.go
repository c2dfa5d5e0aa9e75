package cli

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// quotedLines is how many of a comment's lines a listing shows.
const quotedLines = 6

func commentCommand(a *app) *cobra.Command {
	var f promptFlags
	var send, removed bool
	var edit, remove string
	command := a.changing(&cobra.Command{
		Use:   "comment SESSION [FILE:LINE[-LINE] TEXT|-]",
		Short: "Comment on lines of a session's files; list or send the comments",
		Long: `Keep a comment on the host, with the lines that it is about. Without a place, list the comments.
--send sends them all as one prompt. They are cleared once the provider has accepted it.`,
		Example:           "  orca-ctl comment fix-login auth/token.go:41-44 'check the expiry first'\n  orca-ctl comment fix-login --send --wait",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completer(a, sessionArg),
	}, func(ctx context.Context, args []string) error {
		on, words := a.on(args[0]), args[1:]
		adding := len(words) > 0 && edit == ""
		switch {
		case f.wait && !send:
			return wire.Errorf(wire.CodeUsage, "--wait goes with --send")
		case adding && (send || remove != ""):
			return wire.Errorf(wire.CodeUsage, "--send and --delete take only the session; add a comment in a command of its own")
		case adding && len(words) < 2, removed && !adding, edit != "" && len(words) == 0:
			return wire.Errorf(wire.CodeUsage, "a comment needs FILE:LINE and a text, or --edit and a text; see `orca-ctl comment --help`")
		case send:
			reply := a.newReplyPrinter()
			result, err := a.client.SendComments(ctx, on, f.waitFor(reply))
			if reply.Close(); err == nil && f.wait {
				return a.done(result, "")
			}
			return showDelivery(a.console, result, err)
		case remove != "":
			result, err := a.client.DeleteComment(ctx, on, remove)
			return showComments(a.console, "Deleted.", result, err)
		case len(words) == 0:
			return listComments(ctx, a, args[0])
		case edit != "":
			text, err := f.read(strings.Join(words, " "))
			if err != nil {
				return err
			}
			result, err := a.client.EditComment(ctx, on, edit, text.Text)
			return showComments(a.console, "Changed.", result, err)
		}
		comment, err := parsePlace(words[0])
		if err != nil {
			return err
		}
		text, err := f.read(strings.Join(words[1:], " "))
		if err != nil {
			return err
		}
		comment.Text, comment.Removed = text.Text, removed
		result, err := a.client.AddComment(ctx, on, comment)
		return showComments(a.console, "Kept.", result, err)
	})
	f.addWait(command)
	flags := command.Flags()
	flags.BoolVar(&send, "send", false, "send the comments as one prompt")
	flags.BoolVar(&removed, "removed", false, "the lines are ones that the diff removes, numbered as in the old file")
	flags.StringVar(&edit, "edit", "", "replace the text of the comment with this `id`")
	flags.StringVar(&remove, "delete", "", "delete the comment with this `id`")
	command.MarkFlagsMutuallyExclusive("send", "edit", "delete", "removed")
	return command
}

// parsePlace reads FILE:LINE or FILE:LINE-LINE. The file's name may have colons of its own.
func parsePlace(place string) (wire.Comment, error) {
	parts := regexp.MustCompile(`(?s)^(.+):([1-9]\d{0,8})(?:-([1-9]\d{0,8}))?$`).FindStringSubmatch(place)
	if parts == nil {
		return wire.Comment{}, wire.Errorf(wire.CodeUsage, "%q is not FILE:LINE or FILE:LINE-LINE, with lines counted from 1", place)
	}
	comment := wire.Comment{Path: parts[1]}
	comment.Line, _ = strconv.Atoi(parts[2])
	comment.End, _ = strconv.Atoi(parts[3])
	return comment, nil
}

func showComments(out *console, outcome string, result ops.Comments, err error) error {
	if err != nil {
		return err
	}
	if result.Replayed {
		outcome = "That was done before."
	}
	return out.done(result, "%s The session has %s.", outcome, plain.Count(len(result.Comments), "comment"))
}

func listComments(ctx context.Context, a *app, session string) error {
	result, err := a.client.Comments(ctx, api.Target{Session: session})
	if err != nil {
		return err
	}
	if len(result.Comments) == 0 || a.json {
		return a.done(result, "There are no comments.")
	}
	a.clearProgress()
	for _, comment := range result.Comments {
		about := plain.Line(comment.ID)
		if comment.Prompt != "" {
			about += ", on its way in prompt " + plain.Line(comment.Prompt)
		}
		lines := []string{a.paint(cell{patch.Place(comment), bold}) + "  " + a.paint(cell{about, faint})}
		for i, line := range comment.Quote {
			if i == quotedLines {
				lines = append(lines, a.paint(cell{"  │ …", faint}))
				break
			}
			lines = append(lines, a.paint(cell{"  │" + patch.Visible(line), faint}))
		}
		lines = append(lines, "  "+strings.ReplaceAll(plain.Text(strings.TrimSpace(comment.Text)), "\n", "\n  "), "")
		fmt.Fprintln(stdout, strings.Join(lines, "\n"))
	}
	return a.done(result, "Send them with `orca-ctl comment %s --send`.", plain.Quote(session))
}
