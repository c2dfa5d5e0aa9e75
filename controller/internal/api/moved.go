package api

import (
	"slices"

	"orca-ctl.invalid/orca-ctl/wire"
)

// WithoutSuperseded leaves, of the sessions that one has been on its way through several hosts, the one that its name means.
func WithoutSuperseded(found []wire.Session) []wire.Session {
	return slices.DeleteFunc(slices.Clone(found), func(s wire.Session) bool {
		return slices.ContainsFunc(found, func(other wire.Session) bool { return supersedes(other, s) })
	})
}

func supersedes(s, old wire.Session) bool {
	switch {
	case !s.Created.Equal(old.Created): // A move keeps that time.
		return false
	case moveRank(s) != moveRank(old):
		return moveRank(s) > moveRank(old)
	}
	// The old one's host has not been heard since.
	return s.MovedFrom != nil && s.MovedFrom.ID == old.ID
}

// moveRank puts a session that is leaving before its arrival, since only the source can tell all about an open move.
func moveRank(s wire.Session) int {
	switch {
	case s.MovedTo != nil:
		return 0
	case s.Leaving():
		return 2
	case s.Move != nil:
		return 1
	}
	return 3
}
