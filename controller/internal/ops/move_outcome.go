package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// recoveryTimeout bounds the settling of a move that has failed or was given up.
const recoveryTimeout = 90 * time.Second

// conclude tells the source that the session has arrived. The move has succeeded even if the source cannot be told.
func (m *mover) conclude(ctx context.Context, arrived wire.Session) {
	if m.source.Move != nil && m.source.Move.Resume && arrived.Lost {
		arrived = m.resumeLost(ctx, arrived)
	}
	m.mayBeFenced, m.result = false, &Moved{Session: &arrived, From: &m.source}
	if err := m.tellSource(ctx, wire.MoveArrived); err != nil {
		m.client.warn("%s is on %s, but %s could not be told (%v); it lists the session as unverifiable until you repeat this command",
			arrived.Name, arrived.Host, m.source.Host, err)
	}
	m.client.warnOfUnknownPrompts(&arrived)
}

// resumeLost resumes a session that a crash of the target has ended between its arrival and the end of the move.
func (m *mover) resumeLost(ctx context.Context, lost wire.Session) wire.Session {
	resumed, err := m.client.ResumeRun(ctx, lost, Launch{Env: m.Env})
	if err != nil {
		m.client.warn("%s was cut off after it had arrived, and could not be resumed: %v", Label(&lost), err)
		return lost
	}
	return *resumed.Session
}

func (m *mover) tellSource(ctx context.Context, outcome wire.MoveOutcome) error {
	told, err := m.client.Do(ctx, api.Of(m.source), wire.Call{Op: wire.OpMoveEnd, Move: &wire.MoveStep{Move: m.move, Outcome: outcome}})
	if err == nil {
		m.source = *told.Session
	}
	return err
}

// confirm answers a repeated move whose session is where it was to go. Its source may not have been told yet.
func (m *mover) confirm(ctx context.Context) error {
	arrived := m.source
	from := arrived.MovedFrom
	m.result = &Moved{Session: &arrived, Replayed: true}
	old, err := m.client.Find(ctx, from.ID)
	if wire.CodeOf(err) == wire.CodeSessionNotFound {
		return nil // It has been removed, or this controller does not know its host.
	}
	if err == nil {
		old, err = m.client.Show(ctx, api.Of(old))
	}
	switch {
	case err != nil:
		m.client.warn("%s may not know yet that %s has arrived (%v); repeat this command when it answers", from.Host, arrived.Name, err)
	case old.Leaving() && old.Move.To.ID == arrived.ID:
		m.source, m.move = old, *old.Move
		m.conclude(ctx, arrived)
	default:
		m.result.From = &old
	}
	return nil
}

// takeUp goes on with a move that has fenced its source. checked is what the host that the user has named now says of it,
// or unfit why that host cannot take the session.
func (m *mover) takeUp(ctx context.Context, checked *wire.MoveStep, unfit error) error {
	if unfit == nil && checked.To.ID == m.move.To.ID && checked.Outcome == "" {
		if err := m.missingEnv(); err != nil {
			return err
		}
		m.mayBeFenced = true
		return nil
	}
	// It has been decided, or cannot go on, or the user wants the session elsewhere.
	host, sameTarget := m.Host, unfit != nil || checked.To.ID == m.move.To.ID
	if !sameTarget {
		host = m.move.To.Host
		known, err := m.client.Hosts(ctx)
		if err != nil || !slices.ContainsFunc(known, func(h api.Host) bool { return h.Name == host }) {
			return m.unsettled(errors.New("this controller does not know that host"))
		}
	}
	if err := m.settle(ctx, host); err != nil {
		return m.unsettled(cmp.Or(unfit, err))
	}
	switch {
	case m.result != nil && sameTarget:
		return nil
	case m.result != nil:
		m.source, m.result = *m.result.Session, nil
	case unfit != nil:
		return m.stayed(unfit)
	case checked.To.Registry == m.move.From.Registry:
		m.result = &Moved{Session: &m.source, CalledOff: true}
		return nil
	}
	return m.check(ctx)
}

