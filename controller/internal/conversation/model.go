// Package conversation folds a session's events into turns, blocks of text, tool calls and requests.
//
// It decides what events mean, and nothing of how they look: a view draws the Changes that each
// event brings. The events may start anywhere in a journal. All texts are as the provider or the
// host sent them, so a view must escape them.
package conversation

import (
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Model is a conversation as far as its events have been added. The zero Model is ready for use.
// It keeps only what is unfinished, so a journal of any length can pass through.
type Model struct {
	// Abandoned are the events to fold away: the session's, or what the function Abandoned finds. A view that meets a
	// rewind with others adds its events again, to a new Model.
	Abandoned wire.Spans

	// turn and block are the unfinished ones, or nil.
	turn  *Turn
	block *Block

	waiting []*Prompt
	// unconfirmed holds the prompts that have been placed, but have no receipt.
	unconfirmed ordered[Prompt]
	running     ordered[ToolCall]
	requests    ordered[Request]
	todos       []wire.Todo

	changes []Change
}

// Waiting gives the prompts that the provider has not been given yet, oldest first.
func (m *Model) Waiting() []*Prompt { return m.waiting }

// Running gives the tool calls that have not ended, oldest first.
func (m *Model) Running() []*ToolCall { return m.running.all() }

// RunningCall gives the running call with this id, or nil.
func (m *Model) RunningCall(id string) *ToolCall { return m.running.get(id) }

// Requests gives the requests that nobody has answered, oldest first.
func (m *Model) Requests() []*Request { return m.requests.all() }

// Todos gives the latest to-do list.
func (m *Model) Todos() []wire.Todo { return m.todos }

// TurnBegan is when the running turn began, or zero.
func (m *Model) TurnBegan() time.Time {
	if m.turn == nil {
		return time.Time{}
	}
	return m.turn.Began
}

// Add takes the journal's next event, and gives what that changed, in order.
func (m *Model) Add(e wire.Event) []Change {
	if m.Abandoned.Has(e.Seq) {
		return m.addAbandoned(e)
	}
	return m.add(e)
}

func (m *Model) add(e wire.Event) []Change {
	m.changes = nil
	m.placeAdoptedPromptBefore(e)
	switch e.Kind {
	case wire.KindText, wire.KindThinking:
		m.addText(e)
	case wire.KindPrompt:
		prompt := NewPrompt(e)
		m.waiting = append(m.waiting, prompt)
		m.report(PromptAdded{prompt})
	case wire.KindDelivery:
		m.addDelivery(e)
	case wire.KindMessage:
		message := &Message{origin: origin{e}, From: e.From, To: e.To, Text: e.Text}
		m.report(MessageSent{message})
	case wire.KindSubagent:
		said := &SubagentText{origin: origin{e}, Text: e.Text}
		m.report(SubagentSpoke{said})
	case wire.KindTool:
		m.addTool(e)
	case wire.KindTodo:
		m.setTodos(e)
	case wire.KindRequest:
		m.openRequest(e)
	case wire.KindResolution:
		m.resolveRequest(e)
	case wire.KindTurn, wire.KindExit:
		m.addTurn(e)
	case wire.KindRewind:
		m.addRewind(e)
	case wire.KindGap:
		m.endBlock()
		m.addNotice(noticeOf(e))
	default:
		m.addNotice(noticeOf(e))
	}
	if e.Cut > 0 {
		m.addNotice(cutNotice(e))
	}
	return m.changes
}

func (m *Model) report(change Change) { m.changes = append(m.changes, change) }

// openTurn gives the unfinished turn, and makes one if there is none.
func (m *Model) openTurn() *Turn {
	if m.turn == nil {
		m.turn = new(Turn)
	}
	return m.turn
}

func (m *Model) addNotice(notice *Notice) {
	if notice != nil {
		m.report(NoticeAdded{notice})
	}
}

// addText continues the open block if it can. A notice, a steering prompt or a subagent's work does not end one.
func (m *Model) addText(e wire.Event) {
	if e.Text == "" {
		return
	}
	if thinking := e.Kind == wire.KindThinking; m.block == nil || m.block.ID != e.ID || m.block.Thinking != thinking {
		m.endBlock()
		m.block = &Block{origin: origin{e}, ID: e.ID, Thinking: thinking}
	}
	m.report(TextAdded{m.block, e.Text})
}

func (m *Model) endBlock() {
	if m.block != nil {
		m.report(BlockEnded{m.block})
		m.block = nil
	}
}

// placeAdoptedPromptBefore places a prompt from a provider's own transcript, which no delivery follows.
func (m *Model) placeAdoptedPromptBefore(next wire.Event) {
	if last := len(m.waiting) - 1; next.Kind != wire.KindDelivery && last >= 0 && m.waiting[last].Delivery == "" {
		m.endBlock()
		m.placePrompt(last, nil)
	}
}

func (m *Model) placePrompt(at int, outcome *Notice) {
	prompt := m.waiting[at]
	m.waiting = slices.Delete(m.waiting, at, at+1)
	m.report(PromptPlaced{prompt, outcome})
}

// addDelivery places a prompt where the provider was given it, and not where it was queued.
func (m *Model) addDelivery(e wire.Event) {
	at := slices.IndexFunc(m.waiting, func(p *Prompt) bool { return p.ID == e.ID })
	if e.State == wire.StateQueued {
		if at >= 0 {
			m.waiting[at].Delivery = e.State
		}
		return
	}
	prompt, outcome := m.unconfirmed.remove(e.ID), noticeOf(e)
	if at >= 0 {
		prompt = m.waiting[at]
		m.placePrompt(at, outcome)
	} else {
		change := DeliveryChanged{Outcome: outcome}
		if prompt == nil {
			prompt = &Prompt{ID: e.ID}
		} else if prompt.event.Kind == wire.KindPrompt {
			change.Prompt = prompt
		}
		change.AfterAll = prompt.Delivery == wire.StateUnknown && e.State == wire.StateAccepted
		m.report(change)
	}
	if prompt.Delivery = e.State; e.State == wire.StateSent || e.State == wire.StateUnknown {
		m.unconfirmed.add(e.ID, prompt)
	}
}

func (m *Model) addTool(e wire.Event) {
	call := m.running.get(e.ID)
	known := call != nil
	if !known {
		if e.Parent == "" {
			m.endBlock()
		}
		call = &ToolCall{origin: origin{e}, ID: e.ID}
	}
	call.Tool, call.State, call.event.Parent = toolOf(e), e.State, e.Parent
	if e.State != wire.StateStarted {
		call.Ended = e.Time
		m.running.remove(e.ID)
		m.report(ToolEnded{call})
		return
	}
	if !known {
		m.running.add(e.ID, call)
	}
	m.report(ToolStarted{call, known})
}

func (m *Model) setTodos(e wire.Event) {
	list := &TodoList{origin: origin{e}, Todos: e.Todos}
	changed := len(e.Todos) > 0 && !slices.Equal(e.Todos, m.todos)
	if m.todos = e.Todos; changed {
		m.endBlock()
	}
	m.report(TodosSet{list, changed})
}

func (m *Model) openRequest(e wire.Event) {
	request := &Request{origin: origin{e}, Request: requestOf(e), ID: e.ID}
	if request.event.Request = &request.Request; e.Parent == "" || request.Kind == wire.RequestPlan {
		m.endBlock()
	}
	if request.Call = m.callAskedAbout(&request.Request); request.Call != nil {
		request.Call.Approval = request
	}
	m.requests.add(e.ID, request)
	m.report(RequestOpened{request})
}

func (m *Model) resolveRequest(e wire.Event) {
	request, outcome := m.requests.remove(e.ID), noticeOf(e)
	if request != nil {
		request.Outcome = outcome
	}
	m.report(RequestResolved{request, outcome})
}

// addTurn takes the start or end of a turn, or an exit, which ends any turn and every request.
func (m *Model) addTurn(e wire.Event) {
	m.endBlock()
	if e.State == wire.StateStarted {
		if m.openTurn().State != "" {
			m.turn = nil // The last turn's end is missing.
		}
		turn := m.openTurn()
		turn.State, turn.Began = e.State, e.Time
		m.report(TurnStarted{turn})
		return
	}
	for _, call := range m.running.all() {
		m.report(ToolAbandoned{m.running.remove(call.ID)})
	}
	m.addNotice(noticeOf(e))
	turn := m.openTurn()
	switch {
	case e.Kind == wire.KindTurn:
		turn.State = e.State
	case turn.State == wire.StateStarted:
		turn.State = wire.StateInterrupted
	}
	if e.Kind == wire.KindExit {
		m.requests = ordered[Request]{}
	}
	if m.turn = nil; turn.State != "" {
		turn.Ended = e.Time
		m.report(TurnEnded{turn})
	}
}
