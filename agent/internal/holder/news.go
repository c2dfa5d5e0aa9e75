package holder

import (
	"slices"
	"strconv"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// News is replaced by the next, except that of a failed turn: that stays until it is seen, and what
// comes meanwhile is LaterNews. An item is never changed in place, since published records share it.

func isOutage(kind wire.ItemKind) bool {
	return kind == wire.ItemRateLimited || kind == wire.ItemLoggedOut
}

func isTrouble(kind wire.ItemKind) bool { return kind == wire.ItemFailed || isOutage(kind) }

// latestNews is the slot that new news goes into.
func (s *state) latestNews() **wire.Item {
	if s.News != nil && s.News.Kind == wire.ItemFailed {
		return &s.LaterNews
	}
	return &s.News
}

func (s *state) newItem(kind wire.ItemKind, summary string, at wire.Cursor) *wire.Item {
	s.Announced++
	s.dirty = true
	return &wire.Item{ID: "n" + strconv.FormatUint(s.Announced, 10), Kind: kind, Summary: plain.Brief(summary, maxSummary), Time: now(), Cursor: at}
}

// addNews makes news, unless it is an outage that is news already.
func (s *state) addNews(kind wire.ItemKind, summary string, at wire.Cursor) {
	switch latest := s.latestNews(); {
	case isOutage(kind) && *latest != nil && (*latest).Kind == kind:
	case kind == wire.ItemFailed:
		s.News, s.LaterNews = s.newItem(kind, summary, at), nil
	default:
		*latest = s.newItem(kind, summary, at)
	}
}

func (s *state) clearNews() { *s.latestNews() = nil }

// markSeen takes the news with this id away, and returns it if there is such.
func (s *state) markSeen(id string) (seen *wire.Item) {
	switch {
	case s.News != nil && s.News.ID == id:
		seen, s.News, s.LaterNews = s.News, s.LaterNews, nil
	case s.LaterNews != nil && s.LaterNews.ID == id:
		seen, s.LaterNews = s.LaterNews, nil
	}
	return seen
}

// retitleNews gives the latest news another kind, if it has one of these. It keeps its id, so nobody is notified again.
func (s *state) retitleNews(kind wire.ItemKind, from ...wire.ItemKind) {
	if latest := s.latestNews(); *latest != nil && slices.Contains(from, (*latest).Kind) {
		*latest = new(**latest)
		(*latest).Kind = kind
	}
}

// beginTurnNews drops the news that a new turn makes stale. An outage stays news until the
// model answers, and becomes a failure if the turn that it cut off is left unfinished.
func (s *state) beginTurnNews(turn string) {
	latest := s.latestNews()
	switch {
	case *latest == nil || !isOutage((*latest).Kind):
		*latest = nil
	case s.Failure.Cause != "" && !s.Failure.Due && turn != s.Failure.Continuation:
		s.retitleNews(wire.ItemFailed, (*latest).Kind)
		s.News, s.LaterNews = *latest, nil
	}
}

// dropOutageNews is for when the model answers again.
func (s *state) dropOutageNews() {
	if latest := s.latestNews(); *latest != nil && isOutage((*latest).Kind) {
		*latest, s.dirty = nil, true
	}
}

// updateHoldItem puts a hold in the inbox for as long as it needs a person.
// It takes over the id of unseen news of its cause, so that the two notify once.
func (s *state) updateHoldItem(at func() wire.Cursor) {
	hold, needsPerson := s.Hold()
	if !needsPerson {
		s.HoldItem = nil
		return
	}
	kind := wire.ItemKind(hold.Reason)
	if s.HoldItem != nil && s.HoldItem.Kind == kind {
		return
	}
	if latest := *s.latestNews(); kind == wire.ItemFailed && latest != nil && isOutage(latest.Kind) {
		s.addNews(kind, latest.Summary, latest.Cursor) // The turn that it cut off has been given up.
	}
	const prefix = "The queue is held: "
	for _, news := range []*wire.Item{s.News, s.LaterNews} {
		if news != nil && news.Kind == kind {
			s.HoldItem = new(*news)
			s.HoldItem.Summary = plain.Brief(prefix+news.Summary, maxSummary)
			return
		}
	}
	s.HoldItem = s.newItem(kind, prefix+holdCauses[hold.Reason], at())
}

var holdCauses = map[wire.HoldReason]string{
	wire.HoldFailed:      "the turn before did not complete.",
	wire.HoldLoggedOut:   "the provider is logged out.",
	wire.HoldRateLimited: "the provider has met a usage limit.",
}
