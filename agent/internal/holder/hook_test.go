package holder

import (
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestLateReportNeitherReopensATurnNorEndsTheNext(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	var order hookOrder
	for i, step := range []struct {
		report provider.HookReport
		holds  bool
	}{
		{provider.HookReport{Activity: wire.Working}, true},
		{provider.HookReport{Activity: wire.Idle}, true},
		{provider.HookReport{Activity: wire.Working, Since: at(10)}, false},
		{provider.HookReport{Activity: wire.Idle, Since: at(12)}, true},
		{provider.HookReport{Activity: wire.NeedsInput, Since: at(11)}, false},
		{provider.HookReport{Activity: wire.Working, Since: at(14)}, true},
		{provider.HookReport{Activity: wire.Idle}, true},
		{provider.HookReport{Activity: wire.Working, Prompt: "next"}, true},
		{provider.HookReport{Activity: wire.Idle, Since: at(16)}, false},
		{provider.HookReport{Activity: wire.Working}, true},
		{provider.HookReport{Activity: wire.Idle, Since: at(18)}, true}, // An interrupt, which only this report tells of.
	} {
		if holds := order.current(step.report, at(10+int64(i))); holds != step.holds {
			t.Errorf("report %d, %+v: holds is %v", i, step.report, holds)
		}
	}
}
