package relay

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/wire"
)

// screen joins text events by their block.
type screen struct {
	provider.Sink
	id     string
	blocks []string
}

func (s *screen) Emit(e wire.Event) {
	if e.ID != s.id {
		s.id, s.blocks = e.ID, append(s.blocks, "")
	}
	s.blocks[len(s.blocks)-1] += e.Text
}

func TestAttemptsAtOneTextShowItOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("ab")), 1, 12, -1).Draw(t, "text")
		var shown screen
		r := New(&shown)
		for attempt := range rapid.IntRange(1, 4).Draw(t, "attempts") {
			if attempt > 0 {
				r.Retry()
			}
			for rest := text[:rapid.IntRange(0, len(text)).Draw(t, "streamed")]; rest != ""; {
				n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
				r.StreamText(wire.KindText, "m", rest[:n])
				rest = rest[n:]
			}
		}
		if r.FinishText(wire.KindText, "m", text); len(shown.blocks) != 1 || shown.blocks[0] != text {
			t.Fatalf("shown %q", shown.blocks)
		}
	})
}

func TestAttemptThatDiffersIsShownWhole(t *testing.T) {
	var shown screen
	r := New(&shown)
	r.StreamText(wire.KindText, "m1", "I will go")
	r.Retry()
	r.StreamText(wire.KindText, "m2", "I will ")
	r.StreamText(wire.KindText, "m2", "stay")
	r.FinishText(wire.KindText, "m2", "I will stay")
	r.FinishText(wire.KindText, "m2", "I will stay")
	if got := strings.Join(shown.blocks, "|"); got != "I will go|I will stay|I will stay" {
		t.Errorf("shown %q", got)
	}
}
