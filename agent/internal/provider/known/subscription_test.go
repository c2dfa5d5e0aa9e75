//go:build unix

package known_test

import (
	"path/filepath"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// logIn replaces the login that ORCA_TEST_LOGIN chose, for a test that needs a certain one.
func (h *host) logIn(login providers.Login) {
	h.Helper()
	home := providers.Home{Dir: h.TempDir(), API: h.faults.URL, Trusted: []string{h.cwd}, Login: login}
	var err error
	h.env, err = home.Prepare(providers.Bin(h.T))
	h.must(err)
	h.home, h.root = home.Dir, filepath.Join(home.Dir, h.DefaultRoot)
}

func TestUsageLimitShowsWithItsReset(t *testing.T) {
	conform(t, native, func(h *host) {
		h.logIn(providers.Subscription)
		r := h.start(wire.PermitAsk)
		if r.catalog.LoggedOut {
			h.Error("a subscriber counts as logged out")
		}
		r.say("within the limit")
		if request, _ := h.api.Delivery("within the limit"); !request.Subscriber {
			h.Error("the request did not carry a subscription's login")
		}
		if _, limited := r.find(0, is(wire.KindStatus, wire.StateRateLimited)); limited {
			h.Error("meters below the limit showed as rate_limited")
		}

		reset := time.Now().Add(time.Hour).Truncate(time.Second)
		r.end(r.play(modelapi.UsageLimit(reset)), wire.StateFailed)
		if until := r.want("rate_limited", is(wire.KindStatus, wire.StateRateLimited)).Until; !until.Equal(reset) {
			h.Errorf("limited until %v, want %v", until, reset)
		}
		r.say("after the reset")
	})
}
