package queue

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/wire"
)

// model plays a holder and its provider against a Queue, and remembers what happened.
type model struct {
	q    Queue
	made int
	// order has the prompts that wait, as a user expects them to be sent.
	order []string
	left  map[string]bool
	// given is the prompt that the provider has and has not answered for; turn is the one whose turn runs.
	given, turn string
}

func (m *model) deliver(id string, state wire.State) {
	m.q.Apply(wire.Event{Kind: wire.KindDelivery, ID: id, State: state})
}

func (m *model) forget(id string) {
	m.order = slices.DeleteFunc(m.order, func(other string) bool { return other == id })
}

func (m *model) endTurn(how wire.State) {
	m.q.Apply(wire.Event{Kind: wire.KindTurn, ID: m.turn, State: how})
	m.turn = ""
}

func (m *model) Send(t *rapid.T) {
	m.made++
	id := strconv.Itoa(m.made)
	m.q.Add(Prompt{Queued: wire.Queued{ID: id}, Steer: rapid.IntRange(0, 5).Draw(t, "steer") == 0})
	m.deliver(id, wire.StateQueued)
	m.order = append(m.order, id)
}

func (m *model) Withdraw(t *rapid.T) {
	if len(m.order) == 0 {
		t.Skip()
	}
	id := rapid.SampledFrom(m.order).Draw(t, "prompt")
	m.deliver(id, wire.StateRejected)
	m.forget(id)
}

func (m *model) Receipt(t *rapid.T) {
	if m.given == "" {
		t.Skip()
	}
	state := rapid.SampledFrom([]wire.State{wire.StateAccepted, wire.StateAccepted, wire.StateRejected, wire.StateUnknown}).Draw(t, "receipt")
	if m.deliver(m.given, state); state != wire.StateRejected {
		m.turn = m.given
		m.q.Apply(wire.Event{Kind: wire.KindTurn, ID: m.turn, State: wire.StateStarted})
	}
	m.given = ""
}

func (m *model) EndTurn(t *rapid.T) {
	if m.turn == "" {
		t.Skip()
	}
	m.endTurn(rapid.SampledFrom([]wire.State{wire.StateCompleted, wire.StateFailed, wire.StateInterrupted}).Draw(t, "how"))
}

func (m *model) Crash(t *rapid.T) {
	stored, _ := json.Marshal(m.q)
	m.q = Queue{}
	if err := json.Unmarshal(stored, &m.q); err != nil {
		t.Fatal(err)
	}
	for _, prompt := range m.q.Unconfirmed() {
		m.deliver(prompt.ID, wire.StateUnknown)
	}
	if m.given = ""; m.turn != "" {
		m.endTurn(wire.StateFailed)
	}
}

// Check dispatches, as a holder does after every change.
func (m *model) Check(t *rapid.T) {
	for m.q.Due() {
		prompt := m.q.Take()
		switch {
		case m.left[prompt.ID] || !slices.Contains(m.order, prompt.ID):
			t.Fatalf("%s had left or was withdrawn", prompt.ID)
		case prompt.Steer != (m.turn != "") || m.given != "":
			t.Fatalf("%+v was given beside the prompt %q and the turn %q", prompt, m.given, m.turn)
		case prompt.Steer:
			m.deliver(prompt.ID, wire.StateAccepted)
		case prompt.ID != m.order[0]:
			t.Fatalf("%s overtook %v", prompt.ID, m.order)
		default:
			m.given = prompt.ID
		}
		m.left[prompt.ID] = true
		m.forget(prompt.ID)
	}
	if m.given == "" && m.turn == "" && len(m.order) > 0 {
		t.Fatalf("%v wait while the provider is idle", m.order)
	}
	if len(m.q.Waiting()) != len(m.order) {
		t.Fatalf("%v wait, want %v", m.q.Waiting(), m.order)
	}
}

func TestEachPromptLeavesOnceInOrderAndAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		t.Repeat(rapid.StateMachineActions(&model{left: map[string]bool{}}))
	})
}
