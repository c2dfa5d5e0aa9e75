package route

import (
	"fmt"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestDecide(t *testing.T) {
	proved := &wire.Proof{Path: "/bin/claude"}
	missing := &wire.Proof{Error: &wire.Error{Code: wire.CodeProviderNotFound, Message: "install it"}}
	terminal, structured := Preference{Want: wire.Terminal}, Preference{Want: wire.Structured}
	for _, row := range []struct {
		name string
		in   Inputs
		// reason is empty for the structured route.
		reason, refusal   wire.Code
		plain, needsProof bool
	}{
		{name: "proved", in: Inputs{Proof: proved}},
		{name: "proved and demanded", in: Inputs{Preference: structured, Proof: proved}},
		{name: "not yet asked", reason: wire.CodeCapabilityUnknown, needsProof: true},
		{name: "not yet asked, demanded", in: Inputs{Preference: structured}, reason: wire.CodeCapabilityUnknown, refusal: wire.CodeCapabilityUnknown, needsProof: true},
		{name: "missing", in: Inputs{Proof: missing}, reason: wire.CodeProviderNotFound},
		{name: "missing and demanded", in: Inputs{Preference: structured, Proof: missing}, reason: wire.CodeProviderNotFound, refusal: wire.CodeProviderNotFound},
		{name: "no handshake", in: Inputs{Proof: &wire.Proof{Error: &wire.Error{Code: wire.CodeCapabilityUnknown}}}, reason: wire.CodeCapabilityUnknown},
		{name: "a command", in: Inputs{Provider: wire.ProviderTerminal}, reason: Command},
		{name: "a command, demanded", in: Inputs{Preference: structured, Provider: wire.ProviderTerminal}, reason: Command, refusal: wire.CodeUnsupported},
		{name: "off", in: Inputs{Preference: Preference{Off: true}, Proof: proved}, reason: Off, plain: true},
		{name: "off and a terminal asked for", in: Inputs{Preference: Preference{Off: true, Want: wire.Terminal}}, reason: Off, plain: true},
		{name: "off beats a demand", in: Inputs{Preference: Preference{Off: true, Want: wire.Structured}, Proof: proved}, reason: Off, refusal: wire.CodeUnsupported, plain: true},
		{name: "a terminal asked for", in: Inputs{Preference: terminal}, reason: Requested},
		{name: "terminal view", in: Inputs{Preference: Preference{TerminalView: true}}, reason: Default},
		{name: "a demand beats the view", in: Inputs{Preference: Preference{TerminalView: true, Want: wire.Structured}, Proof: proved}},
		{name: "a client without chat", in: Inputs{Preference: Preference{NoChat: true}, Proof: proved}, reason: NoChat},
		{name: "a chosen terminal resumes as one", in: Inputs{Before: "terminal_requested: so", Proof: proved}, reason: Requested},
		{name: "a chosen terminal is moved back", in: Inputs{Preference: structured, Before: "terminal_requested: so", Proof: proved}},
		{name: "a fallback resumes structured", in: Inputs{Before: "provider_not_found: so", Proof: proved}},
	} {
		t.Run(row.name, func(t *testing.T) {
			row.in.Host = "gpu1"
			got, err := Decide(row.in)
			want := Decision{Route: wire.Terminal, Reason: got.Reason, Plain: row.plain, NeedsProof: row.needsProof}
			if row.reason == "" {
				want.Route = wire.Structured
			}
			if got != want || CodeOf(got.Reason) != row.reason || wire.CodeOf(err) != row.refusal {
				t.Errorf("got %+v, %v", got, err)
			}
			if err != nil && !strings.Contains(err.Error(), "gpu1") {
				t.Errorf("the refusal does not name the host: %v", err)
			}
			if err != nil && wire.ErrorOf(fmt.Errorf("start: %w", err)).Instead != wire.Terminal {
				t.Errorf("the refusal does not offer the terminal: %#v", err)
			}
		})
	}
}

func TestStartIsCalledRefusedOnlyOnceTheHostHasSaidThatItNeverRan(t *testing.T) {
	for _, row := range []struct {
		outcome wire.Reply
		failure error
		want    wire.Code
	}{
		{want: wire.CodeProviderNotFound},
		{outcome: wire.Reply{Replayed: true}},
		{failure: wire.Errorf(wire.CodeHostUnreachable, "the link was lost"), want: wire.CodeHostUnreachable},
	} {
		start := wire.Call{Op: wire.OpStart, ID: "once", Start: &wire.Start{Provider: "claude"}, Launch: new(wire.Launch)}
		err := Launch(Preference{Want: wire.Structured}, "gpu1", start, nil, func(call wire.Call) (wire.Reply, error) {
			if call.Op == wire.OpProbe {
				return wire.Reply{Proof: &wire.Proof{Error: &wire.Error{Code: wire.CodeProviderNotFound}}}, nil
			}
			return row.outcome, row.failure
		})
		if wire.CodeOf(err) != row.want {
			t.Errorf("with the outcome %+v, %v: got %v, want %q", row.outcome, row.failure, err, row.want)
		}
	}
}
