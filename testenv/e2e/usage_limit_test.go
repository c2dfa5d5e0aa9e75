//go:build unix

package e2e

import (
	"slices"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestUsageLimitIsShownUntilATurnSucceeds(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.start(provider)
		w.talk(provider, "within the limit")
		want(t, "logged in as a subscriber", w.modelRequestFor("within the limit").Subscriber, providers.Subscriber())

		reset := time.Now().Add(time.Hour).Truncate(time.Second)
		w.api.On("over the limit", modelapi.UsageLimit(reset))
		w.fails(1, wire.CodeTurnFailed, "send", provider, "over the limit", "--wait")
		want(t, "the activity", w.wait(provider, "idle").Activity, wire.RateLimited)
		// With an API key, Claude takes it for an ordinary 429, which has no reset.
		if providers.Subscriber() || provider == "codex" {
			events := w.events(provider)
			at := slices.IndexFunc(events, func(e wire.Event) bool { return e.State == wire.StateRateLimited })
			want(t, "the reset", events[at].Until.Unix(), reset.Unix())
		}

		w.talk(provider, "after the reset")
		want(t, "the activity after a good turn", w.wait(provider, "idle").Activity, wire.Idle)
	})
}
