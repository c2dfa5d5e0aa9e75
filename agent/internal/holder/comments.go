package holder

import (
	"cmp"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/review"
	"orca-ctl.invalid/orca-ctl/wire"
)

// commentFile holds a session's review comments. It is written before the journal records the command that changes it,
// and a comment has the id of its command, so a crash between the two loses and doubles nothing.
type commentFile struct {
	registry.Versioned
	Comments []storedComment `json:"comments"`
}

type storedComment struct {
	wire.Comment
	// Carriers are the ids of the prompts that it was put in. The journal says what became of them.
	Carriers []string `json:"carriers,omitempty"`
}

// loadComments reads the comments. It drops those whose prompt has been accepted, and sets Prompt on those whose prompt
// is still in the queue.
func (h *holder) loadComments() (*commentFile, error) {
	var file commentFile
	if err := cmp.Or(h.flush(), registry.Load(h.folder.Comments(), &file)); err != nil {
		return nil, err
	}
	var kept []storedComment
	for _, comment := range file.Comments {
		accepted := false
		for _, id := range comment.Carriers {
			command, _, err := h.journal.Command(id)
			if err != nil {
				return nil, err
			}
			accepted = accepted || command.Delivery != nil && command.Delivery.State == wire.StateAccepted
			if _, queued := h.state.Find(id); queued {
				comment.Prompt = id
			}
		}
		if !accepted {
			kept = append(kept, comment)
		}
	}
	file.Comments = kept
	return &file, nil
}

func (h *holder) storeComments(file *commentFile) error {
	stored := commentFile{Comments: slices.Clone(file.Comments)}
	for i := range stored.Comments {
		stored.Comments[i].Prompt = ""
	}
	return registry.StorageError(registry.Store(h.folder.Comments(), &stored))
}

func (f *commentFile) list() (comments []wire.Comment) {
	for _, stored := range f.Comments {
		comments = append(comments, stored.Comment)
	}
	return comments
}

func (f *commentFile) index(id string) int {
	return slices.IndexFunc(f.Comments, func(c storedComment) bool { return c.ID == id })
}

// listComments puts the comments in a reply. It is called outside the loop.
func (h *holder) listComments(reply *wire.Reply) error {
	return h.do(func() error {
		file, err := h.loadComments()
		if err == nil {
			reply.Comments = file.list()
		}
		return err
	})
}

// changeComments makes a command's change to the comments, and then records the command.
func (h *holder) changeComments(call Call, change func(*commentFile) error) error {
	file, err := h.loadComments()
	if err == nil {
		err = change(file)
	}
	if err == nil {
		err = h.storeComments(file)
	}
	if err != nil {
		return err
	}
	return h.recordCommand(call, func(*journal.Command) {})
}

func (h *holder) addComment(call Call) error {
	return h.changeComments(call, func(file *commentFile) error {
		if file.index(call.ID) >= 0 {
			return nil
		}
		if len(file.Comments) >= wire.MaxComments {
			return wire.Errorf(wire.CodeTooLarge, "the session has %d comments, which is the limit; send or delete some", wire.MaxComments)
		}
		comment := *cmp.Or(call.Quoted, call.Comment)
		comment.ID, comment.End, comment.Time = call.ID, max(comment.End, comment.Line), now()
		file.Comments = append(file.Comments, storedComment{Comment: comment})
		return h.checkCommentsFit(file)
	})
}

func (h *holder) editComment(call Call) error {
	return h.changeComments(call, func(file *commentFile) error {
		at, err := file.editable(call.Target, h.record.Session.Name)
		if err != nil {
			return err
		}
		file.Comments[at].Text = call.Comment.Text
		return h.checkCommentsFit(file)
	})
}

func (h *holder) deleteComment(call Call) error {
	return h.changeComments(call, func(file *commentFile) error {
		at, err := file.editable(call.Target, h.record.Session.Name)
		if err == nil {
			file.Comments = slices.Delete(file.Comments, at, at+1)
		}
		return err
	})
}

// editable returns the index of a comment, unless a prompt carries it.
func (f *commentFile) editable(id, session string) (int, error) {
	at := f.index(id)
	if at < 0 {
		return 0, wire.Errorf(wire.CodeCommentNotFound, "%s has no comment %q; it may have been sent or deleted", session, id)
	}
	if prompt := f.Comments[at].Prompt; prompt != "" {
		return 0, wire.Remedy{Action: wire.ActionWithdraw, Session: session}.Errorf(wire.CodeConflict, "that comment is on its way in the prompt %s, and cannot be changed", prompt)
	}
	return at, nil
}

// checkCommentsFit refuses more comments than one prompt can carry, so that those which are kept can always be sent.
func (h *holder) checkCommentsFit(file *commentFile) error {
	if len(h.commentPrompt(file.list()).Text) > wire.MaxPrompt {
		return wire.Errorf(wire.CodeTooLarge, "the comments would be over a prompt's limit of %d MiB; send or delete some", wire.MaxPrompt>>20)
	}
	return nil
}

func (h *holder) commentPrompt(comments []wire.Comment) wire.Prompt {
	var below string
	if session := h.record.Session; session.Workspace != nil && session.Workspace.Path != session.Cwd {
		below = session.Workspace.Path
	}
	return wire.Prompt{Text: review.Prompt(comments, below)}
}

// sendComments queues one prompt with all the comments that no other prompt carries.
func (h *holder) sendComments(call Call) error {
	file, err := h.loadComments()
	if err != nil {
		return err
	}
	var due []wire.Comment
	for i, comment := range file.Comments {
		if comment.Prompt == "" {
			due, file.Comments[i].Carriers = append(due, comment.Comment), []string{call.ID}
		}
	}
	switch name := h.record.Session.Name; {
	case len(file.Comments) == 0:
		return wire.Errorf(wire.CodeCommentNotFound, "%s has no comments to send", name)
	case len(due) == 0:
		return wire.Remedy{Action: wire.ActionListQueue, Session: name}.Errorf(wire.CodeCommentNotFound, "the comments of %s are on their way already, in the prompt %s", name, file.Comments[0].Prompt)
	}
	if err := h.storeComments(file); err != nil {
		return err
	}
	if err = h.prompt(call, h.commentPrompt(due), ""); err != nil {
		// A refused command's id may be used for another prompt, whose receipt must not clear the comments.
		for i, comment := range file.Comments {
			file.Comments[i].Carriers = slices.DeleteFunc(comment.Carriers, func(id string) bool { return id == call.ID })
		}
		_ = h.storeComments(file)
	}
	return err
}

// passComments has the prompt next carry the comments of the one that it replaces, when that is edited or sent again.
// Comments that cannot be read do not hold the prompt up.
func (h *holder) passComments(replaced, next string) error {
	file, err := h.loadComments()
	if err != nil || !slices.ContainsFunc(file.Comments, func(c storedComment) bool { return c.Prompt == replaced }) {
		return nil
	}
	for i, comment := range file.Comments {
		if comment.Prompt == replaced {
			file.Comments[i].Carriers = append(comment.Carriers, next)
		}
	}
	return h.storeComments(file)
}
