package acp

import (
	"cmp"
	"encoding/json"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/diff"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (a *adapter) Handle(line []byte) {
	if !a.rpc.Handle(line, a.serve) {
		a.Raw(line)
	}
}

func (a *adapter) serve(m jsonrpc.Message) (known bool) {
	switch {
	case m.Method == "session/update" && m.ID == nil:
		var params struct{ Update update }
		relay.Decode(m.Params, &params)
		return a.update(params.Update)
	case m.Method == "session/request_permission" && m.ID != nil:
		a.ask(m)
	case m.Method == "fs/write_text_file" && m.ID != nil:
		// opencode sends this though it was not offered, and writes the file itself too.
		a.rpc.Refuse(m)
	default:
		return false
	}
	return true
}

func (a *adapter) update(u update) (known bool) {
	if mode, ok := modeUpdate(u); ok {
		// Outside a turn, or while a mode is being set, it only echoes a change of ours.
		if a.prompt != nil && a.setting == 0 {
			a.switched(mode)
		}
		return true
	}
	switch u.SessionUpdate {
	case "user_message_chunk":
		a.replayed++
	case "agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "plan":
		if !a.prompted {
			a.replayed++
			break
		}
		a.working()
		a.work(u)
	case "current_mode_update":
		a.switched(u.CurrentModeID)
	case "config_option_update":
		a.offer.ConfigOptions = u.ConfigOptions
		if a.prompt != nil {
			a.switched(a.offer.choice(categoryMode).current)
		}
	case "usage_update":
		if u.Size > 0 {
			a.Meter(provider.Reading{Context: &wire.ContextUse{Used: u.Used, Size: u.Size}})
		}
		if u.Cost.Currency == "USD" {
			if a.prompted && u.Cost.Amount > a.cost {
				a.AddUsage(wire.Usage{CostUSD: u.Cost.Amount - a.cost})
			}
			a.cost = u.Cost.Amount
		}
	case "available_commands_update", "session_info_update":
	default:
		return false
	}
	return true
}

func (a *adapter) work(u update) {
	switch u.SessionUpdate {
	case "agent_message_chunk", "agent_thought_chunk":
		var c content
		relay.Decode(u.Content, &c)
		kind := wire.KindText
		if u.SessionUpdate == "agent_thought_chunk" {
			kind = wire.KindThinking
		}
		a.StreamText(kind, u.MessageID, c.String())
	case "plan":
		a.todos(u.Entries)
	default:
		a.tool(u)
	}
}

func (c content) String() string {
	if c.Type == "text" || c.Type == "" {
		return c.Text
	}
	return "[" + relay.Join(" ", c.Type, c.URI) + "]"
}

func (a *adapter) todos(entries []todo) {
	event := wire.Event{Kind: wire.KindTodo}
	for _, entry := range entries {
		if entry.Status != "cancelled" {
			event.Todos = append(event.Todos, relay.Todo(entry.Content, entry.Status))
		}
	}
	a.Emit(event)
}

// toolCall gathers a call's updates, each of which holds only what has changed.
type toolCall struct {
	name, kind, title, path string
	// intro is the content of a pending call, which describes it.
	intro, output, diff string
	input               json.RawMessage
}

type toolInput struct {
	Command string
	Todos   []todo
}

func (a *adapter) gather(u update) *toolCall {
	call := a.calls[u.ToolCallID]
	if call == nil {
		call = &toolCall{name: cmp.Or(u.Kind, "other")}
		if call.name == "other" && u.Title != "" && !strings.Contains(u.Title, " ") {
			call.name = u.Title
		}
		a.calls[u.ToolCallID] = call
		a.CommitText()
	}
	call.kind, call.title = cmp.Or(u.Kind, call.kind), cmp.Or(u.Title, call.title)
	if relay.Arguments(u.RawInput) != "" {
		call.input = u.RawInput
	}
	var contents []toolContent
	relay.Decode(u.Content, &contents)
	var paths, outputs, diffs []string
	for _, location := range u.Locations {
		paths = append(paths, location.Path)
	}
	for _, c := range contents {
		switch {
		case c.Type != "diff":
			outputs = append(outputs, c.Content.String())
		case c.OldText == nil:
			diffs = append(diffs, diff.Unified(diff.Nowhere, c.Path, "", c.NewText))
		default:
			diffs = append(diffs, diff.Unified(c.Path, c.Path, *c.OldText, c.NewText))
		}
	}
	call.path = cmp.Or(strings.Join(paths, ", "), call.path)
	call.diff = cmp.Or(strings.Join(diffs, ""), call.diff)
	if text := relay.Join("\n", outputs...); u.Status == "pending" {
		call.intro = cmp.Or(text, call.intro)
	} else {
		call.output = cmp.Or(text, call.output)
	}
	return call
}

func (c *toolCall) arguments() (in toolInput) {
	relay.Decode(c.input, &in)
	return in
}

func (c *toolCall) describe() wire.Tool {
	tool := wire.Tool{Name: c.name, Summary: c.title}
	switch c.kind {
	case "execute":
		tool.Summary = cmp.Or(c.arguments().Command, c.title)
	case "read", "edit", "delete":
		tool.Summary = cmp.Or(c.path, c.title)
	}
	return tool
}

// tool announces a call only once it runs: while it is pending, its arguments may be missing.
func (a *adapter) tool(u update) {
	call := a.gather(u)
	if u.Status == "" || u.Status == "pending" {
		return
	}
	a.StartTool(u.ToolCallID, "", call.describe())
	switch {
	case a.stopping && (u.Status == "failed" || u.Status == "completed" && call.kind == "execute"):
		// opencode calls a command completed when it has killed it.
		a.EndTool(u.ToolCallID, wire.StateInterrupted, call.output, "")
	case u.Status == "completed":
		a.EndTool(u.ToolCallID, wire.StateCompleted, call.output, call.diff)
		if todos := call.arguments().Todos; todos != nil {
			a.todos(todos)
		}
	case u.Status == "failed":
		a.EndTool(u.ToolCallID, wire.StateFailed, call.output, "")
	default:
		return
	}
	delete(a.calls, u.ToolCallID)
}
