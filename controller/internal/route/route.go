// Package route holds the one decision of how a session runs. It never chooses
// a host: a session that cannot be structured is a terminal on the same one.
package route

import (
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Reasons for choosing a terminal. The codes of a host's refusals can be reasons too.
const (
	Command   wire.Code = "command"
	Requested wire.Code = "terminal_requested"
	Default   wire.Code = "terminal_default"
	Off       wire.Code = "structured_off"
	NoChat    wire.Code = "client_without_chat"
)

// Preference is what the user and their client want.
type Preference struct {
	// Off is the `structured = false` toggle.
	Off bool `json:"off,omitempty"`
	// TerminalView makes the terminal the default view.
	TerminalView bool `json:"terminalView,omitempty"`
	// Want is the route that a flag asked for, if one did.
	Want wire.Route `json:"want,omitempty"`
	// NoChat says that the client cannot show a structured session.
	NoChat bool `json:"noChat,omitempty"`
}

// Inputs is all that the decision may depend on.
type Inputs struct {
	Preference
	Host     string
	Provider string
	// Before is the reason that a resumed session had. A terminal that was asked for stays one.
	Before string
	// Proof is what the host has shown about the provider, or nil if it was not asked.
	Proof *wire.Proof
}

// Decision is a route, with its reason if that is the terminal.
type Decision struct {
	Route  wire.Route
	Reason string
	// Plain says that the provider is to run exactly as a command would.
	Plain bool
	// NeedsProof says that a probe of the host could change the decision.
	NeedsProof bool
}

// Decide routes a session. It fails only when a structured one was demanded and cannot be had.
func Decide(in Inputs) (Decision, error) {
	code, why := obstacle(in)
	if code == "" {
		return Decision{Route: wire.Structured}, nil
	}
	decision := Decision{
		Route:      wire.Terminal,
		Reason:     fmt.Sprintf("%s: %s", code, why),
		Plain:      in.Off,
		NeedsProof: code == wire.CodeCapabilityUnknown && in.Proof == nil,
	}
	if in.Want != wire.Structured {
		return decision, nil
	}
	if Chosen(decision.Reason) {
		code = wire.CodeUnsupported
	}
	return decision, &wire.Error{Code: code, Message: fmt.Sprintf("no structured session on %s: %s", in.Host, why), Instead: wire.Terminal}
}

// Launch puts the decision into the Launch of a start or resume, probing the
// host if that could change it. resumed is nil for a start; ask makes a call to the host.
func Launch(preference Preference, host string, call wire.Call, resumed *wire.Session, ask func(wire.Call) (wire.Reply, error)) error {
	in := Inputs{Preference: preference, Host: host}
	switch {
	case resumed == nil:
		in.Provider, call.Launch.Cwd = call.Start.Provider, call.Start.Cwd
	case resumed.Provider == "":
		return nil // Its record is unreadable, which the host will report.
	default:
		in.Provider, in.Before, call.Launch.Cwd = resumed.Provider, resumed.Reason, resumed.Cwd
		in.TerminalView = in.TerminalView && resumed.Route == wire.Terminal
	}
	decision, refusal := Decide(in)
	if decision.NeedsProof {
		reply, err := ask(wire.Call{Op: wire.OpProbe, Probe: &wire.Probe{Provider: in.Provider}, Launch: call.Launch})
		if wire.CodeOf(err) == wire.CodeUnsupported {
			// A host too old for chats can still run terminals.
			reply.Proof = &wire.Proof{Error: wire.ErrorOf(err)}
		} else if err != nil {
			return err
		}
		in.Proof = reply.Proof
		decision, refusal = Decide(in)
	}
	if refusal != nil {
		// A repeated command gets its first outcome, even if the provider has become unavailable since.
		before, err := ask(wire.Call{Op: wire.OpOutcome, Session: call.Session, ID: call.ID})
		if err != nil {
			return err // It may have run, so it must not be called refused.
		}
		if !before.Replayed {
			return refusal
		}
	}
	launch := call.Launch
	launch.Route, launch.Reason, launch.Plain, launch.Want = decision.Route, decision.Reason, decision.Plain, in.Want
	return nil
}

func obstacle(in Inputs) (wire.Code, string) {
	switch {
	case in.Provider == wire.ProviderTerminal:
		return Command, "a command runs in a terminal"
	case in.Off:
		return Off, "config.toml says structured = false"
	case in.Want == wire.Terminal, in.Want == "" && CodeOf(in.Before) == Requested:
		return Requested, "a terminal was asked for"
	case in.TerminalView && in.Want != wire.Structured:
		return Default, `config.toml says view = "terminal"`
	case in.NoChat:
		return NoChat, "this client cannot show a chat"
	case in.Proof == nil:
		return wire.CodeCapabilityUnknown, "the host has proved nothing about " + in.Provider
	case in.Proof.Error != nil:
		return in.Proof.Error.Code, in.Proof.Error.Message
	}
	return "", ""
}

// CodeOf returns the code that a session's reason starts with.
func CodeOf(reason string) wire.Code {
	code, _, _ := strings.Cut(reason, ":")
	return wire.Code(code)
}

// Chosen reports whether a reason records a choice, and not a host's refusal.
func Chosen(reason string) bool {
	switch CodeOf(reason) {
	case "", Command, Requested, Default, Off, NoChat:
		return true
	}
	return false
}
