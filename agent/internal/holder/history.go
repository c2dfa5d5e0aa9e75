package holder

import (
	"cmp"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/wire"
)

// historyBatch is how many events of a transcript go into one commit.
const historyBatch = 1000

func (h *holder) transcripts() provider.Transcripts {
	p, _ := known.Lookup(h.record.Session.Provider, wire.Program{})
	return p.Transcripts
}

// lostConversation gives a warning if the provider's own interface is about to
// open a conversation whose transcript is gone. In a chat the adapter warns.
func (h *holder) lostConversation(plan *launch.Plan) string {
	spec, transcripts := h.spec(plan), h.transcripts()
	warning := spec.LostWarning(h.record.Session.Provider)
	if warning == "" || !plan.Provider || plan.Route == wire.Structured || transcripts == nil {
		return ""
	}
	for _, err := range transcripts.History(spec.Root, spec.Conversation) {
		if wire.CodeOf(err) == wire.CodeSessionNotFound {
			return warning
		}
		break
	}
	return ""
}

// limitJournal caps the journal for the run that begins. What still waits for the provider or a person is not trimmed.
func (h *holder) limitJournal(size int64) {
	if h.damage != nil {
		return
	}
	h.journal.Limit(cmp.Or(max(size, 0), wire.DefaultJournal), func(event wire.Event) bool {
		if event.Kind == wire.KindRequest {
			return slices.ContainsFunc(h.state.Pending, func(p wire.Pending) bool { return p.ID == event.ID })
		}
		_, queued := h.state.Find(event.ID)
		return queued
	})
}

// importTranscript journals, before a run, what only the provider's transcript has: the
// past of a forked or adopted conversation, or the turns made in its own interface.
func (h *holder) importTranscript(route wire.Route) error {
	if err := h.flush(); err != nil {
		return err
	}
	switch source := h.record.Source; {
	case source != nil && h.journal.Last() == 0:
		err := h.importSince(source.Conversation, time.Time{})
		h.state.Inherited = h.journal.Last()
		return err
	case route == wire.Structured && !h.state.Unrecorded.IsZero():
		since := h.state.Unrecorded
		h.state.Unrecorded, h.state.dirty = time.Time{}, true
		return h.importSince(h.state.Conversation, since)
	}
	return nil
}

func (h *holder) importSince(conversation string, since time.Time) error {
	transcripts := h.transcripts()
	if transcripts == nil || conversation == "" {
		return nil
	}
	for event, err := range transcripts.History(h.record.Session.Root, conversation) {
		// A conversation that was never prompted has no transcript, and nothing is missing.
		if err != nil && wire.CodeOf(err) != wire.CodeSessionNotFound {
			h.appendEvent(wire.Event{Kind: wire.KindGap, Reason: "the provider's transcript cannot be shown: " + err.Error()})
		}
		if err != nil {
			break
		}
		if event.Time.Before(since) {
			continue
		}
		if h.appendEvent(event); len(h.batch.Events) >= historyBatch {
			if err := h.flush(); err != nil {
				return err
			}
		}
	}
	return h.flush()
}
