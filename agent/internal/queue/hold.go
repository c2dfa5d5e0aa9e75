package queue

import (
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// A limit that names no reset is tried again after minBackoff, and then twice as late each time.
	minBackoff = time.Minute
	maxBackoff = 15 * time.Minute
	// resetMargin allows for a host's clock that is a little ahead of the provider's.
	resetMargin = 2 * time.Second
	// maxContinuations is how often a turn that an outage cut off is continued automatically.
	maxContinuations = 2
)

// Outage is a time in which the provider refuses turns. The zero value is none.
type Outage struct {
	// Reason is wire.HoldRateLimited or wire.HoldLoggedOut.
	Reason wire.HoldReason `json:"reason"`
	// Until is when the outage ends, or zero if it has no end time.
	Until time.Time `json:"until,omitzero"`
	// ThisTurn is set if the outage began during the running turn, so that the turn's failure is due to it.
	ThisTurn bool `json:"thisTurn,omitempty"`
}

// Failure is the last turn that did not complete and has not been finished since. The zero value is none.
type Failure struct {
	State wire.State `json:"state"`
	// Summary is that of its prompt.
	Summary string `json:"summary,omitempty"`
	// Cause is set if an outage cut the turn off.
	Cause wire.HoldReason `json:"cause,omitempty"`
	// Due says that it is to be finished when that outage ends. Tries counts the attempts.
	Due   bool `json:"due,omitempty"`
	Tries int  `json:"tries,omitempty"`
	// Continuation is the prompt that is finishing it now.
	Continuation string `json:"continuation,omitempty"`
	// Overtaken says that another prompt has had a turn since.
	Overtaken bool `json:"overtaken,omitempty"`
}

// holds reports whether a prompt must wait even for an idle provider.
func (q *Queue) holds(p Prompt) bool {
	return q.Paused || p.Held || !p.TryNow && (q.Outage.Reason != "" || q.Failure.Due)
}

// counts returns the number of prompts that wait, and of those among them that a failure holds.
func (q *Queue) counts() (waiting, held int) {
	for _, prompt := range q.Prompts {
		if !prompt.Left {
			waiting++
		}
		if !prompt.Left && prompt.Held {
			held++
		}
	}
	return waiting, held
}

// Hold says why the queue does not move, or is nil, and whether only a person can end that.
func (q *Queue) Hold() (hold *wire.Hold, needsPerson bool) {
	waiting, held := q.counts()
	switch outage := q.Outage; {
	case q.Paused:
		return &wire.Hold{Reason: wire.HoldUser}, false
	case outage.Reason != "" && !q.Running() && (held == 0 || held < waiting):
		needsPerson = outage.Reason == wire.HoldLoggedOut && q.InTurn() || q.OnLimit == wire.OnLimitHold && waiting > 0
		return &wire.Hold{Reason: outage.Reason, Until: outage.Until}, needsPerson
	case held > 0:
		return &wire.Hold{Reason: wire.HoldFailed}, true
	}
	return nil, false
}

// beginOutage records a provider's report that it is rate limited or logged out.
func (q *Queue) beginOutage(event wire.Event) {
	repeated := q.Outage.ThisTurn && q.Backoffs > 0
	q.Outage = Outage{Reason: wire.HoldLoggedOut, ThisTurn: q.Running()}
	if event.State != wire.StateRateLimited {
		return
	}
	if q.Outage.Reason, q.Outage.Until = wire.HoldRateLimited, event.Until; event.Until.After(event.Time) {
		return
	}
	if !repeated {
		q.Backoffs++
	}
	q.Outage.Until = event.Time.Add(min(minBackoff<<min(q.Backoffs-1, 8), maxBackoff))
}

// modelAnswered ends an outage, since the provider plainly takes turns again.
func (q *Queue) modelAnswered() { q.Outage, q.Backoffs = Outage{}, 0 }

