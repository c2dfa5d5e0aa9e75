package page

import (
	"cmp"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// sessionRow is a session as templates show it. Its methods give plain text.
type sessionRow struct {
	api.Placed
	Current bool
}

func (r sessionRow) Path() string     { return sessionPath(r.On.Name, r.ID) }
func (r sessionRow) Title() string    { return plain.Line(cmp.Or(r.Tab.Title, r.Name)) }
func (r sessionRow) Where() string    { return look.Where(r.Session) }
func (r sessionRow) Program() string  { return look.Provider(r.Session) }
func (r sessionRow) LastLine() string { return look.LastLine(r.Session) }

// StartedBy names the agent that started the session, if one did.
func (r sessionRow) StartedBy() string { return plain.Line(ops.StartedBy(r.Session)) }

// State is the verdict or, of a live session, what it is doing.
func (r sessionRow) State() string {
	switch {
	case r.Verdict == wire.Exited:
		return string(wire.Exited)
	case r.Verdict != wire.Live:
		return string(wire.Unverifiable)
	}
	return strings.ReplaceAll(plain.Line(cmp.Or(string(look.Doing(r.Session)), string(wire.Live))), "_", " ")
}

// Tone is the class that colours the state.
func (r sessionRow) Tone() string {
	switch {
	case r.Verdict == wire.Exited:
		return "off"
	case r.Verdict != wire.Live:
		return "unknown"
	}
	switch look.Doing(r.Session) {
	case wire.NeedsInput:
		return "ask"
	case wire.RateLimited, wire.LoggedOut:
		return "warn"
	case wire.Idle:
		if inbox.PriorityOf(r.Session) == inbox.Failure {
			return "bad"
		}
		return "good"
	}
	return "busy"
}

type sessionGroup struct {
	// StartedBy names the agent that started these sessions. It is empty for the user's own.
	StartedBy string
	Rows      []sessionRow
}

// groupSessions lists up to limit sessions that have every word of the filter, and counts the rest. Those that need a
// person come first and those that have exited last. Only a filter finds closed tabs.
func groupSessions(all []api.Placed, filter string, limit int) (groups []sessionGroup, more int) {
	type ranked struct {
		sessionRow
		rank int
	}
	var rows []ranked
	words := strings.Fields(strings.ToLower(filter))
	for _, s := range all {
		row, priority := ranked{sessionRow{Placed: s}, 1}, inbox.PriorityOf(s.Session)
		if priority >= inbox.Blocked {
			row.rank = 0
		} else if s.Verdict == wire.Exited {
			row.rank = 2
		}
		if len(words) > 0 && row.has(words) || len(words) == 0 && (!s.Tab.Closed || priority > inbox.Quiet) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID))
	})
	for _, row := range rows[:min(len(rows), limit)] {
		agent := ops.StartedBy(row.Session)
		at := slices.IndexFunc(groups, func(g sessionGroup) bool { return g.StartedBy == agent })
		if at < 0 {
			at, groups = len(groups), append(groups, sessionGroup{StartedBy: agent})
		}
		groups[at].Rows = append(groups[at].Rows, row.sessionRow)
	}
	slices.SortFunc(groups, func(a, b sessionGroup) int { return cmp.Compare(a.StartedBy, b.StartedBy) })
	return groups, max(len(rows)-limit, 0)
}

func (r sessionRow) has(words []string) bool {
	text := strings.ToLower(strings.Join([]string{r.Name, r.Tab.Title, r.On.Name, r.Provider, r.Where(), r.StartedBy(), r.State(), string(r.Verdict)}, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
