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

// outline folds events, and describes the changes that a chat draws.
func outline(events ...wire.Event) string {
	var out strings.Builder
	for _, change := range fold(new(Model), events...) {
		switch c := change.(type) {
		case PromptPlaced:
			fmt.Fprintf(&out, "<prompt %s>", c.Prompt.Text)
		case TextAdded:
			out.WriteString(c.Text)
		case BlockEnded:
			out.WriteString(".")
		case ToolEnded:
			fmt.Fprintf(&out, "<tool %s/%s %s>", c.Call.Parent(), c.Call.Name, c.Call.Output)
		case RequestResolved:
			fmt.Fprintf(&out, "<%s, known %v>", c.Outcome.Title, c.Request != nil && c.Request.Outcome == c.Outcome)
		case NoticeAdded:
			fmt.Fprintf(&out, "<%s>", c.Notice.Text(time.Time.String))
		case TurnEnded:
			fmt.Fprintf(&out, "[%s]", c.Turn.State)
		}
	}
	return out.String()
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
			"<prompt a>xy.[completed]<prompt b>",
		},
		"a steering prompt and a notice split no block": {
			slices.Concat([]wire.Event{turn(wire.StateStarted), text("1", "x")}, queued("s"),
				[]wire.Event{delivery("s", wire.StateSent), event(wire.KindStatus, "", wire.StateRetrying, "busy"), text("1", "y")}),
			"x<prompt s><Retrying: busy>y",
		},
		"a call ends a block, and a subagent's does not": {
			[]wire.Event{text("1", "x"), tool("a", "", wire.StateStarted, ""), text("1", "y"), tool("b", "a", wire.StateFailed, "no"), text("1", "z"), tool("a", "", wire.StateCompleted, "out")},
			"x.y<tool a/b no>z<tool /a out>",
		},
		"a request has its outcome": {
			[]wire.Event{event(wire.KindRequest, "r", "", "Run"), event(wire.KindResolution, "r", wire.StateDenied, ""), event(wire.KindResolution, "earlier", wire.StateApproved, "")},
			"<Denied, known true><Approved, known false>",
		},
		"an adopted prompt needs no delivery": {
			[]wire.Event{event(wire.KindPrompt, "", "", "a"), text("", "x"), event(wire.KindPrompt, "", "", "b"), text("", "y")},
			"<prompt a>x.<prompt b>y",
		},
		"an exit ends the turn": {
			[]wire.Event{turn(wire.StateStarted), {Kind: wire.KindExit, ExitCode: new(3)}},
			"<Exited with code 3>[interrupted]",
		},
		"a line that was not understood is left out, unless it was cut": {
			[]wire.Event{event(wire.KindRaw, "", "", "{}"), {Kind: wire.KindRaw, Text: "{", Cut: 5}, event("novel", "", "", "from a newer agent")},
			"<5 bytes were cut from an oversized raw event><from a newer agent>",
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
	if len(m.Running())+len(m.Requests()) > 0 || !m.TurnBegan().IsZero() {
		t.Errorf("left %v and %v", m.Running(), m.Requests())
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
