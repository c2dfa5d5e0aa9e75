package conversation

import (
	"slices"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Abandoned gives the events that rewinds have taken out of the conversation by the end of events. A rewind comes
// after all that it abandons, so the end of a journal is enough to fold that end.
func Abandoned(events []wire.Event) (spans wire.Spans, found bool) {
	for _, e := range slices.Backward(events) {
		if e.Kind == wire.KindRewind && e.Rewound != nil {
			return e.Rewound.Abandoned, true
		}
	}
	return nil, false
}

// addAbandoned follows the prompts, calls and requests that an abandoned event opens or closes, and shows nothing of it.
func (m *Model) addAbandoned(e wire.Event) []Change {
	m.changes = nil
	if last := len(m.waiting) - 1; last >= 0 && !m.Abandoned.Has(m.waiting[last].event.Seq) {
		m.placeAdoptedPromptBefore(e)
	}
	m.endBlock()
	shown, todos := m.changes, m.todos
	m.add(e)
	m.block, m.todos = nil, todos
	return shown
}

// addRewind tells of a rewind, and of what it could not take back.
func (m *Model) addRewind(e wire.Event) {
	m.endBlock()
	if e.Rewound == nil {
		m.addNotice(noticeOf(e))
		return
	}
	m.addNotice(&Notice{origin: origin{e}, Level: Success, Title: e.Rewound.Summary()})
	for _, caveat := range e.Rewound.Caveats {
		m.addNotice(&Notice{origin: origin{e}, Level: Warning, Title: caveat})
	}
}
