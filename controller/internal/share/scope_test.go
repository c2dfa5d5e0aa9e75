package share

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestEveryOperationHasARule(t *testing.T) {
	for _, op := range wire.Ops() {
		if _, ruled := rules[op]; ruled == (op == wire.OpUninstall) {
			t.Errorf("%s has a rule: %v; say in scope.go who may call it", op, ruled)
		}
		if rule, ruled := rules[op]; ruled && op.Changes() && rule.scope == Watch {
			t.Errorf("%s changes a session, and a watcher may call it", op)
		}
	}
}
