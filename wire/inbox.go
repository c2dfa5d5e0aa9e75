package wire

import (
	"slices"
	"time"
)

// ItemKind says why a session needs a person. The kinds of Request are among them.
type ItemKind string

// The kinds of Item beside those of requests.
const (
	ItemFinished    ItemKind = "finished"
	ItemFailed      ItemKind = "failed"
	ItemRateLimited ItemKind = "rate_limited"
	ItemLoggedOut   ItemKind = "logged_out"
	// ItemBackground is a completed turn that has left commands running.
	ItemBackground ItemKind = "background"
	// ItemInput is a provider's own interface waiting for someone at its terminal.
	ItemInput ItemKind = "input"
	// ItemTicket is a ready ticket, whose id the item has. It waits for a person's Go.
	ItemTicket ItemKind = "ticket"
)

// Item is something in a session that needs a person.
type Item struct {
	// ID is the request's, or else unique among the session's items.
	ID      string   `json:"id"`
	Kind    ItemKind `json:"kind"`
	Summary string   `json:"summary"`
	// Caution is that of a request.
	Caution string    `json:"caution,omitempty"`
	Time    time.Time `json:"time"`
	// Cursor is the position just before the event that has the details.
	Cursor Cursor `json:"cursor,omitempty"`
}

// Items lists what the session needs a person for.
func (s *Session) Items() []Item {
	items := slices.Clone(s.Tickets)
	var held *Item
	if s.Hold != nil && s.Hold.Item != nil {
		held = s.Hold.Item
		items = append(items, *held)
	}
	for _, news := range []*Item{s.News, s.LaterNews} {
		// A hold's item takes the id of the news that caused it, and stands for both.
		if news != nil && (held == nil || held.ID != news.ID) {
			items = append(items, *news)
		}
	}
	for _, p := range s.Pending {
		items = append(items, Item{ID: p.ID, Kind: ItemKind(p.Kind), Summary: p.Summary, Caution: p.Caution, Time: p.Time, Cursor: p.Cursor})
	}
	return items
}
