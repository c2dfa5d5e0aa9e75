package transcript

import (
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/markdown"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// How many lines the chat shows of what `logs` has in full.
const (
	outputLines   = 4
	diffLines     = 40
	subagentLines = 3
	promptLines   = 40
)

const branch = "  └ "

// Prompt renders a prompt event.
func Prompt(e wire.Event, width int) []string { return promptBlock(conversation.NewPrompt(e), width) }

func promptBlock(prompt *conversation.Prompt, width int) []string {
	lines := quoteBlock("❯ ", promptHeading(prompt), prompt.Text, width)
	for _, name := range prompt.Images {
		lines = append(lines, look.Faint.On(look.Clip(branch+"image: "+plain.Line(name), width)))
	}
	return lines
}

// quoteBlock renders what a person said or, under a heading, what passed between two sessions.
func quoteBlock(mark, heading, text string, width int) []string {
	shown, more := head(text, promptLines)
	if text = look.Bold.On(shown); heading != "" {
		text = look.Accent.On(heading) + "\n" + shown
	}
	return append(look.Item(look.Accent.On(mark), text, width), look.Indent("  ", omitted(more))...)
}

func planBlock(request wire.Request, width int) []string {
	plan := Detail(request, width-2)
	if len(plan) == 0 {
		plan = look.Faint.Each(look.Wrap("The provider sent no text for it.", width-2))
	}
	return append([]string{look.Ask.On("≡ " + look.Bold.On("Plan"))}, look.Indent("  ", plan)...)
}

func resolutionBlock(c conversation.RequestResolved, width int) []string {
	outcome := noticeLine(c.Outcome)
	if c.Request == nil {
		return outcome.lines(width)
	}
	subject := look.Ask.On("? ") + plain.Line(c.Request.Summary)
	return append([]string{look.Clip(subject, width)}, look.Indent("  ", outcome.lines(width-2))...)
}

// Detail renders the whole of what a request asks permission for.
func Detail(request wire.Request, width int) []string {
	text := strings.TrimRight(plain.Text(request.Detail), "\n")
	var lines []string
	switch {
	case request.Kind == wire.RequestPlan:
		lines = markdown.Render(text, width)
	case text != "":
		lines = look.Accent.Each(look.Fold(text, width))
	}
	return append(lines, diff(strings.TrimRight(plain.Text(request.Diff), "\n"), width)...)
}

// diff colours plain text. Its signs stay, and carry the meaning without colour.
func diff(text string, width int) []string {
	var lines []string
	inHunk := false
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		var style look.Style
		switch {
		case strings.HasPrefix(line, "@@"):
			style, inHunk = look.Faint, true
		case strings.HasPrefix(line, "diff "):
			style, inHunk = look.Faint, false
		case !inHunk && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			style = look.Faint
		case strings.HasPrefix(line, "+"):
			style = look.Good
		case strings.HasPrefix(line, "-"):
			style = look.Bad
		}
		folded := look.Fold(line, width-1)
		look.Indent("↪", folded[1:])
		lines = append(lines, style.Each(folded)...)
	}
	return lines
}

func toolTitle(call *conversation.ToolCall, width int) string {
	mark, state := look.Faint.On("○ "), ""
	switch call.State {
	case wire.StateStarted:
	case wire.StateCompleted:
		mark = look.Good.On("✓ ")
	default:
		mark, state = look.Bad.On("✗ "), look.Bad.On(" "+plain.Line(string(call.State)))
	}
	title := mark + look.Bold.On(plain.Brief(call.Name, briefBytes)) + " " + plain.Brief(call.Summary, 4*max(width, 1))
	return look.Clip(strings.TrimSuffix(title, " "), width-look.Width(state)) + state
}

func toolBlock(call *conversation.ToolCall, width int) []string {
	room := width - look.Width(branch)
	var body []string
	if call.Diff != "" && call.State == wire.StateCompleted {
		shown, more := head(call.Diff, diffLines)
		body = append(diff(shown, room), omitted(more)...)
	} else {
		shown, more := head(call.Output, outputLines)
		for line := range strings.Lines(shown) {
			body = append(body, look.Faint.On(look.Clip(strings.TrimSuffix(line, "\n"), room)))
		}
		body = append(body, omitted(more)...)
	}
	return append([]string{toolTitle(call, width)}, look.Hang(look.Faint.On(branch), body)...)
}

func subagentBlock(text string, width int) []string {
	lines := look.Wrap(plain.Brief(text, 4*subagentLines*max(width, 1)), width-2)
	if len(lines) > subagentLines {
		lines = lines[:subagentLines]
		lines[subagentLines-1] = look.Clip(lines[subagentLines-1]+" …", width-2)
	}
	return look.Faint.Each(look.Hang("↳ ", lines))
}

func todoBlock(todos []wire.Todo, width int) []string {
	lines := []string{"≡ " + look.Bold.On("To do")}
	for _, todo := range todos {
		var style look.Style
		switch todo.State {
		case wire.StateCompleted:
			style = look.Faint
		case wire.StateStarted:
			style = look.Bold
		}
		lines = append(lines, style.Each(look.Item("  "+todoMark(todo.State), plain.Line(todo.Text), width))...)
	}
	return lines
}

func (r markedLine) lines(width int) []string {
	if r.text == "" {
		return nil
	}
	return r.style.Each(look.Item(r.mark+" ", r.text, width))
}

// head gives at most the first n lines of text, made plain, and counts the rest.
func head(text string, n int) (shown string, more int) {
	lines := strings.SplitN(strings.Trim(text, "\r\n"), "\n", n+1)
	if len(lines) > n {
		lines, more = lines[:n], strings.Count(lines[n], "\n")+1
	}
	return plain.Text(strings.TrimSuffix(strings.Join(lines, "\n"), "\r")), more
}

func omitted(more int) []string {
	if more == 0 {
		return nil
	}
	return []string{look.Faint.On("… " + plain.Count(more, "more line"))}
}
