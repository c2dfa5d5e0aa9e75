package codex

import (
	"encoding/json"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
)

// What we write.

type initialize struct {
	Client       client       `json:"clientInfo"`
	Capabilities capabilities `json:"capabilities"`
}

type client struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type capabilities struct {
	Experimental bool `json:"experimentalApi"`
}

type modelQuery struct {
	Hidden bool   `json:"includeHidden"`
	Cursor string `json:"cursor,omitempty"`
}

type configQuery struct {
	Cwd    string `json:"cwd,omitempty"`
	Layers bool   `json:"includeLayers"`
}

type threadParams struct {
	Thread       string          `json:"threadId,omitempty"`
	Cwd          string          `json:"cwd,omitempty"`
	Model        string          `json:"model,omitempty"`
	Approval     json.RawMessage `json:"approvalPolicy,omitempty"`
	Reviewer     string          `json:"approvalsReviewer,omitempty"`
	Profile      string          `json:"permissions,omitempty"`
	Sandbox      string          `json:"sandbox,omitempty"`
	Config       table           `json:"config,omitempty"`
	ExcludeTurns bool            `json:"excludeTurns,omitempty"`
}

type settings struct {
	Thread        string          `json:"threadId"`
	Model         string          `json:"model,omitempty"`
	Effort        string          `json:"effort,omitempty"`
	Approval      json.RawMessage `json:"approvalPolicy,omitempty"`
	Reviewer      string          `json:"approvalsReviewer,omitempty"`
	Profile       string          `json:"permissions,omitempty"`
	Sandbox       *policy         `json:"sandboxPolicy,omitempty"`
	Collaboration *collaboration  `json:"collaborationMode,omitempty"`
}

type policy struct {
	Type       string   `json:"type"`
	Roots      []string `json:"writableRoots,omitempty"`
	Network    bool     `json:"networkAccess,omitempty"`
	NoTmpdir   bool     `json:"excludeTmpdirEnvVar,omitempty"`
	NoSlashTmp bool     `json:"excludeSlashTmp,omitempty"`
}

type collaboration struct {
	Mode     string        `json:"mode"`
	Settings modelSettings `json:"settings"`
}

type modelSettings struct {
	Model  string `json:"model"`
	Effort string `json:"reasoning_effort,omitempty"`
}

// turnParams serves every method that acts on a thread or on its turn.
type turnParams struct {
	Thread   string        `json:"threadId"`
	Turn     string        `json:"turnId,omitempty"`
	Expected string        `json:"expectedTurnId,omitempty"`
	Key      string        `json:"clientUserMessageId,omitempty"`
	Input    []input       `json:"input,omitempty"`
	Items    []injected    `json:"items,omitempty"`
	Target   *reviewTarget `json:"target,omitempty"`
	Name     string        `json:"name,omitempty"`
}

type input struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	URL  string `json:"url,omitempty"`
}

type injected struct {
	Type    string  `json:"type"`
	Role    string  `json:"role"`
	Content []input `json:"content"`
}

type reviewTarget struct {
	Type         string `json:"type"`
	Instructions string `json:"instructions,omitempty"`
}

// What we read.

type account struct {
	Account            *jsonrpc.None
	RequiresOpenaiAuth bool
}

type modelPage struct {
	NextCursor string
	Data       []struct {
		Model                     string
		IsDefault                 bool
		SupportedReasoningEfforts []struct{ ReasoningEffort string }
	}
}

// configReply lists its layers from the highest to the lowest.
type configReply struct {
	Layers []struct {
		Config         table
		DisabledReason string
	}
}

// requirements are an administrator's. A list that is nil allows everything.
type requirements struct {
	AllowedApprovalPolicies, AllowedApprovalsReviewers, AllowedSandboxModes []json.RawMessage
	AllowedPermissionProfiles                                               map[string]bool
	DefaultPermissions                                                      string
}

type workspace struct {
	Roots      []string `json:"writable_roots"`
	Network    bool     `json:"network_access"`
	NoTmpdir   bool     `json:"exclude_tmpdir_env_var"`
	NoSlashTmp bool     `json:"exclude_slash_tmp"`
}

type threadReply struct {
	Thread                  struct{ ID string }
	Model, ReasoningEffort  string
	ApprovalPolicy          json.RawMessage
	Sandbox                 struct{ Type string }
	ActivePermissionProfile struct{ ID string }
}

// notification has the fields of every notification that we use.
type notification struct {
	ThreadID, ItemID, Delta string
	RequestID               json.RawMessage
	Turn                    turn
	Item                    item
	Plan                    []struct{ Step, Status string }
	TokenUsage              struct {
		Total, Last        tokens
		ModelContextWindow int64
	}
	Review       struct{ Status, Rationale string }
	Action       struct{ Command, Host, ToolName string }
	RateLimits   rateLimits
	SummaryIndex int

	// Error is a failure, or in an MCP server's status a string.
	Error     json.RawMessage
	WillRetry bool

	Message, Summary, Details, Name, Status, FromModel, ToModel string
}

type turn struct {
	ID, Status string
	Error      failure
}

type tokens struct{ InputTokens, CachedInputTokens, OutputTokens int64 }

type window struct {
	UsedPercent        float64
	WindowDurationMins int64
	ResetsAt           int64
}
