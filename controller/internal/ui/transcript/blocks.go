package transcript

import (
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/markdown"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// How many lines the chat shows of what `logs` has in full.
const (
	outputLines   = 4
	failureLines  = 8
	diffLines     = 40
	subagentLines = 3
	promptLines   = 40
)

// longTurn is the least that a turn must take for its end to get a line.
const longTurn = 30 * time.Second

const branch = "  └ "

// promptBlock renders a prompt, with the time at which the provider got it.
func promptBlock(prompt *conversation.Prompt, at time.Time, width int) []string {
	lines := withTime(quoteBlock("❯ ", promptHeading(prompt), prompt.Text, width), at, width)
	for _, name := range prompt.Images {
		lines = append(lines, look.Faint.On(look.Clip(branch+"image: "+plain.Line(name), width)))
	}
	return lines
}

// withTime adds a time, unless it is zero, after the last of lines.
func withTime(lines []string, at time.Time, width int) []string {
	if at.IsZero() || len(lines) == 0 {
		return lines
	}
	clock, last := "  "+look.Faint.On(minute(at)), len(lines)-1
	if look.Width(lines[last]+clock) > width {
		return append(lines, clock)
	}
	lines[last] += clock
	return lines
}

// minute gives a local time, with its date unless that is today's.
func minute(at time.Time) string {
	if at = at.Local(); at.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return at.Format("15:04")
	}
	return at.Format("Jan 2 15:04")
}

// turnBlock says when a long turn ended. For a short one, its prompt's time says enough.
func turnBlock(turn *conversation.Turn, width int) []string {
	took := turn.Ended.Sub(turn.Began)
	if turn.State != wire.StateCompleted || turn.Began.IsZero() || took < longTurn {
		return nil
	}
	return withTime(levelLine(conversation.Info, "Worked for "+took.Truncate(time.Second).String()).lines(width), turn.Ended, width)
}

func noticeBlock(notice *conversation.Notice, width int) []string {
	lines := noticeLine(notice).lines(width)
	if notice.Level == conversation.Info || !notice.Until.IsZero() {
		return lines
	}
	return withTime(lines, notice.Origin().Time, width)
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
