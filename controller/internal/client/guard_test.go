//go:build unix

package client_test

import (
	"slices"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/wire"
)

// restricted returns a client with the grant, of a controller that knows two hosts and passes on each call and gather.
func restricted(t *testing.T, grant share.Grant) (*client.Client, <-chan api.Request) {
	t.Helper()
	arrived := make(chan api.Request, 100)
	c := clienttest.New(t, func(x clienttest.Exchange) {
		switch x.Op {
		case api.OpHosts, api.OpWatch:
			x.Hosts(
				api.Host{
					Name: "one", Way: api.Way{Command: "ssh secret"}, Unsettled: []api.Unsettled{{ID: "c1", Session: "hidden"}},
					Sessions: []wire.Session{{ID: "shared", Peers: []wire.Peer{{}}}, {ID: "hidden"}},
				},
				api.Host{Name: "two", Sessions: []wire.Session{{ID: "elsewhere"}}},
			)
			x.Reply(wire.Reply{})
		case api.OpGather:
			arrived <- x.Request
			x.Hosts()
		default:
			arrived <- x.Request
			x.Reply(wire.Reply{Session: &wire.Session{ID: "shared"}})
		}
	})
	// A quiet copy is what most operations use, so it must keep the grant.
	return c.Restrict(grant).Quiet(), arrived
}

func oneSession(scope share.Scope) share.Grant {
	return share.Grant{Device: "phone", Scope: scope, Sessions: []string{"shared"}, Hosts: []string{"one"}}
}

func TestRestrictedClientSendsOnlyWhatItsGrantAllows(t *testing.T) {
	for _, grant := range []share.Grant{{Scope: share.Watch}, {Scope: share.Answer}, {Scope: share.Control}, {Scope: "newer"}, oneSession(share.Watch), oneSession(share.Control)} {
		c, arrived := restricted(t, grant)
		for _, op := range append(wire.Ops(), "unheard_of") {
			_, err := c.OpenNow(t.Context(), api.Target{Host: "one", Session: "shared"}, wire.Call{Op: op})
			if sent := len(arrived) > 0; sent != grant.May(op) || !sent && wire.CodeOf(err) != wire.CodeForbidden {
				t.Errorf("%+v, %s: sent %v, error %v", grant, op, sent, err)
			}
			if len(arrived) > 0 {
				<-arrived
			}
		}
		_, shutdownErr := c.Shutdown(t.Context())
		for _, err := range []error{c.AddHosts(t.Context(), api.Named{Name: "x"}), c.DropHost(t.Context(), "one"), c.Focus(t.Context(), wire.Session{}), shutdownErr} {
			if wire.CodeOf(err) != wire.CodeForbidden || len(arrived) > 0 {
				t.Errorf("%+v changed the controller: %v", grant, err)
			}
		}
	}
}

func TestRestrictedClientReachesNoOtherSessionOrHost(t *testing.T) {
	c, arrived := restricted(t, oneSession(share.Control))
	for _, target := range []api.Target{
		{Host: "one", Session: "hidden"}, {Session: "one/hidden"}, {Host: "one", Session: "branch/shared"}, {Host: "one"}, {Session: "one/"},
		{Host: "two", Session: "shared"}, {Session: "ssh://unknown/shared"}, {Host: "local", Session: "shared"},
	} {
		if _, err := c.Do(t.Context(), target, wire.Call{Op: wire.OpStop}); err == nil || len(arrived) > 0 {
			t.Fatalf("%+v was stopped: %v", target, err)
		}
	}
	if _, err := c.Find(t.Context(), "hidden"); wire.CodeOf(err) != wire.CodeSessionNotFound {
		t.Errorf("finding another session: %v", err)
	}
	everything, arrived := restricted(t, share.Grant{Scope: share.Control})
	if _, err := everything.Survey(t.Context(), []string{"unknown"}, time.Minute, nil); wire.CodeOf(err) != wire.CodeForbidden || len(arrived) > 0 {
		t.Errorf("dialling an unknown host: %v", err)
	}
}

func TestRestrictedClientSeesOnlyItsSessions(t *testing.T) {
	c, _ := restricted(t, oneSession(share.Answer))
	cached, err := c.Hosts(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	watched, err := c.Survey(t.Context(), nil, time.Minute, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, hosts := range [][]api.Host{cached, watched} {
		if len(hosts) != 1 || len(hosts[0].Sessions) != 1 || hosts[0].Command != "" || len(hosts[0].Unsettled) > 0 {
			t.Fatalf("it sees %+v", hosts)
		}
		if s := hosts[0].Sessions[0]; s.ID != "shared" || s.Peers != nil || s.Scope != "answer" {
			t.Errorf("it sees %+v", s)
		}
	}
}

func TestRestrictedCallsAreConfinedAndNameTheDevice(t *testing.T) {
	c, arrived := restricted(t, oneSession(share.Answer))
	if _, err := c.Gather(t.Context(), nil, wire.Call{Op: wire.OpUsage, Query: &wire.Query{}}, time.Minute); err != nil {
		t.Fatal(err)
	}
	if r := <-arrived; !slices.Equal(r.Hosts, []string{"one"}) || !slices.Equal(r.Call.Query.Sessions, []string{"shared"}) {
		t.Errorf("usage of %q was asked of %q", r.Call.Query.Sessions, r.Hosts)
	}
	if _, err := c.OpenNow(t.Context(), api.Target{Host: "one"}, wire.Call{Op: wire.OpSearch, Search: &wire.Search{}}); err != nil {
		t.Fatal(err)
	}
	if r := <-arrived; !slices.Equal(r.Call.Search.Sessions, []string{"shared"}) {
		t.Errorf("it searched %q", r.Call.Search.Sessions)
	}
	attach := &wire.Attach{Viewer: "v"}
	for range 2 { // As after a lost link.
		if _, err := c.OpenNow(t.Context(), api.Target{Session: "one/shared"}, wire.Call{Op: wire.OpAttach, Attach: attach}); err != nil {
			t.Fatal(err)
		}
		if call := (<-arrived).Call; !call.Attach.ReadOnly || call.Attach.Viewer != "phone/v" || call.Caller.Device != "phone" {
			t.Errorf("it attached with %+v as %q", call.Attach, call.Caller.Device)
		}
	}
}
