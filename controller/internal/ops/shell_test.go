//go:build unix

package ops

import (
	"slices"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestOnlyOldShellCommandsThatExitedAreSweptUp(t *testing.T) {
	now := time.Now()
	old := now.Add(-2 * leftoverAge)
	var removed clienttest.Log
	c := scripted(t, func(x clienttest.Exchange) {
		if x.Call != nil {
			removed.Add(x.Target.Session)
			x.Reply(wire.Reply{Session: new(wire.Session)})
			return
		}
		x.Hosts(api.Host{Name: "gpu1", Contact: api.Connected, Sessions: []wire.Session{
			{Host: "gpu1", ID: "left behind", Owner: shellCommandOwner, Verdict: wire.Exited, Updated: old},
			{Host: "gpu1", ID: "just ended", Owner: shellCommandOwner, Verdict: wire.Exited, Updated: now},
			{Host: "gpu1", ID: "running", Owner: shellCommandOwner, Verdict: wire.Live, Updated: old},
			{Host: "gpu1", ID: "the user's", Verdict: wire.Exited, Updated: old},
		}})
	})
	c.removeLeftovers(t.Context(), wire.Session{Host: "gpu1", Created: now})
	if got := removed.Entries(); !slices.Equal(got, []string{"left behind"}) {
		t.Errorf("removed %q", got)
	}
}
