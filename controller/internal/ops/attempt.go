package ops

import (
	"cmp"

	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Attempt keeps a command's id for as long as its outcome is unknown, so that
// a user who tries again cannot make it take effect twice. The zero value is ready to use.
type Attempt struct {
	ID string
	// Unknown says that an earlier try with this id may have taken effect.
	Unknown bool
}

// Begin returns the id for the next try.
func (a *Attempt) Begin() string {
	a.ID = cmp.Or(a.ID, client.NewID())
	return a.ID
}

// End records a try's error. It drops the id once the host has reported the command's outcome.
func (a *Attempt) End(err error) {
	if wire.CodeOf(err) == wire.CodeOutcomeUnknown || a.Unknown && err != nil && !client.Conclusive(err) {
		a.Unknown = true
		return
	}
	*a = Attempt{}
}
