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
	// Summary is that of the last prompt that was Current.
	Summary string `json:"summary,omitempty"`

	OnLimit wire.OnLimit `json:"onLimit,omitempty"`
	// Paused is a user's hold.
	Paused bool   `json:"paused,omitempty"`
	Outage Outage `json:"outage,omitzero"`
	// Backoffs counts the limits without a reset time since the model last answered.
	Backoffs int     `json:"backoffs,omitempty"`
	Failure  Failure `json:"failure,omitzero"`
	// Failed says that the last prompt's work was not done, and that nobody has released the queue since.
	Failed bool `json:"failed,omitempty"`
}

// Prompt is a prompt in the queue. Its text is in the journal.
type Prompt struct {
	wire.Queued
	Steer bool `json:"steer,omitempty"`
	// TryNow lets it pass an outage.
	TryNow bool `json:"tryNow,omitempty"`
	// Left is on disk before the prompt is written to the provider. After a
	// crash such a prompt is unknown, and all others are known not to have arrived.
	Left bool `json:"left,omitempty"`
}

// Clone returns a copy that shares nothing that either could change.
func (q Queue) Clone() Queue {
	q.Prompts = slices.Clone(q.Prompts)
	return q
}

func (q *Queue) index(id string) int {
	return slices.IndexFunc(q.Prompts, func(p Prompt) bool { return p.ID == id })
}

// Find returns the prompt with this id.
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

// Add puts a person's prompt at the end. They have taken over, so a cut turn is
// no longer finished for them, unless the prompt says that it depends on that turn.
func (q *Queue) Add(prompt Prompt) {
	if !prompt.HoldOnFailure {
		q.cancelContinuation()
	}
	q.AddMessage(prompt)
}

// AddMessage puts another session's prompt at the end.
func (q *Queue) AddMessage(prompt Prompt) {
	waiting, held := q.counts()
	prompt.TryNow = prompt.TryNow && waiting == 0
	prompt.Held = prompt.HoldOnFailure && (held > 0 || q.Failed && waiting == 0 && !q.Running() && !q.Failure.Due)
	q.Prompts = append(q.Prompts, prompt)
}

// Replace gives a waiting prompt's place to another id and summary.
func (q *Queue) Replace(old string, with wire.Queued) {
	prompt := &q.Prompts[q.index(old)]
	if prompt.ID, prompt.Summary = with.ID, with.Summary; q.Failure.Continuation == old {
		q.Failure.Continuation = with.ID
	}
}

// Move makes a waiting prompt the nth of those that wait, from 1, or the last if there are fewer.
func (q *Queue) Move(id string, n int) {
	prompt, _ := q.Find(id)
	q.Dismiss(id)
	waiting := q.Waiting()
	q.Prompts = append(q.Unconfirmed(), slices.Insert(waiting, min(n-1, len(waiting)), prompt)...)
}

// PutBack has a prompt wait again, if the provider has turned it away unread because it is
// logged out. It reports false for any other prompt, which stays as it is.
func (q *Queue) PutBack(id string) bool {
	at := q.index(id)
	if at < 0 || id != q.Current || q.Turning || q.Prompts[at].TryNow || q.Outage != (Outage{Reason: wire.HoldLoggedOut, ThisTurn: true}) {
		return false
	}
	q.Prompts[at].Left, q.Current, q.Outage.ThisTurn = false, "", false
	return true
}

// Dismiss takes a prompt off the list without saying what became of it.
func (q *Queue) Dismiss(id string) {
	q.Prompts = slices.DeleteFunc(q.Prompts, func(p Prompt) bool { return p.ID == id })
}

// Running reports whether the provider has a prompt or a turn.
func (q *Queue) Running() bool { return q.Current != "" || q.Turning }

// InTurn reports whether a turn is under way or still to come, held or not.
func (q *Queue) InTurn() bool {
	waiting, _ := q.counts()
	return q.Running() || waiting > 0 || q.Failure.Due && q.OnLimit == wire.OnLimitContinue
}

// Moving is InTurn without what is held.
func (q *Queue) Moving() bool { return q.Running() || q.Due() || q.CutTurnDue() && q.InTurn() }

// next is the index of the prompt that the provider can take now, or -1.
func (q *Queue) next() int {
	return slices.IndexFunc(q.Prompts, func(p Prompt) bool { return !p.Left && (!q.Running() && !q.holds(p) || p.Steer && q.Turning) })
}

// Due reports whether Take would give a prompt.
func (q *Queue) Due() bool { return q.next() >= 0 }

// Take marks the prompt that is due as left, and returns it. Its Steer says whether it joins a running turn.
func (q *Queue) Take() Prompt {
	at := q.next()
	q.Prompts[at].Left = true
	prompt := q.Prompts[at]
	if prompt.Steer = q.Turning; prompt.Steer {
		return prompt
	}
	if q.Current, q.Summary = prompt.ID, prompt.Summary; prompt.ID != q.Failure.Continuation && q.Failure.State != "" {
		q.cancelContinuation()
		q.Failure.Overtaken = true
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
		q.noteTurnEnd(event)
		q.Turning, q.Turn = false, ""
		if event.ID == q.Current {
			q.Current = ""
		}
	case event.Kind == wire.KindStatus && (event.State == wire.StateRateLimited || event.State == wire.StateLoggedOut):
		q.beginOutage(event)
	case FromModel(event) && q.Turning:
		q.modelAnswered()
	}
	q.Outage.ThisTurn = q.Outage.ThisTurn && q.Running()
}

// FromModel reports whether an event shows that the session's model is answering.
// The end of a tool call does not: a failed turn ends those that it left open.
func FromModel(event wire.Event) bool {
	return event.Parent == "" && (event.Kind == wire.KindText || event.Kind == wire.KindThinking || event.Kind == wire.KindTool && event.State == wire.StateStarted)
}

func (q *Queue) applyDelivery(event wire.Event) {
	switch at := q.index(event.ID); {
	case at < 0:
	case event.State == wire.StateAccepted, event.State == wire.StateRejected:
		q.Dismiss(event.ID)
	default:
		q.Prompts[at].State = event.State
	}
	if event.State != wire.StateRejected && event.State != wire.StateUnknown {
		return
	}
	if event.ID == q.Current || event.ID == q.Failure.Continuation {
		q.holdDependents()
	}
	if event.ID == q.Current {
		q.Current = ""
	}
	if event.ID == q.Failure.Continuation {
		q.Failure.Continuation = ""
	}
}

// Describe lists the prompts as a session publishes them.
func (q *Queue) Describe() (published []wire.Queued) {
	for _, prompt := range q.Prompts {
		published = append(published, prompt.Queued)
	}
	return published
}
