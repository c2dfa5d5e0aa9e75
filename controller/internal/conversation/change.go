package conversation

// Change is one thing that an event did to the conversation. It is one of the types in this file.
type Change interface{ change() }

type (
	// PromptAdded says that a prompt has reached the host. It may wait there.
	PromptAdded struct{ Prompt *Prompt }
	// PromptPlaced says that a prompt no longer waits, and stands here in the conversation.
	// Outcome is nil unless it was not delivered, or may not have been.
	PromptPlaced struct {
		Prompt  *Prompt
		Outcome *Notice
	}
	// DeliveryChanged is later news of a prompt, which is nil if it came before the events that were read.
	DeliveryChanged struct {
		Prompt *Prompt
		// Outcome is nil if all is well.
		Outcome *Notice
		// AfterAll says that a prompt of unknown delivery did arrive.
		AfterAll bool
	}
	// MessageSent says that this session has written to another.
	MessageSent struct{ Message *Message }

	// TextAdded gives the next piece of a block, which is never empty.
	TextAdded struct {
		Block *Block
		Text  string
	}
	// BlockEnded says that a block will get no more text.
	BlockEnded struct{ Block *Block }
	// SubagentSpoke gives what a subagent said.
	SubagentSpoke struct{ Said *SubagentText }

	// ToolStarted says that a call has begun. With Again, it was running already, and more is known of it.
	ToolStarted struct {
		Call  *ToolCall
		Again bool
	}
	// ToolEnded says that a call has completed, failed or been interrupted.
	ToolEnded struct{ Call *ToolCall }
	// ToolAbandoned says that a call's turn has ended without it. If it ends later, that is a new ToolCall.
	ToolAbandoned struct{ Call *ToolCall }
	// TodosSet gives the to-do list. Changed says that it has entries, and differs from the last.
	TodosSet struct {
		List    *TodoList
		Changed bool
	}

	// RequestOpened says that the provider waits for a person.
	RequestOpened struct{ Request *Request }
	// RequestResolved says how a request ended. Request is nil if it came before the events that were read.
	RequestResolved struct {
		Request *Request
		Outcome *Notice
	}

	// TurnStarted says that the provider has begun a turn.
	TurnStarted struct{ Turn *Turn }
	// TurnEnded follows all else that the turn's end brought.
	TurnEnded struct{ Turn *Turn }
	// NoticeAdded tells of something beside the conversation itself.
	NoticeAdded struct{ Notice *Notice }
)

// NoticeIn gives the notice or outcome that a change carries, or nil.
func NoticeIn(change Change) *Notice {
	switch c := change.(type) {
	case NoticeAdded:
		return c.Notice
	case PromptPlaced:
		return c.Outcome
	case DeliveryChanged:
		return c.Outcome
	case RequestResolved:
		return c.Outcome
	}
	return nil
}

func (PromptAdded) change()     {}
func (PromptPlaced) change()    {}
func (DeliveryChanged) change() {}
func (MessageSent) change()     {}
func (TextAdded) change()       {}
func (BlockEnded) change()      {}
func (SubagentSpoke) change()   {}
func (ToolStarted) change()     {}
func (ToolEnded) change()       {}
func (ToolAbandoned) change()   {}
func (TodosSet) change()        {}
func (RequestOpened) change()   {}
func (RequestResolved) change() {}
func (TurnStarted) change()     {}
func (TurnEnded) change()       {}
func (NoticeAdded) change()     {}
