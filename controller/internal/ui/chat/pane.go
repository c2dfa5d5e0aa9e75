package chat

import (
	"context"
	"io"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// pageEvents is how much history a pane reads at a time.
	pageEvents = 2000
	// pageMargin is how near its first line a pane is scrolled before it reads the page above.
	pageMargin = 200
	// keptEvents is how many a pane holds before it lets go of all but a page.
	keptEvents = 10 * pageEvents
)

// Pane is the chat as a part of a larger screen, with a scrollback of its own.
// Drawing and scrolling cost the same however long the journal is.
type Pane struct {
	m      *model
	source *source
	stop   context.CancelFunc

	// events are those of the model's feed, kept for another width.
	events []wire.Event
	// held is the memory that they take.
	held int
	// lines are finished: those of earlier pages, then those of events.
	lines []string
	// first is the oldest event among lines.
	first wire.Event
	// layout counts the times that lines were made anew, and paging says that a page is on its way.
	layout int
	paging bool
	// end is the number of the line below the last one shown, or zero to follow the newest.
	end int
	// room is how many lines were last shown.
	room int
}

// NewPane starts reading a session. The pane is passive until it is focused.
func NewPane(l *loop.Loop, c *ops.Client, status ops.Status, draft Draft, detachKey termview.Key) *Pane {
	p := &Pane{m: newModel(l, c, status.Session, io.Discard), source: newSource(c.Quiet(), status.Session, pageEvents)}
	p.m.inPane, p.m.passive, p.m.unprinted = true, true, nil
	p.m.detachKey = detachKey
	p.m.resize(0, 0)
	p.m.restore(draft)
	p.SetStatus(status)
	ctx, stop := context.WithCancel(l.Context())
	p.stop = stop
	l.Go(func() { p.source.read(ctx) })
	l.Go(func() { p.source.forward(ctx, l, p.handle) })
	return p
}

// Close stops the reading. Commands that are on their way go on.
func (p *Pane) Close() { p.stop() }

// Busy reports whether a command is on its way.
func (p *Pane) Busy() bool { return p.m.calls > 0 }

// Draft gives what would be lost with the pane.
func (p *Pane) Draft() Draft { return p.m.draft() }

// SetStatus tells the pane of its session and host.
func (p *Pane) SetStatus(status ops.Status) {
	p.m.setStatus(status)
	p.source.observe(status)
}

// Focus says whether the pane gets keys. A request then waits for SettleTime again before it takes one.
func (p *Pane) Focus(focused bool) {
	if p.m.passive != focused {
		return
	}
	p.m.passive, p.m.menu, p.m.lastKey, p.end = !focused, nil, "", 0
	if r := p.m.request; r != nil {
		r.focused, r.since = false, time.Time{}
	}
}

// Input takes a key or a paste, and reports whether the user asked to leave.
func (p *Pane) Input(msg tea.Msg) (leave bool) {
	sent := len(p.m.outbox)
	if p.m.handle(msg); len(p.m.outbox) > sent {
		p.end = 0
	}
	leave, p.m.leaving = p.m.leaving, false
	return leave
}

func (p *Pane) handle(msg tea.Msg) {
	switch msg := msg.(type) {
	case journalTail:
		p.events = msg
	case history:
		if p.end > 0 {
			// The tail is the history's end, so what is on screen stays there.
			below := len(p.lines) + len(p.unfinished()) - p.end
			defer func() {
				p.Proceed(false)
				p.Scroll(-below)
			}()
		}
		p.events, p.held = slices.Clone(msg), memorySize(msg...)
		p.reset()
	case newEvents:
		all := len(p.events) + len(msg)
		if p.events, p.held = hold(p.events, p.held, msg, p.m.feed.Requests()...); len(p.events) < all {
			defer p.layOut()
		}
	}
	p.m.handle(msg)
	if feed := p.m.feed; len(p.events) > keptEvents && p.end == 0 && feed.Began().IsZero() && len(feed.Requests())+len(feed.Waiting()) == 0 {
		p.events = slices.Clone(p.events[len(p.events)-pageEvents:])
		p.held = memorySize(p.events...)
		p.layOut()
	}
}

