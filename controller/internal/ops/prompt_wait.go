package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/wire"
)

// PromptState is how far a prompt has come.
type PromptState string

// The states of a prompt whose turn is over, or will not come.
const (
	PromptCompleted   PromptState = "completed"
	PromptFailed      PromptState = "failed"
	PromptInterrupted PromptState = "interrupted"
	PromptRejected    PromptState = "rejected"
	// PromptUnknown is for a prompt of unknown delivery, and for a turn that has left the journal.
	PromptUnknown PromptState = "unknown"
)

// The states that can still change.
const (
	PromptQueued      PromptState = "queued"
	PromptRunning     PromptState = "running"
	PromptNeedsPerson PromptState = "needs_person"
	// PromptUnverifiable says that the host cannot be asked now.
	PromptUnverifiable PromptState = "unverifiable"
)

// Over reports whether the state is final.
func (s PromptState) Over() bool {
	return !slices.Contains([]PromptState{PromptQueued, PromptRunning, PromptNeedsPerson, PromptUnverifiable}, s)
}

// PromptWait names a prompt that was sent earlier, perhaps by another process.
type PromptWait struct {
	Session wire.Session
	// Prompt is the prompt's id. Empty means the latest.
	Prompt string
	// Seen is the Need of an earlier result. The wait goes on while a person is needed only for that.
	Seen string
	// Enough, once closed, ends the wait. Unlike a context, it lets the host answer first.
	Enough <-chan struct{}
	// moved, if set, may refuse to follow the session to another host.
	moved func(context.Context, *wire.Session) error
}

// PromptProgress is what has become of a prompt.
type PromptProgress struct {
	Session wire.Session
	Prompt  string
	State   PromptState
	Reason  string
	// Need names what a person is needed for, in that state.
	Need string
	// Turn is the prompt's once it is over, if the host lists turns.
	Turn wire.Turn
	// Text is what the provider has said in the prompt's turn, and Cursor the place just before the prompt.
	Text   string
	Cursor wire.Cursor
}

// AwaitPrompt waits, through any outage, until a prompt's own turn is over or a person is needed.
// When ctx ends, it returns what it knows by then, and no error.
func (c *Client) AwaitPrompt(ctx context.Context, wait PromptWait) (PromptProgress, error) {
	f := promptFollower{client: c.Quiet(), PromptProgress: PromptProgress{Session: wait.Session, Prompt: wait.Prompt, State: PromptUnverifiable, Reason: "the host has not answered yet"}}
	ctx, cancel := context.WithCancel(ctx)
	answered := make(chan struct{})
	noteAnswer := sync.OnceFunc(func() { close(answered) })
	var ender sync.WaitGroup
	defer ender.Wait()
	defer cancel()
	ender.Go(func() { cancelAfter(ctx, cancel, wait.Enough, answered) })
	for status, err := range f.client.WatchSession(ctx, wait.Session) {
		if err == nil && wait.moved != nil && status.Session.Host != f.Session.Host {
			if err := wait.moved(ctx, &status.Session); err != nil && ctx.Err() == nil {
				return f.PromptProgress, err
			}
		}
		switch {
		case err != nil:
		case status.Host.Contact == api.Refused:
			err = wire.Errorf(status.Host.Code, "%s", status.Host.Reason)
		case status.Host.Contact == api.Connected:
			err = f.update(ctx, status.Session)
		default:
			f.Session, f.State, f.Reason = status.Session, PromptUnverifiable, cmp.Or(status.Host.Reason, "the host has not answered yet")
		}
		if ctx.Err() != nil {
			break
		}
		if err != nil && status.Host.Contact == api.Connected && !conclusiveForReads(err) {
			f.State, f.Reason = PromptUnverifiable, err.Error() // The watch reports the next link.
		} else if err != nil || f.State.Over() || f.State == PromptNeedsPerson && f.Need != wait.Seen {
			return f.PromptProgress, err
		}
		if status.Host.Contact != api.Connecting {
			noteAnswer()
		}
	}
	return f.PromptProgress, nil
}

// answerGrace is how long a wait that is no longer wanted still gives its host for a first answer.
const answerGrace = 2 * time.Second

// cancelAfter cancels once enough is closed, and the host has answered or has had its time.
func cancelAfter(ctx context.Context, cancel func(), enough, answered <-chan struct{}) {
	select {
	case <-enough:
	case <-ctx.Done():
	}
	select {
	case <-answered:
	case <-time.After(answerGrace):
	case <-ctx.Done():
	}
	cancel()
}

// conclusiveForReads reports whether asking again over a new link would give the same error.
func conclusiveForReads(err error) bool {
	return !slices.Contains([]wire.Code{wire.CodeHostUnreachable, wire.CodeOutcomeUnknown, wire.CodeUnverifiable}, wire.CodeOf(err))
}

// promptFollower reads a prompt's events each time that its session changes.
type promptFollower struct {
	PromptProgress
	client *Client
	turn   turn
	// read is the last event read, and block the id of the last text.
	read  wire.Cursor
	block string
	said  strings.Builder
}

