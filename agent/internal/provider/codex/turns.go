package codex

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// planKey names the request to carry out a plan, which is ours and not Codex's.
const planKey = "plan"

// waiting is a prompt without a receipt. One that the adapter made up has no ID.
type waiting struct {
	provider.Prompt
	// turn is the one that Codex said it would put the prompt in.
	turn string
	// command says that no user message will follow: the response is the receipt.
	command bool
	// racing says that its turn may have ended while Codex was storing it.
	racing bool
}

func (a *adapter) Prompt(prompt provider.Prompt) {
	w := &waiting{Prompt: prompt}
	a.waiting = append(a.waiting, w)
	if a.Withdraw(planKey) {
		a.planning = false
	}
	if !a.catalog.LoggedOut {
		a.send(w)
		return
	}
	// Codex would take the prompt, and fail only after many retries.
	a.checkLogin(func() {
		if !a.catalog.LoggedOut {
			a.send(w)
			return
		}
		const reason = "codex is logged out; run `orca-ctl login`"
		a.Status(wire.StateLoggedOut, reason)
		a.reject(w, reason)
	})
}

func (a *adapter) send(w *waiting) {
	params, method := turnParams{Thread: a.thread}, "turn/start"
	switch name, rest := command(w.Text); name {
	case "status", "context":
		a.status(w)
		return
	case "clear", "new":
		a.clear(w)
		return
	case "compact":
		method = "thread/compact/start"
	case "rename":
		method, params.Name = "thread/name/set", rest
	case "review":
		method, params.Target = "review/start", &reviewTarget{"custom", rest}
		if rest == "" {
			params.Target.Type = "uncommittedChanges"
		}
	default:
		params.Key, params.Input = w.Key, inputs(w.Prompt.Prompt)
	}
	w.command, w.Text, w.Images = method != "turn/start", "", nil
	running := a.threadOf(a.thread).turn
	if w.command || !w.Steer || running == "" {
		a.submit(w, method, params)
		return
	}
	// turn/start steers too, but older versions then answer with the id of a turn that never runs.
	steer := params
	steer.Expected = running
	jsonrpc.Call(a.rpc, "turn/steer", steer, func(_ jsonrpc.None, err *jsonrpc.Error) {
		if err != nil {
			a.submit(w, method, params)
		} else if w.turn = running; a.threadOf(a.thread).turn != running {
			w.racing = true
			a.failWaiting(running, "it ended as the prompt came")
			a.endTurnIfDone()
		}
	})
}

func (a *adapter) submit(w *waiting, method string, params turnParams) {
	jsonrpc.Call(a.rpc, method, params, func(r struct{ Turn turn }, err *jsonrpc.Error) {
		switch {
		case err != nil:
			a.reject(w, "codex refused the prompt: "+err.Message)
		case method == "thread/name/set":
			a.accept(w)
			a.finish(relay.Completed)
		case w.command:
			a.accept(w)
		default:
			w.turn = r.Turn.ID
		}
	})
}

