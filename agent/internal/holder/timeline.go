package holder

import (
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxJumps bounds the rewinds that are remembered. What an older one abandoned is shown again.
const maxJumps = 1000

// timeline is the part of the state that rewinds keep. What it points to is replaced, and never changed.
type timeline struct {
	// Inherited is the last event that a fork or an adoption brought along.
	Inherited uint64 `json:"inherited,omitempty"`
	// Jumps are the rewinds of the conversation, oldest first.
	Jumps []jump `json:"jumps,omitempty"`
	// Intent is the rewind that is on disk and not yet done. Whichever holder finds it finishes it.
	Intent *rewindIntent `json:"rewindIntent,omitempty"`
	// Rewinds counts all, and LastRewind is the one that an undo takes back.
	Rewinds    int         `json:"rewinds,omitempty"`
	LastRewind *pastRewind `json:"lastRewind,omitempty"`
	thread
}

// thread is what the holder knows of the provider's conversation, besides its id.
type thread struct {
	// Blank says that a rewind has emptied it, so it has no transcript and lacks nothing.
	Blank bool `json:"blank,omitempty"`
	// SpentElsewhere is the part of the session's cost that is not in its running total.
	SpentElsewhere float64 `json:"spentElsewhere,omitempty"`
	// Untold is a rewind's note for the model, and MovesTold counts the session's moves that the model knows of.
	Untold    string `json:"untold,omitempty"`
	MovesTold int    `json:"movesTold,omitempty"`
}

// point is a place in a session's history: just after an event, and after a turn.
type point struct {
	Seq  uint64 `json:"seq"`
	Turn int    `json:"turn"`
}

// jump says that the conversation went on from To, where it had reached From.
type jump struct {
	From point `json:"from"`
	To   point `json:"to"`
}

// moment is a state that a session can return to.
type moment struct {
	point
	Time time.Time `json:"time"`
	// Snapshot is empty if the files stay as they are.
	Snapshot     checkpoint.ID `json:"snapshot,omitempty"`
	Conversation string        `json:"conversation,omitempty"`
	thread
	// Cost is the session's by then.
	Cost float64 `json:"cost,omitempty"`
}

// pastRewind is a rewind that is done.
type pastRewind struct {
	ID      string       `json:"id"`
	Rewound wire.Rewound `json:"rewound"`
	Before  moment       `json:"before"`
}

// abandoned gives the events and the turns that are not part of the conversation now. It walks back from the end,
// following each jump that it meets, so a jump that a later one has passed over counts for nothing.
func (t *timeline) abandoned() (events, turns wire.Spans) {
	at := ^uint64(0)
	for _, j := range slices.Backward(t.Jumps) {
		if j.From.Seq >= at {
			continue
		}
		if j.To.Seq < j.From.Seq {
			events = append(events, wire.Span{First: j.To.Seq + 1, Last: j.From.Seq})
		}
		if j.To.Turn < j.From.Turn {
			turns = append(turns, wire.Span{First: uint64(j.To.Turn) + 1, Last: uint64(j.From.Turn)})
		}
		at = j.To.Seq
	}
	slices.Reverse(events)
	slices.Reverse(turns)
	return events, turns
}

func (t *timeline) addJump(j jump) {
	t.Jumps = slices.Concat(t.Jumps[max(0, len(t.Jumps)+1-maxJumps):], []jump{j})
}

func (t *timeline) endRewind(done pastRewind) {
	t.Intent, t.LastRewind, t.Rewinds = nil, &done, t.Rewinds+1
}

// describeTimeline puts the timeline into a session's published fields.
func (t *timeline) describeTimeline(session *wire.Session) {
	session.Abandoned, _ = t.abandoned()
	session.Rewinds = t.Rewinds
}

// forgetUndoSnapshot keeps an undo away from the files.
func (t *timeline) forgetUndoSnapshot() {
	if t.LastRewind != nil {
		t.LastRewind = new(*t.LastRewind)
		t.LastRewind.Before.Snapshot = ""
	}
}
