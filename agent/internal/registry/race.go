package registry

import (
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Turns sums up the turns of a session in a race.
type Turns struct {
	// LastEnd is the number of the event that ended the last one, and LastState how it ended.
	LastEnd   uint64     `json:"lastEnd,omitempty"`
	LastState wire.State `json:"lastState,omitempty"`
	// Took is the time of all that have ended.
	Took time.Duration `json:"took,omitempty"`
}

// Check is the path of the result of the session's latest check.
func (f Folder) Check() string { return f.file("check.json") }

// CheckLock is held by the process that runs the session's check.
func (f Folder) CheckLock() string { return f.file("check.lock") }
