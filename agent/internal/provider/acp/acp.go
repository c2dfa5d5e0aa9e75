// Package acp speaks the Agent Client Protocol, version 1.
//
// ACP has no receipt for a prompt. So a prompt is accepted only by the agent's
// response to it, which comes at the end of its turn.
package acp

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

const protocolVersion = 1

// ACP's own error codes.
const (
	codeAuthRequired = -32000
	codeNotFound     = -32002
)

type adapter struct {
	*relay.Relay
	preset
	rpc  *jsonrpc.Conn
	spec provider.Spec
	// hello is nil until the agent has answered the handshake.
	hello   *handshake
	session string
	offer   offer
	options wire.Options
	// setting counts the changes of options that the agent has yet to answer.
	setting int

	// prompt is the one whose response is awaited.
	prompt *provider.Prompt
	// prompted is false while updates can only be history that the agent replays.
	prompted bool
	// replayed counts the updates of that history.
	replayed int
	stopping bool
	// reasons holds the reasons for denials, which are sent to the agent once it has responded.
	reasons []string
	calls   map[string]*toolCall
	// allowed holds what was approved for the run. The agent's own "always"
	// is never chosen, since it may write to the user's settings.
	allowed map[string]bool
	cost    float64
}

func (p preset) open(spec provider.Spec, sink provider.Sink) (provider.Adapter, error) {
	if p.adapt != nil && !spec.Probe {
		if err := p.adapt(&p, spec); err != nil {
			return nil, err
		}
	}
	return &adapter{
		Relay: relay.New(sink), preset: p, rpc: jsonrpc.New(sink.Write), spec: spec,
		calls: map[string]*toolCall{}, allowed: map[string]bool{}, cost: spec.Spent.CostUSD,
	}, nil
}

func (a *adapter) Command() (args, env []string) {
	if rule := a.rules[a.spec.Options.Permissions]; rule != "" {
		env = []string{rule}
	}
	if a.password != "" {
		env = append(env, a.password+"="+rand.Text())
	}
	return slices.Concat(a.args, a.spec.Args), env
}

func (a *adapter) Start() {
	jsonrpc.Call(a.rpc, "initialize", initialize{Version: protocolVersion}, func(hello handshake, err *jsonrpc.Error) {
		a.hello = &hello
		switch {
		case err != nil:
			a.Fail(wire.Errorf(wire.CodeStartFailed, "%s refused the handshake: %s", a.name, explain(err)))
		case hello.ProtocolVersion != protocolVersion:
			a.Fail(wire.Errorf(wire.CodeUnsupported, "%s speaks version %d of ACP, and orca-ctl version %d", a.name, hello.ProtocolVersion, protocolVersion))
		case a.spec.Probe:
			a.Ready("", wire.Catalog{Version: hello.AgentInfo.Version, Partial: true})
		default:
			a.openSession(a.spec.Conversation)
		}
	})
}

func (a *adapter) openSession(conversation string) {
	var method string
	switch can := a.hello.AgentCapabilities; {
	case conversation == "":
		method = "session/new"
	case a.spec.Fork && can.SessionCapabilities.Fork == nil:
		a.Fail(a.lacks("fork a conversation", "start a new session"))
		return
	case a.spec.Fork:
		method = "session/fork"
	case can.LoadSession:
		method = "session/load"
	case can.SessionCapabilities.Resume != nil:
		method = "session/resume"
	default:
		a.Fail(a.lacks("resume a conversation", "start a new session"))
		return
	}
	params := sessionParams{Session: conversation, Cwd: a.spec.Cwd, Servers: []jsonrpc.None{}}
	jsonrpc.Call(a.rpc, method, params, func(opened offer, err *jsonrpc.Error) {
		switch {
		case err == nil:
			a.session, a.offer = cmp.Or(opened.SessionID, conversation), opened
			if method == "session/load" && a.replayed == 0 {
				a.awaitReplay()
				return
			}
			a.configure()
		case err.Code == codeAuthRequired:
			a.Fail(wire.Errorf(wire.CodeStartFailed, "%s is logged out (%s); log in to it on this host", a.name, explain(err)))
		case conversation != "" && unknownSession(err):
			a.Notice(a.name + " does not have conversation " + conversation + ", so this is a new conversation")
			a.cost = 0
			a.openSession("")
		default:
			a.Fail(wire.Errorf(wire.CodeStartFailed, "%s could not open the conversation: %s", a.name, explain(err)))
		}
	})
}

// awaitReplay waits for the history that an agent, such as an older gemini, sends after its response to session/load,
// and which could be mistaken for the reply to a prompt. The replay has ended once a whole round trip brings no more of
// it.
func (a *adapter) awaitReplay() {
	mode, before := a.offer.Modes.CurrentModeID, a.replayed
	if mode == "" {
		a.configure()
		return
	}
	// Setting the current mode again is a request that changes nothing.
	jsonrpc.Call(a.rpc, "session/set_mode", setParams{Session: a.session, Mode: mode}, func(jsonrpc.None, *jsonrpc.Error) {
		if a.replayed > before {
			a.awaitReplay()
			return
		}
		a.configure()
	})
}

