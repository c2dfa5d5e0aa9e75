//go:build unix

package known_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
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
		if l := r.limits; h.name == "claude" && providers.Old() {
			// It does not say how much of a window is used, and an unknown share must not pass for none.
			if len(l) != 0 {
				h.Fatalf("the windows are %+v", l)
			}
		} else if len(l) != 1 || l[0].Window != "five_hour" || l[0].Used != modelapi.UsedPercent/100.0 || !l[0].Resets.After(time.Now()) {
			h.Fatalf("the windows are %+v", l)
		}
		reset := time.Now().Add(time.Hour).Truncate(time.Second)
		r.end(r.play(modelapi.UsageLimit(reset)), wire.StateFailed)
		if l := r.limits; len(l) != 1 || l[0].Used != 1 || !l[0].Resets.Equal(reset) {
			h.Errorf("at the limit, the windows are %+v", l)
		}
	})
}

// Older versions give only the conversation's running total, so these lines follow the SDK's types.
func TestClaudeCountsNoCostFromBeforeAnAdoption(t *testing.T) {
	const conversation = "11111111-1111-4111-8111-111111111111"
	root := t.TempDir()
	folder := filepath.Join(root, "projects", "app")
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, conversation+".jsonl"), []byte(`{"type":"user","uuid":"u","message":{"role":"user","content":"hi"}}`+"\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	r := newReplay(t, "claude", provider.Spec{Root: root, Conversation: conversation})
	for _, row := range []struct{ total, want float64 }{{40, 0}, {40.5, 0.5}} {
		from := len(r.events)
		r.feed(fmt.Sprintf(`{"type":"result","subtype":"success","total_cost_usd":%v,"usage":{"input_tokens":1}}`, row.total))
		if e, ok := r.find(from, is(wire.KindUsage)); !ok || *e.Usage != (wire.Usage{InputTokens: 1, CostUSD: row.want}) {
			t.Errorf("a total of %v is reported as %+v", row.total, e.Usage)
		}
	}
}
