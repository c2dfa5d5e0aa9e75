//go:build unix

package holder

import (
	"math"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestViewedOnlyMovesForwardAndOutlastsAReboot(t *testing.T) {
	r := newRig(t)
	r.queuePrompts("a")
	r.plays(wire.StateCompleted)
	text := r.journaled(wire.KindText)[0]
	want(t, "before any look", r.published().Viewed, nil)

	r.ok(wire.Call{Op: wire.OpTab, ID: "forward", Tab: &wire.TabChange{Viewed: text.Seq}})
	r.ok(wire.Call{Op: wire.OpTab, ID: "back", Tab: &wire.TabChange{Viewed: 1}})
	r.reboot()
	want(t, "the mark", *r.published().Viewed, wire.Viewed{Seq: text.Seq, Time: text.Time})

	r.ok(wire.Call{Op: wire.OpTab, ID: "beyond", Tab: &wire.TabChange{Viewed: math.MaxUint64}})
	want(t, "a mark past the end", r.published().Viewed.Seq, r.journal.Last())
}

func TestDismissingNewsCountsAsViewing(t *testing.T) {
	r := newRig(t)
	r.queuePrompts("a")
	r.plays(wire.StateFailed)
	r.ok(wire.Call{Op: wire.OpTab, ID: "stale", Tab: &wire.TabChange{Seen: "other news"}})
	want(t, "after other news", r.published().Viewed, nil)
	r.ok(wire.Call{Op: wire.OpTab, ID: "seen", Tab: &wire.TabChange{Seen: r.published().News.ID}})
	want(t, "the mark", r.published().Viewed.Seq, r.journaled(wire.KindTurn)[1].Seq)
}