func (a *adapter) configure() {
	a.Set(a.spec.Options, func(err error) {
		if err != nil {
			a.Fail(err)
			return
		}
		a.Ready(a.session, a.catalog())
	})
}

func unknownSession(err *jsonrpc.Error) bool {
	text := strings.ToLower(explain(err))
	return err.Code == codeNotFound || strings.Contains(text, "no previous sessions") || strings.Contains(text, "invalid session identifier")
}

func explain(err *jsonrpc.Error) string {
	var data struct{ Details string }
	relay.Decode(err.Data, &data)
	return relay.Join(": ", err.Message, data.Details)
}

func (a *adapter) lacks(what, remedy string) error {
	return wire.Errorf(wire.CodeUnsupported, "%s cannot %s through ACP; %s", a.name, what, remedy)
}

func (a *adapter) CheckPrompt(prompt wire.Prompt) error {
	switch {
	case prompt.Steer:
		return a.lacks("steer a running turn", "send the prompt without --steer, or interrupt first")
	case len(prompt.Images) > 0 && a.hello != nil && !a.hello.AgentCapabilities.PromptCapabilities.Image:
		return a.lacks("take images", "send the prompt without them")
	}
	return nil
}

func (a *adapter) Prompt(prompt provider.Prompt) {
	// One that was admitted before the handshake has not been checked against it.
	if err := a.CheckPrompt(prompt.Prompt); err != nil {
		a.Reject(prompt, err.Error())
		return
	}
	a.prompt, a.prompted = &provider.Prompt{ID: prompt.ID}, true
	a.send(prompt.Prompt, true)
}

func (a *adapter) send(prompt wire.Prompt, first bool) {
	params := promptParams{Session: a.session}
	for _, image := range prompt.Images {
		params.Prompt = append(params.Prompt, part{Type: "image", MediaType: image.MediaType, Data: image.Data})
	}
	if prompt.Text != "" {
		params.Prompt = append(params.Prompt, part{Type: "text", Text: prompt.Text})
	}
	asked := *a.prompt
	jsonrpc.Call(a.rpc, "session/prompt", params, func(r promptReply, err *jsonrpc.Error) {
		if err != nil && !a.Running() && isInvalidRequest(err) {
			a.prompt, a.stopping = nil, false
			a.report(err)
			a.Reject(asked, a.name+" refused the prompt: "+explain(err))
			return
		}
		if first {
			a.Emit(wire.Event{Kind: wire.KindDelivery, ID: asked.ID, State: wire.StateAccepted})
		}
		if !a.Running() {
			a.Open(asked)
		}
		a.responded(r, err)
	})
}

// isInvalidRequest reports whether an error says that the request itself was refused.
func isInvalidRequest(err *jsonrpc.Error) bool {
	const invalidParams, invalidRequest = -32602, -32600
	return invalidParams <= err.Code && err.Code <= invalidRequest
}

func (a *adapter) report(err *jsonrpc.Error) {
	// gemini passes on the model API's status as the code.
	switch err.Code {
	case codeAuthRequired, 401:
		a.Status(wire.StateLoggedOut, explain(err))
	case 429:
		a.Status(wire.StateRateLimited, explain(err))
	}
}

func (a *adapter) responded(r promptReply, err *jsonrpc.Error) {
	a.AddUsage(r.usage())
	a.withdraw()
	reasons := strings.Join(a.reasons, "\n")
	a.reasons = nil
	outcome := relay.Completed
	switch {
	case r.StopReason == "cancelled" || a.stopping:
		// opencode reports end_turn for a prompt that was cancelled while it was starting.
		outcome = relay.Interrupted
	case err != nil:
		a.report(err)
		outcome = relay.Outcome{State: wire.StateFailed, Reason: explain(err)}
	case r.StopReason != "end_turn":
		outcome = relay.Outcome{State: wire.StateFailed, Reason: a.name + " stopped: " + r.StopReason}
	case reasons != "":
		a.CommitText()
		a.send(wire.Prompt{Text: reasons}, false)
		return
	}
	a.prompt, a.stopping = nil, false
	clear(a.calls)
	a.End(outcome)
}

// working opens the prompt's turn at the first sign of work on it.
func (a *adapter) working() {
	if a.prompt == nil || a.Running() {
		return
	}
	a.Open(*a.prompt)
	if a.stopping {
		// The first cancel may have come before there was anything to cancel.
		a.Interrupt()
	}
}

func (a *adapter) Interrupt() {
	if a.prompt != nil {
		a.stopping = true
		a.rpc.Notify("session/cancel", promptParams{Session: a.session})
		a.withdraw()
	}
}
