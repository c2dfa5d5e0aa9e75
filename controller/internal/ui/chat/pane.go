package chat

import (
	"context"
	"io"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

const (
	// pageEvents is how much history a pane reads at a time.
	pageEvents = 2000
	// keptEvents is how many a pane holds before it lets go of all but a page.
	keptEvents = 10 * pageEvents
	// keptNotes bounds the outputs of the user's own commands that outlast a new layout.
	keptNotes = 20
)

// Pane is the chat as a part of a larger screen, with a scrollback of its own.
// Drawing and scrolling cost the same however long the journal is.
type Pane struct {
	m      *model
	source *source
	stop   context.CancelFunc

	// live is the end of the journal. Its feed is the model's, and held is the memory that its events take.
	live window
	held int
	// past, if set, is an earlier part of the journal, which is shown in place of live.
	past  *window
	notes []note

	// top is the first line on screen, if scrolled is set. Otherwise the pane follows the end.
	top      int
	scrolled bool
	// room is how many lines were last shown.
	room int
	// reading is the read of a window that is under way, or nil.
	reading *windowRead
}

// note is something of the chat's own that stands behind an event, and can be drawn again at another width.
type note struct {
	after uint64
	draw  func(width int) []string
}

// NewPane starts reading a session. The pane is passive until it is focused.
func NewPane(l *loop.Loop, c *ops.Client, status ops.Status, draft Draft, detachKey termview.Key) *Pane {
	p := newPane(l, c, status, draft, detachKey)
	ctx, stop := context.WithCancel(l.Context())
	p.stop = stop
	l.Go(func() { p.source.read(ctx) })
	l.Go(func() { p.source.forward(ctx, l, p.handle) })
	return p
}

func newPane(l *loop.Loop, c *ops.Client, status ops.Status, draft Draft, detachKey termview.Key) *Pane {
	p := &Pane{m: newModel(l, c, status.Session, io.Discard), source: newSource(c.Quiet(), status.Session, pageEvents)}
	p.m.pane, p.m.passive, p.m.unprinted = p, true, nil
	p.m.detachKey = detachKey
	p.m.resize(0, 0)
	p.m.restore(draft)
	p.collect()
	p.SetStatus(status)
	return p
}

// OnReview sets what /review does.
func (p *Pane) OnReview(open func()) { p.m.review = open }

// Close stops the reading. Commands that are on their way go on.
func (p *Pane) Close() { p.stop() }

// Busy reports whether a command is on its way.
func (p *Pane) Busy() bool { return p.m.calls > 0 || p.m.shell != nil }

// Draft gives what would be lost with the pane.
func (p *Pane) Draft() Draft { return p.m.draft() }

// SetStatus tells the pane of its session and host.
func (p *Pane) SetStatus(status ops.Status) {
	p.m.setStatus(status)
	p.source.observe(status)
}

// Focus says whether the pane gets keys. A request then waits for AnswerDelay again before it takes one.
func (p *Pane) Focus(focused bool) {
	if p.m.passive != focused {
		return
	}
	if focused {
		p.renewNewRule()
	} else {
		p.m.markViewed()
		p.ScrollToEnd()
	}
	p.m.passive, p.m.menu, p.m.lastKey, p.m.viewed.opened = !focused, nil, "", false
	if r := p.m.request; r != nil {
		r.focused, r.since = false, time.Time{}
	}
	for _, question := range p.m.questions {
		question.Input(nil) // Like any input that does not answer it, this starts its wait again.
	}
}

// SetAway says whether the terminal has lost the focus. What arrives meanwhile does not count as read.
func (p *Pane) SetAway(away bool) {
	switch was := p.m.viewed.away; {
	case away && !was:
		p.m.markViewed()
	case was && !away && !p.m.passive:
		p.renewNewRule()
	}
	p.m.viewed.away = away
}

// renewNewRule moves the rule to what has arrived since the pane last had the keys.
func (p *Pane) renewNewRule() {
	m, before := p.m, p.m.marks
	if m.phase != following {
		return
	}
	m.startNewAfter(m.session.Viewed)
	if m.endNewAt(p.live.events); m.marks.NewAfter != before.NewAfter || m.marks.NewUntil != before.NewUntil {
		p.layOut()
	}
}

// Input takes a key or a paste, and reports whether the user asked to leave.
func (p *Pane) Input(msg tea.Msg) (leave bool) {
	m := p.m
	press, _ := msg.(tea.KeyPressMsg)
	name, hadDraft := press.String(), !m.composer.Empty()
	if !p.atEnd() && (name == "ctrl+end" || name == "end" && !hadDraft) {
		p.ScrollToEnd()
		return false
	}
	sent, printed := len(m.outbox), len(m.unprinted)
	if m.handle(msg); len(m.outbox) > sent || len(m.unprinted) > printed {
		p.ScrollToEnd()
	}
	leave, m.leaving = m.leaving, false
	return leave
}

func (p *Pane) handle(msg tea.Msg) {
	switch msg := msg.(type) {
	case journalTail:
		p.live.events = msg
	case history:
		p.keepingPlace(func() {
			p.live.events, p.held = slices.Clone(msg), memorySize(msg...)
			p.clearLive()
			p.m.handle(msg)
		})
		return
	case newEvents:
		all := len(p.live.events) + len(msg)
		if p.live.events, p.held = hold(p.live.events, p.held, msg, p.m.feed.Requests()...); len(p.live.events) < all {
			defer p.layOut()
		}
	}
	p.m.handle(msg)
	unfinished := !p.m.feed.Began().IsZero() || len(p.m.feed.Requests())+len(p.m.feed.Waiting()) > 0
	if events := p.live.events; len(events) > keptEvents && p.atEnd() && !unfinished {
		p.live.events = slices.Clone(events[len(events)-pageEvents:])
		p.held = memorySize(p.live.events...)
		p.layOut()
	}
}

func (p *Pane) clearLive() {
	p.live.lines, p.m.provisional, p.m.unprinted = nil, nil, nil
	if r := p.m.request; r != nil {
		r.above = false
	}
}

// collect takes the model's finished lines.
func (p *Pane) collect() {
	p.m.collect()
	p.live.feed, p.live.lines, p.m.unprinted = p.m.feed, append(p.live.lines, p.m.unprinted...), nil
}

// addNote prints lines that a new layout keeps.
func (p *Pane) addNote(draw func(width int) []string) {
	p.notes = append(p.notes[max(len(p.notes)+1-keptNotes, 0):], note{p.m.feed.Last(), draw})
	p.m.print(draw(p.m.width))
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

// layOut draws everything anew, for another width or other marks.
func (p *Pane) layOut() {
	m := p.m
	p.keepingPlace(func() {
		if p.past != nil {
			p.past.layOut(m.newFeed(), highlightBytes)
		}
		p.clearLive()
		m.feed = m.newFeed()
		events := p.live.events
		for _, n := range p.notes {
			if len(events) > 0 && n.after+1 < events[0].Seq {
				continue // It has left the window.
			}
			before := indexAfter(events, n.after)
			m.feed.AddAll(events[:before], highlightBytes)
			m.feed.Insert(n.draw(m.width))
			events = events[before:]
		}
		m.feed.AddAll(events, highlightBytes)
	})
}

// Proceed starts whatever the pane's state calls for. One that is not shown sets no timer.
func (p *Pane) Proceed(shown bool) {
	m := p.m
	m.present()
	p.collect()
	p.leavePast()
	m.markViewedAtRest()
	if m.dispatch(); shown {
		m.tick()
	}
}

// Frame gives exactly the pane's rows, with the controls at the bottom if it is focused.
func (p *Pane) Frame() look.Frame {
	m := p.m
	controls := m.controls().Within(m.rows())
	p.room = m.rows() - len(controls.Lines)
	finished, unfinished := p.shown().lines, p.unfinished()
	total := len(finished) + len(unfinished)
	top := p.topAmong(total)
	end := min(top+p.room, total)
	var f look.Frame
	for i := top; i < end; i++ {
		if i < len(finished) {
			f.Add(finished[i])
		} else {
			f.Add(unfinished[i-len(finished)])
		}
	}
	switch last := len(f.Lines) - 1; {
	case last >= 0 && p.past != nil:
		f.Lines[last] = p.moreBelow("more")
	case last >= 0 && end < total:
		f.Lines[last] = p.moreBelow(plain.Count(total-end+1, "more line"))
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

func (p *Pane) moreBelow(what string) string {
	return look.Flow(p.m.width, look.Accent.On("↓ "+what), p.m.key("End", "goes to the latest"))[0]
}
