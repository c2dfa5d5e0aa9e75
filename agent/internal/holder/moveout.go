package holder

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

// moveTimeout is how long after a session was fenced a prompt waits to hear where it belongs.
const moveTimeout = 30 * time.Second

// moveOut fences the session and ends its run, once its turn or rewind is over. No other turn begins meanwhile.
// Until the fence, nothing is on disk, so a caller that goes away leaves the session as it was.
func (h *holder) moveOut(ctx context.Context, conn *wire.Conn, call Call) (wire.Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = conn.Read()
		cancel()
	}()
	h.post(func() { h.waitingMoves++ })
	defer h.post(func() { h.waitingMoves-- })
	for fenced := false; ; {
		changed := h.changed.Next()
		err := h.do(func() (err error) { fenced, err = h.fence(call.Move); return err })
		if errors.Is(err, errRewinding) && ctx.Err() == nil {
			h.awaitRewind(ctx)
			continue
		}
		if err != nil {
			return wire.Reply{}, err
		}
		if fenced {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return wire.Reply{}, ctx.Err()
		}
	}
	err := h.awaitStopped(ctx, admission{fence: h.session().Fence})
	crash.At(crash.MoveStopped)
	return wire.Reply{Session: h.session()}, err
}

// fence writes into the record that the session may not run here, and then stops it. It reports false while it has to wait.
func (h *holder) fence(step *wire.MoveStep) (bool, error) {
	record, run := h.record, h.run
	session := &record.Session
	switch {
	case session.Leaving() && session.Move.To.ID == step.To.ID, session.MovedTo != nil && session.MovedTo.ID == step.To.ID:
		return true, nil
	case session.Move != nil || session.MovedTo != nil:
		return false, session.MovedError()
	case h.rewinding != nil:
		return false, errRewinding
	case run == nil:
	case run.stopping || run.exit != nil:
		return false, nil
	case run.orphan && !step.Now:
		return false, holderLost(session.Name)
	case !step.Now && (h.state.Running() || !h.state.Ready):
		return false, nil
	}
	if err := errors.Join(CheckMovable(&record), h.flush()); err != nil {
		return false, err
	}
	record = h.record
	move := step.Move
	move.From.ID, move.Resume = session.ID, run != nil || h.state.Exit != nil && h.state.Exit.Lost
	session.Move = &move
	crash.At(crash.MoveUnfenced)
	if err := h.writeRecord(record); err != nil {
		return false, err
	}
	crash.At(crash.MoveFenced)
	if run != nil {
		run.changes.abandon() // The target counts, once the pause is over.
	}
	h.stop()
	return true, nil
}

// CheckMovable refuses a session that no other host could continue.
func CheckMovable(record *registry.Record) error {
	switch session := &record.Session; {
	case session.Provider == wire.ProviderTerminal || record.Login:
		return wire.Errorf(wire.CodeUnsupported, "%s is a terminal, whose running program cannot be carried to another host", session.Name)
	case carrierOf(session.Provider) == nil:
		return wire.Errorf(wire.CodeUnsupported, "%s runs %s, which keeps its conversations in a form that cannot be carried; only claude and codex can move", session.Name, session.Provider)
	case session.Route != wire.Structured:
		return wire.Remedy{Action: wire.ActionResumeAsChat, Session: session.Name}.Errorf(wire.CodeUnsupported, "%s runs in a terminal, where its turns and prompts cannot be followed", session.Name)
	case session.Role != "":
		return wire.Errorf(wire.CodeUnsupported, "%s is the %s of its workspace's tickets, which stay on this host; start another there", session.Name, session.Role)
	case record.Run == nil:
		return wire.Errorf(wire.CodeUnverifiable, "%s has not started yet; try again", session.Name)
	}
	return nil
}

// export lists the conversations that the session needs. Once it is fenced and has ended, it also writes the Departure.
func (h *holder) export() (conversations []string, err error) {
	if err := h.flush(); err != nil {
		return nil, err
	}
	if h.record.Session.Leaving() && h.run == nil {
		err = registry.StorageError(h.writeDeparture())
	}
	turns, readErr := h.journal.Turns()
	return h.state.conversations(h.record.Source, turns), cmp.Or(err, readErr)
}

