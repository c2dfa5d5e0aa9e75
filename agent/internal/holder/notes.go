package holder

import (
	"fmt"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A rewind or a move changes the model's surroundings between its turns. It hears of that in a note with its next prompt.
// What it is owed belongs to its thread, so a rewind to before a note makes that note due again.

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

// moveNote tells a model of the folder that it is in now.
func moveNote(from, to string) string {
	folder := "Your working folder has the same path here."
	if from != to {
		folder = fmt.Sprintf("Your working folder is now %s; it was %s. Use the new folder in place of the old in any path from earlier.", to, from)
	}
	return "[Note from orca-ctl: this session has moved between machines, with its uncommitted work. " + folder +
		" Running processes did not come along, and files that git ignores may be missing.]"
}

// movesBefore counts the moves that the session had made by an event.
func (h *holder) movesBefore(seq uint64) (moves int) {
	for _, hop := range h.record.Hops {
		if hop.Last < seq {
			moves++
		}
	}
	return moves
}

// untold returns the notes that the model is owed.
func (h *holder) untold() (notes []string) {
	if hops, told := h.record.Hops, h.state.MovesTold; told >= 0 && told < len(hops) {
		notes = append(notes, moveNote(hops[told].Cwd, h.record.Session.Cwd))
	}
	if h.state.Untold != "" {
		notes = append(notes, h.state.Untold)
	}
	return notes
}

// withUntold adds those notes to a prompt. A slash command would not reach the model.
func (h *holder) withUntold(id string, prompt wire.Prompt) wire.Prompt {
	if notes := h.untold(); len(notes) > 0 && !strings.HasPrefix(prompt.Text, "/") {
		prompt.Text, h.run.tells = prompt.Text+"\n\n"+strings.Join(notes, "\n\n"), id
	}
	return prompt
}

// takeUntold is withUntold for a prompt in the provider's own interface, whose hook passes the notes on.
func (h *holder) takeUntold(prompt string) []string {
	if strings.HasPrefix(prompt, "/") {
		return nil
	}
	return h.markTold()
}

// markTold returns the notes that were owed, and no longer are.
func (h *holder) markTold() []string {
	notes := h.untold()
	if len(notes) > 0 {
		h.state.Untold, h.state.MovesTold, h.state.dirty = "", len(h.record.Hops), true
	}
	return notes
}

// noteTold shows the notes once their prompt has arrived. Until then they stay owed.
func (h *holder) noteTold(id string) {
	if h.run.tells != id {
		return
	}
	for _, note := range h.markTold() {
		h.notice("Sent with the prompt: " + note)
	}
}