func (p *Pane) reset() {
	p.lines, p.end, p.first, p.m.provisional = nil, 0, wire.Event{}, nil
	if p.layout++; len(p.events) > 0 {
		p.first = p.events[0]
	}
	if r := p.m.request; r != nil {
		r.above = false
	}
}

// Resize gives the pane its columns and rows.
func (p *Pane) Resize(width, height int) {
	m, before := p.m, p.m.width
	if width == m.width && height == m.rows() {
		return
	}
	if m.resize(width+1, height+1); m.width != before {
		p.layOut()
	}
}

func (p *Pane) layOut() {
	p.reset()
	p.m.feed = &transcript.Feed{Width: p.m.width}
	for _, e := range p.events {
		p.m.feed.Add(e)
	}
}

// Proceed starts whatever the pane's state calls for. One that is not shown sets no timer.
func (p *Pane) Proceed(shown bool) {
	m := p.m
	m.collect()
	m.present()
	if m.dispatch(); shown {
		m.tick()
	}
	p.lines, m.unprinted = append(p.lines, m.unprinted...), nil
}

// Scroll moves by some lines, down if there are more than zero.
func (p *Pane) Scroll(by int) {
	total := len(p.lines) + len(p.unfinished())
	if p.end == 0 {
		p.end = total
	}
	p.end = max(p.end+by, p.room, 1)
	if p.end-p.room < pageMargin && by < 0 {
		p.page()
	}
	if p.end >= total {
		p.end = 0
	}
}

func (p *Pane) unfinished() []string { return slices.Concat(p.m.provisional, p.m.feed.Live()) }

// page reads the events before the first, and lays them out off the loop.
func (p *Pane) page() {
	m := p.m
	if p.paging || m.phase != following || p.first.Seq <= 1 || m.offline() {
		return
	}
	p.paging = true
	ctx, c, target, first, layout, feed := m.ctx, m.client, api.Of(m.session), p.first, p.layout, &transcript.Feed{Width: m.width}
	m.loop.Start(func() loop.Outcome {
		events, err := readAll(ctx, c, target, wire.Read{Until: first.Cursor, Tail: new(uint64(pageEvents))})
		events = slices.DeleteFunc(events, func(e wire.Event) bool { return e.Seq >= first.Seq })
		// A page that starts with a prompt splits no turn from the page above it.
		if at := slices.IndexFunc(events, func(e wire.Event) bool { return e.Kind == wire.KindPrompt }); at > 0 && events[0].Seq > 1 {
			events = events[at:]
		}
		for _, e := range events {
			feed.Add(e)
		}
		for _, e := range feed.Waiting() {
			feed.Append(transcript.Prompt(e, feed.Width))
		}
		feed.Flush()
		lines := feed.Take()
		return func() {
			if p.paging = false; err != nil || layout != p.layout || len(events) == 0 {
				m.report(err)
				return
			}
			if p.first, p.lines = events[0], append(lines, p.lines...); p.end > 0 {
				p.end += len(lines)
			}
		}
	})
}

// Frame gives exactly the pane's rows, with the controls at the bottom if it is focused.
func (p *Pane) Frame() look.Frame {
	m := p.m
	controls := m.controls().Within(m.rows())
	p.room = m.rows() - len(controls.Lines)
	live := p.unfinished()
	total := len(p.lines) + len(live)
	end := total
	if p.end > 0 {
		end = min(p.end, total)
	}
	var f look.Frame
	for i := max(end-p.room, 0); i < end; i++ {
		if i < len(p.lines) {
			f.Add(p.lines[i])
		} else {
			f.Add(live[i-len(p.lines)])
		}
	}
	switch {
	case len(f.Lines) > 0 && end < total:
		f.Lines[len(f.Lines)-1] = look.Accent.On("↓ " + plain.Count(total-end+1, "more line"))
	case total == 0 && p.room > 0 && m.phase == following:
		f.Add(look.Faint.On("Nothing has been said yet."))
	case total == 0 && p.room > 0 && !m.offline():
		f.Add(look.Faint.On("Reading…"))
	}
	if !m.passive {
		f.Add(make([]string, p.room-len(f.Lines))...)
	}
	f.Join(controls)
	return f
}