func (f *promptFollower) update(ctx context.Context, session wire.Session) (err error) {
	target := api.Of(session)
	if f.Prompt == "" {
		if f.Prompt, err = f.client.latestPrompt(ctx, session); err != nil {
			return err
		}
	}
	// The holder is asked first, so that the events read next include all that its answer reflects.
	reply, err := f.client.Do(ctx, target, wire.Call{Op: wire.OpOutcome, ID: f.Prompt})
	if err != nil {
		return err
	}
	if reply.Delivery == nil || reply.Session == nil {
		return wire.Errorf(wire.CodePromptNotFound, "%s has no prompt with the id %q", Label(&session), f.Prompt)
	}
	if f.Session = *reply.Session; f.read == "" {
		f.Cursor, f.read = reply.Delivery.Cursor, reply.Delivery.Cursor
	}
	f.turn.delivery = reply.Delivery
	for events, err := range f.client.Events(ctx, target, wire.Read{After: f.read}) {
		if slices.ContainsFunc(events, f.add) {
			break
		}
		if err != nil {
			return err
		}
	}
	f.Text = f.said.String()
	f.State, f.Reason = f.judge()
	f.Need = needOf(&f.Session)
	if f.turn.end != nil {
		// The result stands without this, so an older host's refusal is no failure.
		turns, _ := f.client.Turns(ctx, target)
		if at := slices.IndexFunc(turns, func(t wire.Turn) bool { return t.Seq == f.turn.end.Seq }); at >= 0 {
			f.Turn = turns[at]
		}
	}
	return nil
}

// needOf names what a person would be needed for. It changes with each new request.
func needOf(session *wire.Session) string {
	switch {
	case session.Verdict == wire.Exited:
		return "exit"
	case len(session.Pending) > 0:
		return session.Pending[len(session.Pending)-1].ID
	}
	return "hold"
}

// add takes the next event, and reports whether it was the turn's last.
func (f *promptFollower) add(event wire.Event) bool {
	f.read = event.Cursor
	if event.Kind == wire.KindPrompt && event.ID == f.Prompt {
		f.turn.steered = event.Steer
	}
	if f.turn.add(event) && event.Kind == wire.KindText {
		if f.said.Len() > 0 && event.ID != f.block {
			f.said.WriteString("\n\n")
		}
		f.block = event.ID
		f.said.WriteString(event.Text)
	}
	return f.turn.end != nil
}

func (f *promptFollower) judge() (PromptState, string) {
	session, delivery := &f.Session, f.turn.delivery
	switch {
	case f.turn.end != nil:
		return PromptState(f.turn.end.State), f.turn.end.Reason
	case delivery.State == wire.StateRejected, delivery.State == wire.StateUnknown:
		return PromptState(delivery.State), delivery.Reason
	case session.Verdict == wire.Exited && delivery.State == wire.StateQueued:
		return PromptNeedsPerson, "the session has exited, and the prompt waits until it is resumed"
	case session.Verdict == wire.Exited && f.turn.running:
		return PromptInterrupted, "the session exited during the turn: " + session.Evidence
	case len(session.Pending) > 0:
		return PromptNeedsPerson, "it waits for an answer: " + session.Pending[0].Summary
	case f.turn.running:
		return PromptRunning, ""
	case delivery.State == wire.StateAccepted && !session.InTurn && f.turn.gap:
		return PromptUnknown, "the turn is over, but the history that says how it ended is no longer kept"
	case session.Hold != nil && (session.Hold.Item != nil || session.Hold.Reason == wire.HoldUser) && f.held():
		return PromptNeedsPerson, "the queue is " + inbox.HoldText(session)
	case session.Hold != nil && f.held():
		return PromptQueued, "the queue is " + inbox.HoldText(session)
	}
	return PromptQueued, ""
}

// held reports whether the session's hold keeps this prompt. After a failure, others pass.
func (f *promptFollower) held() bool {
	return f.Session.Hold.Reason != wire.HoldFailed || slices.ContainsFunc(f.Session.Queue, func(q wire.Queued) bool { return q.ID == f.Prompt && q.Held })
}

// latestPrompt gives the id of the last prompt in a session's journal.
func (c *Client) latestPrompt(ctx context.Context, session wire.Session) (id string, err error) {
	for tail, count := uint64(256), uint64(0); ; tail, count = tail*16, 0 {
		for events, err := range c.Events(ctx, api.Of(session), wire.Read{Tail: new(tail)}) {
			if err != nil {
				return "", err
			}
			for _, event := range events {
				if count++; event.Kind == wire.KindPrompt {
					id = event.ID
				}
			}
		}
		if id != "" {
			return id, nil
		}
		if count < tail {
			return "", wire.Errorf(wire.CodePromptNotFound, "%s has had no prompt to wait for; send one first", Label(&session))
		}
	}
}