// noteTurnEnd keeps track of what has failed.
func (q *Queue) noteTurnEnd(event wire.Event) {
	continued := event.ID != "" && event.ID == q.Failure.Continuation
	switch {
	case event.State == wire.StateCompleted:
		if q.modelAnswered(); continued {
			q.Failure = Failure{}
		}
		q.Failed = q.Failed && event.ID == ""
		return
	case event.ID == "" && q.Failure.Due:
		return // A turn that the provider began by itself does not displace one that a user asked for.
	case !continued:
		q.Failure = Failure{}
		if event.ID != "" {
			q.Failure.Summary = q.Summary
		}
	}
	failure := &q.Failure
	failure.State, failure.Cause, failure.Continuation = event.State, "", ""
	if event.State == wire.StateFailed && q.Outage.ThisTurn {
		failure.Cause = q.Outage.Reason
	}
	if failure.Due = failure.Cause != "" && failure.Tries < maxContinuations; !failure.Due {
		q.holdDependents()
	}
}

// holdDependents holds the prompts that asked to wait if the work before them was not done.
func (q *Queue) holdDependents() {
	q.Failed = true
	for i, prompt := range q.Prompts {
		q.Prompts[i].Held = prompt.HoldOnFailure && !prompt.Left
	}
}

// cancelContinuation gives up a cut turn, which from now on is a failed one.
func (q *Queue) cancelContinuation() {
	if q.Failure.Due {
		q.Failure.Due = false
		q.holdDependents()
	}
}

// WakeAt returns when Wake should next be called, or zero if no timer is needed.
func (q *Queue) WakeAt() time.Time {
	if q.Outage.Until.IsZero() || q.Running() {
		return time.Time{}
	}
	return q.Outage.Until.Add(resetMargin)
}

// Wake ends a usage limit whose time has passed, and reports whether it changed anything.
func (q *Queue) Wake(now time.Time) bool {
	if at := q.WakeAt(); at.IsZero() || now.Before(at) {
		return false
	}
	if waiting, _ := q.counts(); q.OnLimit == wire.OnLimitHold && waiting > 0 {
		q.Outage.Until = time.Time{}
	} else {
		q.Outage = Outage{}
	}
	return true
}

// CredentialsChanged ends a logout, and reports whether there was one.
func (q *Queue) CredentialsChanged() bool {
	if q.Outage.Reason != wire.HoldLoggedOut || q.Running() {
		return false
	}
	q.Outage = Outage{}
	return true
}

// LoggedIn is CredentialsChanged for a login that a person is known to have made.
// That may be to another account, so it ends a usage limit too.
func (q *Queue) LoggedIn() bool {
	if q.Outage.Reason == "" || q.Running() || q.Outage.Reason == wire.HoldRateLimited && q.OnLimit == wire.OnLimitHold {
		return false
	}
	q.tryNow()
	return true
}

// tryNow ends an outage because a person asked. That attempt is not one of maxContinuations.
func (q *Queue) tryNow() {
	if q.Outage.Reason == "" || q.Running() {
		return
	}
	if q.Outage = (Outage{}); q.Failure.Due {
		q.Failure.Tries--
	}
}

// Release ends the holds of a user and of a failure. An outage ends only if that is the hold that the user was shown.
func (q *Queue) Release() {
	if hold, _ := q.Hold(); hold != nil && hold.Reason == q.Outage.Reason {
		q.tryNow()
	}
	q.Paused, q.Failed = false, false
	for i := range q.Prompts {
		q.Prompts[i].Held = false
	}
}

// Abandon drops what a user who stops the session no longer wants. A usage limit is still true.
func (q *Queue) Abandon() {
	q.cancelContinuation()
	if q.Paused = false; q.Outage.Until.IsZero() {
		q.Outage = Outage{}
	}
}

// CutTurnDue reports whether the time has come to decide about a cut turn, with TakeCutTurn.
func (q *Queue) CutTurnDue() bool {
	return q.Failure.Due && q.Outage.Reason == "" && !q.Paused && !q.Running()
}

// TakeCutTurn reports whether the cut turn is to be finished. If so, the caller must call Continue.
func (q *Queue) TakeCutTurn() bool {
	if waiting, held := q.counts(); waiting == held && q.OnLimit != wire.OnLimitContinue {
		q.cancelContinuation()
		return false
	}
	q.Failure.Tries++
	return true
}

// Retry ends every hold, because a person wants the failed turn taken up now. The caller must call Continue.
func (q *Queue) Retry() {
	q.tryNow()
	q.Release()
	q.Failure.Tries = 0
}

// Continue puts the prompt that finishes the failed turn before all that wait.
func (q *Queue) Continue(prompt Prompt) {
	q.Failure.Due, q.Failure.Continuation = false, prompt.ID
	q.Prompts = slices.Insert(q.Prompts, 0, prompt)
}
