package holder

import (
	"encoding/json"
	"math"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/wire"
)

// markViewed records that a person has read up to an event. The mark never moves back, or past the journal's end.
func (h *holder) markViewed(seq uint64) {
	if seq == 0 || h.damage != nil {
		return
	}
	seq = min(seq, h.journal.Last())
	if viewed := h.state.Viewed; seq == 0 || viewed != nil && viewed.Seq >= seq {
		return
	}
	var event wire.Event
	if line, _, err := h.journal.Read(seq-1, seq, math.MaxInt); err == nil && json.Unmarshal(line, &event) == nil {
		h.state.Viewed = &wire.Viewed{Seq: seq, Time: event.Time}
	}
}

// markNewsViewed counts dismissed news as read, up to the event that it is about.
func (h *holder) markNewsViewed(news *wire.Item) {
	if before, ours := journal.ParseCursor(h.folder.ID(), news.Cursor); ours {
		h.markViewed(before.Seq + 1)
	}
}
