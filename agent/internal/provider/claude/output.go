package claude

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (a *adapter) Handle(line []byte) {
	var m output
	if !relay.Decode(line, &m) || !a.handle(&m) {
		a.Raw(line)
	}
}

func (a *adapter) handle(m *output) (known bool) {
	switch m.Type {
	case "stream_event":
		a.stream(m)
	case "assistant":
		a.assistant(m)
	case "user":
		a.user(m)
	case "command_lifecycle":
		a.lifecycle(m.Command, m.State)
	case "result":
		a.result(m)
	case "system":
		return a.system(m)
	case "control_request":
		return a.ask(m.RequestID, m.Request)
	case "control_cancel_request":
		a.Withdraw(m.RequestID)
	case "control_response":
		a.answered(m.Response)
	case "rate_limit_event":
		a.reset = time.Time{}
		if m.Limit.Status == "rejected" {
			a.reset = relay.Unix(m.Limit.ResetsAt)
		}
	case "conversation_reset":
		// The id in this message is not the one that the transcript gets.
		a.cost = 0
		a.setTodos(nil)
	case "keep_alive", "tool_progress", "tool_use_summary", "prompt_suggestion", "auth_status", "active_goal":
	default:
		return false
	}
	return true
}

// answered also sees the echoes of our own replies, which match no call.
func (a *adapter) answered(r response) {
	done, ok := a.calls[r.ID]
	if !ok {
		return
	}
	delete(a.calls, r.ID)
	if r.Subtype == "error" {
		done(nil, errors.New(r.Error))
		return
	}
	done(r.Response, nil)
}

// lifecycle takes "started" as the receipt: a prompt that is only queued is
// dropped by an interrupt, and never reaches the model.
func (a *adapter) lifecycle(key, state string) {
	i := slices.IndexFunc(a.waiting, func(p provider.Prompt) bool { return p.Key == key })
	if i < 0 || !slices.Contains([]string{"started", "completed", "cancelled", "discarded", "refused"}, state) {
		return
	}
	prompt := a.waiting[i]
	a.waiting = slices.Delete(a.waiting, i, i+1)
	switch state {
	case "started":
		a.outcome = nil
		a.Accept(prompt)
	case "completed":
		a.Accept(prompt)
		if !prompt.Steer {
			a.outcome = &relay.Completed
		}
	default:
		a.stopping = a.stopping && a.Running()
		a.Reject(prompt, "claude dropped the prompt before it began on it ("+state+"); send it again")
	}
	a.settle()
}

// settle ends our turn once Claude has ended its own and no steer waits.
func (a *adapter) settle() {
	if a.outcome == nil || slices.ContainsFunc(a.waiting, func(p provider.Prompt) bool { return p.Steer }) {
		return
	}
	outcome := *a.outcome
	a.outcome, a.stopping, a.streaming = nil, false, ""
	a.End(outcome)
}

func (a *adapter) stream(m *output) {
	if m.Parent != "" {
		return
	}
	switch event := m.Event; event.Type {
	case "message_start":
		a.Begin()
		a.respond(event.Message.ID)
	case "content_block_delta":
		a.Say(wire.KindText, a.streaming, event.Delta.Text)
		a.Say(wire.KindThinking, a.streaming, event.Delta.Thinking)
	case "message_delta":
		if event.Delta.StopReason != "" {
			a.responded()
		}
	}
}

// respond notes a response. One that begins before the last has ended is a
// retry, which Claude does not always announce.
func (a *adapter) respond(id string) {
	if a.streaming != "" && a.streaming != id {
		a.Retry()
	}
	a.streaming = id
}

func (a *adapter) responded() {
	a.streaming = ""
	a.Hush()
}

func (a *adapter) assistant(m *output) {
	if m.Parent == "" {
		a.Begin()
		if m.Error != "" {
			// Its text is Claude's account of the failure, which the result repeats.
			a.trouble = m.Error
			return
		}
		a.respond(m.Message.ID)
	}
	for _, b := range m.Message.Content {
		switch {
		case b.Type == "tool_use":
			a.startTool(b, m.Parent)
		case m.Parent != "" && b.Text != "":
			a.Emit(wire.Event{Kind: wire.KindSubagent, Parent: m.Parent, Text: b.Text})
		case m.Parent != "":
		case b.Type == "text":
			a.Said(wire.KindText, m.Message.ID, b.Text)
		case b.Type == "thinking":
			a.Said(wire.KindThinking, m.Message.ID, b.Thinking)
		}
	}
	if m.Parent == "" && m.Message.StopReason != "" {
		// Only a response that came in one piece knows already why it stops.
		a.responded()
	}
	a.ranCommand(m.LocalCommand.Command, m.LocalCommand.Args)
}

// ranCommand follows the slash commands that change an option.
func (a *adapter) ranCommand(command, argument string) {
	var change wire.Options
	switch command {
	case "model":
		change.Model = argument
	case "effort":
		change.Effort = argument
	}
	if change != (wire.Options{}) && provider.CheckOptions(name, a.catalog, change) == nil {
		a.options = a.options.With(provider.Spell(a.catalog, change))
		a.Changed(a.options)
	}
}

