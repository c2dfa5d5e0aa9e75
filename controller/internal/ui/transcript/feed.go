package transcript

import (
	"time"

	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/markdown"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxLiveCalls bounds the running tool calls that each frame draws. It is more than a screen holds.
const maxLiveCalls = 200

// Feed draws a conversation as a chat. It keeps the lines that are finished, which
// Take gives once, apart from those that may still change. It does no I/O.
type Feed struct {
	// Width applies to all that is laid out from now on.
	Width int
	Marks
	// Indexed makes the Feed remember which event finished each line.
	Indexed bool

	model conversation.Model
	// event is the one that was added last.
	event wire.Event
	// noHighlight is set while the older part of a long batch is added.
	noHighlight bool
	rules       rules
	anchors     []anchor
	calls       []Call

	// taken counts the lines that were finished before those in finished.
	taken    int
	finished []string
	open     openBlock
	// deferred holds the lines of what happened while a block was arriving, so as not to split its text.
	deferred []string
	// parent is the tool call under which the last lines stand.
	parent string
}

// openBlock is the block of text or thinking that is arriving, if block is set.
type openBlock struct {
	block  *conversation.Block
	stream markdown.Stream
	begun  bool
}

// Take gives the lines that were finished since the last call.
func (f *Feed) Take() []string {
	lines := f.finished
	f.finished, f.taken = nil, f.taken+len(lines)
	return lines
}

// Live gives the lines that follow the finished ones, as they stand now.
func (f *Feed) Live() []string {
	ahead := f.open
	lines := append(ahead.withMargin(f.open.stream.Peek(f.Width-2)), f.deferred...)
	running := f.model.Running()
	for _, call := range running[max(len(running)-maxLiveCalls, 0):] {
		switch {
		case call.Approval != nil && call.Approval.Outcome == nil: // The request shows it.
		case call.Parent() != "":
			lines = append(lines, look.Indent("  ", toolHeading(call, f.Width-2))...)
		case call.ID != f.parent:
			lines = append(append(lines, ""), toolHeading(call, f.Width)...)
		}
	}
	return lines
}

// Waiting gives the prompts that the provider has not been given yet, oldest first.
func (f *Feed) Waiting() (events []wire.Event) {
	for _, prompt := range f.model.Waiting() {
		e := prompt.Origin()
		e.State = prompt.Delivery
		events = append(events, e)
	}
	return events
}

// Requests gives the requests that nobody has answered, oldest first.
func (f *Feed) Requests() (events []wire.Event) {
	for _, request := range f.model.Requests() {
		events = append(events, request.Origin())
	}
	return events
}

// Began is when the running turn began, or zero.
func (f *Feed) Began() time.Time { return f.model.TurnBegan() }

// Doing is the entry of the to-do list that is in progress, if any.
func (f *Feed) Doing() string {
	for _, todo := range f.model.Todos() {
		if todo.State == wire.StateStarted {
			return plain.Line(todo.Text)
		}
	}
	return ""
}

// Append adds lines of the view's own, after any text that is arriving.
func (f *Feed) Append(lines []string) {
	if len(lines) > 0 {
		f.parent = ""
		f.put(append([]string{""}, lines...))
	}
}

// Insert adds lines of the view's own at once, even if text is arriving.
func (f *Feed) Insert(lines []string) { f.finished = append(f.finished, lines...) }

// Last is the number of the last event that was added.
func (f *Feed) Last() uint64 { return f.event.Seq }

// Flush finishes the text that is arriving, so that what is appended next is finished at once.
func (f *Feed) Flush() {
	f.finished = append(f.finished, f.open.withMargin(f.open.stream.Close(f.Width-2))...)
	f.finished = append(f.finished, f.deferred...)
	f.open, f.deferred = openBlock{}, nil
}

// Add takes the journal's next event.
func (f *Feed) Add(e wire.Event) {
	before := f.lineCount()
	f.event, f.model.Abandoned = e, f.folded()
	f.noteFound(e)
	for _, change := range f.model.Add(e) {
		f.draw(change)
	}
	if f.Indexed && f.lineCount() > before {
		f.anchors = append(f.anchors, anchor{e.Seq, before})
	}
}

// AddAll takes a batch of events. Highlighting is slow, so it is done only in the last highlightBytes of their text.
func (f *Feed) AddAll(events []wire.Event, highlightBytes int) {
	f.rules.foundStaysQueued = staysQueued(events, f.Found)
	left := 0
	for _, e := range events {
		left += len(e.Text)
	}
	for _, e := range events {
		left -= len(e.Text)
		f.noHighlight = left > highlightBytes
		f.Add(e)
	}
	f.noHighlight = false
}

func (f *Feed) draw(change conversation.Change) {
	switch c := change.(type) {
	case conversation.TextAdded:
		if f.open.block == nil {
			f.open.block, f.parent = c.Block, ""
		}
		// A rule stands before the paragraph that is arriving, since that cannot be split.
		f.Insert(f.dueRules())
		f.open.stream.NoHighlight = f.noHighlight
		f.finished = append(f.finished, f.open.withMargin(f.open.stream.Write(c.Text, f.Width-2))...)
	case conversation.BlockEnded:
		f.Flush()
	case conversation.PromptPlaced:
		f.reach(c.Prompt.ID)
		f.Append(promptBlock(c.Prompt, f.event.Time, f.Width))
		f.put(look.Indent("  ", noticeLine(c.Outcome).lines(f.Width-2)))
	case conversation.DeliveryChanged:
		f.Append(deliveryLine(c).lines(f.Width))
	case conversation.MessageSent:
		f.Append(quoteBlock("→ ", messageHeading(c.Message), c.Message.Text, f.Width))
	case conversation.SubagentSpoke:
		f.under(c.Said.Parent(), subagentBlock(c.Said.Text, f.Width-2))
	case conversation.ToolStarted:
		if !c.Again {
			f.under(c.Call.Parent(), nil)
		}
	case conversation.ToolEnded:
		f.drawCall(c.Call)
	case conversation.ToolAbandoned:
		f.reachCall(c.Call)
		f.Append(toolHeading(c.Call, f.Width))
	case conversation.TodosSet:
		if c.Changed {
			f.Append(todoBlock(c.List.Todos, f.Width))
		}
	case conversation.RequestOpened:
		if c.Request.Kind == wire.RequestPlan {
			f.reach(c.Request.ID)
			f.Append(planBlock(c.Request.Request, f.Width))
		}
	case conversation.RequestResolved:
		f.drawResolution(c)
	case conversation.NoticeAdded:
		f.Append(noticeBlock(c.Notice, f.Width))
	case conversation.TurnEnded:
		f.Append(turnBlock(c.Turn, f.Width))
	}
}

func (f *Feed) drawCall(call *conversation.ToolCall) {
	block := toolBlock
	if f.reachCall(call) || f.Expanded[f.event.Seq] {
		block = expandedBlock
	}
	var lines []string
	if parent := call.Parent(); parent != "" {
		lines = block(call, f.Width-2)
		f.under(parent, lines)
	} else {
		lines = block(call, f.Width)
		f.Append(lines)
	}
	f.listCall(lines[0])
}

// drawResolution leaves the answer to an approval to its call, if that is still to be drawn.
func (f *Feed) drawResolution(c conversation.RequestResolved) {
	if c.Request != nil {
		if call := c.Request.Call; call != nil && f.model.RunningCall(call.ID) == call {
			return
		}
		f.reach(c.Request.ID)
	}
	f.Append(resolutionBlock(c, f.Width))
}

func (f *Feed) put(lines []string) {
	if len(lines) == 0 {
		return
	}
	lines = append(f.dueRules(), lines...)
	if f.open.block == nil {
		f.finished = append(f.finished, lines...)
	} else {
		f.deferred = append(f.deferred, lines...)
	}
}

// withMargin gives the block's next lines their mark or indentation.
func (b *openBlock) withMargin(lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	mark := "● "
	if b.block.Thinking {
		mark = look.Faint.On("∴ ")
		for i, line := range lines {
			lines[i] = look.Faint.On(look.Italic.On(ansi.Strip(line)))
		}
	}
	if b.begun {
		return look.Indent("  ", lines)
	}
	b.begun = true
	return append([]string{""}, look.Hang(mark, lines)...)
}

// under indents a subagent's work below the call that started it, which is named again after any break.
func (f *Feed) under(parent string, lines []string) {
	if parent != "" && parent != f.parent {
		call := f.model.RunningCall(parent)
		if call == nil {
			call = &conversation.ToolCall{State: wire.StateStarted, Tool: wire.Tool{Name: "Subagent"}}
		}
		f.Append([]string{toolTitle(call, f.Width)})
		f.parent = parent
	}
	f.put(look.Indent("  ", lines))
}
