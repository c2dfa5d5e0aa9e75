package conversation

import (
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Item is one thing in a conversation: a *Prompt, *Message, *Block, *SubagentText,
// *ToolCall, *TodoList, *Request or *Notice.
type Item interface{ Origin() wire.Event }

// origin is embedded in every Item.
type origin struct{ event wire.Event }

// Origin gives the event that began the item, with its time and its place in the journal.
func (o origin) Origin() wire.Event { return o.event }

// Parent is the id of the tool call whose subagent made the item, or "".
func (o origin) Parent() string { return o.event.Parent }

// Turn is the provider's work on a prompt.
type Turn struct {
	State wire.State
	// Began is zero if the turn began before the events that were read.
	Began, Ended time.Time
}

// Prompt is what a person or another session said to the provider.
type Prompt struct {
	origin
	ID, Text string
	// From names the session that sent it. It is empty for a person.
	From   string
	Images []string
	// Delivery is empty for a prompt that was read from a provider's own transcript.
	Delivery wire.State
}

// NewPrompt gives the prompt of a prompt event.
func NewPrompt(e wire.Event) *Prompt {
	return &Prompt{origin: origin{e}, ID: e.ID, Text: e.Text, From: e.From, Images: e.Images, Delivery: e.State}
}

// Message is what this session said to another.
type Message struct {
	origin
	From, To, Text string
}

// Block is one stretch of a reply or of thinking, which arrives in pieces.
type Block struct {
	origin
	ID       string
	Thinking bool
}

// SubagentText is something that a subagent said.
type SubagentText struct {
	origin
	Text string
}

// ToolCall is a call of a tool, as it last stood.
type ToolCall struct {
	origin
	wire.Tool
	ID    string
	State wire.State
	Ended time.Time
	// Approval is the request for permission to make the call, if there was one.
	Approval *Request
}

// TodoList is the provider's whole to-do list at one moment.
type TodoList struct {
	origin
	Todos []wire.Todo
}

// Request is something that the provider asked a person to decide.
type Request struct {
	origin
	wire.Request
	ID string
	// Call is the tool call that an approval is for, if that is known.
	Call *ToolCall
	// Outcome is nil until the request has been answered or withdrawn.
	Outcome *Notice
}

// toolOf and requestOf tolerate an event that lacks its part.
func toolOf(e wire.Event) wire.Tool {
	if e.Tool == nil {
		return wire.Tool{Name: "Tool", Summary: e.Text}
	}
	return *e.Tool
}

func requestOf(e wire.Event) wire.Request {
	if e.Request == nil {
		return wire.Request{Summary: e.Text}
	}
	return *e.Request
}
