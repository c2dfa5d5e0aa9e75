package conversation

import (
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestAbandonedTurnsAreFoldedAwayUntilAnUndo(t *testing.T) {
	begin := func(id string) []wire.Event {
		return []wire.Event{delivery(id, wire.StateAccepted), turn(wire.StateStarted), text(id, "reply to "+id)}
	}
	rewind := func(first, last int) wire.Event {
		return wire.Event{Kind: wire.KindRewind, Rewound: &wire.Rewound{Conversation: true, Abandoned: wire.Spans{{First: uint64(first), Last: uint64(last)}}}}
	}
	shown := func(events []wire.Event) (said, waiting []string) {
		var m Model
		m.Abandoned, _ = Abandoned(events)
		for i, e := range events {
			e.Seq = uint64(i + 1)
			for _, change := range m.Add(e) {
				switch c := change.(type) {
				case PromptPlaced:
					said = append(said, c.Prompt.Text)
				case TextAdded:
					said = append(said, c.Text)
				}
			}
		}
		for _, prompt := range m.Waiting() {
			waiting = append(waiting, prompt.ID)
		}
		return said, waiting
	}
	// The second prompt was queued during the turn that is kept, and the third still waits.
	events := slices.Concat(queued("a"), begin("a"), queued("b"), []wire.Event{turn(wire.StateCompleted)})
	kept := len(events)
	events = slices.Concat(events, begin("b"), queued("c"), []wire.Event{turn(wire.StateCompleted)})
	events = append(events, rewind(kept+1, len(events)))
	if said, waiting := shown(events); !slices.Equal(said, []string{"a", "reply to a"}) || !slices.Equal(waiting, []string{"c"}) {
		t.Errorf("after the rewind it shows %q, and %q wait", said, waiting)
	}
	events = append(events, rewind(len(events), len(events)))
	if said, _ := shown(events); !slices.Equal(said, []string{"a", "reply to a", "b", "reply to b"}) {
		t.Errorf("after the undo it shows %q", said)
	}
}
