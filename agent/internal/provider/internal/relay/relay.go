// Package relay enforces the promises that every adapter makes to its holder: a turn ends exactly once, no text is
// shown twice, a request is decided at most once, and a turn that was cut short leaves no tool call open.
package relay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Relay stands between an adapter and its Sink.
type Relay struct {
	provider.Sink

	running  bool
	turn     string
	usage    wire.Usage
	tools    []wire.Event
	requests []request

	text, thinking textBlock
	blocks         int
	// run keeps this run's ids apart from those of the session's other runs.
	run   string
	asked int
}

type request struct {
	id, key string
	decide  func(wire.Answer)
}

// Outcome is how a turn ended.
type Outcome struct {
	State  wire.State
	Reason string
}

// The outcomes that need no reason.
var (
	Completed   = Outcome{State: wire.StateCompleted}
	Interrupted = Outcome{State: wire.StateInterrupted}
)

// New makes a Relay for one run.
func New(sink provider.Sink) *Relay {
	return &Relay{Sink: sink, run: fmt.Sprintf("%05x", rand.N(1<<20))}
}

// Running reports whether a turn has begun and not ended.
func (r *Relay) Running() bool { return r.running }

// Begin starts a turn that the provider began by itself, unless one is running.
func (r *Relay) Begin() {
	if !r.running {
		r.begin("")
	}
}

func (r *Relay) begin(id string) {
	r.End(Completed)
	r.running, r.turn = true, id
	r.Emit(wire.Event{Kind: wire.KindTurn, ID: id, State: wire.StateStarted})
}

// Open starts the prompt's turn, unless it steers one that is running. It
// takes over from a turn that the provider began by itself.
func (r *Relay) Open(prompt provider.Prompt) {
	if !prompt.Steer || !r.running {
		r.begin(prompt.ID)
	}
}

// Accept passes on the provider's receipt for a prompt, and opens its turn.
func (r *Relay) Accept(prompt provider.Prompt) {
	r.Emit(wire.Event{Kind: wire.KindDelivery, ID: prompt.ID, State: wire.StateAccepted})
	r.Open(prompt)
}

// Reject says that a prompt will never reach the model.
func (r *Relay) Reject(prompt provider.Prompt, reason string) {
	r.Emit(wire.Event{Kind: wire.KindDelivery, ID: prompt.ID, State: wire.StateRejected, Reason: reason})
}

// Unconfirmed reports that no receipt will come for a prompt that may have arrived, and opens its turn.
func (r *Relay) Unconfirmed(prompt provider.Prompt, reason string) {
	r.Emit(wire.Event{Kind: wire.KindDelivery, ID: prompt.ID, State: wire.StateUnknown, Reason: reason})
	r.Open(prompt)
}

// HasOpenCalls reports whether the main agent has a tool call or a request open.
func (r *Relay) HasOpenCalls() bool {
	return len(r.requests) > 0 || slices.ContainsFunc(r.tools, func(call wire.Event) bool { return call.Parent == "" })
}

// AddUsage adds to the usage that the next end of a turn reports.
func (r *Relay) AddUsage(usage wire.Usage) { r.usage = r.usage.Plus(usage) }

// FlushUsage emits the usage that was added since it was last called.
func (r *Relay) FlushUsage() {
	if usage := r.usage; usage != (wire.Usage{}) {
		r.usage = wire.Usage{}
		r.Emit(wire.Event{Kind: wire.KindUsage, Usage: &usage})
	}
}

// End ends the running turn, if there is one. Tool calls outlast a completed
// turn, since they may have gone to the background.
func (r *Relay) End(outcome Outcome) {
	if !r.running {
		return
	}
	if outcome.State != wire.StateCompleted {
		for _, call := range slices.Clone(r.tools) {
			if call.Parent == "" {
				r.EndTool(call.ID, wire.StateInterrupted, "", "")
			}
		}
	}
	r.FlushUsage()
	r.running, r.text, r.thinking = false, textBlock{}, textBlock{}
	r.Emit(wire.Event{Kind: wire.KindTurn, ID: r.turn, State: outcome.State, Reason: outcome.Reason})
}

