package share

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestMarkingAsViewedNeedsTheScopeAnswer(t *testing.T) {
	for _, row := range []struct {
		grant   Grant
		change  wire.TabChange
		allowed bool
	}{
		{Grant{Scope: Watch}, wire.TabChange{Viewed: 7}, false},
		{Grant{Scope: Answer}, wire.TabChange{Viewed: 7}, true},
		{Grant{Scope: Answer}, wire.TabChange{Viewed: 7, Closed: new(true)}, false},
	} {
		if err := row.grant.allows(wire.Call{Op: wire.OpTab, Session: "s", Tab: &row.change}); (err == nil) != row.allowed {
			t.Errorf("%s with %+v: %v", row.grant.Scope, row.change, err)
		}
	}
}
