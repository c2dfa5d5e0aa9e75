package holder

import (
	"log"
	"math"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/racecheck"
	"orca-ctl.invalid/orca-ctl/wire"
)

// checkAttempts bounds how often a holder starts the check of one turn, if its process dies without a result.
const checkAttempts = 3

// timeTurn is called when an event has joined the batch. It sums up the turns of a session in a race.
func (h *holder) timeTurn(event wire.Event) {
	if h.record.Session.Race == nil || event.Kind != wire.KindTurn {
		return
	}
	s := &h.state
	if s.dirty = true; event.State == wire.StateStarted {
		s.TurnBegan = event.Time
		return
	}
	// A holder that takes over after a crash does not know when the turn ended.
	if !s.TurnBegan.IsZero() && h.run != nil && !h.run.orphan {
		s.Turns.Took += max(event.Time.Sub(s.TurnBegan), 0)
	}
	_, end := h.snapshot()
	s.Turns.LastEnd, s.Turns.LastState, s.TurnBegan = end.Seq+uint64(len(h.batch.Events)), event.State, time.Time{}
}

// startCheck is called once the record has been written. It starts the race's check if that may have become due.
func (h *holder) startCheck() {
	run := h.run
	switch {
	case run == nil || run.orphan || run.stopping || run.exit != nil:
		return
	case !racecheck.Wanted(&h.record):
		run.checkStarted = false
		return
	case run.checkStarted && run.checkedTurn == h.record.Turns.LastEnd:
		return
	}
	run.checkStarted, run.checkedTurn = true, h.record.Turns.LastEnd
	go func() {
		for range checkAttempts {
			view, _ := h.snapshot()
			if run.family.Root.Gone() || !racecheck.Due(h.folder, &view.record) {
				return
			}
			// The process keeps to the check's time limit itself, and ends with the run's family.
			if err := proc.RunWithin(racecheck.Command(h.agent, h.folder, run.env), math.MaxInt64, killTimeout); err != nil {
				log.Print("run the race's check: ", err)
			}
		}
	}()
}
