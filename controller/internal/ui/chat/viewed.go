package chat

import (
	"context"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// lastMarkTimeout is how long a detach waits for the host to note how far the user has read.
const lastMarkTimeout = 300 * time.Millisecond

// viewedState tracks how far the user has read, and how much of that the host knows.
type viewedState struct {
	// latest is the last event that the chat has, and marked the last that the host was told of.
	latest, marked uint64
	// opened says that the host has been told since the chat got the keys.
	opened bool
	// away says that the terminal has reported losing the focus.
	away bool
	// sending says that a mark is on its way, and unsupported that the host keeps none.
	sending, unsupported bool
}

// note leaves out a paired device's commands, since each mark from such a device adds one.
func (v *viewedState) note(e wire.Event) {
	if e.Kind != wire.KindCommand {
		v.latest = max(v.latest, e.Seq)
	}
}

// startNewAfter puts the rule for what is new behind the last event that was read. Without one, there is no rule.
func (m *model) startNewAfter(viewed *wire.Viewed) {
	if viewed != nil {
		m.viewed.marked = max(m.viewed.marked, viewed.Seq)
	}
	m.marks.NewAfter = m.viewed.marked
}

// endNewAt keeps the rule from standing before events that arrive while the user watches.
func (m *model) endNewAt(events []wire.Event) {
	if len(events) > 0 && m.marks.NewAfter > 0 {
		m.marks.NewUntil = events[len(events)-1].Seq
	}
}

// shouldMark reports whether the user has had events on screen that the host does not know to be read.
func (m *model) shouldMark() bool {
	v := m.viewed
	reading := !m.passive && !v.away && m.phase == following && (m.pane == nil || m.pane.atEnd())
	known := v.latest <= v.marked || m.session.Viewed != nil && v.latest <= m.session.Viewed.Seq
	return reading && !known && !v.unsupported && m.host.Contact == api.Connected && m.may(permit.Answer)
}

// markViewedAtRest marks when the chat opens and whenever the provider waits, so a streaming reply causes no calls.
func (m *model) markViewedAtRest() {
	atRest := m.feed.Began().IsZero() && !m.working() && len(m.outbox) == 0
	if !m.viewed.sending && (!m.viewed.opened || atRest || m.request != nil) {
		m.markViewed()
	}
}

// markViewed tells the host how far the user has read. A mark that is lost is made up for by the next.
func (m *model) markViewed() {
	if !m.shouldMark() {
		return
	}
	v := &m.viewed
	v.marked, v.opened, v.sending = v.latest, true, true
	ctx, c, on, seq := m.ctx, m.client, ops.On(m.session), v.latest
	m.loop.Start(func() loop.Outcome {
		_, err := c.MarkViewed(ctx, on, seq)
		return func() { v.sending, v.unsupported = false, wire.CodeOf(err) == wire.CodeUnsupported }
	})
}

// markViewedAtExit is markViewed once the loop has ended. It repeats a mark that may not have left.
func (m *model) markViewedAtExit() {
	if m.viewed.sending {
		m.viewed.marked = 0
	}
	if m.shouldMark() {
		ctx, cancel := context.WithTimeout(m.ctx, lastMarkTimeout)
		defer cancel()
		_, _ = m.client.MarkViewed(ctx, ops.On(m.session), m.viewed.latest)
	}
}
