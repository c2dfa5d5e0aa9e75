package manage

import (
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/land"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Land asks how to land a session's work.
func (a *Actions) Land(s wire.Session) { a.LandThen(s, nil) }

// LandThen is Land that calls then once the user has seen the work landed.
func (a *Actions) LandThen(s wire.Session, then func()) {
	d := land.Open(a.Loop, a.Client, s, func(notice string) { a.Notice = notice })
	d.Then, a.dialog = then, &dialog{own: d}
}
