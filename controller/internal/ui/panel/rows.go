package panel

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sahilm/fuzzy"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The groupings, and the filter that is neither a verdict nor an activity.
const (
	byHost      = ""
	byWorkspace = "workspace"
	byNothing   = "none"
	needing     = "needing you"
)

// row is a session, a host or a heading.
type row struct {
	// key is empty for a heading, which cannot be selected.
	key     string
	heading string
	host    *api.Host
	session api.Placed
	// underHost says that the row above names the session's host.
	underHost bool
	// above counts a host's sessions that are listed under an earlier heading.
	above int
}

func hostKey(name string) string { return "host " + name }

func sortTabs(sessions []api.Placed) {
	slices.SortStableFunc(sessions, func(a, b api.Placed) int {
		switch {
		case isOrchestrator(a) == isOrchestrator(b):
		case isOrchestrator(a):
			return 1
		default:
			return -1
		}
		return cmp.Or(cmp.Compare(a.On.Name, b.On.Name), cmp.Compare(a.Tab.Order, b.Tab.Order), cmp.Compare(a.ID, b.ID))
	})
}

// down reports whether a host has failed, and not merely yet to answer.
func down(host *api.Host) bool { return host.Contact != api.Connected && host.Reason != "" }

func priority(s api.Placed) inbox.Priority { return inbox.PriorityOf(s.Session) }

func passes(s api.Placed, p place) bool {
	switch {
	case s.Tab.Closed && !p.ShowClosed && priority(s) == inbox.Quiet:
		return false
	case p.Filter == needing:
		return priority(s) >= inbox.Blocked
	}
	return p.Filter == "" || p.Filter == string(s.Verdict) || s.Verdict == wire.Live && p.Filter == string(s.Activity)
}

// list gives the rows: what a query finds, or else those that need a person, those with news, those that agents started, and then the groups.
func (f fleet) list(p place, query string) []row {
	sessions := slices.DeleteFunc(slices.Clone(f.sessions), func(s api.Placed) bool { return !passes(s, p) })
	rows := make([]row, 0, len(sessions)+len(f.hosts)+2)
	add := func(head row, sessions []api.Placed) {
		if head.key != "" || head.heading != "" && len(sessions) > 0 {
			rows = append(rows, head)
		}
		for _, s := range sessions {
			rows = append(rows, row{key: s.ID, host: s.On, session: s, underHost: head.host != nil})
		}
	}
	if query != "" {
		add(row{}, find(sessions, query))
		return rows
	}
	var urgent []api.Placed
	groups, delegated := map[string][]api.Placed{}, map[string][]api.Placed{}
	var names []string
	above := map[*api.Host]int{}
	for _, s := range sessions {
		// News stays in an agent's group: the agent reads it, so the user may never mark it as seen.
		if agent := ops.StartedBy(s.Session); agent != "" && p.Group != byNothing && priority(s) < inbox.Blocked {
			delegated[agent] = append(delegated[agent], s)
			above[s.On]++
			continue
		}
		if priority(s) > inbox.Quiet {
			urgent = append(urgent, s)
			above[s.On]++
			continue
		}
		name := groupOf(s, p.Group)
		if groups[name] == nil {
			names = append(names, name)
		}
		groups[name] = append(groups[name], s)
	}
	slices.SortStableFunc(urgent, func(a, b api.Placed) int { return cmp.Compare(priority(b), priority(a)) })
	news := slices.IndexFunc(urgent, func(s api.Placed) bool { return priority(s) < inbox.Blocked })
	if news < 0 {
		news = len(urgent)
	}
	add(row{heading: "Needs you"}, urgent[:news])
	add(row{heading: "News"}, urgent[news:])
	for _, agent := range slices.Sorted(maps.Keys(delegated)) {
		add(row{heading: "Started by " + agent}, delegated[agent])
	}

	hosts := make([]*api.Host, len(f.hosts))
	for i := range f.hosts {
		hosts[i] = &f.hosts[i]
	}
	slices.SortFunc(hosts, func(a, b *api.Host) int { return cmp.Compare(a.Name, b.Name) })
	if p.Group != byHost {
		slices.Sort(names)
		for _, name := range names {
			add(row{heading: name}, groups[name])
		}
		clear(groups)
	}
	for _, host := range hosts {
		if own := groups[host.Name]; own != nil || down(host) || p.Group == byHost && p.Filter == "" {
			add(row{key: hostKey(host.Name), host: host, above: above[host]}, own)
		}
	}
	return rows
}

func groupOf(s api.Placed, grouping string) string {
	switch {
	case grouping == byHost:
		return s.On.Name
	case grouping != byWorkspace:
		return "Tabs"
	case s.Workspace != nil:
		return s.On.Name + ":" + s.Workspace.Path
	}
	return s.On.Name + ":" + s.Cwd
}

// find gives the sessions in which each word of a query is found, the best first.
func find(sessions []api.Placed, query string) []api.Placed {
	scores := map[string]int{}
	sessions = slices.DeleteFunc(sessions, func(s api.Placed) bool {
		_, state, _ := stateOf(s)
		fields := []string{s.Tab.Title, s.On.Name + "/" + s.Name, s.Provider, look.Repository(s.Session), look.Branch(s.Session), state}
		for word := range strings.FieldsSeq(query) {
			matches := fuzzy.Find(word, fields)
			if len(matches) == 0 && !strings.Contains(strings.ToLower(s.Cwd), strings.ToLower(word)) {
				return true
			}
			if len(matches) > 0 {
				scores[s.ID] += matches[0].Score
			}
		}
		return false
	})
	slices.SortStableFunc(sessions, func(a, b api.Placed) int { return cmp.Compare(scores[b.ID], scores[a.ID]) })
	return sessions
}
