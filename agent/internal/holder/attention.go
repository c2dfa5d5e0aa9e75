package holder

import (
	"cmp"
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/queue"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// updateSummary keeps the session's summary up to date: its last line, and the news for the inbox.
// It is called before the event joins the batch.
func (h *holder) updateSummary(event wire.Event) {
	s := &h.state
	if queue.FromModel(event) && s.Turning {
		s.dropOutageNews()
	}
	switch {
	case event.Kind == wire.KindText:
		h.trackLastLine(event)
	case event.Kind == wire.KindTool && event.State == wire.StateStarted:
		s.Last, s.dirty = plain.Brief(event.Tool.Name+" "+event.Tool.Summary, maxSummary), true
	case event.Kind == wire.KindRequest:
		pending := &s.Pending[len(s.Pending)-1]
		pending.Time, pending.Cursor = event.Time, h.nextCursor()
	case event.Kind == wire.KindTurn && event.State == wire.StateStarted:
		s.Last = ""
		s.beginTurnNews(event.ID)
	case event.Kind == wire.KindTurn && event.State == wire.StateCompleted:
		s.dropOutageNews()
		h.announceCompleted()
	case event.Kind == wire.KindTurn && event.State == wire.StateFailed && s.Reported == "":
		h.announce(wire.ItemFailed, cmp.Or(event.Reason, "The turn failed."))
	case event.Kind == wire.KindStatus && event.State == wire.StateRateLimited:
		h.announce(wire.ItemRateLimited, cmp.Or(event.Text, "The provider is rate limited."))
	case event.Kind == wire.KindStatus && event.State == wire.StateLoggedOut:
		h.announce(wire.ItemLoggedOut, cmp.Or(event.Text, "The provider is logged out."))
	}
}

// trackLastLine follows the last line that the provider has said. The record is not rewritten for it.
func (h *holder) trackLastLine(event wire.Event) {
	if event.ID != h.textBlock {
		h.textBlock, h.lastLine = event.ID, ""
	}
	words := h.lastLine + event.Text
	said := strings.TrimRight(words, " \t\r\n")
	line := plain.Head(said[strings.LastIndexByte(said, '\n')+1:], 2*maxSummary)
	// Of the white space behind it, all that matters is whether it ends the line.
	switch behind := words[len(said):]; {
	case strings.Contains(behind, "\n"):
		h.lastLine = line + "\n"
	case behind != "":
		h.lastLine = line + " "
	default:
		h.lastLine = strings.Clone(line)
	}
	// A line without letters or digits, such as the fence that ends a code block, says nothing.
	if end := strings.LastIndexFunc(said, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }); end >= 0 {
		line, _, _ = strings.Cut(said[strings.LastIndexByte(said[:end], '\n')+1:], "\n")
		h.state.Last = plain.Brief(line, maxSummary)
	}
}

// announce makes news for the inbox.
func (h *holder) announce(kind wire.ItemKind, summary string) {
	s := &h.state
	if (kind == wire.ItemFinished || kind == wire.ItemBackground) && h.record.Session.Role == wire.Orchestrator {
		return // What it has to say is on the ticket.
	}
	s.addNews(kind, summary, h.nextCursor())
}

// nextCursor is the place just before the event that joins the batch next.
func (h *holder) nextCursor() wire.Cursor {
	_, end := h.snapshot()
	return journal.Position{Seq: end.Seq + uint64(len(h.batch.Events)), Offset: end.Offset}.Cursor(h.folder.ID())
}
