package wire

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// CapTurns allows listing a session's turns, and Call.Turns.
const CapTurns Capability = "turns"

// OpTurns gives the Session and its Turns.
const OpTurns Op = "turns"

const (
	// CodeTurnNotFound says that a session has no turn with a number.
	CodeTurnNotFound Code = "turn_not_found"
	// CodeNoCheckpoint says that the host has no snapshot of the workspace at a turn's start or end.
	CodeNoCheckpoint Code = "no_checkpoint"
)

// MaxTurnPrompt bounds Turn.Prompt.
const MaxTurnPrompt = 500

// Turn is one turn of a session.
type Turn struct {
	// Number counts from 1, and is never used again.
	Number int `json:"number"`
	// ID and Prompt are the id and the beginning of the prompt that began it, if one did.
	ID string `json:"id"`
	// State is StateStarted while it runs, and then StateCompleted, StateFailed or StateInterrupted.
	State  State  `json:"state"`
	Prompt string `json:"prompt"`
	// Time is when it began.
	Time  time.Time `json:"time"`
	Ended time.Time `json:"ended,omitzero"`
	// Seq is the number of the event that ended it or, while it runs, began it.
	Seq uint64 `json:"seq"`
	// Files, Added and Removed count the files and lines that differ between Start and End.
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Abandoned says that a rewind has taken it out of the conversation.
	Abandoned bool `json:"abandoned,omitempty"`
	// Start and End name the snapshots of the workspace. If the turn lacks one, NoCheckpoint says why.
	Start        string `json:"start,omitempty"`
	End          string `json:"end,omitempty"`
	NoCheckpoint string `json:"noCheckpoint,omitempty"`
	// LeftOut says, in a sentence for each reason, which files End lacks.
	LeftOut []string `json:"leftOut,omitempty"`
}

// NoCheckpointError is the refusal to use a snapshot that the turn lacks.
func (t Turn) NoCheckpointError() error {
	return Errorf(CodeNoCheckpoint, "turn %d has no checkpoint: %s", t.Number, cmp.Or(t.NoCheckpoint, "it is still being taken; try again"))
}

// FindTurn returns the turn with a number.
func FindTurn(turns []Turn, number int) (Turn, error) {
	if i := slices.IndexFunc(turns, func(t Turn) bool { return t.Number == number }); i >= 0 {
		return turns[i], nil
	}
	if len(turns) == 0 {
		return Turn{}, Errorf(CodeTurnNotFound, "the session has had no turn yet")
	}
	return Turn{}, Errorf(CodeTurnNotFound, "the session has no turn %d; its last is turn %d", number, turns[len(turns)-1].Number)
}

// TurnRange is the time from the start of the turn First to the end of the turn Last, or to now while that runs.
// A First of 0, the state before the first turn, is the same as 1.
type TurnRange struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// ParseTurnRange reads N or N..M.
func ParseTurnRange(text string) (*TurnRange, error) {
	first, last, isRange := strings.Cut(text, "..")
	if !isRange {
		last = first
	}
	from, fromErr := strconv.Atoi(first)
	to, toErr := strconv.Atoi(last)
	if fromErr != nil || toErr != nil {
		return nil, Errorf(CodeUsage, "%q names no turns; give a number such as 3, or a range such as 2..5", text)
	}
	turns := &TurnRange{from, to}
	return turns, turns.check()
}

func (r *TurnRange) check() error {
	if r != nil && (r.First < 0 || r.Last < max(r.First, 1)) {
		return Errorf(CodeUsage, "turns are numbered from 1, and a range names the earlier one first")
	}
	return nil
}
