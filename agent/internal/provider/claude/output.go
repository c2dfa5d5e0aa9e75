package claude

import (
	"cmp"
	"errors"
	"regexp"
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
	a.meter(m)
	switch m.Type {
	case "stream_event":
		a.stream(m)
	case "assistant":
		a.assistant(m)
	case "user":
		a.user(m)
	case "command_lifecycle":
		a.hasLifecycle = true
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
		a.cost, a.costUnknown = 0, false
		a.setTodos(nil)
	case "keep_alive", "tool_progress", "tool_use_summary", "prompt_suggestion", "auth_status", "active_goal":
	default:
		return false
	}
	return true
}

// answered handles a control response. It also sees the echoes of our own replies, which match no call.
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

func (a *adapter) stream(m *output) {
	if m.Parent != "" {
		return
	}
	switch event := m.Event; event.Type {
	case "message_start":
		a.Begin()
		a.respond(event.Message.ID)
	case "content_block_delta":
		a.StreamText(wire.KindText, a.streaming, event.Delta.Text)
		a.StreamText(wire.KindThinking, a.streaming, event.Delta.Thinking)
	case "message_delta":
		if event.Delta.StopReason != "" {
			a.responded()
			a.stopped(event.Delta.StopReason)
		}
	}
}

// stopped ends the turn with the model's last response, if no result will.
func (a *adapter) stopped(reason string) {
	if a.withholdsResult() && !slices.Contains([]string{"tool_use", "pause_turn", "max_tokens"}, reason) {
		a.conclude(relay.Completed)
	}
}

// respond notes a response. One that begins before the last has ended is a
// retry, which Claude does not always announce.
func (a *adapter) respond(id string) {
	if a.streaming != "" && a.streaming != id {
		if a.Retry(); !a.retrying {
			a.Status(wire.StateRetrying, "the model's response broke off, and is asked for again")
		}
	}
	a.streaming, a.retrying = id, false
}

func (a *adapter) responded() {
	a.streaming = ""
	a.CommitText()
}

func (a *adapter) assistant(m *output) {
	if m.Parent == "" {
		a.Begin()
		a.Mark(m.UUID)
		if m.Error != "" {
			// Its text is Claude's account of the failure, which the result repeats.
			a.apiError = m.Error
			if a.withholdsResult() && len(m.Message.Content) > 0 {
				a.conclude(relay.Outcome{State: wire.StateFailed, Reason: m.Message.Content[0].Text})
			}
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
			a.FinishText(wire.KindText, m.Message.ID, b.Text)
		case b.Type == "thinking":
			a.FinishText(wire.KindThinking, m.Message.ID, b.Thinking)
		}
	}
	if m.Parent == "" && m.Message.StopReason != "" {
		// Only a response that came in one piece has its stop reason here.
		a.responded()
		a.stopped(m.Message.StopReason)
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
		a.replayed(m.UUID)
		if a.withholdsResult() && a.busy && !a.answering && m.Message.Content.startWith("<local-command-") {
			a.conclude(relay.Completed)
		}
		return
	}
	for _, b := range m.Message.Content {
		if b.Type == "tool_result" {
			a.endTool(b, m.ToolResult)
			a.callEnded(b.Call, b.IsError)
		}
	}
	if a.withholdsResult() && m.Parent == "" && m.Message.Content.startWith("[Request interrupted") {
		a.conclude(relay.Interrupted)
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
	case strings.HasPrefix(m.TerminalReason, "aborted"), a.stopping && m.Subtype == "error_during_execution":
		outcome = relay.Interrupted
	case m.IsError || m.Subtype != "success":
		reason := cmp.Or(m.Result, strings.Join(m.Errors, "; "), m.TerminalReason, m.Subtype)
		outcome = relay.Outcome{State: wire.StateFailed, Reason: reason}
	}
	if !a.ready && outcome.State == wire.StateFailed {
		a.Fail(wire.Errorf(wire.CodeStartFailed, "claude did not start: %s", outcome.Reason))
		return
	}
	a.conclude(outcome)
}

// accountErrors are the API failures that last until the user fixes a login or an account.
var accountErrors = []string{
	"authentication_failed", "cloud_credential_error", "billing_error", "oauth_org_not_allowed", "account_on_hold", "verification_required",
}

// credentialError matches how old versions, which class it as unknown, report cloud credentials that are missing or have expired.
var credentialError = regexp.MustCompile(`(?i)could not load (the default )?credentials|token (is|has) expired|SSO session|invalid_grant`)

// conclude ends Claude's turn.
func (a *adapter) conclude(outcome relay.Outcome) {
	a.turnEnded()
	switch apiError := a.apiError; {
	case outcome.State != wire.StateFailed:
	case apiError == "rate_limit":
		a.Emit(wire.Event{Kind: wire.KindStatus, State: wire.StateRateLimited, Text: outcome.Reason, Until: a.reset})
	case slices.Contains(accountErrors, apiError), apiError == "unknown" && credentialError.MatchString(outcome.Reason):
		a.Status(wire.StateLoggedOut, outcome.Reason)
	}
	a.apiError = ""
	a.responded()
	if !a.Running() {
		a.FlushUsage()
		a.Notice(outcome.Reason)
		return
	}
	a.outcome = &outcome
	a.endTurnIfDone()
}

// spend prefers Claude's own figures for the turn, which include subagents.
// The running total starts again from zero after Claude was killed.
func (a *adapter) spend(m *output) {
	for _, u := range m.ByModel {
		a.AddUsage(wire.Usage{
			InputTokens:  u.InputTokens + u.CacheCreationInputTokens + u.CacheReadInputTokens,
			CachedTokens: u.CacheReadInputTokens, OutputTokens: u.OutputTokens, CostUSD: u.CostUSD,
		})
	}
	if u := m.Usage; len(m.ByModel) == 0 && u.Input+u.Output > 0 {
		cost := m.TotalCost
		if cost >= a.cost {
			cost -= a.cost
		}
		if a.costUnknown {
			cost = 0 // The total may hold those earlier turns.
		}
		a.AddUsage(wire.Usage{InputTokens: u.allInput(), CachedTokens: u.CacheRead, OutputTokens: u.Output, CostUSD: cost})
	}
	a.cost, a.costUnknown = cmp.Or(m.TotalCost, a.cost), a.costUnknown && m.TotalCost == 0
}

func (a *adapter) follow(conversation string) {
	if a.ready && conversation != "" && conversation != a.conversation {
		a.conversation = conversation
		a.Moved(conversation)
		a.setTodos(nil)
	}
}
