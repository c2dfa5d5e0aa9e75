//go:build unix

package known_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ledger is a Sink that fails its test when an adapter breaks the contract.
type ledger struct {
	marks   []string
	t       testing.TB
	events  []wire.Event
	written [][]byte

	ready        bool
	failure      error
	conversation string
	catalog      wire.Catalog

	// context and limits are the latest readings.
	context wire.ContextUse
	limits  []wire.Limit

	turn *wire.Event
}

func (l *ledger) Write(line []byte) {
	if !json.Valid(line) || slices.Contains(line, '\n') {
		l.t.Errorf("wrote what is not one line of JSON: %q", line)
	}
	l.written = append(l.written, line)
}

func (l *ledger) Ready(conversation string, catalog wire.Catalog) {
	if l.ready {
		l.t.Error("ready twice")
	}
	l.ready, l.conversation, l.catalog = true, conversation, catalog
}

func (l *ledger) Mark(id string) { l.marks = append(l.marks, id) }

func (l *ledger) Meter(reading provider.Reading) {
	if reading.Context != nil {
		l.context = *reading.Context
	}
	l.limits = wire.MergeLimits(l.limits, reading.Limits)
}

func (l *ledger) Fail(err error) { l.failure = err }

func (l *ledger) Emit(e wire.Event) {
	_, repeated := l.find(0, func(old wire.Event) bool { return old.Kind == e.Kind && old.ID == e.ID })
	switch {
	case e.Kind == wire.KindTurn && e.State == wire.StateStarted:
		if l.turn != nil || repeated && e.ID != "" {
			l.t.Errorf("turn %q began twice, or within another", e.ID)
		}
		l.turn = &e
	case e.Kind == wire.KindTurn:
		if l.turn == nil || l.turn.ID != e.ID {
			l.t.Errorf("turn %q ended without running", e.ID)
		}
		l.turn = nil
	case e.Kind == wire.KindDelivery || e.Kind == wire.KindRequest || e.Kind == wire.KindResolution:
		if repeated {
			l.t.Errorf("a second %s for %q", e.Kind, e.ID)
		}
	case e.Kind == wire.KindTool && strings.Contains(e.Tool.Summary, "\n"):
		l.t.Errorf("a summary of several lines: %q", e.Tool.Summary)
	case e.State == wire.StateConversation:
		l.conversation = e.Conversation
	}
	l.events = append(l.events, e)
}

func (l *ledger) find(from int, match func(wire.Event) bool) (wire.Event, bool) {
	if i := slices.IndexFunc(l.events[from:], match); i >= 0 {
		return l.events[from+i], true
	}
	return wire.Event{}, false
}

// is matches events of a kind, in any of the states if some are given.
func is(kind wire.Kind, states ...wire.State) func(wire.Event) bool {
	return func(e wire.Event) bool {
		return e.Kind == kind && (len(states) == 0 || slices.Contains(states, e.State))
	}
}

// unblocksNext matches the event after which a holder sends the prompt that follows id.
func unblocksNext(id string) func(wire.Event) bool {
	return func(e wire.Event) bool {
		return e.ID == id && (e.Kind == wire.KindTurn && e.State != wire.StateStarted || e.State == wire.StateRejected)
	}
}

func joined(events []wire.Event, kind wire.Kind) string {
	var text strings.Builder
	for _, e := range events {
		if e.Kind == kind {
			text.WriteString(e.Text)
		}
	}
	return text.String()
}
