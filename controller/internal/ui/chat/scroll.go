package chat

import (
	"context"
	"slices"
	"sort"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// pageMargin is how many lines from the edge of what it has a pane reads the next page.
	pageMargin = 200
	// windowHighlightBytes is highlightBytes for a window that is laid out off the loop.
	windowHighlightBytes = 256 << 10
	// linesAboveMatch is how much is shown of what led to a match.
	linesAboveMatch = 3
)

// window is a stretch of the journal, laid out.
type window struct {
	events []wire.Event
	feed   *transcript.Feed
	lines  []string
	// complete says that the journal had no later event when the window was read.
	complete bool
}

func (w *window) layOut(feed *transcript.Feed, highlightBytes int) {
	feed.AddAll(w.events, highlightBytes)
	feed.Flush()
	w.feed, w.lines = feed, feed.Take()
}

// windowRead is the reading of a window. One that is no longer the pane's is dropped when it ends.
type windowRead struct {
	cancel context.CancelFunc
	// jump says that it is for ShowEvent.
	jump bool
}

// ShowEvent scrolls to an event, however far back, and draws a rule before it. cursor is the event's own or the one
// just before it, and seq its number; a seq of zero stands for the cursor's own event. The pane may be new.
func (p *Pane) ShowEvent(seq uint64, cursor wire.Cursor) {
	m := p.m
	p.cancelRead()
	if events := p.live.events; m.phase == following && len(events) > 0 && seq >= events[0].Seq && seq > 0 && seq <= m.feed.Last() {
		p.past, m.marks.Found = nil, seq
		p.layOut()
		p.scrollToMatch()
		return
	}
	c, target := m.client, api.Of(m.session)
	p.readWindow(true, func(ctx context.Context) (*window, uint64, error) {
		before, err := readAll(ctx, c, target, wire.Read{Until: cursor, Tail: new(uint64(pageEvents))})
		if err != nil {
			return nil, 0, err
		}
		if seq == 0 && len(before) > 0 {
			seq = before[len(before)-1].Seq
		}
		after, err := readFirst(ctx, c, target, cursor, pageEvents)
		if len(before) > 0 {
			after = after[indexAfter(after, before[len(before)-1].Seq):]
		}
		return &window{events: append(fromPrompt(before), after...)}, seq, err
	})
}

func (p *Pane) scrollToMatch() {
	w := p.shown()
	line := slices.Index(w.lines, transcript.FoundRule(p.m.width))
	if line < 0 {
		line = w.feed.LineOf(transcript.Position{Seq: p.m.marks.Found})
	}
	p.scrollTo(line - linesAboveMatch)
}

// Scroll moves by some lines, down if there are more than zero.
func (p *Pane) Scroll(by int) {
	p.scrollTo(p.topLine() + by)
	w := p.shown()
	below := len(w.lines) - p.topLine() - p.room
	switch {
	case by < 0 && p.topLine() < pageMargin:
		p.readOlder()
	case by <= 0:
	case p.past == nil && !p.scrolled, w.complete && below <= 0:
		p.ScrollToEnd()
	case p.past != nil && !w.complete && below < pageMargin:
		p.readNewer()
	}
}

// ScrollToEnd makes the pane follow the newest events again.
func (p *Pane) ScrollToEnd() {
	p.cancelRead()
	p.past, p.scrolled = nil, false
}

func (p *Pane) atEnd() bool { return !p.scrolled && (p.reading == nil || !p.reading.jump) }

func (p *Pane) scrollTo(line int) {
	lastTop := max(p.lineCount()-p.room, 0)
	p.top = max(min(line, lastTop), 0)
	p.scrolled = p.past != nil || p.top < lastTop
}

func (p *Pane) shown() *window {
	if p.past != nil {
		return p.past
	}
	return &p.live
}

// unfinished gives the lines that follow those of the shown window.
func (p *Pane) unfinished() []string {
	if p.past != nil {
		return nil
	}
	return slices.Concat(p.m.provisional, p.m.feed.Live())
}

func (p *Pane) lineCount() int { return len(p.shown().lines) + len(p.unfinished()) }

// topLine is the first line on screen.
func (p *Pane) topLine() int { return p.topAmong(p.lineCount()) }

func (p *Pane) topAmong(lines int) int {
	lastTop := max(lines-p.room, 0)
	if p.scrolled {
		return min(p.top, lastTop)
	}
	return lastTop
}

func (p *Pane) place() transcript.Position { return p.shown().feed.PositionOf(p.topLine()) }

