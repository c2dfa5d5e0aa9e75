// Package queue decides which of a session's prompts its provider gets next.
//
// It is a state machine with no I/O and no clock. Its holder feeds it the
// journal's events, stores it in the same transaction as those, and writes to
// the provider only what Take has returned, once that is on disk.
package queue

import (
	"slices"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Queue is part of a journal's stored state, so its JSON fields only grow. The zero value is empty.
type Queue struct {
	// Prompts are those that are neither accepted nor rejected, in order.
	Prompts []Prompt `json:"queue"`
	// Current is the prompt that the provider was given, until its turn ends.
	Current string `json:"current"`
	// Turning says that a turn is under way; Turn is the prompt that began it, if one did.
	Turning bool   `json:"turning"`
	Turn    string `json:"turn"`
}

// Prompt is a prompt in the queue. Its text is in the journal.
type Prompt struct {
	wire.Queued
	Steer bool `json:"steer,omitempty"`
	// Left is on disk before the prompt is written to the provider. After a
	// crash such a prompt is unknown, and all others are known not to have arrived.
	Left bool `json:"left,omitempty"`
}

// Clone gives a copy that shares nothing that either could change.
func (q Queue) Clone() Queue {
	q.Prompts = slices.Clone(q.Prompts)
	return q
}

func (q *Queue) index(id string) int {
	return slices.IndexFunc(q.Prompts, func(p Prompt) bool { return p.ID == id })
}

// Find gives the prompt with this id.
func (q *Queue) Find(id string) (prompt Prompt, found bool) {
	if at := q.index(id); at >= 0 {
		return q.Prompts[at], true
	}
	return Prompt{}, false
}

// Waiting lists the prompts that have not left.
func (q *Queue) Waiting() []Prompt {
	return slices.DeleteFunc(slices.Clone(q.Prompts), func(p Prompt) bool { return p.Left })
}

// Unconfirmed lists the prompts that have left, and have no receipt.
func (q *Queue) Unconfirmed() []Prompt {
	return slices.DeleteFunc(slices.Clone(q.Prompts), func(p Prompt) bool { return !p.Left })
}

// Add puts a prompt at the end.
func (q *Queue) Add(prompt Prompt) { q.Prompts = append(q.Prompts, prompt) }

// Dismiss takes a prompt off the list without saying what became of it.
func (q *Queue) Dismiss(id string) {
	q.Prompts = slices.DeleteFunc(q.Prompts, func(p Prompt) bool { return p.ID == id })
}

// Running reports whether the provider has a prompt or a turn.
func (q *Queue) Running() bool { return q.Current != "" || q.Turning }

// InTurn reports whether a turn is under way or a prompt waits.
func (q *Queue) InTurn() bool {
	return q.Running() || slices.ContainsFunc(q.Prompts, func(p Prompt) bool { return !p.Left })
}

// next is the index of the prompt that the provider can take now, or -1.
func (q *Queue) next() int {
	return slices.IndexFunc(q.Prompts, func(p Prompt) bool { return !p.Left && (!q.Running() || p.Steer && q.Turning) })
}

// Due reports whether Take would give a prompt.
func (q *Queue) Due() bool { return q.next() >= 0 }

// Take marks the prompt that is due as left, and returns it. Its Steer says whether it joins a running turn.
func (q *Queue) Take() Prompt {
	at := q.next()
	q.Prompts[at].Left = true
	prompt := q.Prompts[at]
	if prompt.Steer = q.Turning; !prompt.Steer {
		q.Current = prompt.ID
	}
	return prompt
}

// Apply takes the next event of the journal.
func (q *Queue) Apply(event wire.Event) {
	switch {
	case event.Kind == wire.KindDelivery:
		q.applyDelivery(event)
	case event.Kind == wire.KindTurn && event.State == wire.StateStarted:
		q.Turning, q.Turn = true, event.ID
	case event.Kind == wire.KindTurn:
		q.Turning, q.Turn = false, ""
		if event.ID == q.Current {
			q.Current = ""
		}
	}
}

func (q *Queue) applyDelivery(event wire.Event) {
	switch at := q.index(event.ID); {
	case at < 0:
	case event.State == wire.StateAccepted, event.State == wire.StateRejected:
		q.Dismiss(event.ID)
	default:
		q.Prompts[at].State = event.State
	}
	if event.ID == q.Current && (event.State == wire.StateRejected || event.State == wire.StateUnknown) {
		q.Current = ""
	}
}

// Describe lists the prompts as a session publishes them.
func (q *Queue) Describe() (published []wire.Queued) {
	for _, prompt := range q.Prompts {
		published = append(published, prompt.Queued)
	}
	return published
}
