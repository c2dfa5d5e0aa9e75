// Package permit tells a view what a paired device may do, so that it offers
// no key that the host would refuse. Only the host enforces anything.
package permit

import (
	"cmp"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/paired"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Need is the scope that an action takes.
type Need string

// The scopes beyond watching.
const (
	Answer  Need = "answer"
	Control Need = "control"
)

// Has reports whether this machine may do something to a session.
func Has(s *wire.Session, need Need) bool { return Refusal(s, need) == "" }

// Refusal says in one line why this machine may not do something to a session. It is empty if it may.
func Refusal(s *wire.Session, need Need) string { return refusal(s.Scope, need) }

func refusal(scope string, need Need) string {
	if scope == "" || scope == string(Control) || scope == string(need) {
		return ""
	}
	return "This device is " + Only(scope) + "; that needs the scope " + string(need) + "."
}

// Only names a scope that is less than control.
func Only(scope string) string { return "paired to " + plain.Line(scope) + " only" }

// Hosts holds the grants of the hosts that this machine has joined. A host with no sessions does not report its grant
// itself.
type Hosts map[string]paired.Joined

// Read loads the grants from the controller's folder. It ignores errors, since the hosts enforce the grants anyway.
func Read(state string) Hosts {
	joined, _ := paired.In(state).Joined()
	return joined
}

// HostRefusal is Refusal for what takes the whole host: starting a session, or forwarding a port.
func (h Hosts) HostRefusal(host *api.Host) string {
	var grant paired.Grant
	if name, is := strings.CutPrefix(host.Destination, paired.Prefix); is || host.Destination+host.Command == "" {
		grant = h[cmp.Or(name, host.Name)].Grant
	}
	if len(host.Sessions) > 0 {
		grant.Scope = host.Sessions[0].Scope
	}
	if why := refusal(grant.Scope, Control); why != "" || len(grant.Sessions) == 0 {
		return why
	}
	return "This device is paired for named sessions only, and that reaches beyond them."
}
