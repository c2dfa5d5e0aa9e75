package acp

import (
	"cmp"
	"encoding/json"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

var cancelled = permissionReply{selection{Outcome: "cancelled"}}

// choose picks an option by its kind, since ids differ between agents.
func (r permissionRequest) choose(kind string) permissionReply {
	for _, option := range r.Options {
		if option.Kind == kind {
			return permissionReply{selection{"selected", option.OptionID}}
		}
	}
	return cancelled
}

func (a *adapter) ask(m jsonrpc.Message) {
	var r permissionRequest
	relay.Decode(m.Params, &r)
	a.working()
	call := a.gather(r.ToolCall)
	asked, scope := call.request()
	allow := r.choose("allow_once")
	if allow == cancelled {
		allow, asked.Summary = r.choose("allow_always"), "From now on: "+asked.Summary
	}
	switch {
	case a.stopping:
		a.rpc.Reply(m.ID, cancelled)
	case a.rules != nil && a.options.Permissions == wire.PermitPlan && call.kind == "edit":
		// The rule that makes the agent ask has replaced its plan mode's own ban.
		a.rpc.Reply(m.ID, r.choose("reject_once"))
	case a.allowed[scope]:
		a.rpc.Reply(m.ID, allow)
	default:
		a.Ask(string(m.ID), asked, func(answer wire.Answer) {
			if answer.State != wire.StateDenied {
				a.allowed[scope] = a.allowed[scope] || answer.Always
				a.rpc.Reply(m.ID, allow)
				return
			}
			if answer.Reason != "" {
				a.reasons = append(a.reasons, relay.Denial(answer.Reason))
			}
			a.rpc.Reply(m.ID, r.choose("reject_once"))
		})
	}
}

// request returns what to show, and the key of what an approval for the run covers.
func (c *toolCall) request() (asked wire.Request, scope string) {
	tool := c.describe()
	asked = wire.Request{
		Kind: wire.RequestApproval, Tool: tool.Name, Summary: tool.Summary, Diff: c.diff,
		Detail: cmp.Or(relay.Arguments(c.input), c.output, c.intro, c.title), Always: "this very call",
	}
	switch {
	case c.kind == "execute":
		asked.Summary, asked.Detail, asked.Always = "Run: "+tool.Summary, tool.Summary, "this command"
	case c.kind == "edit" && c.path != "" && c.diff != "":
		asked.Summary, asked.Detail, asked.Always = "Edit: "+c.path, "", "edits to this file"
	case c.kind == "switch_mode":
		asked = relay.Plan(cmp.Or(c.output, c.intro, c.title))
		asked.Always = ""
	}
	return asked, relay.Join("\x00", c.kind, asked.Summary, asked.Detail)
}

// withdraw cancels the pending requests. The agent needs a reply to each.
func (a *adapter) withdraw() {
	for _, key := range a.Pending() {
		a.Withdraw(key)
		a.rpc.Reply(json.RawMessage(key), cancelled)
	}
}
