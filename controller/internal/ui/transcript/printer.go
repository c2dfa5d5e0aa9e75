package transcript

import (
	"fmt"
	"io"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Printer writes a conversation, with each prompt where the provider was given it. A provider's text flows
// on unwrapped and unrendered; all else is a brief marked line.
type Printer struct {
	model  conversation.Model
	flow   flow
	colour bool
}

// NewPrinter makes a Printer, which writes no escape sequence unless colour is set.
func NewPrinter(w io.Writer, colour bool) *Printer {
	return &Printer{flow: flow{w: w}, colour: colour}
}

// Fold leaves out the events that rewinds have abandoned.
func (p *Printer) Fold(abandoned wire.Spans) { p.model.Abandoned = abandoned }

// EndLine ends an open line.
func (p *Printer) EndLine() { p.flow.end() }

// Close ends the conversation, with the prompts that still wait.
func (p *Printer) Close() {
	for _, prompt := range p.model.Waiting() {
		p.prompt(prompt, prompt.Delivery == wire.StateQueued)
	}
	p.model = conversation.Model{}
	p.flow.end()
}

// Print writes one event.
func (p *Printer) Print(e wire.Event) {
	for _, change := range p.model.Add(e) {
		p.draw(change)
	}
}

func (p *Printer) draw(change conversation.Change) {
	switch c := change.(type) {
	case conversation.TextAdded:
		p.text(c.Block, c.Text)
	case conversation.PromptPlaced:
		p.prompt(c.Prompt, false)
		p.line(c.Prompt, noticeLine(c.Outcome))
	case conversation.MessageSent:
		p.line(c.Message, markedLine{"→", look.Accent, messageHeading(c.Message) + "\n" + c.Message.Text})
	case conversation.SubagentSpoke:
		p.line(c.Said, markedLine{"↳", look.Faint, c.Said.Text})
	case conversation.ToolStarted:
		p.tool(c.Call)
	case conversation.ToolEnded:
		p.tool(c.Call)
	case conversation.TodosSet:
		for _, todo := range c.List.Todos {
			p.line(c.List, levelLine(conversation.Info, todoMark(todo.State)+plain.Line(todo.Text)))
		}
	case conversation.RequestOpened:
		p.request(c.Request)
	default:
		if notice := conversation.NoticeIn(change); notice != nil {
			p.line(notice, noticeLine(notice))
		}
	}
}

func (p *Printer) text(block *conversation.Block, text string) {
	if p.flow.begin(block) && block.Thinking {
		p.flow.margin = "∴ "
		p.flow.paint = func(text string) string { return p.paint(look.Faint, text) }
	}
	p.flow.stream(text)
}

func (p *Printer) prompt(prompt *conversation.Prompt, queued bool) {
	text := prompt.Text
	if heading := promptHeading(prompt); heading != "" {
		text = heading + "\n" + text
	}
	if queued {
		p.line(prompt, markedLine{"◌", look.Faint, "queued: " + text})
	} else {
		p.line(prompt, markedLine{"❯", look.Bold, text})
	}
	for _, name := range prompt.Images {
		p.line(prompt, markedLine{" ", look.Faint, "image: " + plain.Line(name)})
	}
}

func (p *Printer) tool(call *conversation.ToolCall) {
	title := plain.Brief(call.Name+" "+call.Summary, briefBytes)
	switch call.State {
	case wire.StateStarted:
		p.line(call, markedLine{"○", look.Accent, title})
	case wire.StateCompleted:
		p.line(call, markedLine{"✓", look.Faint, title})
	default:
		p.line(call, levelLine(conversation.Failure, withReason(title+" "+string(call.State), briefEnd(call.Output))))
	}
}

func (p *Printer) request(request *conversation.Request) {
	p.line(request, markedLine{"?", look.Ask, plain.Line(fmt.Sprintf("%s (%s %s)", request.Summary, request.Kind, request.ID))})
	p.line(request, markedLine{"!", look.Warn, plain.Line(request.Caution())})
	body := []string{request.Detail, request.Diff}
	for _, question := range request.Questions {
		body = append(body, question.Text)
		for _, choice := range question.Choices {
			body = append(body, "- "+withReason(choice.Label, choice.Description))
		}
	}
	for _, text := range body {
		if !strings.Contains(request.Summary, text) {
			p.line(request, markedLine{mark: " ", text: text})
		}
	}
}

// line indents all but the first line of the text, so that no text can pose as another event.
func (p *Printer) line(item conversation.Item, r markedLine) {
	text := strings.TrimRight(plain.Text(r.text), "\n")
	if text == "" {
		return
	}
	p.flow.end()
	mark := r.mark + " "
	if item.Origin().Parent != "" {
		mark = "  " + mark
	}
	for _, line := range look.Hang(mark, strings.Split(text, "\n")) {
		p.flow.write(p.paint(r.style, line) + "\n")
	}
}

func (p *Printer) paint(style look.Style, text string) string {
	if !p.colour {
		return text
	}
	return style.On(text)
}

// briefEnd gives the end of a text on one line. A command says why it failed at the end of its output.
func briefEnd(text string) string {
	if text = strings.TrimSpace(text); len(text) > briefBytes {
		text = "…" + strings.ToValidUTF8(text[len(text)-briefBytes:], "")
	}
	return plain.Line(text)
}
