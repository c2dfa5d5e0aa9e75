package claude

import (
	"encoding/json"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
)

// What we write.

type controlRequest struct {
	Type    string  `json:"type"`
	ID      string  `json:"request_id"`
	Request control `json:"request"`
}

type control struct {
	Subtype             string `json:"subtype"`
	ForwardSubagentText bool   `json:"forwardSubagentText,omitempty"`
	// StopsTasks keeps an interrupt from killing background tasks.
	StopsTasks   bool                      `json:"perTaskStopAffordance,omitempty"`
	Hooks        map[string][]hookCallback `json:"hooks,omitempty"`
	Task         string                    `json:"task_id,omitempty"`
	Message      string                    `json:"message_uuid,omitempty"`
	CancelQueued bool                      `json:"cancel_queued,omitempty"`
	Model        string                    `json:"model,omitempty"`
	Mode         string                    `json:"mode,omitempty"`
	Settings     *flagSettings             `json:"settings,omitempty"`
}

// flagSettings are added to the user's settings for one run.
type flagSettings struct {
	Effort         string                 `json:"effortLevel,omitempty"`
	AutoDuringPlan *bool                  `json:"useAutoModeDuringPlan,omitempty"`
	Permissions    *flagPermissions       `json:"permissions,omitempty"`
	Hooks          map[string][]hookGroup `json:"hooks,omitempty"`
}

type flagPermissions struct {
	DisableBypass string `json:"disableBypassPermissionsMode"`
}

type controlResponse struct {
	Type     string   `json:"type"`
	Response response `json:"response"`
}

type response struct {
	Subtype  string          `json:"subtype"`
	ID       string          `json:"request_id"`
	Response json.RawMessage `json:"response,omitempty"`
	Error    string          `json:"error,omitempty"`
}

type userMessage struct {
	Type    string `json:"type"`
	UUID    string `json:"uuid"`
	Message struct {
		Role    string `json:"role"`
		Content []part `json:"content"`
	} `json:"message"`
}

type part struct {
	Type   string  `json:"type"`
	Text   string  `json:"text,omitempty"`
	Source *source `json:"source,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// What we read.

// output is one line from Claude, with the fields of every type that we use.
type output struct {
	Type, Subtype string
	UUID          string
	Session       string `json:"session_id"`
	Parent        string `json:"parent_tool_use_id"`

	// control_request, control_cancel_request, control_response
	RequestID string `json:"request_id"`
	Request   request
	Response  response

	// command_lifecycle, session_state_changed
	Command string `json:"command_uuid"`
	State   string

	// stream_event
	Event struct {
		Type    string
		Message struct{ ID string }
		Usage   tokens
		Delta   struct {
			Text, Thinking string
			StopReason     string `json:"stop_reason"`
		}
	}

	// assistant, user
	Message      message
	Error        string
	IsReplay     bool
	ToolResult   toolResult                     `json:"tool_use_result"`
	LocalCommand struct{ Command, Args string } `json:"local_command_run"`

	// result
	Prompts        []string `json:"user_message_uuids"`
	IsError        bool     `json:"is_error"`
	Result         string
	Errors         []string
	TerminalReason string  `json:"terminal_reason"`
	TotalCost      float64 `json:"total_cost_usd"`
	Usage          tokens
	Models         map[string]struct{ ContextWindow int64 } `json:"modelUsage"`
	ByModel        map[string]struct {
		InputTokens, CacheCreationInputTokens, CacheReadInputTokens, OutputTokens int64
		CostUSD                                                                   float64
	} `json:"model_usage_since_last_result"`

	// system
	Model     string
	Compacted struct {
		Tokens int64 `json:"post_tokens"`
	} `json:"compact_metadata"`
	Attempt                int
	MaxRetries             int `json:"max_retries"`
	ErrorStatus            int `json:"error_status"`
	PermissionMode, Status string
	CompactError           string `json:"compact_error"`
	Content, Text, Summary string
	Action, URL            string
	OriginalModel          string                          `json:"original_model"`
	FallbackModel          string                          `json:"fallback_model"`
	Servers                []struct{ Name, Status string } `json:"mcp_servers"`

	// task_started, task_updated, task_notification, background_tasks_changed
	task
	Patch struct{ Status string }
	Tasks []task

	// rate_limit_event
	Limit rateLimit `json:"rate_limit_info"`
}

type handshake struct {
	Version  string `json:"claude_code_version"`
	Mode     string `json:"current_permission_mode"`
	Commands []struct{ Name string }
	Account  struct{ TokenSource, APIKeySource, APIProvider string }
	Models   []struct {
		Value, ResolvedModel  string
		SupportedEffortLevels []string
	}
}

type message struct {
	ID         string
	Content    blocks
	Usage      tokens
	StopReason string `json:"stop_reason"`
}

type block struct {
	Type, Text, Thinking string
	ID, Name             string
	Input                json.RawMessage
	Call                 string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
	Content              json.RawMessage
}

// blocks is a message's content, where a string stands for one block of text.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*b = blocks{{Type: "text"}}
		relay.Decode(data, &(*b)[0].Text)
	} else {
		relay.Decode(data, (*[]block)(b))
	}
	return nil
}

func (b blocks) startWith(prefix string) bool {
	return len(b) > 0 && strings.HasPrefix(b[0].Text, prefix)
}

// output returns the text of a tool's result.
func (b block) output() string {
	var content blocks
	relay.Decode(b.Content, &content)
	var parts []string
	for _, part := range content {
		if part.Type == "image" {
			part.Text = "[image]"
		}
		parts = append(parts, part.Text)
	}
	text := relay.Join("\n", parts...)
	if inner, wrapped := strings.CutPrefix(text, "<tool_use_error>"); wrapped {
		return strings.TrimSuffix(inner, "</tool_use_error>")
	}
	return text
}
