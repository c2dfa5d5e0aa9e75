//go:build unix

package known_test

import (
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestContextIsThatOfTheLastResponse(t *testing.T) {
	conform(t, every, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.say("one")
		r.say("two")
		// ACP leaves it to the agent whether the response counts.
		least, most := int64(modelapi.InputTokens+pick(h, modelapi.OutputTokens, modelapi.OutputTokens, 0)), int64(modelapi.InputTokens+modelapi.OutputTokens)
		if c := r.context; c.Used < least || c.Used > most || c.Size < 100_000 {
			h.Errorf("the context is %+v", c)
		}
	})
}

func TestSubscriptionWindowsAreReported(t *testing.T) {
	conform(t, native, func(h *host) {
		h.logIn(providers.Subscription)
		r := h.start(wire.PermitAsk)
		r.say("within the limit")
		if l := r.limits; len(l) != 1 || l[0].Window != "five_hour" || l[0].Used != modelapi.UsedPercent/100.0 || !l[0].Resets.After(time.Now()) {
			h.Fatalf("the windows are %+v", l)
		}
		reset := time.Now().Add(time.Hour).Truncate(time.Second)
		r.end(r.play(modelapi.UsageLimit(reset)), wire.StateFailed)
		if l := r.limits; len(l) != 1 || l[0].Used != 1 || !l[0].Resets.Equal(reset) {
			h.Errorf("at the limit, the windows are %+v", l)
		}
	})
}
