package gateway

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestEveryOperationIsServed(t *testing.T) {
	for _, op := range wire.Ops() {
		if handlers[op] == nil && !holder.Serves(op) {
			t.Errorf("%s has no handler; add one to handlers.go, here or in the holder", op)
		}
	}
	for op := range handlers {
		if op.Capability() == "" {
			t.Errorf("%s is not declared in wire/op.go", op)
		}
	}
}
