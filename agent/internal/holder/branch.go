package holder

import (
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Mark keeps the running turn's first mark and its latest.
func (s sink) Mark(id string) {
	if s.holdTurnEnd(wire.Event{}, func() { s.Mark(id) }) || !s.state.TurnOpen || id == "" || len(id) > wire.MaxID {
		return
	}
	s.editTurn(s.state.LastTurn, func(turn *journal.Turn) { turn.Marks = append(turn.Marks[:min(1, len(turn.Marks))], id) })
}

// endOfTurn is the moment at which a turn ended. For 0 it is the one before the first turn.
func (h *holder) endOfTurn(turns []journal.Turn, number int) (journal.Turn, moment, error) {
	listed := make([]wire.Turn, len(turns))
	for i, turn := range turns {
		listed[i] = turn.Turn
	}
	found, err := wire.FindTurn(listed, max(number, 1))
	if err != nil {
		return journal.Turn{}, moment{}, err
	}
	turn := turns[slices.IndexFunc(turns, func(t journal.Turn) bool { return t.Number == found.Number })]
	switch {
	case number == 0:
		return turn, moment{point: point{Seq: h.state.Inherited}, Time: h.record.Session.Created, Snapshot: checkpoint.ID(turn.Start), Conversation: turn.Conversation}, nil
	case turn.State == wire.StateStarted:
		return turn, moment{}, wire.Errorf(wire.CodeSessionBusy, "turn %d has not ended; wait for it, or name an earlier one", number)
	}
	return turn, moment{point: point{turn.Seq, number}, Time: turn.Ended, Snapshot: checkpoint.ID(turn.End), Conversation: turn.Conversation}, nil
}

// position is a moment's place in its conversation, and says whether a turn of that conversation has come since.
func position(turns []journal.Turn, at moment) (p provider.Position, overtaken bool) {
	p.Conversation = at.Conversation
	var nearest *journal.Turn
	for i, turn := range turns {
		switch {
		case turn.Conversation != at.Conversation:
		case turn.Number <= at.Turn:
			p.Kept, nearest = append(p.Kept, turn.Marks...), &turns[i]
		default:
			if p.Dropped, overtaken = append(p.Dropped, turn.Marks...), true; nearest == nil {
				nearest = &turns[i]
			}
		}
	}
	if nearest != nil && len(nearest.Marks) == 0 {
		p.Time = at.Time
	}
	return p, overtaken
}

// brancher gives the function that copies the conversation as it was at a moment. That runs away from the loop.
func (h *holder) brancher(turns []journal.Turn, at moment) (func() (conversation string, err error), error) {
	session, transcripts := h.record.Session, h.transcripts()
	switch {
	case at.Turn == 0 && h.record.Source == nil:
		return func() (string, error) { return "", nil }, nil
	case transcripts == nil:
		return nil, wire.Errorf(wire.CodeUnsupported, "%s cannot take its conversation back to an earlier turn", session.Provider)
	case at.Conversation == "":
		return nil, wire.Errorf(wire.CodeUnsupported, "the place of turn %d in the conversation was not recorded", max(at.Turn, 1))
	}
	p, _ := position(turns, at)
	return func() (string, error) { return transcripts.Branch(session.Root, p) }, nil
}

// branchForFork serves OpBranch.
func (h *holder) branchForFork(ctx context.Context, _ *wire.Conn, call Call) (wire.Reply, error) {
	turns, err := h.turns(ctx)
	if err != nil {
		return wire.Reply{}, err
	}
	var branch func() (string, error)
	err = h.do(func() error {
		_, at, err := h.endOfTurn(turns, call.Position)
		if err == nil {
			branch, err = h.brancher(turns, at)
		}
		return err
	})
	if err != nil {
		return wire.Reply{}, err
	}
	id, err := branch()
	return wire.Reply{Conversations: []wire.Conversation{{ID: id}}}, err
}
