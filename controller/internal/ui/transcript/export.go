package transcript

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Markdown exports a conversation as a Markdown document, with tools' whole output.
type Markdown struct {
	model    conversation.Model
	flow     flow
	provider string
	// speaker is the heading that the document now stands under.
	speaker string
	// abandoned holds the tool calls that their turns left running, and that may yet end.
	abandoned []*conversation.ToolCall
}

// NewMarkdown writes the document's title, and returns the exporter for its events.
func NewMarkdown(w io.Writer, session wire.Session) *Markdown {
	m := &Markdown{flow: flow{w: w}, provider: escape(cmp.Or(session.Provider, "Agent"))}
	m.flow.write(fmt.Sprintf("# %s\n\n%s in %s\n", escape(session.Host+"/"+session.Name), m.provider, escape(session.Cwd)))
	return m
}

// Fold leaves out the events that rewinds have abandoned.
func (m *Markdown) Fold(abandoned wire.Spans) { m.model.Abandoned = abandoned }

// Close ends the document, with the tool calls that never ended and the prompts that still wait.
func (m *Markdown) Close() {
	for _, call := range append(m.abandoned, m.model.Running()...) {
		m.tool(call)
	}
	for _, prompt := range m.model.Waiting() {
		if m.prompt(prompt); prompt.Delivery == wire.StateQueued {
			m.aside(markedLine{text: "Still queued"})
		}
	}
	m.model, m.abandoned = conversation.Model{}, nil
	m.flow.end()
}

// Print adds one event.
func (m *Markdown) Print(e wire.Event) {
	for _, change := range m.model.Add(e) {
		m.draw(change)
	}
}

func (m *Markdown) draw(change conversation.Change) {
	switch c := change.(type) {
	case conversation.TextAdded:
		m.text(c.Block, c.Text)
	case conversation.PromptPlaced:
		m.prompt(c.Prompt)
		m.aside(noticeLine(c.Outcome))
	case conversation.MessageSent:
		m.under(escape(messageHeading(c.Message)))
		m.paragraph(quote(c.Message.Text))
	case conversation.SubagentSpoke:
		m.under(m.provider)
		m.paragraph(quote("**Subagent**\n\n" + c.Said.Text))
	case conversation.ToolStarted:
		m.forgetAbandoned(c.Call.ID)
	case conversation.ToolEnded:
		m.forgetAbandoned(c.Call.ID)
		m.tool(c.Call)
	case conversation.ToolAbandoned:
		m.abandoned = append(m.abandoned, c.Call)
	case conversation.TodosSet:
		var list strings.Builder
		for _, todo := range c.List.Todos {
			list.WriteString("- " + strings.Replace(todoMark(todo.State), ">", " ", 1) + escape(todo.Text) + "\n")
		}
		m.paragraph(list.String())
	case conversation.RequestOpened:
		m.request(c.Request.Request)
	default:
		m.aside(noticeLine(conversation.NoticeIn(change)))
	}
}

func (m *Markdown) prompt(prompt *conversation.Prompt) {
	m.under(cmp.Or(escape(promptHeading(prompt)), "You"))
	m.paragraph(quote(prompt.Text))
	for _, name := range prompt.Images {
		m.paragraph("Image: " + escape(name))
	}
}

func (m *Markdown) forgetAbandoned(id string) {
	m.abandoned = slices.DeleteFunc(m.abandoned, func(call *conversation.ToolCall) bool { return call.ID == id })
}

func (m *Markdown) text(block *conversation.Block, text string) {
	if m.under(m.provider); m.flow.begin(block) {
		m.flow.write("\n")
		if block.Thinking {
			m.flow.write("> *Thinking*\n>\n")
			m.flow.margin = "> "
		}
	}
	m.flow.stream(text)
}

func (m *Markdown) tool(call *conversation.ToolCall) {
	m.under(m.provider)
	title := "**" + escape(call.Name) + "** " + escape(call.Summary)
	if call.State != wire.StateCompleted {
		title += " (" + escape(string(call.State)) + ")"
	}
	m.paragraph(title)
	m.paragraph(fence("diff", call.Diff))
	m.paragraph(fence("", call.Output))
}

func (m *Markdown) request(request wire.Request) {
	m.under(m.provider)
	m.paragraph("**Asked:** " + escape(request.Summary))
	m.aside(markedLine{text: request.Caution()})
	if request.Kind == wire.RequestPlan {
		m.paragraph(quote(request.Detail))
	} else {
		m.paragraph(fence("", request.Detail))
	}
	m.paragraph(fence("diff", request.Diff))
	for _, question := range request.Questions {
		text := escape(question.Text) + "\n"
		for _, choice := range question.Choices {
			text += "\n- " + escape(withReason(choice.Label, choice.Description))
		}
		m.paragraph(text)
	}
}

func (m *Markdown) aside(r markedLine) {
	if r.text != "" {
		m.paragraph("*" + escape(r.text) + "*")
	}
}

func (m *Markdown) under(speaker string) {
	if m.speaker != speaker {
		m.speaker = speaker
		m.paragraph("## " + speaker)
	}
}

func (m *Markdown) paragraph(text string) {
	if text = strings.TrimRight(text, " \n"); text != "" {
		m.flow.end()
		m.flow.write("\n" + text + "\n")
	}
}

// escape makes one line of text mean nothing to Markdown.
func escape(text string) string {
	var out strings.Builder
	for _, r := range plain.Line(text) {
		if strings.ContainsRune("\\`*_[]<>#|~&", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// quote keeps the headings and open code blocks of text from taking over the document.
func quote(text string) string {
	var out strings.Builder
	for line := range strings.Lines(plain.Text(text)) {
		out.WriteString("> " + line)
	}
	return out.String()
}

// fence sets text as code, between marks that it does not contain.
func fence(language, text string) string {
	if text = strings.TrimRight(plain.Text(text), "\n"); text == "" {
		return ""
	}
	marks := "```"
	for strings.Contains(text, marks) {
		marks += marks
	}
	return marks + language + "\n" + text + "\n" + marks
}
