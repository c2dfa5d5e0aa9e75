package holder

import (
	"cmp"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/changes"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// A provider has a handful of windows, with short names.
	maxWindows    = 16
	maxWindowName = 64
)

// meters is the part of the state that measures a session. Published records share its values, so they are replaced and never changed.
type meters struct {
	Context *wire.ContextUse `json:"context,omitempty"`
	Changes *wire.Changes    `json:"changes,omitempty"`
	Limits  []wire.Limit     `json:"limits,omitempty"`
	// LedgerDue and LastSaid are registry.Record's.
	LastSaid  string `json:"lastSaid,omitempty"`
	LedgerDue uint64 `json:"ledgerDue,omitempty"`
	// Turns is registry.Record's, and TurnBegan is when the current one did.
	Turns     registry.Turns `json:"raceTurns,omitzero"`
	TurnBegan time.Time      `json:"turnBegan,omitzero"`
}

func (m *meters) describeMeters(record *registry.Record) {
	session := &record.Session
	session.Context, session.Changes, session.Limits = m.Context, m.Changes, m.Limits
	record.LedgerDue, record.LastSaid, record.Turns = m.LedgerDue, m.LastSaid, m.Turns
}

func (s sink) Meter(reading provider.Reading) {
	if reading.Context != nil {
		context, before := *reading.Context, *cmp.Or(s.state.Context, &wire.ContextUse{})
		// A resumed provider may say how large the context is only when its first turn ends.
		if context.Size = cmp.Or(context.Size, before.Size); context.Size > 0 && context != before {
			s.state.Context, s.state.dirty = &context, true
		}
	}
	limits := slices.Clone(reading.Limits)
	for i := range limits {
		l := &limits[i]
		l.Provider, l.Account, l.Seen = s.record.Session.Provider, s.record.Session.Root, now()
		l.Window, l.Used = plain.Brief(l.Window, maxWindowName), min(max(l.Used, 0), 1)
	}
	if len(limits) > 0 {
		merged := wire.MergeLimits(s.state.Limits, limits)
		s.state.Limits, s.state.dirty = merged[:min(len(merged), maxWindows)], true
	}
}

// noteCountable is called when an event has joined the batch. It notes those that the ledger must have, and has a turn's changes counted.
func (h *holder) noteCountable(event wire.Event) {
	turnEnded := event.Kind == wire.KindTurn && event.State != wire.StateStarted
	// A launch counts too: it shows that this run's holder keeps LedgerDue.
	launched := event.State == wire.StateLaunched && h.record.Session.Provider != wire.ProviderTerminal
	if !turnEnded && !launched && event.Kind != wire.KindUsage {
		return
	}
	_, end := h.snapshot()
	h.state.LedgerDue, h.state.dirty = end.Seq+uint64(len(h.batch.Events)), true
	if turnEnded {
		h.state.LastSaid = cmp.Or(h.state.Last, h.state.LastSaid)
	}
	// After a move, the target counts.
	if turnEnded && h.run != nil && h.run.exit == nil && h.waitingMoves == 0 {
		h.run.changes.request(countRequest{changes.Turn{Seq: h.state.LedgerDue, Time: event.Time}, h.run.snapshots != nil && h.run.snapshots.unchanged})
	}
}
