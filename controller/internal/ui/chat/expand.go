package chat

import (
	"maps"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/wire"
)

// expand offers the tool calls, to show one whole. A pane does that in place; a scrollback cannot change, so there it is printed again.
func (m *model) expand(string) {
	calls, show := m.feed.Calls(), m.printCall
	selected := len(calls) - 1
	if m.pane != nil {
		calls, selected = m.pane.callsAroundScreen()
		show = m.pane.toggleCall
	}
	m.markTyping()
	switch len(calls) {
	case 0:
		m.warn("No tool call has ended yet.")
	case 1:
		show(calls[0])
	default:
		m.menu = &menu{title: "Show which tool call in full?", selected: selected}
		for _, call := range calls {
			o := option{label: look.Clip(call.Title, m.width-16), choose: func() { show(call) }}
			if m.marks.Expanded[call.Seq] {
				o.note = "collapse"
			}
			m.menu.options = append(m.menu.options, o)
		}
	}
}

// printCall reads the call from the host again, so that the chat need not keep every output.
func (m *model) printCall(call transcript.Call) {
	if m.offline() {
		m.warn("Cannot read it now: there is no link to the host.")
		return
	}
	ctx, c, target, width, done := m.ctx, m.client, api.Of(m.session), m.width, m.announce("Reading")
	m.loop.Start(func() loop.Outcome {
		events, err := readAll(ctx, c, target, wire.Read{Until: call.Cursor, Tail: new(uint64(1))})
		var lines []string
		if at := slices.IndexFunc(events, func(e wire.Event) bool { return e.Seq == call.Seq }); at >= 0 {
			lines = transcript.Expanded(events[at], width)
		}
		return func() {
			if done(err); lines != nil {
				m.print(append([]string{""}, lines...))
			} else if err == nil {
				m.warn("That call is no longer in the journal.")
			}
		}
	})
}

// callsAroundScreen lists the calls of what the pane shows, and selects the last that begins above the screen's end.
func (p *Pane) callsAroundScreen() (calls []transcript.Call, selected int) {
	w := p.shown()
	calls = w.feed.Calls()
	for i, call := range calls {
		if w.feed.LineOf(transcript.Position{Seq: call.Seq}) < p.topLine()+p.room {
			selected = i
		}
	}
	return calls, selected
}

// toggleCall expands a call and scrolls to its start, or collapses it.
func (p *Pane) toggleCall(call transcript.Call) {
	// A window that is being laid out off the loop may be reading the old map.
	expanded := map[uint64]bool{}
	maps.Copy(expanded, p.m.marks.Expanded)
	expanded[call.Seq] = !expanded[call.Seq]
	p.m.marks.Expanded = expanded
	p.layOut()
	p.scrollTo(p.shown().feed.LineOf(transcript.Position{Seq: call.Seq}))
}
