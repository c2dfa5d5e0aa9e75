package conversation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

func event(kind wire.Kind, id string, state wire.State, text string) wire.Event {
	return wire.Event{Kind: kind, ID: id, State: state, Text: text}
}

func text(id, s string) wire.Event     { return event(wire.KindText, id, "", s) }
func turn(state wire.State) wire.Event { return event(wire.KindTurn, "", state, "") }

func delivery(id string, state wire.State) wire.Event { return event(wire.KindDelivery, id, state, "") }

func queued(id string) []wire.Event {
	return []wire.Event{event(wire.KindPrompt, id, "", id), delivery(id, wire.StateQueued)}
}

func tool(id, parent string, state wire.State, output string) wire.Event {
	return wire.Event{Kind: wire.KindTool, ID: id, Parent: parent, State: state, Tool: &wire.Tool{Name: id, Output: output}}
}

func fold(m *Model, events ...wire.Event) (changes []Change) {
	for _, e := range events {
		changes = append(changes, m.Add(e)...)
	}
	return changes
}

// outline folds events, and gives a line for each turn.
func outline(events ...wire.Event) string {
	m := &Model{KeepHistory: true}
	fold(m, events...)
	var lines []string
	for _, turn := range m.Turns() {
		var items []string
		for _, item := range turn.Items {
			switch item := item.(type) {
			case *Prompt:
				items = append(items, fmt.Sprintf("prompt %s %s", item.Text, item.Delivery))
			case *Block:
				items = append(items, "block "+item.Text())
			case *ToolCall:
				items = append(items, fmt.Sprintf("tool %s/%s %s %s", item.Parent(), item.Name, item.State, item.Output))
			case *Request:
				items = append(items, "request "+item.Summary+" "+item.Outcome.Title)
			case *Notice:
				items = append(items, "notice "+item.Text(time.Time.String))
			}
			items[len(items)-1] = strings.TrimSpace(items[len(items)-1])
		}
		lines = append(lines, fmt.Sprintf("[%s] %s", turn.State, strings.Join(items, " | ")))
	}
	return strings.Join(lines, "\n")
}

func TestEventsFoldIntoTurns(t *testing.T) {
	begin := func(id string) []wire.Event {
		return []wire.Event{delivery(id, wire.StateSent), turn(wire.StateStarted), delivery(id, wire.StateAccepted)}
	}
	for name, c := range map[string]struct {
		events []wire.Event
		want   string
	}{
		"a queued prompt joins the turn that it begins": {
			slices.Concat(queued("a"), begin("a"), []wire.Event{text("1", "x")}, queued("b"), []wire.Event{text("1", "y"), turn(wire.StateCompleted)}, begin("b")),
			"[completed] prompt a accepted | block xy\n[started] prompt b accepted",
		},
		"a steering prompt and a notice split no block": {
			slices.Concat([]wire.Event{turn(wire.StateStarted), text("1", "x")}, queued("s"),
				[]wire.Event{delivery("s", wire.StateSent), event(wire.KindStatus, "", wire.StateRetrying, "busy"), text("1", "y")}),
			"[started] block xy | prompt s sent | notice Retrying: busy",
		},
		"a call stands where it began, with its whole output": {
			[]wire.Event{text("1", "x"), tool("a", "", wire.StateStarted, ""), text("1", "y"), tool("b", "a", wire.StateFailed, "no"), text("1", "z"), tool("a", "", wire.StateCompleted, "out")},
			"[] block x | tool /a completed out | block yz | tool a/b failed no",
		},
		"a request has its outcome": {
			[]wire.Event{event(wire.KindRequest, "r", "", "Run"), event(wire.KindResolution, "r", wire.StateDenied, ""), event(wire.KindResolution, "earlier", wire.StateApproved, "")},
			"[] request Run Denied | notice Approved",
		},
		"each adopted prompt begins a turn": {
			[]wire.Event{event(wire.KindPrompt, "", "", "a"), text("", "x"), event(wire.KindPrompt, "", "", "b"), text("", "y")},
			"[] prompt a | block x\n[] prompt b | block y",
		},
		"an exit ends the turn": {
			[]wire.Event{turn(wire.StateStarted), {Kind: wire.KindExit, ExitCode: new(3)}},
			"[interrupted] notice Exited with code 3",
		},
		"a line that was not understood is left out, unless it was cut": {
			[]wire.Event{event(wire.KindRaw, "", "", "{}"), {Kind: wire.KindRaw, Text: "{", Cut: 5}, event("novel", "", "", "from a newer agent")},
			"[] notice 5 bytes were cut from an oversized raw event | notice from a newer agent",
		},
	} {
		if got := outline(c.events...); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func TestEndOfARunLeavesNothingOpen(t *testing.T) {
	var m Model
	fold(&m, wire.Event{Kind: wire.KindTurn, State: wire.StateStarted, Time: time.Unix(1, 0)},
		tool("a", "", wire.StateStarted, ""), event(wire.KindRequest, "r", "", "Run"), text("1", "x"))
	if len(m.Running()) != 1 || len(m.Requests()) != 1 || m.TurnBegan().IsZero() {
		t.Fatalf("got %v, %v and %v", m.Running(), m.Requests(), m.TurnBegan())
	}
	var kinds []string
	for _, change := range m.Add(wire.Event{Kind: wire.KindExit}) {
		kinds = append(kinds, strings.TrimPrefix(fmt.Sprintf("%T", change), "conversation."))
	}
	if !slices.Equal(kinds, []string{"BlockEnded", "ToolAbandoned", "NoticeAdded", "TurnEnded"}) {
		t.Errorf("got %v", kinds)
	}
	if len(m.Running())+len(m.Requests())+len(m.Turns()) > 0 || !m.TurnBegan().IsZero() {
		t.Errorf("left %v, %v and %v", m.Running(), m.Requests(), m.Turns())
	}
}

func TestLateReceiptIsToldApart(t *testing.T) {
	for _, before := range [][]wire.Event{queued("p"), nil} {
		var m Model
		fold(&m, append(before, delivery("p", wire.StateSent), delivery("p", wire.StateUnknown))...)
		change := m.Add(delivery("p", wire.StateAccepted))[0].(DeliveryChanged)
		if !change.AfterAll || (change.Prompt == nil) != (before == nil) {
			t.Errorf("got %+v", change)
		}
	}
}