// recoverFrom finds out where the session is after a failure, and has its source take it back unless it has arrived.
func (m *mover) recoverFrom(ctx context.Context, failure error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recoveryTimeout)
	defer cancel()
	if !m.source.Leaving() {
		// Unlike a show, this goes through the holder, and so comes after a fence that is under way.
		now, err := m.client.Do(ctx, api.Of(m.source), wire.Call{Op: wire.OpOutcome, ID: "move-" + m.move.To.ID})
		if err != nil || now.Session == nil {
			return wire.Errorf(wire.CodeOutcomeUnknown, "%v, so %s may or may not have been stopped for the move; %s must answer: %s", failure, m.source.Name, m.source.Host, m.repeat())
		}
		if m.source = *now.Session; !m.source.Leaving() && m.source.MovedTo == nil || m.source.Leaving() && m.source.Move.To.ID != m.move.To.ID {
			return failure
		}
	}
	if err := m.settle(ctx, m.Host); err != nil {
		return m.unsettled(fmt.Errorf("%w; then %w", failure, err))
	}
	if m.result != nil {
		return nil
	}
	return m.stayed(failure)
}

// settle has the target decide a move, against it unless the session has arrived, and tells the source.
// It sets the result if the session has arrived.
func (m *mover) settle(ctx context.Context, host string) error {
	m.progress("asking " + host + " whether it has the session")
	settled, err := m.client.Do(ctx, api.Target{Host: host}, wire.Call{Op: wire.OpMoveSettle, Move: &wire.MoveStep{Move: m.move}})
	switch {
	case err != nil:
		return err
	case settled.Move.Outcome == wire.MoveArrived && settled.Session == nil:
		return cmp.Or(m.tellSource(ctx, wire.MoveArrived), wire.Errorf(wire.CodeSessionNotFound, "%s arrived on %s, and has been removed there since", m.source.Name, host))
	case settled.Move.Outcome == wire.MoveArrived:
		m.conclude(ctx, *settled.Session)
		return nil
	case settled.Move.Outcome != wire.MoveRefused:
		return errors.New("its answer is no decision")
	}
	return m.takeBack(ctx)
}

// takeBack gives the source the target's refusal, and resumes the session there if it was running.
func (m *mover) takeBack(ctx context.Context) error {
	m.progress("taking it back")
	if m.source.Verdict == wire.Live { // It has been fenced, and is still ending.
		if err := m.leave(ctx); err != nil {
			return err
		}
	}
	if m.source.Move != nil && m.source.Move.Resume {
		resume := wire.Call{Op: wire.OpResume, Move: &wire.MoveStep{Move: m.move, Outcome: wire.MoveRefused}}
		if _, err := m.client.withLaunch(ctx, api.Of(m.source), resume, Launch{ID: "back-" + m.move.To.ID, Want: wire.Structured, Env: m.Env}); err != nil {
			m.client.warn("%s could not be resumed: %v", Label(&m.source), err)
		}
	}
	err := m.tellSource(ctx, wire.MoveRefused)
	m.mayBeFenced = false
	return err
}

// stayed is the error of a move after which the source has the session again.
func (m *mover) stayed(why error) error {
	code := wire.CodeOf(why)
	if code == wire.CodeOutcomeUnknown || code == wire.CodeUnverifiable {
		code = wire.CodeFailed
	}
	return wire.Errorf(code, "%s stays on %s, since the move to %s failed: %v", m.source.Name, m.source.Host, m.Host, why)
}

// unsettled is the error of a move whose source does not know the outcome.
func (m *mover) unsettled(why error) error {
	if !m.source.Leaving() {
		return why
	}
	return wire.Errorf(wire.CodeUnverifiable, "%s is unverifiable: %s (%v); %s", m.source.Name, m.move.Evidence(), why, m.repeat())
}

func (m *mover) repeat() string {
	return fmt.Sprintf("run `orca-ctl move %s %s` to finish the move", plain.Quote(Label(&m.source)), plain.Quote(plain.Line(m.move.To.Host)))
}
