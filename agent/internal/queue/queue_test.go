package queue

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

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

	now time.Time
	// dependent has the prompts that hold on a failure, and blocked those of them that have met one.
	dependent, blocked map[string]bool
	paused             bool
	// limitedUntil is the reset of a limit that nobody has asked to try.
	limitedUntil time.Time
	// continuations counts ours since another prompt left or a person released the queue.
	continuations int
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
	m.dependent[id] = rapid.Bool().Draw(t, "dependent")
	m.q.Add(Prompt{Queued: wire.Queued{ID: id, HoldOnFailure: m.dependent[id]}, Steer: rapid.IntRange(0, 5).Draw(t, "steer") == 0})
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
	how := rapid.SampledFrom([]wire.State{wire.StateCompleted, wire.StateFailed, wire.StateInterrupted}).Draw(t, "how")
	if m.endTurn(how); how != wire.StateCompleted {
		for _, id := range m.order {
			m.blocked[id] = m.dependent[id]
		}
	}
}

func (m *model) MeetLimit(t *rapid.T) {
	if m.turn == "" {
		t.Skip()
	}
	m.limitedUntil = m.now.Add(time.Hour)
	m.q.Apply(wire.Event{Kind: wire.KindStatus, State: wire.StateRateLimited, Time: m.now, Until: m.limitedUntil})
	m.endTurn(wire.StateFailed)
}

func (m *model) PassTime(t *rapid.T) {
	m.now = m.now.Add(time.Duration(rapid.IntRange(1, 3).Draw(t, "steps")) * 25 * time.Minute)
	m.q.Wake(m.now)
}

func (m *model) Hold(*rapid.T) { m.q.Paused, m.paused = true, true }

func (m *model) Release(*rapid.T) {
	if hold, _ := m.q.Hold(); hold != nil && hold.Reason == wire.HoldRateLimited {
		m.limitedUntil, m.continuations = time.Time{}, 0
	}
	m.q.Release()
	m.paused = false
	clear(m.blocked)
}

func (m *model) Move(t *rapid.T) {
	if len(m.order) == 0 {
		t.Skip()
	}
	id, place := rapid.SampledFrom(m.order).Draw(t, "prompt"), rapid.IntRange(1, len(m.order)).Draw(t, "place")
	m.q.Move(id, place)
	m.forget(id)
	m.order = slices.Insert(m.order, place-1, id)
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
	if m.q.CutTurnDue() && m.q.TakeCutTurn() {
		m.made++
		id := "own " + strconv.Itoa(m.made)
		m.q.Continue(Prompt{Queued: wire.Queued{ID: id}})
		m.order = slices.Insert(m.order, 0, id)
		if m.continuations++; m.continuations > maxContinuations {
			t.Fatal("a turn was continued too often")
		}
	}
	for m.q.Due() {
		prompt := m.q.Take()
		switch {
		case m.left[prompt.ID] || !slices.Contains(m.order, prompt.ID):
			t.Fatalf("%s had left or was withdrawn", prompt.ID)
		case prompt.Steer != (m.turn != "") || m.given != "":
			t.Fatalf("%+v was given beside the prompt %q and the turn %q", prompt, m.given, m.turn)
		case prompt.Steer:
			m.deliver(prompt.ID, wire.StateAccepted)
		case m.paused || m.blocked[prompt.ID] || m.now.Before(m.limitedUntil):
			t.Fatalf("%s passed a hold: %+v", prompt.ID, m)
		case slices.ContainsFunc(m.order[:slices.Index(m.order, prompt.ID)], func(id string) bool { return !m.dependent[id] }):
			t.Fatalf("%s overtook a prompt that no failure holds: %v", prompt.ID, m.order)
		default:
			if m.given = prompt.ID; !strings.HasPrefix(prompt.ID, "own") {
				m.continuations = 0
			}
		}
		m.left[prompt.ID] = true
		m.forget(prompt.ID)
	}
	if m.given == "" && m.turn == "" && len(m.order) > 0 {
		hold, needsPerson := m.q.Hold()
		if hold == nil || !needsPerson && !m.paused && !m.q.WakeAt().After(m.now) {
			t.Fatalf("%v wait for nothing and nobody: %+v", m.order, m.q)
		}
	}
	if !slices.EqualFunc(m.q.Waiting(), m.order, func(p Prompt, id string) bool { return p.ID == id }) {
		t.Fatalf("%v wait, want %v", m.q.Waiting(), m.order)
	}
}

func TestEachPromptLeavesOnceInOrderAloneAndPastNoHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{now: time.Unix(1e9, 0), left: map[string]bool{}, dependent: map[string]bool{}, blocked: map[string]bool{}}
		m.q.OnLimit = rapid.SampledFrom([]wire.OnLimit{wire.OnLimitQueue, wire.OnLimitContinue, wire.OnLimitHold}).Draw(t, "on limit")
		t.Repeat(rapid.StateMachineActions(m))
	})
}
