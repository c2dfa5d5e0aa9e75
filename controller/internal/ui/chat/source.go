package chat

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The messages of a source, beside an ops.Status.
type (
	// journalTail is the end of a journal, to show until its history has come.
	journalTail []wire.Event
	// history is the journal so far, or as much of its end as a chat shows.
	history []wire.Event
	// newEvents follow the history.
	newEvents []wire.Event
	// readFailed is tried again when the session or its host changes.
	readFailed struct{ err error }
	// watchFailed ends the chat.
	watchFailed struct{ err error }
)

// source brings a session's status and events from the controller.
type source struct {
	client  *ops.Client
	session wire.Session
	// backlog bounds the history.
	backlog uint64
	// last is the session as the host last reported it.
	last wire.Session
	// reported is last for the goroutine that reads, and outlasts an outage.
	reported atomic.Pointer[wire.Session]
	messages chan tea.Msg
	// changed says that a read that has ended may now find more.
	changed chan struct{}
}

func newSource(c *ops.Client, session wire.Session, backlog uint64) *source {
	return &source{client: c, session: session, backlog: backlog, messages: make(chan tea.Msg), changed: make(chan struct{}, 1)}
}

func (s *source) send(ctx context.Context, msg tea.Msg) {
	select {
	case s.messages <- msg:
	case <-ctx.Done():
	}
}

func (s *source) forward(ctx context.Context, l *loop.Loop, handle func(tea.Msg)) {
	for {
		select {
		case msg := <-s.messages:
			l.Tell(func() { handle(msg) })
		case <-ctx.Done():
			return
		}
	}
}

func (s *source) watch(ctx context.Context) {
	for status, err := range s.client.WatchSession(ctx, s.session) {
		if err != nil {
			s.send(ctx, watchFailed{err})
			return
		}
		s.send(ctx, status)
		s.observe(status)
	}
}

// observe wakes a read that has ended, if it may now find more.
func (s *source) observe(status ops.Status) {
	now := status.Session
	s.reported.Store(&status.Session)
	if status.Host.Contact != api.Connected {
		now = wire.Session{}
	} else if now.Fence != s.last.Fence || now.Verdict != s.last.Verdict || now.Cursor != s.last.Cursor {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
	s.last = now
}

// read sends the journal's end, then its history, and then follows it through every run. After a rewind it sends the history again.
func (s *source) read(ctx context.Context) {
	for first := true; ctx.Err() == nil; first = false {
		s.follow(ctx, s.readHistory(ctx, first))
	}
}

// readHistory returns the cursor at which the history ends.
func (s *source) readHistory(ctx context.Context, first bool) wire.Cursor {
	events := s.fetch(ctx, wire.Read{Tail: new(uint64(firstEvents))})
	if len(events) >= firstEvents && events[0].Seq > 1 {
		if first {
			s.send(ctx, journalTail(events))
		}
		backlog := s.fetch(ctx, wire.Read{Until: events[0].Cursor, Tail: new(s.backlog + s.folded(events))})
		backlog = slices.DeleteFunc(backlog, func(e wire.Event) bool { return e.Seq >= events[0].Seq })
		events = append(backlog, events...)
	}
	if ctx.Err() != nil {
		return ""
	}
	if s.send(ctx, history(events)); len(events) == 0 {
		return ""
	}
	return events[len(events)-1].Cursor
}

// folded counts the abandoned events, up to a limit, so that they do not crowd the others out of the history.
func (s *source) folded(tail []wire.Event) (count uint64) {
	spans, found := conversation.Abandoned(tail)
	if !found {
		spans = s.session.Abandoned
	}
	for _, span := range spans {
		count += span.Last - span.First + 1
	}
	return min(count, keptEvents/2)
}

// follow sends new events until ctx ends, or a rewind changes the history.
func (s *source) follow(ctx context.Context, after wire.Cursor) {
	follow := wire.Read{After: after, Follow: true}
	for again := ctx.Err() == nil; again; again = s.awaitChange(ctx) {
		for batch, err := range s.client.Events(ctx, s.current(ctx), follow) {
			if slices.ContainsFunc(batch, refolds) {
				return
			}
			if len(batch) > 0 {
				follow.After = batch[len(batch)-1].Cursor
				s.send(ctx, newEvents(batch))
			}
			if err != nil {
				s.send(ctx, readFailed{err})
			}
		}
	}
}

// current is where the session is now. One that it has left does not know the cursors given out since.
func (s *source) current(ctx context.Context) api.Target {
	session := *cmp.Or(s.reported.Load(), &s.session)
	if session.MovedTo != nil {
		if next, err := s.client.Successor(ctx, session); err == nil {
			session = next
		}
	}
	return api.Of(session)
}

// fetch reads until it succeeds, or ctx ends.
func (s *source) fetch(ctx context.Context, read wire.Read) []wire.Event {
	for {
		events, failure := readAll(ctx, s.client, api.Of(s.session), read)
		if failure == nil {
			return events
		}
		s.send(ctx, readFailed{failure})
		if !s.awaitChange(ctx) {
			return nil
		}
	}
}

func (s *source) awaitChange(ctx context.Context) bool {
	select {
	case <-s.changed:
		return true
	case <-ctx.Done():
		return false
	}
}

func readAll(ctx context.Context, c *ops.Client, target api.Target, read wire.Read) (events []wire.Event, failure error) {
	held := 0
	for batch, err := range c.Events(ctx, target, read) {
		events, held = hold(events, held, batch)
		failure = err
	}
	return events, failure
}

// readFirst reads the first count events after a cursor, and no more of the journal.
func readFirst(ctx context.Context, c *ops.Client, target api.Target, after wire.Cursor, count int) (events []wire.Event, err error) {
	held := 0
	for batch, err := range c.Events(ctx, target, wire.Read{After: after}) {
		events, held = append(events, batch...), held+memorySize(batch...)
		if err != nil || len(events) >= count || held > maxHeld/4 {
			return events[:min(len(events), count)], err
		}
	}
	return events, nil
}

// maxHeld bounds the memory that a view spends on one session's events, whatever its host sends.
const maxHeld = 128 << 20

// hold adds a batch to events, which take held bytes. Past maxHeld it lets go of the older half, but for the requests in keep.
func hold(events []wire.Event, held int, batch []wire.Event, keep ...wire.Event) ([]wire.Event, int) {
	events, held = append(events, batch...), held+memorySize(batch...)
	if held <= maxHeld {
		return events, held
	}
	for held > maxHeld/2 && len(events) > 1 {
		events, held = events[1:], held-memorySize(events[0])
	}
	keep = slices.DeleteFunc(slices.Clone(keep), func(e wire.Event) bool { return e.Seq >= events[0].Seq })
	if memorySize(keep...) > maxHeld/4 {
		keep = nil
	}
	return slices.Concat(keep, events), held + memorySize(keep...)
}

func memorySize(events ...wire.Event) (bytes int) {
	const decoded = 512
	for _, event := range events {
		text := event.Text
		event.Text = ""
		rest, _ := wire.Marshal(event)
		bytes += decoded + len(text) + len(rest)
	}
	return bytes
}
