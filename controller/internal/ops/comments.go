package ops

import (
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Comments are all that a session has, oldest first. Scripts depend on its JSON fields.
type Comments struct {
	Comments []wire.Comment `json:"comments"`
	// Replayed says that the command's id had taken effect before.
	Replayed bool `json:"replayed,omitempty"`
}

func commentsOf(reply wire.Reply, err error) (Comments, error) {
	return Comments{Comments: append([]wire.Comment{}, reply.Comments...), Replayed: reply.Replayed}, err
}

// Comments lists the comments that have not been delivered.
func (c *Client) Comments(ctx context.Context, session api.Target) (Comments, error) {
	return commentsOf(c.Do(ctx, session, wire.Call{Op: wire.OpComments}))
}

// AddComment keeps a comment on the host, under the command's id. A view makes it with patch.NewComment, so that it
// quotes what was shown. Without a quote, the lines are taken from the file, or removed ones from the session's diff.
func (c *Client) AddComment(ctx context.Context, command Command, comment wire.Comment) (Comments, error) {
	if comment.Removed && len(comment.Quote) == 0 {
		var err error
		if comment.Quote, err = c.quoteRemoved(ctx, command.Session, comment); err != nil {
			return Comments{}, err
		}
	}
	return commentsOf(c.Do(ctx, command.Session, wire.Call{Op: wire.OpAddComment, ID: command.ID, Comment: &comment}))
}

func (c *Client) quoteRemoved(ctx context.Context, session api.Target, comment wire.Comment) ([]string, error) {
	diff, err := c.Diff(ctx, DiffRequest{Session: session})
	if err != nil {
		return nil, err
	}
	var lines []patch.Line
	last := max(comment.End, comment.Line)
	for _, file := range patch.Parse(diff) {
		if file.Path != comment.Path {
			continue
		}
		for _, hunk := range file.Hunks {
			lines = append(lines, slices.DeleteFunc(hunk.Lines, func(line patch.Line) bool {
				return line.Kind != patch.Removed || line.Old < comment.Line || line.Old > last
			})...)
		}
	}
	if len(lines) != last-comment.Line+1 {
		comment.Removed = false
		return nil, wire.Errorf(wire.CodeUsage, "the diff does not remove %s; give the line numbers of the old file", patch.Place(comment))
	}
	return patch.Quote(lines), nil
}

// EditComment replaces a comment's text.
func (c *Client) EditComment(ctx context.Context, command Command, comment, text string) (Comments, error) {
	return commentsOf(c.Do(ctx, command.Session, wire.Call{Op: wire.OpEditComment, ID: command.ID, Target: comment, Comment: &wire.Comment{Text: text}}))
}

// DeleteComment drops a comment.
func (c *Client) DeleteComment(ctx context.Context, command Command, comment string) (Comments, error) {
	return commentsOf(c.Do(ctx, command.Session, wire.Call{Op: wire.OpDeleteComment, ID: command.ID, Target: comment}))
}

// SendComments queues one prompt with all the comments that are not on their way already, and returns as Send does.
// The host clears them once the provider has accepted that prompt.
func (c *Client) SendComments(ctx context.Context, command Command, wait *Wait) (*Result, error) {
	return c.sendPrompt(ctx, command, wire.Call{Op: wire.OpSendComments, TryNow: wait != nil}, wait)
}
