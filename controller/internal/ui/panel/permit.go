package panel

import (
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
)

// needs gives the scope that a paired device must have for an action on a session.
var needs = map[action]permit.Need{
	"approve": permit.Answer, "always": permit.Answer, "deny": permit.Answer, "dismiss": permit.Answer, "dismiss_all": permit.Answer,
	"diff": permit.Control, "tab_diff": permit.Control, "rename": permit.Control, "move_up": permit.Control, "move_down": permit.Control,
	"close": permit.Control, "rewind": permit.Control, "reopen": permit.Control, "stop": permit.Control, "resume": permit.Control, "remove": permit.Control,
}

// target is what the keys of a view act on, or would once the help is left.
func (m *model) target(v view) row {
	var s api.Placed
	switch v := v.(type) {
	case *helpView:
		return m.target(v.from)
	case *fleetView:
		return v.selected()
	case *compareView:
		s = v.selected()
	case *tabView:
		s = m.byID[v.id]
	case *reviewView:
		status := v.review.Status()
		s = api.Placed{Session: &status.Session, On: &status.Host}
	case *inboxView:
		if len(v.items) > 0 {
			s = m.byID[v.items[v.at].Session]
		}
	}
	return row{host: s.On, session: s}
}

// refusal says why the host would refuse an action here, or nothing if it would not.
func (m *model) refusal(a action) string {
	r := m.target(m.view)
	if closed, found := m.byID[m.place.Closed]; found && a == "reopen" {
		r.session = closed
	}
	need, restricted := needs[a]
	if slices.ContainsFunc(m.keys, func(b binding) bool { return b.action == a && b.scope == inDiff }) {
		need, restricted = permit.Control, true
	}
	switch {
	case a == "new", a == "new_tab":
		return m.startRefusal(r)
	case r.session.Session == nil, a == "resume" && down(r.host):
	case a == "intake", a == "go", a == "land", a == "move", a == "new_like":
		return m.joined.HostRefusal(r.host)
	case restricted:
		return permit.Refusal(r.session.Session, need)
	}
	return ""
}

// startRefusal goes by the host whose own row is selected. From any other row, one host that allows it is enough.
func (m *model) startRefusal(r row) (why string) {
	if r.host != nil && r.session.Session == nil {
		return m.joined.HostRefusal(r.host)
	}
	for i := range m.hosts {
		if why = m.joined.HostRefusal(&m.hosts[i]); why == "" {
			break
		}
	}
	return why
}

// refuse shows the refusal, if there is one.
func (m *model) refuse(a action) bool {
	why := m.refusal(a)
	if why != "" {
		m.Warn(why)
	}
	return why != ""
}
