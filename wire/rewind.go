package wire

import (
	"slices"
	"strconv"
)

// CapRewind allows taking a session back to the end of a turn, Start.At and Worktree.Fork.
const CapRewind Capability = "rewind"

// OpRewind carries a Rewind, and gives the Session and Rewound.
const OpRewind Op = "rewind"

// KindRewind is the event of a rewind or of its undoing. It has ID, Text and Rewound.
const KindRewind Kind = "rewind"

// CodeSessionBusy refuses what cannot be done while a turn or a background task runs.
const CodeSessionBusy Code = "session_busy"

// ReasonRewind is the Reason of the launch with which a live session goes on after a rewind.
const ReasonRewind = "rewind"

// Rewind asks for a session as it was earlier.
type Rewind struct {
	// To is the turn to whose end it goes back. 0 is the state before the first.
	To int `json:"to,omitempty"`
	// Undo goes back to just before the last rewind instead. It counts as a rewind itself.
	Undo             bool `json:"undo,omitempty"`
	FilesOnly        bool `json:"filesOnly,omitempty"`
	ConversationOnly bool `json:"conversationOnly,omitempty"`
}

func (r *Rewind) check() error {
	switch {
	case r == nil:
	case r.To < 0:
		return Errorf(CodeUsage, "turns are numbered from 1, and 0 is the state before the first")
	case r.FilesOnly && r.ConversationOnly:
		return Errorf(CodeUsage, "choose only the files or only the conversation, or neither for both")
	case r.Undo && *r != Rewind{Undo: true}:
		return Errorf(CodeUsage, "an undo takes back the whole of the last rewind; name no turn or part")
	}
	return nil
}

// Rewound is what a rewind has done.
type Rewound struct {
	To   int  `json:"to"`
	Undo bool `json:"undo,omitempty"`
	// Files and Conversation say which of the two it took back.
	Files        bool `json:"files"`
	Conversation bool `json:"conversation"`
	// Caveats tell the user what it could not take back, and what else they must know.
	Caveats []string `json:"caveats,omitempty"`
	// Abandoned is the session's from now on.
	Abandoned Spans `json:"abandoned,omitempty"`
}

// Summary says in one sentence what was done.
func (r *Rewound) Summary() string {
	if r.Undo {
		return "Went back to just before the last rewind."
	}
	what := "the files and the conversation"
	if !r.Files {
		what = "the conversation"
	} else if !r.Conversation {
		what = "the files"
	}
	return "Rewound " + what + " to " + EndOfTurn(r.To) + "."
}

// EndOfTurn words the moment that a turn's number stands for.
func EndOfTurn(number int) string {
	if number == 0 {
		return "before the first turn"
	}
	return "the end of turn " + strconv.Itoa(number)
}

// Span is the events from First to Last, by their numbers.
type Span struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Spans are in order, and do not overlap.
type Spans []Span

// Index finds the span that has the event with this number.
func (s Spans) Index(seq uint64) (at int, found bool) {
	return slices.BinarySearchFunc(s, seq, func(span Span, seq uint64) int {
		switch {
		case span.Last < seq:
			return -1
		case span.First > seq:
			return 1
		}
		return 0
	})
}

// Has reports whether a span has the event with this number.
func (s Spans) Has(seq uint64) bool {
	_, found := s.Index(seq)
	return found
}

// ForkFiles names the files that a fork's worktree starts with.
type ForkFiles struct {
	// Session is a session's full id.
	Session string `json:"session"`
	// At is a turn, as in Start. Without it they are the session's present files.
	At *int `json:"at,omitempty"`
}
