package holder

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// turnList is the part of the state that describes the journal's list of turns.
type turnList struct {
	// TurnsListed says that the list is complete. An older holder keeps no list, and drops this field.
	TurnsListed bool `json:"turnsListed,omitempty"`
	// LastTurn is the number of the last turn, and TurnOpen says that it has not ended.
	LastTurn int  `json:"lastTurn,omitempty"`
	TurnOpen bool `json:"turnOpen,omitempty"`
}

// noteTurn keeps the list of turns. It is called when an event has joined the batch.
func (h *holder) noteTurn(event wire.Event) {
	if event.Kind != wire.KindTurn || !h.state.TurnsListed {
		return
	}
	// A turn can end without having begun, if the provider fails first.
	if !h.state.TurnOpen {
		h.beginTurn(event.ID)
	}
	if event.State != wire.StateStarted {
		h.endTurn(event.State)
	}
}

// beginTurn lists a new turn. id is that of its prompt, if it has one.
func (h *holder) beginTurn(id string) {
	h.state.LastTurn++
	h.state.TurnOpen, h.state.Blank, h.state.dirty = true, false, true
	turn := wire.Turn{Number: h.state.LastTurn, ID: id, State: wire.StateStarted, Time: now(), Seq: h.lastSeq()}
	switch {
	case id == "":
	case h.run != nil && h.run.given.id == id:
		turn.Prompt = h.run.given.text
	default:
		turn.Prompt = h.state.Summary
	}
	h.batch.PutTurn(journal.Turn{Turn: turn, Conversation: h.state.Conversation})
	h.checkpointStart(turn)
}

// endTurn ends the last turn, unless it has ended.
func (h *holder) endTurn(how wire.State) {
	if !h.state.TurnOpen {
		return
	}
	h.state.TurnOpen, h.state.dirty = false, true
	h.editTurn(h.state.LastTurn, func(turn *journal.Turn) {
		turn.State, turn.Ended, turn.Seq, turn.Conversation = how, now(), h.lastSeq(), h.state.Conversation
	})
	h.checkpointEnd(h.state.LastTurn)
}

// followActivity lists the turns of a provider's own interface, whose hooks report its activity.
func (h *holder) followActivity(activity wire.Activity) {
	switch {
	case activity == wire.Working && h.state.TurnsListed && !h.state.TurnOpen:
		h.beginTurn("")
	case activity == wire.Idle:
		h.endTurn(wire.StateCompleted)
	}
}

// nameTurn gives the open turn of a provider's own interface its prompt. Another hook may have begun that turn.
func (h *holder) nameTurn(prompt string) {
	if h.state.TurnOpen {
		h.editTurn(h.state.LastTurn, func(turn *journal.Turn) { turn.Prompt = cmp.Or(turn.Prompt, promptStart(prompt)) })
	}
}

// lastSeq is the number of the newest event, on disk or in the batch.
func (h *holder) lastSeq() uint64 { return h.journal.Last() + uint64(len(h.batch.Events)) }

// editTurn changes a turn with the next commit.
func (h *holder) editTurn(number int, edit func(*journal.Turn)) {
	turn, found := h.batch.Turns[number]
	if !found {
		turn, found, _ = h.journal.Turn(number)
	}
	if found {
		edit(&turn)
		h.batch.PutTurn(turn)
	}
}

// completeTurns adds to the list the turns that an older holder has journaled.
func (h *holder) completeTurns() error {
	if err := h.flush(); err != nil || h.state.TurnsListed {
		return err
	}
	listed, err := h.journal.Turns()
	if err != nil {
		return err
	}
	var last journal.Turn
	if len(listed) > 0 {
		last = listed[len(listed)-1]
	}
	prompts := map[string]string{}
	for lines, err := range h.journalLines(0, h.journal.Last()) {
		if err != nil {
			return err
		}
		for line := range bytes.Lines(lines) {
			var event wire.Event
			if !bytes.Contains(line, []byte(`"kind":"turn"`)) && !bytes.Contains(line, []byte(`"kind":"prompt"`)) || json.Unmarshal(line, &event) != nil {
				continue
			}
			switch {
			case event.Kind == wire.KindPrompt:
				prompts[event.ID] = promptStart(event.Text)
			case event.Kind == wire.KindTurn && event.Seq > last.Seq:
				if last.State != wire.StateStarted {
					last = journal.Turn{Turn: wire.Turn{Number: last.Number + 1, ID: event.ID, Prompt: prompts[event.ID], Time: event.Time}}
				}
				if last.State, last.Seq, last.NoCheckpoint = event.State, event.Seq, "an earlier version of orca-ctl ran it"; event.State != wire.StateStarted {
					last.Ended = event.Time
				}
				h.batch.PutTurn(last)
			}
		}
	}
	h.state.turnList, h.state.dirty = turnList{true, last.Number, last.State == wire.StateStarted}, true
	return nil
}

func promptStart(text string) string { return strings.Clone(plain.Head(text, wire.MaxTurnPrompt)) }

// turns gives the session's turns, once the snapshots that are under way have ended or have had their time.
func (h *holder) turns(ctx context.Context) ([]journal.Turn, error) {
	h.awaitSnapshots(ctx)
	var turns []journal.Turn
	err := h.do(func() (err error) {
		if err = h.completeTurns(); err == nil {
			err = h.flush()
		}
		// On a full disk, what is listed can still be read.
		if wire.CodeOf(err) == wire.CodeDiskFull {
			err = nil
		}
		if err == nil {
			turns, err = h.journal.Turns()
		}
		_, abandoned := h.state.abandoned()
		for i := range turns {
			turns[i].Abandoned = abandoned.Has(uint64(turns[i].Number))
		}
		if h.run == nil || h.run.snapshots == nil {
			for i := range turns {
				if turn := &turns[i]; turn.Start == "" || turn.End == "" {
					turn.NoCheckpoint = cmp.Or(turn.NoCheckpoint, cutOff)
				}
			}
		}
		return err
	})
	return turns, err
}

func (h *holder) listTurns(ctx context.Context, _ *wire.Conn, _ Call) (wire.Reply, error) {
	turns, err := h.turns(ctx)
	reply := wire.Reply{Session: h.session()}
	for _, turn := range turns {
		reply.Turns = append(reply.Turns, turn.Turn)
	}
	return reply, err
}
