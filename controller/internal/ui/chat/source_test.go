package chat

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestEndlessEventsAreHeldWithinTheLimit(t *testing.T) {
	request, text := wire.Event{Seq: 1, Kind: wire.KindRequest}, strings.Repeat("x", 1<<20)
	events, held := hold(nil, 0, []wire.Event{request})
	for seq := range uint64(1000) {
		events, held = hold(events, held, []wire.Event{{Seq: seq + 2, Text: text}}, request)
	}
	if held != memorySize(events...) || held > maxHeld || events[0].Seq != 1 || events[1].Seq == 1 || events[len(events)-1].Seq != 1001 {
		t.Errorf("%d events of %d bytes are held, from %d", len(events), held, events[0].Seq)
	}
}
