package holder

import (
	"slices"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// requestPrefix starts the ids that requests get here. They are short enough
// to type and, unlike a provider's own, never come again in a later run.
const requestPrefix = "r"

// request is a pending request of the current run.
type request struct {
	id string
	// own is the provider's id for it.
	own string
	// Request is as users see it, with secrets masked and long texts cut, and original as the provider put it.
	*wire.Request
	original *wire.Request
}

// requests is a run's pending requests, oldest first. It is a state machine with no I/O.
type requests []request

// add takes the session's nth request, and gives the id that users see.
func (rs *requests) add(n uint64, own string, shown, original *wire.Request) string {
	id := requestPrefix + strconv.FormatUint(n, 10)
	*rs = append(*rs, request{id: id, own: own, Request: shown, original: original})
	return id
}

// remove ends the request that the provider knows as own, and gives the id that users see, if it was pending.
func (rs *requests) remove(own string) (id string, pending bool) {
	at := slices.IndexFunc(*rs, func(r request) bool { return r.own == own })
	if at < 0 {
		return "", false
	}
	id = (*rs)[at].id
	*rs = slices.Delete(*rs, at, at+1)
	return id, true
}

// find gives the request that a user names, or the only one. made counts all that the session called name has had.
func (rs requests) find(id string, made uint64, name string) (request, error) {
	if id == "" {
		switch len(rs) {
		case 0:
			return request{}, wire.Errorf(wire.CodeRequestNotFound, "%s is not waiting for an answer", name)
		case 1:
			return rs[0], nil
		}
		var list []string
		for _, r := range rs {
			list = append(list, r.id+" ("+r.Summary+")")
		}
		return request{}, wire.Errorf(wire.CodeAmbiguous, "%s has %d requests; name one: %s", name, len(rs), strings.Join(list, ", "))
	}
	id = strings.ToLower(id)
	if at := slices.IndexFunc(rs, func(r request) bool { return r.id == id }); at >= 0 {
		return rs[at], nil
	}
	if number, prefixed := strings.CutPrefix(id, requestPrefix); prefixed {
		if n, err := strconv.ParseUint(number, 10, 64); err == nil && n >= 1 && n <= made {
			return request{}, wire.Remedy{Action: wire.ActionReadLogs, Session: name}.Errorf(wire.CodeAlreadyAnswered, "request %s has already been answered or withdrawn", id)
		}
	}
	return request{}, wire.Remedy{Action: wire.ActionListSessions}.Errorf(wire.CodeRequestNotFound, "%s has no request %q", name, id)
}