func (a *adapter) user(m *output) {
	if m.IsReplay {
		// A prompt whose id Claude has seen before gets this and no other receipt.
		a.lifecycle(m.UUID, "started")
		return
	}
	for _, b := range m.Message.Content {
		if b.Type == "tool_result" {
			a.endTool(b, m.ToolResult)
		}
	}
}

func (a *adapter) result(m *output) {
	for _, key := range m.Prompts {
		a.lifecycle(key, "started")
	}
	a.follow(m.Session)
	a.spend(m)
	outcome := relay.Completed
	switch {
	case strings.HasPrefix(m.TerminalReason, "aborted"):
		outcome = relay.Interrupted
	case m.IsError || m.Subtype != "success":
		reason := cmp.Or(m.Result, strings.Join(m.Errors, "; "), m.TerminalReason, m.Subtype)
		outcome = relay.Outcome{State: wire.StateFailed, Reason: reason}
	}
	if !a.ready && outcome.State == wire.StateFailed {
		a.Fail(wire.Errorf(wire.CodeStartFailed, "claude did not start: %s", outcome.Reason))
		return
	}
	switch trouble := a.trouble; {
	case outcome.State != wire.StateFailed:
	case trouble == "rate_limit":
		a.Emit(wire.Event{Kind: wire.KindStatus, State: wire.StateRateLimited, Text: outcome.Reason, Until: a.reset})
	case trouble == "authentication_failed":
		a.Status(wire.StateLoggedOut, outcome.Reason)
	}
	a.trouble = ""
	a.responded()
	if !a.Running() {
		a.Account()
		a.Notice(outcome.Reason)
		return
	}
	a.outcome = &outcome
	a.settle()
}

// spend prefers Claude's own figures for the turn, which include subagents.
// The running total starts again from zero after Claude was killed.
func (a *adapter) spend(m *output) {
	for _, u := range m.ByModel {
		a.Spend(wire.Usage{
			InputTokens:  u.InputTokens + u.CacheCreationInputTokens + u.CacheReadInputTokens,
			CachedTokens: u.CacheReadInputTokens, OutputTokens: u.OutputTokens, CostUSD: u.CostUSD,
		})
	}
	if u := m.Usage; len(m.ByModel) == 0 && u.Input+u.Output > 0 {
		cost := m.TotalCost
		if cost >= a.cost {
			cost -= a.cost
		}
		a.Spend(wire.Usage{InputTokens: u.Input + u.CacheCreation + u.CacheRead, CachedTokens: u.CacheRead, OutputTokens: u.Output, CostUSD: cost})
	}
	a.cost = cmp.Or(m.TotalCost, a.cost)
}

func (a *adapter) follow(conversation string) {
	if a.ready && conversation != "" && conversation != a.conversation {
		a.conversation = conversation
		a.Moved(conversation)
	}
}

func (a *adapter) system(m *output) (known bool) {
	switch m.Subtype {
	case "init":
		a.follow(m.Session)
		for _, server := range m.Servers {
			if server.Status == "failed" && !slices.Contains(a.failedServers, server.Name) {
				a.failedServers = append(a.failedServers, server.Name)
				a.Notice("the MCP server " + server.Name + " did not start")
			}
		}
	case "session_state_changed":
		if m.State == "idle" && a.Running() {
			// The last word on a turn that got no result.
			a.outcome = cmp.Or(a.outcome, &relay.Completed)
			if a.stopping {
				a.outcome = &relay.Interrupted
			}
			a.settle()
		}
	case "api_retry":
		cause := m.Error
		if m.ErrorStatus != 0 {
			cause = fmt.Sprintf("%s, HTTP %d", cause, m.ErrorStatus)
		}
		a.Status(wire.StateRetrying, fmt.Sprintf("the model API failed (%s); retry %d of %d", cause, m.Attempt, m.MaxRetries))
	case "status":
		a.Notice(m.CompactError)
		for permissions, mode := range modes {
			if mode == m.PermissionMode && permissions != a.options.Permissions {
				a.options.Permissions = permissions
				a.Changed(a.options)
			}
		}
	case "compact_boundary":
		a.Notice("the conversation was compacted")
	case "informational", "notification", "local_command_output", "model_refusal_fallback", "model_refusal_no_fallback":
		a.Notice(cmp.Or(m.Content, m.Text))
	case "task_notification":
		if !m.Ambient {
			a.Notice(relay.Brief(relay.Join(": ", "task "+m.Status, m.Summary)))
		}
	case "session_writes_lost":
		a.Notice("claude could not write its transcript: the disk is full")
	case "hook_started", "hook_progress", "hook_response", "task_started", "task_updated", "task_progress",
		"background_tasks_changed", "thinking_tokens", "commands_changed", "files_persisted", "memory_recall",
		"elicitation_complete", "permission_denied", "control_request_progress", "plugin_install", "session_title_changed":
	default:
		return false
	}
	return true
}
