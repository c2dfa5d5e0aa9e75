package panel

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sahilm/fuzzy"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The groupings, and the filter that is neither a verdict nor an activity.
const (
	byHost      = ""
	byWorkspace = "workspace"
	byNothing   = "none"
	needing     = "needing you"
)

// tableWidth is the least on which a session takes one line.
const tableWidth = 108

// row is a session, a host or a heading.
type row struct {
	// key is empty for a heading, which cannot be selected.
	key     string
	heading string
	host    *api.Host
	session api.Placed
	// underHost says that the row above names the session's host.
	underHost bool
	// above counts a host's sessions that are listed as needing a person.
	above int
}

func hostKey(name string) string { return "host " + name }

func sortTabs(sessions []api.Placed) {
	slices.SortStableFunc(sessions, func(a, b api.Placed) int {
		switch {
		case background(a) == background(b):
		case background(a):
			return 1
		default:
			return -1
		}
		return cmp.Or(cmp.Compare(a.On.Name, b.On.Name), cmp.Compare(a.Tab.Order, b.Tab.Order), cmp.Compare(a.ID, b.ID))
	})
}

// down reports whether a host has failed, and not merely yet to answer.
func down(host *api.Host) bool { return host.Contact != api.Connected && host.Reason != "" }

func deliveryUnknown(s api.Placed) bool {
	return slices.ContainsFunc(s.Queue, func(q wire.Queued) bool { return q.State == wire.StateUnknown })
}

// urgency is zero for a session that needs nobody.
func urgency(s api.Placed) int {
	switch {
	case len(s.Pending) > 0, s.Verdict == wire.Live && s.Activity == wire.NeedsInput:
		return 3
	case s.Tab.Closed:
		return 0
	case deliveryUnknown(s), s.Hold != nil && s.Hold.Item != nil, s.News != nil && s.News.Kind != wire.ItemFinished && s.News.Kind != wire.ItemBackground:
		return 2
	case s.News != nil:
		return 1
	}
	return 0
}

func passes(s api.Placed, p place) bool {
	switch {
	case s.Tab.Closed && !p.ShowClosed && urgency(s) == 0:
		return false
	case p.Filter == needing:
		return urgency(s) > 0
	}
	return p.Filter == "" || p.Filter == string(s.Verdict) || s.Verdict == wire.Live && p.Filter == string(s.Activity)
}