// keepingPlace replaces the shown lines, and keeps the same part of the conversation on screen.
func (p *Pane) keepingPlace(replace func()) {
	p.collect()
	place := p.place()
	replace()
	if p.collect(); p.scrolled {
		p.scrollTo(p.shown().feed.LineOf(place))
	}
}

// leavePast goes back to the live window once that has the place on screen, and some lines above it.
func (p *Pane) leavePast() {
	if p.past == nil || p.m.phase != following || len(p.live.events) == 0 {
		return
	}
	if line := p.live.feed.LineOf(p.place()); line >= pageMargin || p.live.events[0].Seq <= 1 {
		p.cancelRead()
		p.past = nil
		p.scrollTo(line)
	}
}

// readOlder reads the page above the shown window. Of that it keeps the screen and a page below.
func (p *Pane) readOlder() {
	m, w := p.m, p.shown()
	if p.reading != nil || m.phase != following || len(w.events) == 0 || w.events[0].Seq <= 1 || m.offline() {
		return
	}
	end := indexAfter(w.events, w.feed.PositionOf(p.topLine()+p.room+pageMargin).Seq) + pageEvents
	c, target, kept := m.client, api.Of(m.session), slices.Clone(w.events[:min(end, len(w.events))])
	p.readWindow(false, func(ctx context.Context) (*window, uint64, error) {
		older, err := readAll(ctx, c, target, wire.Read{Until: kept[0].Cursor, Tail: new(uint64(pageEvents))})
		if older = older[:indexAfter(older, kept[0].Seq-1)]; len(older) == 0 {
			return nil, 0, err
		}
		return &window{events: append(fromPrompt(older), kept...)}, 0, err
	})
}

// readNewer reads the page below the past window. Of that it keeps the screen and a page above.
func (p *Pane) readNewer() {
	m, w := p.m, p.past
	if p.reading != nil || m.offline() {
		return
	}
	start := indexAfter(w.events, w.feed.PositionOf(p.topLine()-pageMargin).Seq) - pageEvents
	c, target, kept := m.client, api.Of(m.session), slices.Clone(w.events)
	if start > 0 {
		kept = fromPrompt(kept[start:])
	}
	p.readWindow(false, func(ctx context.Context) (*window, uint64, error) {
		newer, err := readFirst(ctx, c, target, kept[len(kept)-1].Cursor, pageEvents)
		return &window{events: append(kept, newer...), complete: len(newer) == 0}, 0, err
	})
}

// readWindow reads a window and lays it out, both off the loop, and then shows it. For a jump, read also gives the event to go to.
func (p *Pane) readWindow(jump bool, read func(context.Context) (w *window, found uint64, err error)) {
	m, feed := p.m, p.m.newFeed()
	ctx, cancel := context.WithCancel(m.ctx)
	this, marks := &windowRead{cancel, jump}, m.marks
	p.reading = this
	m.loop.Start(func() loop.Outcome {
		defer cancel()
		w, found, err := read(ctx)
		usable := err == nil && w != nil && len(w.events) > 0
		if jump {
			feed.Found = found
		}
		if usable {
			w.layOut(feed, windowHighlightBytes)
		}
		return func() {
			if p.reading != this {
				return
			}
			if p.reading = nil; !usable {
				m.report(err)
				return
			}
			if feed.Width != m.width || !marks.Equal(m.marks) {
				now := m.newFeed()
				now.Found = feed.Found
				w.layOut(now, highlightBytes)
			}
			p.showWindow(w, jump)
		}
	})
}

func (p *Pane) showWindow(w *window, jump bool) {
	if !jump {
		p.keepingPlace(func() { p.past, p.scrolled = w, true })
		return
	}
	// The live window needs the rule too, in case it has the match.
	p.past, p.m.marks.Found = nil, w.feed.Found
	p.layOut()
	p.past = w
	p.scrollToMatch()
}

func (p *Pane) cancelRead() {
	if p.reading != nil {
		p.reading.cancel()
		p.reading = nil
	}
}

// indexAfter gives the index of the first event behind the one with this number.
func indexAfter(events []wire.Event, seq uint64) int {
	return sort.Search(len(events), func(i int) bool { return events[i].Seq > seq })
}

// fromPrompt starts events at a prompt if one comes early, so that they begin in no reply or code block.
func fromPrompt(events []wire.Event) []wire.Event {
	early := events[:min(len(events), pageEvents)/2]
	if at := slices.IndexFunc(early, func(e wire.Event) bool { return e.Kind == wire.KindPrompt }); at > 0 && events[0].Seq > 1 {
		return events[at:]
	}
	return events
}
