package holder

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/internal/plain"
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

// filesNote tells a model that its files have gone back, and its conversation has not. It knows no turn by its number.
func filesNote(when string) string {
	return "[Note from orca-ctl: the user has rewound the files in this workspace to how they were " + when +
		". Later changes to them are undone, including yours. Read a file again before you rely on it.]"
}

func describeTurnEnd(turn journal.Turn, number int) string {
	switch {
	case number == 0:
		return "before your first turn"
	case turn.Prompt == "":
		return "at the end of your turn of " + turn.Ended.Format(time.RFC3339)
	}
	return fmt.Sprintf("at the end of turn %d, your turn for the request %q", number, plain.Brief(turn.Prompt, maxSummary))
}

// withUntold adds the note that the model is owed to a prompt. A slash command would not reach the model.
func (h *holder) withUntold(id string, prompt wire.Prompt) wire.Prompt {
	if h.state.Untold != "" && !strings.HasPrefix(prompt.Text, "/") {
		prompt.Text, h.run.tells = prompt.Text+"\n\n"+h.state.Untold, id
	}
	return prompt
}

// takeUntold is withUntold for a prompt in the provider's own interface, whose hook passes the note on.
func (h *holder) takeUntold(prompt string) (notes []string) {
	if s := &h.state; s.Untold != "" && !strings.HasPrefix(prompt, "/") {
		notes, s.Untold, s.dirty = []string{s.Untold}, "", true
	}
	return notes
}

// noteTold shows the note once its prompt has arrived. Until then it stays owed.
func (h *holder) noteTold(id string) {
	if note := h.state.Untold; note != "" && h.run.tells == id {
		h.state.Untold = ""
		h.notice("Sent with the prompt: " + note)
	}
}
