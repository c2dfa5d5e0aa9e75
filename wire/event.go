package wire

import (
	"strings"
	"time"
)

// Cursor names a place in one session's journal. It is opaque to readers.
type Cursor string

// Kind is the type of an Event. For a kind that it does not know, a reader shows the Text and ignores the rest.
type Kind string

// The event kinds, with the fields that each uses.
const (
	KindPrompt     Kind = "prompt"     // ID, Text, Images, Steer; From if a peer sent it
	KindMessage    Kind = "message"    // ID, Text, From, To: what this session sent a peer
	KindDelivery   Kind = "delivery"   // ID of the prompt, State, Reason
	KindText       Kind = "text"       // Text; ID names the block that it continues
	KindThinking   Kind = "thinking"   // Text; ID names the block that it continues
	KindSubagent   Kind = "subagent"   // Text, Parent: what a subagent said
	KindTool       Kind = "tool"       // ID, State, Tool, Parent
	KindTodo       Kind = "todo"       // Todos: the whole list
	KindBackground Kind = "background" // Tasks: all that still run
	KindRequest    Kind = "request"    // ID, Request
	KindResolution Kind = "resolution" // ID of the request, State, Text
	KindTurn       Kind = "turn"       // State, Reason; ID of the prompt that began it, if one did
	KindUsage      Kind = "usage"      // Usage of one turn
	KindStatus     Kind = "status"     // State, Text, Conversation, Options, Until, Fence
	KindRaw        Kind = "raw"        // Text: a provider's line that was not understood
	KindCommand    Kind = "command"    // ID, Op, Device, Text: a paired device's command, before its effects
	KindGap        Kind = "gap"        // Reason
	KindExit       Kind = "exit"       // Reason, ExitCode, Fence
)

// State is the state of whatever an event is about.
type State string

// The states of a prompt's delivery.
const (
	StateQueued   State = "queued"   // on the host's disk
	StateSent     State = "sent"     // written to the provider
	StateAccepted State = "accepted" // the provider's own receipt
	StateRejected State = "rejected" // first-hand proof that it did not arrive
	StateUnknown  State = "unknown"  // never sent again by us
)

// ReasonEdited is the Reason for which a waiting prompt is rejected when an edited one takes its place.
const ReasonEdited = "it was replaced by an edited prompt"

// The states of a turn and of a tool call.
const (
	StateStarted     State = "started"
	StateCompleted   State = "completed"
	StateInterrupted State = "interrupted"
	StateFailed      State = "failed"
)

// The states of a resolution.
const (
	StateApproved  State = "approved"
	StateDenied    State = "denied"
	StateAnswered  State = "answered"
	StateWithdrawn State = "withdrawn"
)

// The states of a status event.
const (
	StateLaunched     State = "launched"     // a run began
	StateReady        State = "ready"        // the provider takes prompts
	StateConversation State = "conversation" // the conversation id changed
	StateOptions      State = "options"      // the options changed
	StateRetrying     State = "retrying"     // the model API failed, and is tried again
	StateRateLimited  State = "rate_limited"
	StateLoggedOut    State = "logged_out"
	StateNotice       State = "notice"
	StateWarning      State = "warning" // a notice that the user should not miss
)

