package chat

import (
	"strconv"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/rewind"
	"orca-ctl.invalid/orca-ctl/wire"
)

// rewind opens the dialog, at the turn with this number if there is one.
func (m *model) rewind(number string) {
	turn, err := strconv.Atoi(number)
	switch {
	case number == "":
		turn = rewind.LastButOne
	case err != nil || turn < 0:
		m.warn("Give /rewind the number of a turn, or nothing for a list.")
		return
	}
	if !m.refuseOffline() {
		m.menu = &menu{own: rewind.Open(m.loop, m.client, m.session, turn)}
	}
}

// fold has the feeds from now on fold away what has been abandoned by the end of events.
func (m *model) fold(events []wire.Event) {
	if spans, found := conversation.Abandoned(events); found {
		m.marks.Abandoned = spans
	}
}

// refolds reports whether an event changes which turns are folded away.
func refolds(e wire.Event) bool { return e.Rewound != nil && e.Rewound.Conversation }