// StartTool announces a tool call, unless it is open already.
func (r *Relay) StartTool(id, parent string, tool wire.Tool) {
	if _, open := r.Tool(id); open {
		return
	}
	tool.Summary = Brief(tool.Summary)
	call := wire.Event{Kind: wire.KindTool, ID: id, State: wire.StateStarted, Parent: parent, Tool: &wire.Tool{Name: tool.Name, Summary: tool.Summary}}
	r.Emit(call)
	call.Tool = &tool
	r.tools = append(r.tools, call)
}

// Tool returns an open call as StartTool was given it.
func (r *Relay) Tool(id string) (tool wire.Tool, open bool) {
	for _, call := range r.tools {
		if call.ID == id {
			return *call.Tool, true
		}
	}
	return wire.Tool{}, false
}

// EndTool ends a call, if it is open.
func (r *Relay) EndTool(id string, state wire.State, output, diff string) {
	i := slices.IndexFunc(r.tools, func(call wire.Event) bool { return call.ID == id })
	if i < 0 {
		return
	}
	call := r.tools[i]
	r.tools = slices.Delete(r.tools, i, i+1)
	call.State, call.Tool.Output, call.Tool.Diff = state, output, diff
	r.Emit(call)
}

// Ask emits a request, which the provider knows by key. Answer calls decide.
func (r *Relay) Ask(key string, asked wire.Request, decide func(wire.Answer)) {
	r.asked++
	id := fmt.Sprintf("r%d-%s", r.asked, r.run)
	r.requests = append(r.requests, request{id, key, decide})
	asked.Summary = Brief(asked.Summary)
	r.Emit(wire.Event{Kind: wire.KindRequest, ID: id, Request: &asked})
}

// Answer decides a request, if it is pending.
func (r *Relay) Answer(answer wire.Answer) {
	if asked, ok := r.take(func(q request) bool { return q.id == answer.Request }); ok {
		asked.decide(answer)
	}
}

// Withdraw takes back the request with this key, and reports whether it was pending.
func (r *Relay) Withdraw(key string) bool {
	asked, ok := r.take(func(q request) bool { return q.key == key })
	if ok {
		r.Emit(wire.Event{Kind: wire.KindResolution, ID: asked.id, State: wire.StateWithdrawn})
	}
	return ok
}

// Pending lists the keys of the requests that wait.
func (r *Relay) Pending() []string {
	var keys []string
	for _, asked := range r.requests {
		keys = append(keys, asked.key)
	}
	return keys
}

func (r *Relay) take(match func(request) bool) (request, bool) {
	i := slices.IndexFunc(r.requests, match)
	if i < 0 {
		return request{}, false
	}
	asked := r.requests[i]
	r.requests = slices.Delete(r.requests, i, i+1)
	return asked, true
}

// Status emits a status event with a text.
func (r *Relay) Status(state wire.State, text string) {
	r.Emit(wire.Event{Kind: wire.KindStatus, State: state, Text: text})
}

// Notice tells the user something, unless text is empty.
func (r *Relay) Notice(text string) {
	if text != "" {
		r.Status(wire.StateNotice, text)
	}
}

// Warn tells the user something that must not be missed, unless text is empty.
func (r *Relay) Warn(text string) {
	if text != "" {
		r.Status(wire.StateWarning, text)
	}
}

// Changed reports the options after a change that Set did not ask for.
func (r *Relay) Changed(options wire.Options) {
	r.Emit(wire.Event{Kind: wire.KindStatus, State: wire.StateOptions, Options: options})
}

// Moved reports the new id of the conversation.
func (r *Relay) Moved(conversation string) {
	r.Emit(wire.Event{Kind: wire.KindStatus, State: wire.StateConversation, Conversation: conversation})
}

// Restarted reports that a run began a new conversation because the provider does not have spec's.
func (r *Relay) Restarted(name string, spec provider.Spec) { r.Warn(spec.LostWarning(name)) }

// Raw journals a line that was not understood, unless it is blank.
func (r *Relay) Raw(line []byte) {
	if text := string(line); strings.TrimSpace(text) != "" {
		r.Emit(wire.Event{Kind: wire.KindRaw, Text: text})
	}
}
