package share

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A browser reaches many hosts through the controller, so its grant is applied to the controller's requests and answers.

// May reports whether the grant allows an operation, on the sessions that it sees.
func (g Grant) May(op wire.Op) bool {
	rule, known := rules[op]
	return known && g.Scope.has(rule.scope) && (!g.limited() || rule.extent != wholeHost)
}

// Authorize refuses a request that the grant does not cover, and confines one that it does. A grant that is limited to
// sessions must name them by id. The request's Call is replaced by a copy.
func (g Grant) Authorize(request *api.Request) error {
	session := request.Target.Session
	if request.Target.Host == "" {
		session = session[strings.LastIndexByte(session, '/')+1:] // It may be HOST/ID.
	}
	switch request.Op {
	case api.OpWatch, api.OpHosts:
		return nil
	case api.OpFind, api.OpIdentify:
		return g.allows(wire.Call{Op: wire.OpShow, Session: session})
	case api.OpCall, api.OpGather:
		judged := *request.Call
		if request.Target.Session != "" {
			judged.Session = session // The controller does the same.
		}
		if err := g.allows(judged); err != nil {
			return err
		}
		request.Call = new(*request.Call)
		return g.confine(request.Call)
	}
	return wire.Errorf(wire.CodeForbidden, "no browser may do that (%s); use the command line", request.Op)
}

// Filter leaves in one of the controller's answers what the grant sees.
func (g Grant) Filter(message any) error {
	switch message := message.(type) {
	case *wire.Reply:
		if message.Session != nil {
			if !g.sees(message.Session.ID) {
				return errNotShared
			}
			message.Session = new(g.redact(*message.Session))
		}
	case *api.View:
		message.Hosts = slices.DeleteFunc(message.Hosts, func(host api.Host) bool { return g.limited() && !slices.Contains(g.Hosts, host.Name) })
		for i := range message.Hosts {
			g.filterHost(&message.Hosts[i])
		}
	case *api.Gathered:
		g.filterHost(&message.Host)
	default:
		return wire.Errorf(wire.CodeForbidden, "no browser may see a %T", message)
	}
	return nil
}

func (g Grant) filterHost(host *api.Host) {
	host.Sessions = slices.DeleteFunc(host.Sessions, func(s wire.Session) bool { return !g.sees(s.ID) })
	for i, session := range host.Sessions {
		host.Sessions[i] = g.redact(session)
	}
	host.Unsettled = slices.DeleteFunc(host.Unsettled, func(u api.Unsettled) bool { return !g.sees(u.Session) })
	if !g.May(wire.OpStart) {
		host.Way, host.Focus = api.Way{}, nil
	}
}

// redact removes from a session what lies outside the grant, and marks it with a scope below control.
func (g Grant) redact(session wire.Session) wire.Session {
	if g.limited() {
		session.Peers = nil
	}
	if g.Scope != Control {
		if session.Scope != string(Watch) { // A paired host may have given this machine less still.
			session.Scope = string(g.Scope)
		}
		session.Tickets = nil // They are files of the workspace.
	}
	return session
}
