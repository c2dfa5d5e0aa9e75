package manage

import (
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/rewind"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Rewind asks for a turn to take a session back to.
func (a *Actions) Rewind(s wire.Session) { a.RewindTo(s, rewind.LastButOne) }

// RewindTo is Rewind that starts at a turn.
func (a *Actions) RewindTo(s wire.Session, turn int) {
	a.dialog = &dialog{own: rewind.Open(a.Loop, a.Client, s, turn)}
}
