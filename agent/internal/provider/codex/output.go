package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ignoredNotifications lists those that tell a user nothing, or nothing that an item does not tell too.
var ignoredNotifications = strings.Fields(`
	thread/started thread/status/changed thread/readState/changed thread/closed thread/name/updated
	thread/goal/updated thread/goal/cleared thread/queue/changed thread/settings/updated thread/compacted
	thread/prediction/updated thread/project/updated thread/section/changed thread/attachment/updated
	thread/environment/connected thread/environment/disconnected turn/diff/updated turn/moderationMetadata
	item/plan/delta item/commandExecution/outputDelta item/commandExecution/terminalInteraction
	item/fileChange/outputDelta item/fileChange/patchUpdated item/mcpToolCall/progress
	item/autoApprovalReview/started thread/reverted hook/started hook/completed
	skills/changed project/changed app/list/updated account/updated remoteControl/status/changed
	model/verification model/safetyBuffering/updated deprecationNotice`)

func (a *adapter) Handle(line []byte) {
	if !a.rpc.Handle(line, a.serve) {
		a.Raw(line)
	}
}

func (a *adapter) serve(m jsonrpc.Message) (known bool) {
	if m.ID != nil {
		return a.ask(m)
	}
	if slices.Contains(ignoredNotifications, m.Method) {
		return true
	}
	var n notification
	relay.Decode(m.Params, &n)
	isMainThread := n.ThreadID == a.thread
	switch m.Method {
	case "item/agentMessage/delta":
		a.stream(wire.KindText, &n)
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		a.stream(wire.KindThinking, &n)
	case "item/reasoning/summaryPartAdded":
		if n.SummaryIndex > 0 {
			n.Delta = paragraph
			a.stream(wire.KindThinking, &n)
		}
	case "item/started", "item/completed":
		return a.item(n.ThreadID, n.Item, m.Method == "item/completed")
	case "turn/started":
		a.turnStarted(n.ThreadID, n.Turn.ID)
	case "turn/completed":
		a.turnCompleted(n.ThreadID, n.Turn)
	case "turn/plan/updated":
		event := wire.Event{Kind: wire.KindTodo}
		for _, step := range n.Plan {
			event.Todos = append(event.Todos, relay.Todo(step.Step, step.Status))
		}
		if isMainThread {
			a.Emit(event)
		}
	case "serverRequest/resolved":
		a.Withdraw(string(n.RequestID))
	case "thread/tokenUsage/updated":
		t, usage := a.threadOf(n.ThreadID), n.TokenUsage
		t.context, t.window = usage.Last.InputTokens+usage.Last.OutputTokens, usage.ModelContextWindow
		if isMainThread && t.context > 0 {
			a.Meter(provider.Reading{Context: &wire.ContextUse{Used: t.context, Size: t.window}})
		}
		a.spend(t, usage.Total, usage.Last)
	case "item/autoApprovalReview/completed":
		action := relay.Brief(relay.Join(" ", script(n.Action.Command), n.Action.Host, n.Action.ToolName))
		a.Notice(relay.Join(": ", "codex's automatic reviewer decided in your place", n.Review.Status, action, n.Review.Rationale))
	case "account/rateLimits/updated":
		a.Meter(provider.Reading{Limits: n.RateLimits.windows()})
		a.reset = time.Time{}
		for _, w := range []window{n.RateLimits.Primary, n.RateLimits.Secondary} {
			if reset := relay.Unix(w.ResetsAt); w.UsedPercent >= 100 && reset.After(a.reset) {
				a.reset = reset
			}
		}
	case "error":
		a.failed(&n)
	case "warning", "guardianWarning", "configWarning":
		// Codex sends this one for every model of a custom model provider, at every start.
		if !strings.HasPrefix(n.Message, "Model metadata for") && !a.spec.Probe {
			a.Notice(relay.Join(": ", n.Message, n.Summary, n.Details))
		}
	case "model/rerouted":
		a.Notice(fmt.Sprintf("the model API used %s in place of %s", n.ToModel, n.FromModel))
	case "mcpServer/startupStatus/updated":
		if n.Status == "failed" {
			var cause string
			relay.Decode(n.Error, &cause)
			a.Notice(relay.Join(": ", "the MCP server "+n.Name+" did not start", cause))
		}
	default:
		return false
	}
	return true
}

func (a *adapter) stream(kind wire.Kind, n *notification) {
	if n.ThreadID == a.thread {
		a.StreamText(kind, n.ItemID, n.Delta)
	}
}

// spend records usage, and ignores the totals that Codex repeats on a resume or a failure.
func (a *adapter) spend(t *thread, total, last tokens) {
	if t.turn != "" && total != t.total {
		a.AddUsage(wire.Usage{InputTokens: last.InputTokens, CachedTokens: last.CachedInputTokens, OutputTokens: last.OutputTokens})
	}
	if t.total = total; !a.Running() {
		a.FlushUsage()
	}
}

// failed handles an error notification. The final error of a running turn is reported when that turn ends.
func (a *adapter) failed(n *notification) {
	var f failure
	relay.Decode(n.Error, &f)
	switch isMainThread := n.ThreadID == a.thread; {
	case n.WillRetry:
		if isMainThread {
			a.Retry()
		}
		a.Status(wire.StateRetrying, f.String())
	case !isMainThread || a.threadOf(a.thread).turn == "":
		a.Notice(f.String())
		if isMainThread && len(a.waiting) == 0 && a.outcome == nil {
			// A command was taken and failed before its turn began.
			a.finish(relay.Outcome{State: wire.StateFailed, Reason: f.String()})
		}
	}
}

type failure struct {
	Message, AdditionalDetails string
	// CodexErrorInfo is a word, or an object with one field that may hold an HTTP status.
	CodexErrorInfo json.RawMessage
}

// String takes the message out of an API's error body, which Codex passes on whole.
func (f failure) String() string {
	var body struct{ Error struct{ Message string } }
	relay.Decode([]byte(f.Message), &body)
	return relay.Join(": ", cmp.Or(body.Error.Message, f.Message), f.AdditionalDetails)
}

// explain emits the state that a failure leaves the account in.
func (a *adapter) explain(f failure) {
	var word string
	var causes map[string]struct{ HTTPStatusCode int }
	relay.Decode(f.CodexErrorInfo, &word)
	relay.Decode(f.CodexErrorInfo, &causes)
	// Older versions give the status only in the message.
	status := 0
	_, _ = fmt.Sscanf(f.Message, "unexpected status %d", &status)
	for _, cause := range causes {
		status = cmp.Or(cause.HTTPStatusCode, status)
	}
	switch {
	case word == "unauthorized" || status == 401:
		a.Status(wire.StateLoggedOut, f.String())
	case word == "usageLimitExceeded" || word == "rateLimitExceeded" || status == 429:
		a.Emit(wire.Event{Kind: wire.KindStatus, State: wire.StateRateLimited, Text: f.String(), Until: a.reset})
	}
}
