//go:build unix

package client_test

import (
	"fmt"
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestCommandIsCalledUnknownExactlyWhenItMayHaveRun(t *testing.T) {
	resolved := api.Target{Host: "gpu1", Session: "0123"}
	type step = func(clienttest.Exchange)
	var (
		breaksEarly = func(clienttest.Exchange) {}
		breaksLate  = func(x clienttest.Exchange) { x.Bind(resolved) }
		noLink      = func(x clienttest.Exchange) { x.Refuse(wire.CodeHostUnreachable) }
		succeeds    = func(x clienttest.Exchange) { x.Bind(resolved); x.Reply(wire.Reply{}) }
	)
	refuses := func(code wire.Code) step { return func(x clienttest.Exchange) { x.Bind(resolved); x.Refuse(code) } }
	for name, row := range map[string]struct {
		op    wire.Op
		steps []step
		want  wire.Code
	}{
		"answered at once":                    {wire.OpStop, []step{succeeds}, ""},
		"refused at once":                     {wire.OpStop, []step{refuses(wire.CodeDiskFull)}, wire.CodeDiskFull},
		"no link":                             {wire.OpStop, []step{noLink}, wire.CodeHostUnreachable},
		"answered the second time":            {wire.OpStop, []step{breaksLate, succeeds}, ""},
		"never left":                          {wire.OpStop, []step{breaksEarly, noLink}, wire.CodeHostUnreachable},
		"left, and the link stays down":       {wire.OpStop, []step{breaksLate, noLink}, wire.CodeOutcomeUnknown},
		"left only the second time":           {wire.OpStop, []step{breaksEarly, breaksLate}, wire.CodeOutcomeUnknown},
		"refused after a look for its id":     {wire.OpStop, []step{breaksLate, refuses(wire.CodeSessionExited)}, wire.CodeSessionExited},
		"refused without a look for its id":   {wire.OpStop, []step{breaksLate, refuses(wire.CodeDiskFull)}, wire.CodeOutcomeUnknown},
		"a question has no outcome to lose":   {wire.OpShow, []step{breaksLate, noLink}, wire.CodeHostUnreachable},
		"first refused at the second attempt": {wire.OpStop, []step{breaksEarly, refuses(wire.CodeDiskFull)}, wire.CodeDiskFull},
	} {
		t.Run(name, func(t *testing.T) {
			var ids clienttest.Log
			c := clienttest.New(t, func(x clienttest.Exchange) { row.steps[ids.Add(x.Call.ID)](x) })
			_, err := c.Do(t.Context(), api.Target{Session: "fix"}, wire.Call{Op: row.op})
			if wire.CodeOf(err) != row.want {
				t.Errorf("got %v, want %q", err, row.want)
			}
			if sent := ids.Entries(); len(sent) != len(row.steps) || len(slices.Compact(sent)) != 1 {
				t.Errorf("it was sent with the ids %q", ids.Entries())
			}
		})
	}
}

func TestRetryGoesToTheSessionThatTheNameFirstMeant(t *testing.T) {
	var targets clienttest.Log
	c := clienttest.New(t, func(x clienttest.Exchange) {
		if x.Bind(api.Target{Host: "gpu1", Session: "0123"}); targets.Add(x.Target.Host+"/"+x.Target.Session) > 0 {
			x.Reply(wire.Reply{})
		}
	})
	if _, err := c.Do(t.Context(), api.Target{Session: "fix"}, wire.Call{Op: wire.OpStop}); err != nil {
		t.Fatal(err)
	}
	if got := targets.Entries(); !slices.Equal(got, []string{"/fix", "gpu1/0123"}) {
		t.Errorf("it went to %q", got)
	}
}

func TestBrokenReadGoesOnBehindItsLastEvent(t *testing.T) {
	var cursors clienttest.Log
	c := clienttest.New(t, func(x clienttest.Exchange) {
		n := cursors.Add(string(x.Call.Read.After))
		x.Reply(wire.Reply{Session: &wire.Session{Host: "gpu1", ID: "0123"}})
		if x.Events(wire.Event{Seq: uint64(n + 1), Cursor: wire.Cursor(fmt.Sprint("c", n+1))}); n == 2 {
			x.Reply(wire.Reply{})
		}
	})
	count := 0
	for events, err := range c.Events(t.Context(), api.Target{Session: "fix"}, wire.Read{}) {
		if count += len(events); err != nil {
			t.Fatal(err)
		}
	}
	if got := cursors.Entries(); count != 3 || !slices.Equal(got, []string{"", "c1", "c2"}) {
		t.Errorf("%d events, read after %q", count, got)
	}
}
