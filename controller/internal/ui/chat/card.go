package chat

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// requestCard draws the request on screen, with the cursor if keys go to it.
func (m *model) requestCard() look.Frame {
	r, width := m.request, m.width-2
	var panel look.Frame
	panel.Add(look.Wrap(look.Ask.On(look.Bold.On(m.requestTitle())), width)...)
	question := r.question()
	headline := r.Summary
	if !r.above {
		headline = transcript.Headline(*r.Request)
	}
	if question == nil && r.Kind != wire.RequestPlan && headline != "" {
		panel.Add(look.Wrap(plain.Brief(headline, 3*width), width)...)
	}
	panel.Add(transcript.Caution(*r.Request, width)...)
	if !r.above {
		panel.Add(r.detail...)
	} else if r.Kind != wire.RequestPlan {
		panel.Add(look.Faint.Each(look.Wrap("↑ "+plain.Count(len(r.detail), "line")+", shown in full above", width))...)
	}
	if question != nil {
		panel.Add(look.Wrap(plain.Text(question.Text), width)...)
		panel.Join(r.choices(width, m.height/2))
	}
	if r.writing && r.asksSecret() {
		panel.Point(2, 0)
		panel.Add(look.Ask.On("❯ ") + r.secret.view(width-2))
	} else if r.writing {
		hint := "Your answer"
		if question == nil {
			hint = "Why not? (optional)"
		}
		lines, at := m.reply.View(hint)
		panel.Point(at.X+2, at.Y)
		panel.Add(look.Hang(look.Ask.On("❯ "), lines)...)
	}
	panel.Add("")
	if panel.Cursor == nil {
		panel.Point(-2, 0)
	}
	panel.Add(look.Flow(width, m.requestKeys()...)...)
	if !r.focused || r.sending {
		panel.Cursor = nil
	}
	return panel.Behind(look.Ask.On("┃") + " ")
}

func (m *model) requestTitle() string {
	r := m.request
	title := transcript.Asking(*r.Request)
	switch {
	case r.Kind == wire.RequestPlan:
		title = "Go ahead with the plan above?"
	case len(r.Questions) > 1:
		title = fmt.Sprintf("Question %d of %d", len(r.answers)+1, len(r.Questions))
	case len(r.Questions) == 1:
		title = "Question"
	}
	if more := len(m.feed.Requests()) - 1; more > 0 {
		title += fmt.Sprintf(" (%d more waiting)", more)
	}
	return title
}

// requestKeys names the keys only once they work.
func (m *model) requestKeys() []string {
	r := m.request
	question := r.question()
	switch {
	case r.sending:
		return []string{look.Faint.On("Answering…")}
	case !m.may(permit.Answer):
		return []string{look.Faint.On("This device cannot answer")}
	case m.passive:
		return []string{look.Faint.On("Open the tab or the inbox to answer")}
	case !r.focused && m.composer.Empty():
		return []string{look.Faint.On("…")}
	case !r.focused:
		return []string{look.Key("Tab", "to answer; your draft is kept")}
	case r.writing && question == nil:
		return []string{look.Key("Enter", "deny"), look.Key("Esc", "back")}
	case r.writing:
		return []string{look.Key("Enter", "answer"), look.Key("Esc", "back")}
	case question != nil:
		keys := []string{look.Key("↑↓", "move"), look.Key("Enter", "answer"), look.Key("Ctrl-N", "decline")}
		if question.Multiple {
			keys = slices.Insert(keys, 1, look.Key("Space", "tick"))
		}
		if len(r.answers) > 0 {
			keys = append(keys, look.Key("←", "back"))
		}
		return keys
	case r.confirming != "":
		return []string{look.Key("Enter", "confirm the approval"), look.Key("n", "deny")}
	case r.Always != "":
		return []string{look.Key("y", "approve"), look.Key("n", "deny"), look.Key("a", "approve for the session: "+plain.Line(r.Always))}
	}
	return []string{look.Key("y", "approve"), look.Key("n", "deny")}
}

func (r *request) choices(width, room int) look.Frame {
	question := r.question()
	var list look.Frame
	for i, choice := range append(slices.Clone(question.Choices), wire.Choice{Label: "Type another answer"}) {
		mark, text := fmt.Sprintf("%d. ", i+1), plain.Line(choice.Label)
		switch {
		case i == len(question.Choices) && r.writing:
			continue
		case i == len(question.Choices):
			mark, text = "", look.Faint.On(text)
		case r.ticked[i]:
			mark += "[x] "
		case question.Multiple:
			mark += "[ ] "
		}
		if choice.Description != "" {
			text += look.Faint.On(" · " + plain.Line(choice.Description))
		}
		selected := i == r.selected && !r.writing
		if selected {
			list.Point(0, 0)
		}
		list.Add(look.Item(look.Pointer(selected)+mark, text, width)...)
	}
	if list.Cursor != nil {
		from, to := look.Window(len(list.Lines), list.Cursor.Y, room)
		list = look.Frame{Lines: list.Lines[from:to], Cursor: &tea.Position{Y: list.Cursor.Y - from}}
	}
	return list
}
