package mcp

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// entryBytes is what an entry costs of a page, besides its text.
const entryBytes = 32

const readDescription = `Read a session's history a page at a time: prompts, replies, tool calls and requests, oldest first.
Without a cursor it starts at the beginning, or with last at the latest events. It does not wait.`

type readInput struct {
	Session string `json:"session" jsonschema:"HOST/NAME"`
	Cursor  string `json:"cursor,omitempty" jsonschema:"go on from here: a cursor from read, wait or search"`
	Last    uint64 `json:"last,omitempty" jsonschema:"start this many events before the end; a reply takes about one for every few words"`
}

type readOutput struct {
	Entries    []entry `json:"entries"`
	More       bool    `json:"more" jsonschema:"whether more follows already"`
	NextCursor string  `json:"next_cursor,omitempty" jsonschema:"where to go on, now or later"`
}

type entry struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// position is a place in a history: after an event, and so many bytes into the next one's entry.
type position struct {
	after  wire.Cursor
	offset int
}

func (p position) String() string {
	if p.offset == 0 {
		return string(p.after)
	}
	return fmt.Sprintf("%s+%d", p.after, p.offset)
}

func parsePosition(cursor string) (position, error) {
	after, digits, inside := strings.Cut(cursor, "+")
	offset, err := strconv.ParseUint(digits, 10, 31)
	if inside && err != nil {
		return position{}, errBadCursor
	}
	return position{wire.Cursor(after), int(offset)}, nil
}

func read(ctx context.Context, d *ops.Delegate, in readInput) (readOutput, error) {
	session, err := d.Find(ctx, in.Session)
	if err != nil {
		return readOutput{}, err
	}
	from, err := parsePosition(in.Cursor)
	if err != nil {
		return readOutput{}, err
	}
	if in.Last > 0 && in.Cursor == "" {
		if from.after, err = d.CursorBefore(ctx, session, in.Last); err != nil {
			return readOutput{}, err
		}
	}
	p := historyPage{at: from, room: pageBytes, entries: []entry{}}
	for events, err := range d.Events(ctx, session, wire.Read{After: from.after}) {
		if slices.ContainsFunc(events, p.overflows) {
			return readOutput{Entries: p.entries, More: true, NextCursor: p.at.String()}, nil
		}
		if err != nil {
			return readOutput{}, err
		}
	}
	return readOutput{Entries: p.entries, NextCursor: p.at.String()}, nil
}

// historyPage collects entries until it is full.
type historyPage struct {
	entries []entry
	at      position
	room    int
	// block is the id of the text that the last entry holds.
	block string
}

// overflows adds what fits of an event, and reports whether some is left.
func (p *historyPage) overflows(event wire.Event) bool {
	text := entryText(event)
	text = text[min(p.at.offset, len(text)):]
	last := len(p.entries) - 1
	continues := last >= 0 && event.Kind == wire.KindText && p.entries[last].Kind == string(event.Kind) && event.ID == p.block
	if !continues && text != "" {
		p.room -= entryBytes
	}
	part := plain.Head(text, max(p.room, 0))
	switch p.room -= len(part); {
	case continues:
		p.entries[last].Text += part
	case part != "":
		p.entries, p.block = append(p.entries, entry{Kind: string(event.Kind), Text: part}), event.ID
	}
	if len(part) < len(text) {
		p.at.offset += len(part)
		return true
	}
	p.at = position{after: event.Cursor}
	return false
}

// entryText is what an agent is shown of an event. It is empty for one that tells it nothing.
func entryText(event wire.Event) string {
	outcome := strings.TrimSuffix(string(event.State)+": "+event.Reason, ": ")
	switch {
	case event.Terminal:
		return ansi.Strip(event.Text)
	case event.Kind == wire.KindThinking, event.State == wire.StateStarted:
		return ""
	case event.Tool != nil:
		return strings.TrimSpace(fmt.Sprintf("%s %s (%s)\n%s", event.Tool.Name, event.Tool.Summary, event.State, plain.Head(event.Tool.Output, 2*lineBytes)))
	case event.Request != nil:
		return event.ID + ": " + requestDetail(event.Request)
	case event.Kind == wire.KindTurn, event.Kind == wire.KindResolution, event.State == wire.StateRejected, event.State == wire.StateUnknown:
		return outcome
	case event.Kind == wire.KindExit, event.Kind == wire.KindGap:
		return event.Reason
	}
	return event.Text
}