func inputs(prompt wire.Prompt) []input {
	var parts []input
	for _, image := range prompt.Images {
		parts = append(parts, input{Type: "image", URL: "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)})
	}
	if strings.TrimSpace(prompt.Text) != "" {
		parts = append(parts, input{Type: "text", Text: prompt.Text})
	}
	return parts
}

// clear moves to a new thread, and lets go of the old one.
func (a *adapter) clear(w *waiting) {
	old := a.thread
	a.openThread("", func(err error) {
		if a.thread == old && err != nil {
			a.reject(w, err.Error())
			return
		}
		a.callIgnoringReply("thread/unsubscribe", turnParams{Thread: old})
		a.accept(w)
		a.Moved(a.thread)
		if err != nil {
			a.finish(relay.Outcome{State: wire.StateFailed, Reason: err.Error()})
			return
		}
		a.finish(relay.Completed)
	})
}

// callIgnoringReply calls a method whose outcome shows in the notifications that follow.
func (a *adapter) callIgnoringReply(method string, params turnParams) {
	jsonrpc.Call(a.rpc, method, params, func(jsonrpc.None, *jsonrpc.Error) {})
}

// continueTurn continues our turn with a new turn in Codex.
func (a *adapter) continueTurn(text string) {
	a.Prompt(provider.Prompt{Key: relay.UUID(), Prompt: wire.Prompt{Text: text, Steer: true}})
}

func (a *adapter) forget(w *waiting) (wasWaiting bool) {
	before := len(a.waiting)
	a.waiting = slices.DeleteFunc(a.waiting, func(other *waiting) bool { return other == w })
	return len(a.waiting) < before
}

func (a *adapter) accept(w *waiting) {
	if !a.forget(w) {
		return
	}
	a.outcome = nil
	if w.ID != "" {
		a.Accept(w.Prompt)
	}
	if running := a.threadOf(a.thread).turn; running != "" {
		a.Mark(running)
	}
	if a.stopping && !w.Steer {
		a.interruptTurns()
	}
}

func (a *adapter) reject(w *waiting, reason string) {
	if !a.forget(w) {
		return
	}
	a.stopping = a.stopping && a.Running()
	if w.ID != "" {
		a.Reject(w.Prompt, reason)
	} else if !a.stopping {
		a.outcome = &relay.Outcome{State: wire.StateFailed, Reason: reason}
	}
	a.endTurnIfDone()
}

func (a *adapter) threadOf(id string) *thread {
	if a.threads[id] == nil {
		a.threads[id] = &thread{}
	}
	return a.threads[id]
}

func (a *adapter) turnStarted(threadID, turnID string) {
	a.threadOf(threadID).turn = turnID
	if threadID != a.thread {
		return
	}
	if a.stopping && a.Running() {
		a.interruptTurns()
	}
	if len(a.waiting) == 0 {
		a.outcome = nil
		a.Begin()
	} else if a.waiting[0].command {
		a.accept(a.waiting[0])
	}
	if a.Running() {
		a.Mark(turnID)
	}
}

// Interrupt waits for a new prompt's receipt, unless it is asked twice. Before
// its turn has started Codex refuses an interrupt, and between then and the
// receipt it may keep the prompt without saying so.
func (a *adapter) Interrupt() {
	again := a.stopping
	a.stopping = a.Running() || len(a.waiting) > 0
	if again || a.Running() || len(a.waiting) == 0 {
		a.interruptTurns()
	}
	if a.Withdraw(planKey) {
		a.planning = false
		a.finish(relay.Interrupted)
	}
}

func (a *adapter) interruptTurns() {
	for _, w := range a.waiting {
		// A steer that waits behind a tool call is dropped for certain.
		w.racing = w.racing || !w.Steer || !a.HasOpenCalls()
	}
	for id, thread := range a.threads {
		if thread.turn != "" {
			a.callIgnoringReply("turn/interrupt", turnParams{Thread: id, Turn: thread.turn})
		}
	}
}

func (a *adapter) turnCompleted(threadID string, t turn) {
	a.threadOf(threadID).turn = ""
	if t.Status == "interrupted" || a.stopping && threadID == a.thread {
		a.endCommands(threadID)
	}
	if threadID != a.thread {
		return
	}
	outcome := relay.Completed
	switch t.Status {
	case "interrupted":
		outcome = relay.Interrupted
	case "failed":
		outcome = relay.Outcome{State: wire.StateFailed, Reason: t.Error.String()}
		a.explain(t.Error)
	}
	if plan := a.plan; plan != "" && outcome == relay.Completed && !a.stopping && len(a.waiting) == 0 {
		a.planning = true
		a.Ask(planKey, relay.Plan(plan), a.decidePlan)
	}
	a.plan = ""
	a.failWaiting(t.ID, cmp.Or(outcome.Reason, t.Status))
	a.finish(outcome)
}

// failWaiting resolves the prompts without a receipt that were put in a turn that has ended.
func (a *adapter) failWaiting(turnID, why string) {
	for _, w := range slices.Clone(a.waiting) {
		switch {
		case w.turn != turnID || turnID == "":
		case w.racing && w.ID != "":
			a.forget(w)
			a.Unconfirmed(w.Prompt, "the turn ended before codex gave a receipt ("+why+")")
			a.Mark(turnID)
		default:
			a.reject(w, "the turn ended before codex took up the prompt ("+why+"); send it again")
		}
	}
}

// endCommands ends what an interrupt leaves running.
func (a *adapter) endCommands(threadID string) {
	isMainThread := threadID == a.thread
	a.cleaning = a.cleaning || isMainThread
	jsonrpc.Call(a.rpc, "thread/backgroundTerminals/clean", turnParams{Thread: threadID}, func(_ jsonrpc.None, err *jsonrpc.Error) {
		if !isMainThread {
			return
		}
		if err != nil {
			a.Notice("codex could not end the running commands: " + err.Message)
		}
		a.cleaning = false
		a.endTurnIfDone()
	})
}

func (a *adapter) finish(outcome relay.Outcome) {
	if a.Running() {
		a.outcome = &outcome
		a.endTurnIfDone()
	}
}

func (a *adapter) endTurnIfDone() {
	if a.outcome == nil || a.cleaning || a.planning || slices.ContainsFunc(a.waiting, func(w *waiting) bool { return w.Steer }) {
		return
	}
	outcome := *a.outcome
	a.outcome, a.stopping = nil, false
	a.End(outcome)
}

// decidePlan does what Codex's own interface does once a plan has been proposed.
func (a *adapter) decidePlan(answer wire.Answer) {
	if answer.State == wire.StateDenied {
		if a.planning = false; answer.Reason != "" {
			a.continueTurn(relay.Denial(answer.Reason))
		}
		a.endTurnIfDone()
		return
	}
	next := wire.Options{Permissions: a.modeAfterPlan}
	if answer.Always && a.modeAfterPlan != wire.PermitFull {
		next.Permissions = wire.PermitEdits
	}
	a.update(next, func(err error) {
		a.planning = false
		if err != nil {
			a.finish(relay.Outcome{State: wire.StateFailed, Reason: err.Error()})
			return
		}
		a.Changed(a.options)
		if a.stopping {
			a.finish(relay.Interrupted)
			return
		}
		a.continueTurn("The plan is approved. Carry it out.")
	})
}