// list gives the rows: what a query finds, or else those that need a person and then the groups.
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
	groups := map[string][]api.Placed{}
	var names []string
	above := map[*api.Host]int{}
	for _, s := range sessions {
		if urgency(s) > 0 {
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
	slices.SortStableFunc(urgent, func(a, b api.Placed) int { return cmp.Compare(urgency(b), urgency(a)) })
	add(row{heading: "Needs you"}, urgent)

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
		fields := []string{s.Tab.Title, s.On.Name + "/" + s.Name, s.Provider, path.Base(s.Cwd), branchOf(s), state}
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

func branchOf(s api.Placed) string {
	if s.Workspace == nil {
		return ""
	}
	return s.Workspace.Branch
}

func titleOf(s api.Placed) string { return plain.Brief(cmp.Or(s.Tab.Title, s.Name), 200) }

// kindOf gives the mark and the colour of an item.
func kindOf(kind wire.ItemKind) (string, look.Style) {
	switch kind {
	case wire.ItemFinished:
		return "✓", look.Good
	case wire.ItemBackground:
		return "●", look.Accent
	case wire.ItemFailed:
		return "✗", look.Bad
	case wire.ItemRateLimited, wire.ItemLoggedOut:
		return "!", look.Warn
	}
	return "◆", look.Ask
}

// stateOf says how a session stands, in a mark and in words. Only a live one has an activity.
func stateOf(s api.Placed) (mark, words string, style look.Style) {
	activity := strings.ReplaceAll(plain.Line(string(look.Doing(s.Session))), "_", " ")
	switch {
	case s.Verdict == wire.Exited:
		return "■", "exited", look.Faint
	case s.Verdict != wire.Live:
		return "?", "unverifiable", look.Warn
	case s.Activity == wire.NeedsInput:
		return "◆", activity, look.Ask
	case deliveryUnknown(s):
		return "!", "prompt unknown", look.Warn
	case s.Hold != nil && s.InTurn && s.Activity != wire.Working:
		return "!", "held", look.Warn
	case s.News != nil:
		mark, style = kindOf(s.News.Kind)
		return mark, plain.Line(inbox.Item{Item: *s.News}.Words()), style
	case s.Activity == wire.RateLimited, s.Activity == wire.LoggedOut:
		return "!", activity, look.Warn
	case look.Doing(s.Session) == wire.Idle:
		return "○", activity, look.Style{}
	}
	return "●", activity, look.Accent
}

// lastOf is the line that says most of a session now.
func lastOf(s api.Placed) string {
	last := s.Last
	switch {
	case s.LastKnown != nil:
		return look.Faint.On(look.LastKnown(*s.LastKnown))
	case len(s.Pending) > 0:
		return plain.Line(s.Pending[0].Summary)
	case s.Hold != nil && s.Verdict == wire.Live:
		return inbox.HoldText(s.Session)
	case s.News != nil:
		return plain.Line(s.News.Summary)
	case s.Verdict != wire.Live:
		last = s.Evidence
	case len(s.Command) > 0:
		last = "$ " + strings.Join(s.Command, " ")
	}
	return look.Faint.On(plain.Brief(last, 400))
}

// height counts the lines that drawRow gives.
func (r row) height(width int, first bool) int {
	lines := 1
	switch {
	case r.session.Session != nil && width < tableWidth:
		return 2
	case r.session.Session != nil:
		return 1
	case r.host != nil && down(r.host):
		lines++
	}
	if !first {
		lines++
	}
	return lines
}

func (m *model) drawRow(r row, width int, selected, first bool) (lines []string) {
	if r.session.Session != nil {
		return m.drawSession(r, width, selected)
	}
	if !first {
		lines = append(lines, "")
	}
	if r.host == nil {
		return append(lines, "  "+look.Bold.On(look.Underline.On(look.Clip(plain.Line(r.heading), width-2))))
	}
	name := look.Pointer(selected) + look.Bold.On(look.Underline.On(plain.Line(r.host.Name)))
	switch {
	case down(r.host):
		state, _, _ := strings.Cut(strings.TrimPrefix(m.outage(r.host), plain.Line(r.host.Name)), "): ")
		return append(lines, name+look.Warn.On(" !"+state+")"), "  "+look.Faint.On(plain.Line(r.host.Reason)))
	case r.host.Contact != api.Connected:
		name += look.Faint.On(" ◌ " + plain.Line(cmp.Or(r.host.Step, "connecting")))
	case r.above > 0:
		name += look.Faint.On(" · " + plain.Count(r.above, "session") + " above")
	}
	return append(lines, name)
}

func (m *model) drawSession(r row, width int, selected bool) []string {
	s := r.session
	mark, state, style := stateOf(s)
	title, bar := titleOf(s), "  "
	if selected {
		title, bar = look.Accent.On(look.Bold.On(title)), look.Accent.On("│ ")
	} else if background(s) && urgency(s) == 0 {
		title, style = look.Faint.On(title), look.Faint
	}
	if !r.underHost {
		title = look.Faint.On(look.Clip(plain.Line(s.On.Name), 14)+"/") + title
	}
	if s.Tab.Closed {
		title += look.Faint.On(" (closed)")
	}
	if m.store.now.Drafts[s.ID].Text != "" {
		title += " ✎"
	}
	title = look.Pointer(selected) + style.On(mark) + " " + title
	where, cost := plain.Line(path.Base(s.Cwd)), ""
	if branch := branchOf(s); branch != "" {
		where += " (" + plain.Line(branch) + ")"
	}
	if s.Usage != nil {
		cost = look.Cost(*s.Usage)
	}
	since := age(s.Updated)
	since = look.Faint.On(strings.Repeat(" ", max(4-len(since), 1)) + since)
	if width >= tableWidth {
		line := look.Fit(title, 28) + " " + look.Fit(style.On(state), 14) + " " + look.Faint.On(look.Fit(plain.Line(s.Provider), 8)+" "+look.Fit(where, 22)) + " " + lastOf(s)
		return []string{look.Apart(line, look.Faint.On(cost)+since, width)}
	}
	right := style.On(state) + since
	if room := width - look.Width(title) - look.Width(right) - 3; room >= 6 {
		title += "  " + look.Faint.On(look.Clip(plain.Line(s.Provider)+" · "+where, room))
	}
	return []string{look.Apart(title, right, width), look.Apart(bar+"  "+lastOf(s), look.Faint.On(cost), width)}
}
