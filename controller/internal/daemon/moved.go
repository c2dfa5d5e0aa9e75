package daemon

import "orca-ctl.invalid/orca-ctl/wire"

// hasMoved reports whether a name has found only what a session has left behind.
func hasMoved(found []wire.Session, word string) bool {
	return len(found) == 1 && found[0].MovedTo != nil && found[0].Name == word
}
