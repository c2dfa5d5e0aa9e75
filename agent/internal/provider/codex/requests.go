package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// request has the fields of every request that we serve.
type request struct {
	ThreadID, ItemID, Reason string

	Command, Cwd, GrantRoot            string
	NetworkApprovalContext             struct{ Host string }
	Permissions, AdditionalPermissions json.RawMessage

	Questions []struct {
		ID, Question string
		Options      []wire.Choice
		IsSecret     bool
	}

	ServerName, Message, URL string
	RequestedSchema          relay.Form
	Meta                     struct {
		Kind      string          `json:"codex_approval_kind"`
		Tool      string          `json:"tool_name"`
		Arguments json.RawMessage `json:"tool_params"`
		// Persist is one word or a list.
		Persist json.RawMessage
	} `json:"_meta"`
}

type decision struct {
	Decision string `json:"decision"`
}

type granted struct {
	Permissions json.RawMessage `json:"permissions"`
	Scope       string          `json:"scope"`
}

type answers struct {
	Answers map[string]labels `json:"answers"`
}

type labels struct {
	Answers []string `json:"answers"`
}

type elicited struct {
	relay.FormReply
	Meta *persistence `json:"_meta,omitempty"`
}

type persistence struct {
	Persist string `json:"persist"`
}

// encoder gives the result that tells Codex an answer.
type encoder func(wire.Answer) any

func (a *adapter) ask(m jsonrpc.Message) (known bool) {
	var r request
	relay.Decode(m.Params, &r)
	var asked wire.Request
	var encode encoder
	switch m.Method {
	case "item/commandExecution/requestApproval":
		asked, encode = r.command(a.spec.Cwd), decide
	case "item/fileChange/requestApproval":
		call, _ := a.Tool(r.ItemID)
		asked, encode = r.fileChange(call), decide
	case "item/permissions/requestApproval":
		asked, encode = r.permissions()
	case "item/tool/requestUserInput":
		asked, encode = r.questions()
	case "mcpServer/elicitation/request":
		asked, encode = r.elicitation()
	default:
		return false
	}
	if a.limits.sealed() && a.granted.approval == untrusted && r.escalates(m.Method) {
		a.Notice("denied, as your approval_policy for codex says: " + relay.Brief(asked.Summary))
		a.rpc.Reply(m.ID, encode(wire.Answer{State: wire.StateDenied}))
		return true
	}
	a.Ask(string(m.ID), asked, func(answer wire.Answer) {
		if answer.State != wire.StateDenied || answer.Reason == "" {
			a.rpc.Reply(m.ID, encode(answer))
			return
		}
		// A refusal has no room for a reason, so that goes into the history first.
		reason := injected{"message", "user", []input{{Type: "input_text", Text: relay.Denial(answer.Reason)}}}
		jsonrpc.Call(a.rpc, "thread/inject_items", turnParams{Thread: r.ThreadID, Items: []injected{reason}}, func(_ jsonrpc.None, err *jsonrpc.Error) {
			if err != nil {
				a.Notice("codex did not take the reason for the denial: " + err.Message)
			}
			a.rpc.Reply(m.ID, encode(answer))
		})
	})
	return true
}

// escalates reports whether a request asks for more than approval to run a command in the sandbox, because a rule, a
// host or the sandbox blocks it.
func (r request) escalates(method string) bool {
	return method == "item/permissions/requestApproval" || method == "item/commandExecution/requestApproval" &&
		(r.Reason != "" || r.NetworkApprovalContext.Host != "" || relay.Arguments(r.AdditionalPermissions) != "")
}

func decide(answer wire.Answer) any {
	switch {
	case answer.State == wire.StateDenied:
		return decision{"decline"}
	case answer.Always:
		return decision{"acceptForSession"}
	}
	return decision{"accept"}
}

func (r request) command(cwd string) wire.Request {
	command := script(r.Command)
	asked := wire.Request{Kind: wire.RequestApproval, Tool: "shell", Summary: "Run: " + command, Always: "this command"}
	if host := r.NetworkApprovalContext.Host; host != "" {
		asked.Summary, asked.Always = relay.Join(": ", "Connect to "+host, command), "connections to "+host
	}
	lines := []string{command}
	if r.Cwd != "" && r.Cwd != cwd {
		lines = append(lines, "# in "+r.Cwd)
	}
	if extra := relay.Arguments(r.AdditionalPermissions); extra != "" {
		lines = append(lines, "# with "+extra)
	}
	if r.Reason != "" {
		lines = append(lines, "# "+relay.Brief(r.Reason))
	}
	asked.Detail = relay.Join("\n", lines...)
	return asked
}

// fileChange takes the diff from the call's item, since the request has none.
func (r request) fileChange(call wire.Tool) wire.Request {
	asked := wire.Request{
		Kind: wire.RequestApproval, Tool: "edit", Summary: relay.Join(": ", "Edit", call.Summary),
		Detail: r.Reason, Diff: call.Diff, Always: "edits to these files",
	}
	if r.GrantRoot != "" {
		asked.Always = "edits under " + r.GrantRoot
	}
	return asked
}

func (r request) permissions() (wire.Request, encoder) {
	wanted := relay.Arguments(r.Permissions)
	asked := wire.Request{Kind: wire.RequestApproval, Summary: "Widen the sandbox: " + cmp.Or(r.Reason, wanted), Detail: wanted, Always: "these permissions"}
	return asked, func(answer wire.Answer) any {
		switch {
		case answer.State == wire.StateDenied:
			return granted{json.RawMessage("{}"), "turn"}
		case answer.Always:
			return granted{r.Permissions, "session"}
		}
		return granted{r.Permissions, "turn"}
	}
}

func (r request) questions() (wire.Request, encoder) {
	asked := wire.Request{Kind: wire.RequestQuestion}
	for _, q := range r.Questions {
		asked.Summary = cmp.Or(asked.Summary, q.Question)
		asked.Questions = append(asked.Questions, wire.Question{Text: q.Question, Choices: q.Options, Secret: q.IsSecret})
	}
	return asked, func(answer wire.Answer) any {
		result := answers{map[string]labels{}}
		for i, chosen := range answer.Answers[:min(len(answer.Answers), len(r.Questions))] {
			result.Answers[r.Questions[i].ID] = labels{append([]string{}, chosen...)}
		}
		return result
	}
}

// elicitation is a server's form, or Codex's own question whether to call its tool.
func (r request) elicitation() (wire.Request, encoder) {
	asked := r.RequestedSchema.Request(r.ServerName, r.Message, r.URL)
	if quoted := strings.Split(r.Message, `"`); r.Meta.Tool == "" && r.Meta.Kind == "mcp_tool_call" && len(quoted) == 3 {
		// Older versions name the tool only in the message.
		r.Meta.Tool = quoted[1]
	}
	if r.Meta.Tool != "" {
		asked.Tool, asked.Detail = r.ServerName+"."+r.Meta.Tool, relay.Arguments(r.Meta.Arguments)
		asked.Summary = relay.Join(": ", asked.Tool, asked.Detail)
	}
	var scopes []string
	relay.Decode(r.Meta.Persist, &scopes)
	if slices.Contains(scopes, "session") || string(r.Meta.Persist) == `"session"` {
		asked.Always = asked.Tool
	}
	return asked, func(answer wire.Answer) any {
		result := elicited{FormReply: r.RequestedSchema.Reply(answer)}
		if answer.Always && answer.State == wire.StateApproved {
			result.Meta = &persistence{"session"}
		}
		return result
	}
}
