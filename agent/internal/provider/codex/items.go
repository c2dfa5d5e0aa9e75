package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/diff"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// paragraph separates the sections of a reasoning summary.
const paragraph = "\n\n"

// item has the fields of every kind of item that we show.
type item struct {
	Type, ID, ClientID, Text, Status string

	Summary []string
	// Content holds strings only in reasoning.
	Content   []string
	Questions []struct {
		Title   string
		Options []string
	}

	Command, AggregatedOutput string
	ExitCode                  int
	Changes                   []change

	Server, Tool string
	Arguments    json.RawMessage
	Result       struct{ Content []struct{ Text string } }
	Error        struct{ Message string }

	Query, Path, Prompt, RevisedPrompt, SavedPath string

	Action searchAction

	ReceiverThreadIDs              []string
	Kind, AgentThreadID, AgentPath string
}

type searchAction struct {
	Query, URL, Pattern string
	Queries             []string
}

func (s searchAction) String() string {
	return cmp.Or(strings.Join(s.Queries, "; "), s.Query, relay.Join(" in ", s.Pattern, s.URL))
}

type change struct {
	// Diff is the whole content of a file that is added or deleted.
	Path, Diff string
	Kind       struct {
		Type   string
		MoveTo string `json:"move_path"`
	}
}

func (a *adapter) item(threadID string, it item, completed bool) (known bool) {
	isMainThread, parent := threadID == a.thread, ""
	if !isMainThread {
		parent = cmp.Or(a.threadOf(threadID).parent, threadID)
	}
	for _, child := range append(it.ReceiverThreadIDs, it.AgentThreadID) {
		if child != "" {
			a.threadOf(child).parent = cmp.Or(a.threadOf(child).parent, it.ID)
		}
	}
	if tool, ok := it.tool(); ok {
		if it.Type == "webSearch" || it.Type == "imageGeneration" {
			// The model API runs these, and may tell the query only when they end.
			if !completed && tool.Summary == "" {
				return true
			}
			a.StartTool(it.ID, parent, tool)
		}
		if !completed {
			a.StartTool(it.ID, parent, tool)
		} else if a.stopping && it.state() == wire.StateFailed {
			a.EndTool(it.ID, wire.StateInterrupted, tool.Output, "")
		} else {
			a.EndTool(it.ID, it.state(), tool.Output, tool.Diff)
		}
		return true
	}
	switch it.Type {
	case "userMessage", "agentMessage", "reasoning", "plan", "contextCompaction", "subAgentActivity":
	case "hookPrompt", "functionCallOutput", "enteredReviewMode", "exitedReviewMode":
		return true
	default:
		return false
	}
	switch {
	case !completed:
	case it.Type == "subAgentActivity":
		a.StartTool(it.ID, parent, wire.Tool{Name: "agent", Summary: it.AgentPath + " " + it.Kind})
		a.EndTool(it.ID, wire.StateCompleted, "", "")
	case isMainThread:
		a.messageItem(it)
	case it.Text != "":
		a.Emit(wire.Event{Kind: wire.KindSubagent, Parent: parent, Text: it.Text})
	}
	return true
}

// messageItem handles a completed item of our own thread that is not a tool call.
func (a *adapter) messageItem(it item) {
	switch it.Type {
	case "userMessage":
		if i := slices.IndexFunc(a.waiting, func(w *waiting) bool { return w.Key == it.ClientID }); i >= 0 {
			a.accept(a.waiting[i])
		}
	case "agentMessage":
		a.FinishText(wire.KindText, it.ID, it.Text)
		a.CommitText()
		for _, q := range it.Questions {
			// Codex does not wait for these: the answer is the next prompt.
			a.Notice(relay.Join(" ", "codex asks: "+q.Title, strings.Join(q.Options, " / ")))
		}
	case "reasoning":
		a.FinishText(wire.KindThinking, it.ID, it.thought())
		a.CommitText()
	case "plan":
		a.plan = it.Text
	case "contextCompaction":
		a.Notice("the conversation was compacted")
	}
}

func (it item) thought() string {
	return cmp.Or(strings.Join(it.Summary, paragraph), strings.Join(it.Content, ""))
}

func (it item) state() wire.State {
	if it.Status == "failed" || it.Status == "declined" {
		return wire.StateFailed
	}
	return wire.StateCompleted
}

// tool describes the item, if it is a tool call.
func (it item) tool() (tool wire.Tool, ok bool) {
	switch it.Type {
	case "commandExecution":
		tool = wire.Tool{Name: "shell", Summary: script(it.Command), Output: it.AggregatedOutput}
		if it.ExitCode != 0 {
			tool.Output = relay.Join("\n", fmt.Sprintf("Exit code %d", it.ExitCode), tool.Output)
		}
	case "fileChange":
		var paths, diffs []string
		for _, c := range it.Changes {
			paths, diffs = append(paths, c.Path), append(diffs, c.unified())
		}
		tool = wire.Tool{Name: "edit", Summary: strings.Join(paths, ", ")}
		if it.state() != wire.StateFailed {
			tool.Diff = strings.Join(diffs, "")
		}
	case "mcpToolCall", "dynamicToolCall":
		texts := []string{it.Error.Message}
		for _, content := range it.Result.Content {
			texts = append(texts, content.Text)
		}
		tool = wire.Tool{Name: relay.Join(".", it.Server, it.Tool), Summary: relay.Arguments(it.Arguments), Output: relay.Join("\n", texts...)}
	case "collabAgentToolCall":
		tool = wire.Tool{Name: it.Tool, Summary: it.Prompt}
	case "webSearch", "imageView", "imageGeneration", "sleep":
		tool = wire.Tool{Name: it.Type, Summary: cmp.Or(it.Action.String(), it.Query, it.Path, it.RevisedPrompt), Output: it.SavedPath}
	default:
		return tool, false
	}
	if it.Status == "declined" {
		tool.Output = "denied"
	}
	tool.Summary = relay.Brief(tool.Summary)
	return tool, true
}

func (c change) unified() string {
	switch c.Kind.Type {
	case "add":
		return diff.Unified(diff.Nowhere, c.Path, "", c.Diff)
	case "delete":
		return diff.Unified(c.Path, diff.Nowhere, c.Diff, "")
	}
	return diff.Header(c.Path, cmp.Or(c.Kind.MoveTo, c.Path)) + strings.TrimSuffix(c.Diff, "\n\nMoved to: "+c.Kind.MoveTo)
}

// script takes the wrapping off a command such as `/bin/bash -lc 'make test'`.
// Whatever is not plainly a system shell and one word stays as it is.
func script(command string) string {
	shell, rest, _ := strings.Cut(command, " ")
	flag, quoted, _ := strings.Cut(rest, " ")
	dir, base := path.Split(shell)
	if !slices.Contains([]string{"/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}, dir) ||
		!slices.Contains([]string{"sh", "bash", "zsh"}, base) || flag != "-lc" && flag != "-c" {
		return command
	}
	var word strings.Builder
	var quote byte
	for i := 0; i < len(quoted); i++ {
		switch c := quoted[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && c == ' ':
			return command
		case c == '\\' && i+1 < len(quoted) && (quote == 0 || quote == '"' && strings.IndexByte("\\\"$`", quoted[i+1]) >= 0):
			i++
			word.WriteByte(quoted[i])
		default:
			word.WriteByte(c)
		}
	}
	return word.String()
}
