package transcript

import (
	"maps"
	"slices"
	"sort"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Marks says which events a Feed draws in a special way, by their numbers.
type Marks struct {
	// A rule stands before the first thing to show among the events after NewAfter, up to NewUntil.
	NewAfter, NewUntil uint64
	// Found, unless it is zero, gets a rule before it. If it is part of a tool call, that is expanded.
	Found uint64
	// Expanded holds the events whose tool calls are drawn whole.
	Expanded map[uint64]bool
	// Abandoned are folded away, but for the span that has Found.
	Abandoned wire.Spans
}

// Equal reports whether both draw the same.
func (m Marks) Equal(other Marks) bool {
	return m.NewAfter == other.NewAfter && m.NewUntil == other.NewUntil && m.Found == other.Found && maps.Equal(m.Expanded, other.Expanded) &&
		slices.Equal(m.Abandoned, other.Abandoned)
}

func (m Marks) folded() wire.Spans {
	if at, found := m.Abandoned.Index(m.Found); found {
		return slices.Concat(m.Abandoned[:at], m.Abandoned[at+1:])
	}
	return m.Abandoned
}

// rules tracks which of the Marks' rules are still to be drawn.
type rules struct {
	newDrawn, foundSeen, foundDue bool
	// foundID is that of a found prompt, call or request, which is drawn at a later event.
	foundID string
	// foundStaysQueued says that a found prompt does not run within the batch that is being added.
	foundStaysQueued bool
}

// FoundRule is the line that a Feed draws before Marks.Found.
func FoundRule(width int) string {
	return look.Rule(look.Warn, look.Warn.On(look.Bold.On("Match")), width)
}

// noteFound is called with each event, before its changes are drawn.
func (f *Feed) noteFound(e wire.Event) {
	if f.Found == 0 || e.Seq != f.Found || f.rules.foundSeen {
		return
	}
	f.rules.foundSeen = true
	if e.Kind == wire.KindPrompt || e.Kind == wire.KindTool || e.Kind == wire.KindRequest {
		f.rules.foundID = e.ID
	}
	f.rules.foundDue = f.rules.foundID == ""
	if f.rules.foundStaysQueued && f.reach(e.ID) {
		f.Append(quoteBlock("◌ ", "Queued", e.Text, f.Width))
	}
}

// staysQueued reports whether the event with this number is a prompt that still waits at the end of events.
func staysQueued(events []wire.Event, seq uint64) bool {
	at := slices.IndexFunc(events, func(e wire.Event) bool { return e.Seq == seq && e.Kind == wire.KindPrompt })
	state := wire.State("")
	for _, e := range events[at+1:] {
		if at >= 0 && e.Kind == wire.KindDelivery && e.ID == events[at].ID {
			state = e.State
		}
	}
	return state == wire.StateQueued
}

// reach reports whether id is what was found, and if so has its rule drawn next.
func (f *Feed) reach(id string) bool {
	if id == "" || id != f.rules.foundID {
		return false
	}
	f.rules.foundID, f.rules.foundDue = "", true
	return true
}

func (f *Feed) reachCall(call *conversation.ToolCall) bool {
	return f.reach(call.ID) || call.Approval != nil && f.reach(call.Approval.ID)
}

// dueRules gives, once, the rules that stand before what the current event draws.
func (f *Feed) dueRules() (lines []string) {
	if seq := f.event.Seq; !f.rules.newDrawn && seq > f.NewAfter && seq <= f.NewUntil {
		f.rules.newDrawn = true
		lines = append(lines, "", look.Rule(look.Accent, look.Accent.On(look.Bold.On("New"))+look.Faint.On(" since "+minute(f.event.Time)), f.Width))
	}
	if f.rules.foundDue {
		f.rules.foundDue = false
		lines = append(lines, "", FoundRule(f.Width))
	}
	return lines
}

// Position is a line of a conversation, which can be found again in a Feed that began at another event.
type Position struct {
	// Seq is the event that finished the line, and Offset counts from the first that it did.
	Seq    uint64
	Offset int
}

// anchor is the first line that an event finished.
type anchor struct {
	seq  uint64
	line int
}

// PositionOf needs Indexed. Lines are numbered from 0, over all that Take gives.
func (f *Feed) PositionOf(line int) Position {
	at := sort.Search(len(f.anchors), func(i int) bool { return f.anchors[i].line > line }) - 1
	if at < 0 {
		return Position{}
	}
	return Position{f.anchors[at].seq, line - f.anchors[at].line}
}

// LineOf needs Indexed. For an event that finished no line it gives the next line after.
func (f *Feed) LineOf(p Position) int {
	at := sort.Search(len(f.anchors), func(i int) bool { return f.anchors[i].seq >= p.Seq })
	switch {
	case at == len(f.anchors):
		return f.lineCount()
	case f.anchors[at].seq == p.Seq:
		return f.anchors[at].line + p.Offset
	}
	return f.anchors[at].line
}

func (f *Feed) lineCount() int { return f.taken + len(f.finished) }

// Call is a tool call that has been drawn. Its event is the one that ended it.
type Call struct {
	Seq    uint64
	Cursor wire.Cursor
	Title  string
}

// maxCalls bounds the calls that a Feed lists.
const maxCalls = 5000

// Calls lists the latest tool calls that have ended, oldest first.
func (f *Feed) Calls() []Call { return slices.Clone(f.calls) }

func (f *Feed) listCall(title string) {
	f.calls = append(f.calls[max(len(f.calls)+1-maxCalls, 0):], Call{f.event.Seq, f.event.Cursor, title})
}
