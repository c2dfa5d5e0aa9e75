package holder

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestWhatChangesASessionIsAdmittedByID(t *testing.T) {
	for _, op := range wire.Ops() {
		handler, isCommand := commands[op]
		if want := op.Changes() && op != wire.OpRemove; Serves(op) && isCommand != want {
			t.Errorf("%s: it is among the commands: %v, want %v", op, isCommand, want)
		}
		if isCommand && ((handler.apply == nil) == (handler.ask == nil) || handlers[op] != nil) {
			t.Errorf("%s needs exactly one handler", op)
		}
	}
}

func TestTheHostsOwnOperationsAreNotPassedOn(t *testing.T) {
	for _, op := range []wire.Op{OpAwaitExit, OpReport, OpAddPeer, opSent, opLoggedIn} {
		if Serves(op) {
			t.Errorf("a gateway would pass on %s", op)
		}
	}
}
