package holder

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/changes"
	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

// arrivalTimeout is how long the provider of a session that arrives has to open its conversation.
const arrivalTimeout = time.Minute

func carrierOf(name string) provider.Carrier {
	p, _ := known.Lookup(name, wire.Program{})
	return p.Carrier
}

// ImportState completes the journal of a session that arrives, from the Departure of its source, and brings its new
// record in line with that. oldCwd is its folder there. It returns the conversations that the session needs, its own first.
func ImportState(staged *journal.Journal, departure io.Reader, record *registry.Record, oldCwd string) ([]string, error) {
	var s state
	session, hop := &record.Session, &record.Hops[len(record.Hops)-1]
	batch, err := staged.Import(departure, hop.From.ID, &s)
	if err != nil {
		return nil, err
	}
	if s.Exit == nil {
		return nil, wire.Errorf(wire.CodeBadFrame, "the session's journal arrived without the end of its last run")
	}
	// Peers are sessions of the other host, and limits are those of its login.
	s.Peers, s.Limits = nil, nil
	s.Intent = nil // No session is fenced during a rewind, and this one would run git with the source's variables.
	hop.Cwd = oldCwd
	batch.State, batch.Guarded = s, s.guarded()
	hop.Last, hop.Usage = staged.Last(), s.Usage
	s.describe(session)
	s.describeMeters(record)
	session.Fence, session.Last, session.Cursor = s.Fence, s.Last, journal.Position{Seq: hop.Last}.Cursor(session.ID)
	record.Run.Exit = s.Exit
	if err := (&wire.Call{Start: &wire.Start{Name: session.Name, Title: s.Tab.Title, Options: s.Options, OnLimit: s.OnLimit}}).Check(); err != nil {
		return nil, err
	}
	return s.conversations(record.Source, slices.Collect(maps.Values(batch.Turns))), staged.Commit(batch)
}

// arrive makes the session this host's for good, once its provider has opened the conversation.
func (h *holder) arrive(ctx context.Context, _ *wire.Conn, _ Call) (wire.Reply, error) {
	h.await(ctx, arrivalTimeout, func(v view) bool { return !v.running || v.record.Session.Activity != wire.Starting })
	if err := h.do(h.commitArrival); err != nil {
		return wire.Reply{}, err
	}
	return wire.Reply{Session: h.session()}, nil
}

func (h *holder) commitArrival() error {
	move := h.record.Session.Move
	if move == nil || move.To.ID != h.folder.ID() {
		return nil
	}
	arrival, err := h.folder.Registry().Arrival(move.To.ID)
	if err != nil {
		return err
	}
	outcome, err := arrival.Outcome()
	if err == nil && outcome == "" {
		if err = h.checkResumed(); err == nil {
			crash.At(crash.MoveUndecided)
			outcome, err = arrival.Decide(wire.MoveArrived)
		}
	}
	if err != nil {
		return err
	}
	if outcome != wire.MoveArrived {
		return wire.Errorf(wire.CodeConflict, "the move of %s has been called off", h.record.Session.Name)
	}
	crash.At(crash.MoveDecided)
	record := h.record
	record.Session.Move, record.Expected = nil, ""
	if err := h.writeRecord(record); err != nil {
		return err
	}
	h.state.Tab.Order, h.state.dirty = record.ArrivalOrder, true
	h.notice(fmt.Sprintf("Moved from %s to %s, into %s. The agent is told with its next prompt.", move.From.Host, move.To.Host, record.Session.Cwd))
	if h.checkConnected() != nil {
		return nil
	}
	if h.run.snapshots != nil {
		h.requestSnapshot(nil)
	}
	if h.state.LastTurn > 0 {
		h.run.changes.request(countRequest{Turn: changes.Turn{Seq: h.state.LedgerDue, Time: now()}})
	}
	return nil
}

// checkResumed fails unless a session that is to run here has a provider that can go on with its conversation.
func (h *holder) checkResumed() error {
	session := h.record.Session
	switch {
	case h.damage != nil || !session.Move.Resume:
		return h.damage
	case h.state.Exit != nil:
		return wire.Errorf(wire.CodeStartFailed, "%s did not start: %s", session.Provider, h.state.Exit.Evidence)
	case h.checkConnected() != nil || !h.state.Ready:
		return wire.Errorf(wire.CodeStartFailed, "%s did not become ready", session.Provider)
	case h.record.Expected != "" && h.state.Conversation != h.record.Expected:
		return wire.Errorf(wire.CodeStartFailed, "%s could not open the conversation; update it on the host", session.Provider)
	case h.run.catalog.LoggedOut:
		return wire.Remedy{Action: wire.ActionLogIn, Args: []string{session.Provider}}.Errorf(wire.CodeLoggedOut, "%s is not logged in", session.Provider)
	}
	return nil
}

// takeExpected switches a session that arrives to the id under which its conversation was installed here.
func (h *holder) takeExpected() {
	if id := h.record.Expected; id != "" && id != h.state.Conversation && h.damage == nil {
		h.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateConversation, Conversation: id})
	}
}

// firstID is the id that the session was started with, on whichever host.
func (h *holder) firstID() string { return append(h.record.EarlierIDs(), h.folder.ID())[0] }

// parseCursor also takes the cursors that the session gave out on the hosts that it has left.
func (h *holder) parseCursor(cursor wire.Cursor) (journal.Position, bool) {
	view, _ := h.snapshot()
	for _, hop := range slices.Backward(view.record.Hops) {
		if at, valid := journal.ParseCursor(hop.From.ID, cursor); valid {
			return journal.Position{Seq: min(at.Seq, hop.Last)}, true
		}
	}
	return journal.ParseCursor(h.folder.ID(), cursor)
}
