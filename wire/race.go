package wire

import (
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// MaxRaceEntries counts the sessions of one race.
	MaxRaceEntries = 16
	// MaxRaceName leaves room in a session's name for its provider and model.
	MaxRaceName = 40
	// MaxCheck bounds the text of a race's check.
	MaxCheck = 8 << 10
	// DefaultCheckTimeout is how long a check may run unless its race says otherwise.
	DefaultCheckTimeout = 30 * time.Minute
)

// Race is what the sessions of one race share.
type Race struct {
	Name string `json:"name"`
	// Entries is how many sessions it began with.
	Entries int `json:"entries"`
	// Check is shell text that the host runs in a session's folder after each turn.
	Check string `json:"check,omitempty"`
	// CheckSeconds is the check's time limit. Zero means DefaultCheckTimeout.
	CheckSeconds int `json:"checkSeconds,omitempty"`
}

func (r *Race) check() error {
	switch {
	case r == nil:
	case r.Name == "":
		return Errorf(CodeUsage, "the race has no name; give it one")
	case len(r.Name) > MaxRaceName:
		return Errorf(CodeTooLarge, "the race's name has %d bytes; use at most %d", len(r.Name), MaxRaceName)
	case r.Entries > MaxRaceEntries:
		return Errorf(CodeTooLarge, "the race has %d entries; use at most %d", r.Entries, MaxRaceEntries)
	case len(r.Check) > MaxCheck:
		return Errorf(CodeTooLarge, "the check is over the limit of %d KiB; put it in a script", MaxCheck>>10)
	case !utf8.ValidString(r.Check) || strings.Contains(r.Check, "\x00"):
		return Errorf(CodeUsage, "the check is not UTF-8 text; put it in a script")
	case r.CheckSeconds < 0:
		return Errorf(CodeUsage, "the check's time limit is negative; give one such as 10m")
	}
	return nil
}

// PlannedEntry is a session that a race is about to start, in a new worktree whose branch has the session's name.
type PlannedEntry struct {
	// ID is the command id of its start.
	ID       string  `json:"id"`
	Name     string  `json:"name"`
	Provider string  `json:"provider"`
	Options  Options `json:"options,omitzero"`
}

// EntryState is how far a session of a race has come.
type EntryState string

// The states of an entry.
const (
	EntryWorking  EntryState = "working"
	EntryChecking EntryState = "checking"
	EntryDone     EntryState = "done"
	// EntryUnchecked has a check that is due and cannot run.
	EntryUnchecked EntryState = "unchecked"
)

// Standing is where a session stands in its race.
type Standing struct {
	State EntryState `json:"state"`
	// Reason says why the state is EntryUnchecked.
	Reason string `json:"reason,omitempty"`
	// Turn is how the last turn ended. It is empty before the first has.
	Turn State `json:"turn,omitempty"`
	// Seconds sums the turns that have ended.
	Seconds float64 `json:"seconds"`
	// Check is nil unless the check has run on the outcome of the last turn.
	Check *CheckResult `json:"check,omitempty"`
}

// CheckResult is the outcome of a race's check.
type CheckResult struct {
	// ExitCode is 128 plus the number for a signal, and 124 past the time limit.
	ExitCode int     `json:"exitCode"`
	TimedOut bool    `json:"timedOut,omitempty"`
	Seconds  float64 `json:"seconds"`
	// Output is the end of all that it printed.
	Output string `json:"output"`
}
