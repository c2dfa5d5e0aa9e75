package page

import (
	"context"
	"errors"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// workTimeout bounds a rewind, a landing or a move, which may first wait for a turn to end.
const workTimeout = 6 * time.Hour

// workPage is the frame of the screens that deal with a session's work: review, rewind, land and move.
type workPage struct {
	sessionPage
	Screen string
	// Wide gives a diff the whole screen.
	Wide bool
}

// BodyID differs for each query, so that other content starts afresh, at the top.
func (p workPage) BodyID() string { return key(p.v.request.URL.RawQuery) }

// workState is what such a screen depends on. Within a turn it stays the same, so that a diff holds still.
type workState struct {
	verdict wire.Verdict
	inTurn  bool
	queued  int
	cursor  wire.Cursor
}

func workStateOf(s api.Placed) workState {
	state := workState{verdict: s.Verdict, inTurn: s.AtWork(), queued: len(s.Queue)}
	if !state.inTurn {
		state.cursor = s.Cursor
	}
	return state
}

// followWork draws the frame, and calls draw for its region "work" whenever the work may have changed. A failure is
// shown above what was last drawn.
func (v *view) followWork(frame workPage, needs wire.Op, draw func(sessionPage) error) error {
	var drawn workState
	return v.followSession(func(_ *fleet, s api.Placed) error {
		if !v.may(s.Session, needs) {
			return wire.Errorf(wire.CodeForbidden, "this browser may not do that; it takes a link from `orca-ctl web link --scope control`")
		}
		if workStateOf(s) == drawn {
			return nil
		}
		drawn, frame.sessionPage = workStateOf(s), sessionPage{sessionRow: sessionRow{Placed: s}, v: v}
		v.title(frame.Screen + " " + frame.Title())
		v.set("main", "work", frame)
		problem := ""
		if err := draw(frame.sessionPage); err != nil {
			problem = sentence(err.Error())
		}
		v.set("work-problem", "read-problem", problem)
		return v.ctx.Err()
	})
}

// beginWork shows that a form is being carried out. The context outlasts a phone that goes to sleep meanwhile.
func (v *view) beginWork(doing string) (context.Context, context.CancelFunc) {
	v.set("outcome", "work-progress", doing)
	return context.WithTimeout(context.WithoutCancel(v.ctx), workTimeout)
}

// workFailure is a refusal that stays on the screen, since it may be long.
type workFailure struct {
	Path, Text string
	// Prompt, if set, hands the problem to the agent.
	Prompt string
}

// failWork shows a form's error, and returns a short one with the same code, for a user who has gone elsewhere.
func (v *view) failWork(what string, err error) error {
	failure := workFailure{Path: v.sessionPath(), Text: sentence(err.Error()), Prompt: ops.AgentPrompt(err)}
	if wire.CodeOf(err) == wire.CodeOutcomeUnknown {
		v.set("outcome", "problem", nil)
		return err
	}
	if coded, ok := errors.AsType[*wire.Error](err); ok && failure.Prompt != "" {
		failure.Text = sentence(coded.Message) // A button takes the place of the command that follows it.
	}
	v.set("outcome", "work-failure", failure)
	return wire.Errorf(wire.CodeOf(err), "the %s has failed", what)
}

func (v *view) sessionPath() string { return sessionPath(v.target().Host, v.target().Session) }
