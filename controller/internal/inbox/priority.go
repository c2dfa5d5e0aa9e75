package inbox

import (
	"slices"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Priority says how soon a person should look. Higher comes first.
type Priority int

// The priorities. From Blocked on, work waits for a person; below it there is only news.
const (
	Quiet Priority = iota
	News
	Failure
	Blocked
	Asking
)

// priorityOf ranks one of a session's items.
func priorityOf(s *wire.Session, item wire.Item) Priority {
	switch {
	case Item{Item: item}.Request(), item.Kind == wire.ItemInput:
		return Asking
	case item.Kind == wire.ItemLoggedOut, item.Kind == wire.ItemTicket, s.Hold != nil && s.Hold.Item != nil && s.Hold.Item.ID == item.ID:
		return Blocked
	case item.Kind == wire.ItemFailed:
		return Failure
	}
	return News
}

// DeliveryUnknown reports whether a prompt may or may not have reached the provider, which only a person can settle.
func DeliveryUnknown(s *wire.Session) bool {
	return slices.ContainsFunc(s.Queue, func(q wire.Queued) bool { return q.State == wire.StateUnknown })
}

// PriorityOf ranks a session by the most urgent thing in it. A closed tab hides plain news, and nothing else.
// Ready tickets do not count: they are the workspace's, not their Orchestrator's.
func PriorityOf(s *wire.Session) (highest Priority) {
	if s.Verdict == wire.Live && s.Activity == wire.NeedsInput {
		return Asking
	}
	if DeliveryUnknown(s) && !s.Tab.Closed {
		highest = Blocked
	}
	for _, item := range s.Items() {
		if priority := priorityOf(s, item); item.Kind != wire.ItemTicket && (priority > News || !s.Tab.Closed) {
			highest = max(highest, priority)
		}
	}
	return highest
}
