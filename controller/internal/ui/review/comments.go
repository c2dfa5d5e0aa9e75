package review

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/composer"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// editor is the field in which a comment is written. It stays open until the host has the comment.
type editor struct {
	// composer is kept between comments, so that Up brings back one that was cancelled.
	composer     *composer.Composer
	open, saving bool
	// thenSend says that the key that sends the comments came while this one was being saved.
	thenSend bool
	// comment is the one being written. It has an ID if the host has it already.
	comment wire.Comment
	attempt ops.Attempt
}

// Draft is the text of a comment that has not been saved.
func (v *View) Draft() string {
	if !v.editor.open {
		return ""
	}
	return strings.TrimSpace(v.editor.composer.Prompt(v.editor.composer.Draft()).Text)
}

func (v *View) unsent() (count int) {
	for _, comment := range v.comments {
		if comment.Prompt == "" {
			count++
		}
	}
	return count
}

func (v *View) beginComment() {
	var comment wire.Comment
	switch r := v.current(); {
	case r.kind == lineRow || v.anchor != noSelection:
		comment = patch.NewComment(r.file.Path, v.selectedLines())
	case r.kind == commentRow && v.editable(r.comment()):
		comment = r.comment()
	case r.kind == commentRow:
		return
	default:
		v.note("Move to a line first.")
		return
	}
	e := &v.editor
	if e.composer == nil {
		e.composer = composer.New()
	}
	e.open, e.comment, e.attempt = true, comment, ops.Attempt{}
	e.composer.Insert(comment.Text)
}

func (v *View) editable(comment wire.Comment) bool {
	if comment.Prompt != "" {
		v.actions.Warn("That comment is on its way. To change it, withdraw its prompt in the chat.")
	}
	return comment.Prompt == ""
}

func (v *View) inputEditor(msg tea.Msg) {
	e := &v.editor
	switch msg := msg.(type) {
	case tea.PasteMsg:
		if err := e.composer.Paste(msg.Content); err != nil {
			v.actions.Warn(err.Error())
		}
	case tea.KeyPressMsg:
		switch {
		case cancels(msg.String()):
			if draft := v.Draft(); draft != "" && draft != e.comment.Text && !e.saving {
				v.note("Not saved. Up, in the next comment, brings the text back.")
			}
			v.closeEditor()
		case !e.saving && e.composer.Press(msg):
			v.saveComment()
		case e.saving && msg.Text != "" && msg.Text == v.keyName("send_comments"):
			e.thenSend = true
		}
	}
}

func (v *View) closeEditor() {
	v.editor.composer.Take()
	v.editor.open, v.editor.saving, v.anchor = false, false, noSelection
}

func (v *View) saveComment() {
	e := &v.editor
	comment := e.comment
	if comment.Text = v.Draft(); comment.Text == "" {
		v.closeEditor()
		return
	}
	if !v.linked() {
		return
	}
	command := ops.Command{Session: v.target(), ID: e.attempt.Begin()}
	e.saving, e.thenSend = true, false
	v.changeComments("Saving the comment", func(ctx context.Context, c *ops.Client) (ops.Comments, error) {
		if comment.ID != "" {
			return c.EditComment(ctx, command, comment.ID, comment.Text)
		}
		return c.AddComment(ctx, command, comment)
	}, func(err error) {
		if !e.open || e.attempt.ID != command.ID {
			return // The user has gone on meanwhile.
		}
		e.attempt.End(err)
		if e.saving = false; err != nil {
			return
		}
		if v.closeEditor(); e.thenSend {
			v.sendComments()
		}
	})
}

func (v *View) changeComments(doing string, change func(context.Context, *ops.Client) (ops.Comments, error), done func(error)) {
	c := v.actions.Client
	var result ops.Comments
	v.actions.Request(doing, func(ctx context.Context) (err error) {
		result, err = change(ctx, c)
		return err
	}, func(err error) {
		if err == nil {
			v.expectComments()(result.Comments)
		} else {
			v.readComments()
		}
		done(err)
	})
}

func (v *View) deleteComment(comment wire.Comment) {
	if !v.editable(comment) || !v.linked() {
		return
	}
	command := ops.On(v.status.Session)
	v.actions.Confirm("Delete the comment on "+patch.Place(comment)+"?", func() {
		v.changeComments("Deleting the comment", func(ctx context.Context, c *ops.Client) (ops.Comments, error) {
			return c.DeleteComment(ctx, command, comment.ID)
		}, func(error) {})
	})
}

func (v *View) sendComments() {
	count := plain.Count(v.unsent(), "comment")
	if v.unsent() == 0 {
		v.note("There are no comments to send. " + v.keyName("comment") + " writes one.")
		return
	}
	if !v.linked() {
		return
	}
	// Sending ends a review. The mark comes first, since the agent will change files at once.
	c, shown := v.actions.Client, v.markable()
	command := ops.Command{Session: v.target(), ID: v.sending.Begin()}
	v.actions.Request("Sending "+count, func(ctx context.Context) error {
		if shown != nil {
			_ = c.MarkReviewed(ctx, command.Session, shown) // The comments matter more.
		}
		_, err := c.SendComments(ctx, command, nil)
		return err
	}, func(err error) {
		if v.sending.End(err); err == nil {
			v.actions.Notice = look.Good.On("✓ ") + "Sent " + count + " as one prompt."
		}
		v.readComments()
	})
}