// Event is one entry of a session's journal.
type Event struct {
	Seq    uint64    `json:"seq"`
	Cursor Cursor    `json:"cursor"`
	Time   time.Time `json:"time"`
	Kind   Kind      `json:"kind"`

	ID     string `json:"id,omitempty"`
	State  State  `json:"state,omitempty"`
	Text   string `json:"text,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Parent is the ID of the tool call whose subagent did this.
	Parent string `json:"parent,omitempty"`

	// From and To are the names of sessions.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Op is what the paired device Device asked for.
	Op     Op     `json:"op,omitempty"`
	Device string `json:"device,omitempty"`
	// Terminal marks text that is a terminal's output, control sequences and all.
	Terminal bool `json:"terminal,omitempty"`
	// Images names a prompt's images.
	Images       []string  `json:"images,omitempty"`
	Steer        bool      `json:"steer,omitempty"`
	Tool         *Tool     `json:"tool,omitempty"`
	Todos        []Todo    `json:"todos,omitempty"`
	Tasks        []Task    `json:"tasks,omitempty"`
	Request      *Request  `json:"request,omitempty"`
	Usage        *Usage    `json:"usage,omitempty"`
	Conversation string    `json:"conversation,omitempty"`
	Options      Options   `json:"options,omitzero"`
	Until        time.Time `json:"until,omitzero"`
	Fence        uint64    `json:"fence,omitempty"`
	ExitCode     *int      `json:"exitCode,omitempty"`
	Rewound      *Rewound  `json:"rewound,omitempty"`

	// Cut counts the bytes that were dropped from an oversized event.
	Cut int `json:"cut,omitempty"`
}

// Tool describes a tool call. The event that ends a call repeats Name and Summary.
type Tool struct {
	Name string `json:"name"`
	// Summary is one line: the command, the path, the query.
	Summary string `json:"summary"`
	Output  string `json:"output,omitempty"`
	// Diff is a unified diff of what the call changes.
	Diff string `json:"diff,omitempty"`
}

// Todo is one entry of a provider's to-do list.
type Todo struct {
	Text string `json:"text"`
	// State is StateQueued, StateStarted or StateCompleted.
	State State `json:"state"`
}

// Task is work that a provider continues in the background, outside its turns.
type Task struct {
	ID string `json:"id"`
	// Kind is TaskCommand, TaskAgent, or the provider's own word.
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
}

// The usual kinds of Task.
const (
	TaskCommand = "command"
	TaskAgent   = "agent"
)

// RequestKind says what a provider asks of a person.
type RequestKind string

// The request kinds.
const (
	RequestApproval RequestKind = "approval"
	RequestQuestion RequestKind = "question"
	RequestPlan     RequestKind = "plan"
)

// Request is something that a provider waits for a person to decide.
type Request struct {
	Kind    RequestKind `json:"kind"`
	Summary string      `json:"summary"`
	// Tool names the tool that needs permission to run.
	Tool string `json:"tool,omitempty"`
	// Detail is all that would run (the whole command, a tool's arguments), or a plan in Markdown.
	Detail string `json:"detail,omitempty"`
	Diff   string `json:"diff,omitempty"`
	// Reason is why the provider asks, such as a safety check or a rule of the user's.
	Reason string `json:"reason,omitempty"`
	// BlockedPath is the path for which the call needs permission.
	BlockedPath string `json:"blockedPath,omitempty"`
	// DefaultToNo says that a single accidental keystroke must not approve it.
	DefaultToNo bool `json:"defaultToNo,omitempty"`
	// Always says what an approval for the rest of the run would cover. It is
	// empty if the provider offers none.
	Always    string     `json:"always,omitempty"`
	Questions []Question `json:"questions,omitempty"`
}

// Caution puts Reason, BlockedPath and DefaultToNo into words. It is empty if none is set.
func (r *Request) Caution() string {
	var parts []string
	if r.DefaultToNo {
		parts = append(parts, "Flagged as risky")
	}
	if r.Reason != "" {
		parts = append(parts, r.Reason)
	}
	if r.BlockedPath != "" {
		parts = append(parts, "Path: "+r.BlockedPath)
	}
	return strings.Join(parts, " · ")
}

// Question is one question of a Request. Free text is always an answer.
type Question struct {
	Text     string   `json:"text"`
	Choices  []Choice `json:"choices,omitempty"`
	Multiple bool     `json:"multiple,omitempty"`
	// Secret says that the answer is hidden while it is typed, and is kept out of the journal.
	Secret bool `json:"secret,omitempty"`
}

// Choice is an answer that a Question offers.
type Choice struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Usage counts tokens and cost. InputTokens includes CachedTokens.
type Usage struct {
	InputTokens  int64 `json:"inputTokens"`
	CachedTokens int64 `json:"cachedTokens,omitempty"`
	OutputTokens int64 `json:"outputTokens"`
	// CostUSD is zero where the provider gives none.
	CostUSD float64 `json:"costUsd,omitempty"`
}

// Plus adds two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		InputTokens:  u.InputTokens + other.InputTokens,
		CachedTokens: u.CachedTokens + other.CachedTokens,
		OutputTokens: u.OutputTokens + other.OutputTokens,
		CostUSD:      u.CostUSD + other.CostUSD,
	}
}
