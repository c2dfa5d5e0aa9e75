package page

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A chat is read backwards a window at a time, so its length does not matter.
const (
	// windowWeight is about the bytes of HTML in a window: a few screens.
	windowWeight = 12 << 10
	// entryWeight stands for the markup of an event that is not a piece of text.
	entryWeight = 150
	// A window is looked for in the last firstRead events, and then in four times as many, up to maxRead.
	firstRead, maxRead = 200, 12800
	// maxReadBytes bounds what one read keeps in memory, whatever a host sends.
	maxReadBytes = 64 << 20
)

// readEvents stops once it has limit events.
func readEvents(ctx context.Context, c *ops.Client, session api.Target, read wire.Read, limit int) (events []wire.Event, err error) {
	size := 0
	for batch, err := range c.Events(ctx, session, read) {
		for _, e := range batch {
			if e.Tool != nil { // These are read when the call is opened.
				e.Tool.Output, e.Tool.Diff = "", ""
			}
			if size += len(e.Text); size > maxReadBytes {
				return nil, wire.Errorf(wire.CodeTooLarge, "this part of the conversation is too large to show here; read it with `orca-ctl logs`")
			}
			events = append(events, e)
		}
		if err != nil || len(events) >= limit {
			return events, err
		}
	}
	return events, nil
}

// readWindow returns the events up to a cursor, or to the journal's end, from a place where nothing is cut in two.
// before is the cursor just ahead of them, or empty if they begin the journal.
func readWindow(ctx context.Context, c *ops.Client, session api.Target, until wire.Cursor) (events []wire.Event, before wire.Cursor, err error) {
	for count := firstRead; ; count *= 4 {
		if events, err = readEvents(ctx, c, session, wire.Read{Until: until, Tail: new(uint64(count))}, count); err != nil {
			return nil, "", err
		}
		start, weight := windowStart(events)
		switch whole := len(events) < count; {
		case whole && weight < windowWeight:
			return events, "", nil
		case weight >= windowWeight/8:
		case count < maxRead:
			continue
		default:
			start = 1
		}
		return events[start:], events[start-1].Cursor, nil
	}
}

// windowStart returns the last boundary with windowWeight behind it or else the first boundary, and that weight.
func windowStart(events []wire.Event) (start, weight int) {
	sum := 0
	for i := len(events) - 1; i > 0 && weight < windowWeight; i-- {
		e, previous := events[i], events[i-1]
		if sum += len(e.Text); e.Kind != wire.KindText && e.Kind != wire.KindThinking {
			sum += entryWeight
		}
		afterTurn := previous.Kind == wire.KindTurn && previous.State != wire.StateStarted
		afterCall := previous.Kind == wire.KindTool && previous.State != wire.StateStarted && previous.Parent == ""
		afterBlock := previous.Kind == wire.KindText && e.Kind == wire.KindText && previous.ID != e.ID
		if afterTurn || afterCall || afterBlock {
			start, weight = i, sum
		}
	}
	return start, weight
}

type olderLink struct {
	Path  string
	Until wire.Cursor
}

func olderHistory(v *view) error {
	session, err := v.client.Show(v.ctx, v.target())
	if err != nil {
		return err
	}
	events, before, err := readWindow(v.ctx, v.client, v.target(), wire.Cursor(v.field("until")))
	if err != nil {
		return err
	}
	entries := newEntries(v, v.target(), session.Abandoned)
	for _, e := range events {
		if err := entries.add(v.ctx, e); err != nil {
			return err
		}
	}
	entries.dropRunning()
	link := olderLink{sessionPath(v.target().Host, v.target().Session), before}
	v.send(update{Op: "prepend", ID: "log", HTML: entries.flush()}, update{Op: "set", ID: "older", HTML: render("older", link)})
	return nil
}

// toolDetails draws the whole of the call whose last event is at a cursor.
func toolDetails(v *view) error {
	for events, err := range v.client.Events(v.ctx, v.target(), wire.Read{Until: wire.Cursor(v.field("at")), Tail: new(uint64(1))}) {
		for _, e := range events {
			if e.Tool != nil {
				v.set(v.field("into"), "tool-details", conversation.ToolCall{Tool: *e.Tool, State: e.State})
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
	return wire.Errorf(wire.CodeFailed, "that call is no longer in the session's history")
}