func (h *holder) writeDeparture() error {
	path := h.folder.Departure()
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err := errors.Join(h.journal.Export(buffered), buffered.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// conversations lists the session's own conversation, and then the others that a fork, a rewind or an undo may go on from.
func (s *state) conversations(source *registry.Source, turns []journal.Turn) []string {
	var others []string
	if source != nil && source.Fork && !s.Prompted {
		others = append(others, source.Conversation)
	}
	if s.LastRewind != nil {
		others = append(others, s.LastRewind.Before.Conversation)
	}
	for _, turn := range turns {
		others = append(others, turn.Conversation)
	}
	slices.Sort(others)
	others = slices.DeleteFunc(slices.Compact(others), func(id string) bool { return id == "" || id == s.Conversation })
	return append([]string{s.Conversation}, others...)
}

// endMove takes the target's decision: the session has moved, or is this host's again.
func (h *holder) endMove(step *wire.MoveStep) error {
	record := h.record
	if !record.Session.Leaving() || record.Session.Move.To.ID != step.To.ID {
		return nil // It has been told before.
	}
	crash.At(crash.MoveUnended)
	if err := h.applyOutcome(&record, step); err != nil {
		return err
	}
	if err := h.writeRecord(record); err != nil {
		return err
	}
	crash.At(crash.MoveEnded)
	_ = os.Remove(h.folder.Departure())
	return nil
}

// takeBack is endMove for a resume, whose caller must have the target's refusal.
func (h *holder) takeBack(step *wire.MoveStep) error {
	if step.Outcome != wire.MoveRefused {
		return h.record.Session.MovedError()
	}
	return h.endMove(step)
}

// applyOutcome puts the target's decision into the record of a session that is leaving.
func (h *holder) applyOutcome(record *registry.Record, step *wire.MoveStep) error {
	session := &record.Session
	move := session.Move
	switch {
	case step.To.ID != move.To.ID || step.To.Registry != move.To.Registry:
		return session.MovedError()
	case h.run != nil:
		return wire.Errorf(wire.CodeSessionLive, "%s is still being stopped; try again", session.Name)
	case step.Outcome == wire.MoveArrived:
		session.Move, session.MovedTo = nil, &move.To
		return nil
	case step.Outcome != wire.MoveRefused:
		return session.MovedError()
	}
	session.Move = nil
	record.RefusedMoves++
	if move.Resume {
		// Until it runs again, it counts as cut off, so that a restore or another move resumes it.
		run, exit := *record.Run, registry.Exit{Code: record.Run.Exit.Code, Lost: true, Evidence: "stopped for a move that " + move.To.Host + " did not take"}
		run.Exit, record.Run = &exit, &run
		h.state.Exit, h.state.dirty = &exit, true
	}
	return nil
}

// checkNotMoved refuses a command for a session that has moved, or is between two hosts, unless it is part of that move.
func (h *holder) checkNotMoved(call Call) error {
	session := &h.record.Session
	switch {
	case session.Move != nil && call.Move != nil && call.Move.To.ID == session.Move.To.ID && (call.Op == wire.OpResume || !session.Leaving()):
	case call.Op == wire.OpStop && h.run != nil && h.run.exit == nil:
	case call.Op == wire.OpTab && session.MovedTo != nil:
	default:
		return session.MovedError()
	}
	return nil
}

// awaitMove lets a move that has just begun end, so that a prompt which comes during its pause is not turned away in vain.
func (h *holder) awaitMove(ctx context.Context) {
	if current, _ := h.snapshot(); current.record.Session.Move != nil {
		h.await(ctx, time.Until(current.record.Session.Updated.Add(moveTimeout)), func(v view) bool { return v.record.Session.Move == nil })
	}
}

// heldForMove reports whether a move keeps prompts from the provider. One may still steer the turn that the move waits for.
func (h *holder) heldForMove() bool {
	return h.record.Session.Move != nil || h.waitingMoves > 0 && !h.state.Turning
}
