package page

import (
	"context"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/markdown"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// These bound what is shown of one block of thinking, and of a prompt until it is unfolded, in bytes.
const (
	maxThinking = 256 << 10
	promptHead  = 1500
)

// entry is one element of a chat's log. Its id depends only on the journal, so drawing it again replaces it.
type entry struct {
	ID       string
	template string
	// Item is the template's own data.
	Item any
	// Path is the session's, Cursor that of the entry's last event, and Match says that a search found it.
	Path   string
	Cursor wire.Cursor
	Match  bool
}

type promptEntry struct {
	*conversation.Prompt
	Outcome *conversation.Notice
}

// Head is the start of a long prompt, and Rest is folded away.
func (p promptEntry) Head() string { return plain.Head(p.Text, promptHead) }
func (p promptEntry) Rest() string { return p.Text[len(p.Head()):] }

// entries turns a conversation's changes into the entries that have to be drawn.
type entries struct {
	v       *view
	session api.Target
	model   conversation.Model
	// event is the one being added.
	event wire.Event
	// prompts holds the ids of the prompts that the model has been given.
	prompts map[string]bool

	// block is the open one. text holds it if it is a reply, and pieces counts what that has finished.
	block    *conversation.Block
	text     markdown.HTMLStream
	pieces   int
	thinking strings.Builder

	// match is the number of the event that a search found, and matched the id of its entry.
	match   uint64
	matched string

	due   []entry
	dueAt map[string]int
}

func newEntries(v *view, session api.Target, abandoned wire.Spans) *entries {
	return &entries{v: v, session: session, model: conversation.Model{Abandoned: abandoned}, prompts: map[string]bool{}, dueAt: map[string]int{}}
}

// finishedUpTo reports whether no later event can change an entry that had begun by an event, other than a prompt's.
func (l *entries) finishedUpTo(seq uint64) bool {
	running, requests := l.model.Running(), l.model.Requests()
	return (l.block == nil || l.block.Origin().Seq > seq) &&
		(len(running) == 0 || running[0].Origin().Seq > seq) &&
		(len(requests) == 0 || requests[0].Origin().Seq > seq)
}

// atRest reports whether the provider waits for a person.
func (l *entries) atRest() bool {
	return len(l.model.Requests()) > 0 || l.finishedUpTo(l.event.Seq) && l.model.TurnBegan().IsZero()
}

// add changes nothing if it fails.
func (l *entries) add(ctx context.Context, e wire.Event) error {
	events := []wire.Event{e}
	if e.Kind == wire.KindPrompt {
		l.prompts[e.ID] = true
	}
	if e.Kind == wire.KindDelivery && !l.prompts[e.ID] && !l.model.Abandoned.Has(e.Seq) {
		// The prompt was queued before the events that are read. If it is gone, only its delivery is shown.
		prompt, err := l.v.client.PromptEvent(ctx, l.session, e.ID)
		if err == nil {
			events = []wire.Event{prompt, {Kind: wire.KindDelivery, ID: e.ID, State: wire.StateQueued}, e}
		} else if wire.CodeOf(err) != wire.CodePromptNotFound {
			return err
		}
		l.prompts[e.ID] = true
	}
	l.event = e
	for _, e := range events {
		for _, change := range l.model.Add(e) {
			l.apply(change)
		}
	}
	return nil
}

func (l *entries) apply(change conversation.Change) {
	switch c := change.(type) {
	case conversation.TextAdded:
		l.addText(c.Block, c.Text)
	case conversation.BlockEnded:
		l.endBlock()
	case conversation.PromptAdded:
		if c.Prompt.Origin().Seq == l.match {
			l.matched = idOf(c.Prompt)
		}
	case conversation.PromptPlaced:
		if l.event.Reason != wire.ReasonEdited {
			l.put(idOf(c.Prompt), "prompt", promptEntry{c.Prompt, c.Outcome})
		}
	case conversation.DeliveryChanged:
		if c.Prompt != nil {
			l.put(idOf(c.Prompt), "prompt", promptEntry{c.Prompt, c.Outcome})
		} else {
			l.putNotice(c.Outcome)
		}
	case conversation.ToolStarted:
		l.put(idOf(c.Call), "tool", c.Call)
	case conversation.ToolEnded:
		l.put(idOf(c.Call), "tool", c.Call)
	case conversation.ToolAbandoned:
		call := *c.Call
		call.State = wire.StateInterrupted
		l.put(idOf(&call), "tool", &call)
	case conversation.RequestResolved:
		// While it waits, a request is a card below the log. An approval then shows on its call.
		if c.Request == nil {
			l.putNotice(c.Outcome)
		} else if c.Request.Call == nil || c.Request.Kind != wire.RequestApproval {
			l.put(idOf(c.Request), "resolved", c.Request)
		}
	case conversation.TodosSet:
		if c.Changed {
			l.put(idOf(c.List), "todos", c.List.Todos)
		}
	case conversation.MessageSent:
		l.put(idOf(c.Message), "message", c.Message)
	case conversation.SubagentSpoke:
		l.put(idOf(c.Said), "subagent", c.Said.Text)
	case conversation.NoticeAdded:
		// Each tap in a browser is a device's command, and the log shows its effect anyway.
		if l.event.Kind != wire.KindCommand {
			l.putNotice(c.Notice)
		}
	case conversation.TurnEnded:
		if c.Turn.State == wire.StateCompleted {
			l.put(fmt.Sprint("t", l.event.Seq), "turn-end", c.Turn.Ended)
		}
	}
}

func idOf(item conversation.Item) string { return fmt.Sprint("e", item.Origin().Seq) }

type noticeEntry struct {
	Tone, Title, Detail string
	Until               time.Time
}

func noticeOf(n *conversation.Notice) noticeEntry {
	tones := map[conversation.Level]string{conversation.Success: "good", conversation.Warning: "warn", conversation.Failure: "bad"}
	return noticeEntry{tones[n.Level], n.Title, n.Detail, n.Until}
}

func (l *entries) putNotice(n *conversation.Notice) {
	if n != nil {
		l.put(key(idOf(n), n.Title), "notice", noticeOf(n))
	}
}

func (l *entries) addText(block *conversation.Block, text string) {
	if block != l.block {
		l.block, l.text, l.pieces = block, markdown.HTMLStream{}, 0
		if l.thinking.Reset(); block.Thinking {
			l.put(idOf(block), "thinking", "")
		}
	}
	if block.Thinking {
		l.thinking.WriteString(plain.Head(text, max(maxThinking-l.thinking.Len(), 0)))
		return
	}
	l.putPieces(l.text.Write(text))
	l.put(l.pieceID(), "text", openPiece{&l.text})
}

// openPiece is rendered only when it is sent, and not for each event.
type openPiece struct{ text *markdown.HTMLStream }

func (l *entries) pieceID() string { return fmt.Sprint(idOf(l.block), "-", l.pieces) }

func (l *entries) putPieces(pieces []string) {
	for _, piece := range pieces {
		l.put(l.pieceID(), "text", template.HTML(piece))
		l.pieces++
	}
}

func (l *entries) endBlock() {
	if l.block.Thinking {
		l.put(idOf(l.block), "thinking", l.thinking.String())
	} else {
		l.put(l.pieceID(), "text", template.HTML("")) // It stays empty if the text ended with a piece.
		l.putPieces(l.text.Close())
	}
	l.block = nil
}

func (l *entries) put(id, template string, item any) {
	if l.match > 0 && l.matched == "" && l.event.Seq >= l.match {
		l.matched = id
	}
	e := entry{ID: id, template: template, Item: item, Cursor: l.event.Cursor}
	if at, due := l.dueAt[id]; due {
		l.due[at] = e
		return
	}
	l.dueAt[id], l.due = len(l.due), append(l.due, e)
}

// dropRunning leaves out the calls that end in a later window, which shows them.
func (l *entries) dropRunning() {
	l.due = slices.DeleteFunc(l.due, func(e entry) bool {
		call, is := e.Item.(*conversation.ToolCall)
		return is && call.State == wire.StateStarted
	})
}

func (l *entries) discard() {
	l.due = nil
	clear(l.dueAt)
}

// flush renders the entries that have changed since the last call, in the order of the log.
func (l *entries) flush() string {
	var html strings.Builder
	for _, e := range l.due {
		if open, is := e.Item.(openPiece); is {
			e.Item = template.HTML(open.text.Peek())
		}
		e.Path, e.Match = sessionPath(l.session.Host, l.session.Session), e.ID == l.matched
		html.WriteString(render("entry-"+e.template, e))
	}
	l.discard()
	return html.String()
}
