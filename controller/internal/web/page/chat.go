package page

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxReplay is how many events a browser may have missed. Further behind, it starts again from the end.
	maxReplay = 5000
	// afterMatch is how many events are shown behind a search's match.
	afterMatch = 300
)

// bookmark is how far a browser has got. It travels in the same message as the entries that it covers.
//
// The events after anchor rebuild all that was unfinished at shown, under the same elements' ids. So a new stream
// reads them silently up to shown, and goes on with no gap and no repeat.
type bookmark struct {
	shown  uint64
	anchor wire.Cursor
}

func (b bookmark) String() string { return strconv.FormatUint(b.shown, 10) + ":" + string(b.anchor) }

func parseBookmark(text string) (b bookmark, ok bool) {
	shown, anchor, _ := strings.Cut(text, ":")
	seq, err := strconv.ParseUint(shown, 10, 64)
	return bookmark{seq, wire.Cursor(anchor)}, err == nil
}

// chat streams a conversation into the element "log".
type chat struct {
	v         *view
	session   api.Target
	mayAnswer bool
	// resume is the browser's bookmark, or empty.
	resume string
	// match is the cursor of a search's match to open at, or empty.
	match wire.Cursor
	// abandoned are the events that rewinds have taken out of the conversation.
	abandoned wire.Spans

	// entries is nil until the chat has been opened.
	entries *entries
	bookmark
	last wire.Cursor
	// excerpt says that the log ends behind a match, and not with the journal.
	excerpt bool
	// read is the last event that a person could have read.
	read uint64
}

func newChat(v *view, page sessionPage, resume string) *chat {
	return &chat{
		v: v, session: api.Target{Host: page.On.Name, Session: page.ID}, mayAnswer: page.MayAnswer(),
		resume: resume, match: wire.Cursor(v.field("at")), abandoned: page.Abandoned,
	}
}

// errRewound says that the log has to be drawn anew.
var errRewound = errors.New("the conversation has been rewound")

// follow returns when the session has exited, and can be called again.
func (c *chat) follow(ctx context.Context) error {
	for {
		if c.entries == nil {
			if err := c.open(ctx); err != nil {
				c.entries = nil
				return err
			}
		}
		if err := c.stream(ctx); !errors.Is(err, errRewound) {
			return err
		}
		c.entries, c.resume, c.match = nil, "", ""
	}
}

func (c *chat) stream(ctx context.Context) error {
	if c.excerpt {
		return nil
	}
	for events, err := range c.v.client.Events(ctx, c.session, wire.Read{After: c.last, Follow: true}) {
		if c.refolds(events) {
			return errRewound
		}
		if len(events) > 0 {
			err = cmp.Or(c.add(ctx, events), err)
			c.send("put")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refolds reports whether events have a rewind, and notes what that has abandoned.
func (c *chat) refolds(events []wire.Event) bool {
	abandoned, found := conversation.Abandoned(events)
	if found {
		c.abandoned = abandoned
	}
	return found
}

func (c *chat) open(ctx context.Context) error {
	mark, ok := parseBookmark(c.resume)
	if !ok {
		return c.openAt(ctx, c.match)
	}
	events, err := readEvents(ctx, c.v.client, c.session, wire.Read{After: mark.anchor, Tail: new(uint64(maxReplay))}, maxReplay)
	if err != nil {
		return err
	}
	missed := sort.Search(len(events), func(i int) bool { return events[i].Seq > mark.shown })
	if c.refolds(events[missed:]) || len(events) >= maxReplay || len(events) > 0 && events[0].Kind == wire.KindGap {
		return c.openAt(ctx, "")
	}
	c.entries, c.bookmark, c.last = newEntries(c.v, c.session, c.abandoned), mark, mark.anchor
	if err := c.add(ctx, events[:missed]); err != nil {
		return err
	}
	c.entries.discard()
	if err := c.add(ctx, events[missed:]); err != nil {
		return err
	}
	c.send("put")
	return nil
}

// openAt replaces the log with the events around a search's match or, without one, with the journal's end.
func (c *chat) openAt(ctx context.Context, match wire.Cursor) error {
	events, before, err := readWindow(ctx, c.v.client, c.session, match)
	if err != nil {
		return err
	}
	if match == "" {
		c.refolds(events)
	}
	c.entries, c.bookmark, c.last = newEntries(c.v, c.session, c.abandoned), bookmark{anchor: before}, before
	if match != "" && len(events) > 0 {
		c.entries.match = events[len(events)-1].Seq
		if at, folded := c.abandoned.Index(c.entries.match); folded {
			c.entries.model.Abandoned = slices.Delete(slices.Clone(c.abandoned), at, at+1)
		}
		following, err := readEvents(ctx, c.v.client, c.session, wire.Read{After: match}, afterMatch)
		if err != nil {
			return err
		}
		events, c.excerpt = append(events, following...), len(following) >= afterMatch
	}
	if err := c.add(ctx, events); err != nil {
		return err
	}
	c.send("set", update{Op: "set", ID: "older", HTML: render("older", olderLink{c.path(), before})})
	return nil
}

func (c *chat) path() string { return sessionPath(c.session.Host, c.session.Session) }

func (c *chat) add(ctx context.Context, events []wire.Event) error {
	for _, e := range events {
		if err := c.entries.add(ctx, e); err != nil {
			return err
		}
		if c.entries.finishedUpTo(e.Seq) {
			c.anchor = e.Cursor
		} else if c.entries.finishedUpTo(e.Seq - 1) {
			c.anchor = c.last
		}
		c.last, c.shown = e.Cursor, max(c.shown, e.Seq)
		// Each mark from a browser adds a command, which must not cause another mark.
		if e.Kind != wire.KindCommand {
			c.read = e.Seq
		}
	}
	return nil
}

// logEnd stands behind the entries.
type logEnd struct {
	Path    string
	Excerpt bool
	// Read, unless it is zero, has the script tell the host that a person has read this far.
	Read uint64
}

func (c *chat) send(op string, more ...update) {
	end := logEnd{Path: c.path(), Excerpt: c.excerpt}
	if c.mayAnswer && !c.excerpt && c.entries.atRest() {
		end.Read = c.read
	}
	resume := c.String()
	if c.excerpt {
		resume = ""
	}
	c.v.send(append(more,
		update{Op: op, ID: "log", HTML: c.entries.flush()},
		update{Op: "set", ID: "log-end", HTML: render("log-end", end)},
		update{Op: "resume", ID: "log", Text: resume},
	)...)
}
