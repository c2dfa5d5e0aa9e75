package transcript

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ExpandKey names the key that shows the whole of a tool call.
const ExpandKey = "Ctrl-L"

// expandedLines bounds each of an expanded call's diff and output.
const expandedLines = 10_000

// toolMarks gives what stands before and after a call's name and summary.
func toolMarks(call *conversation.ToolCall) (before, after string) {
	switch call.State {
	case wire.StateStarted:
		return look.Faint.On("○ "), ""
	case wire.StateCompleted:
		return look.Good.On("✓ "), ""
	}
	return look.Bad.On("✗ "), look.Bad.On(" " + plain.Line(string(call.State)))
}

func toolTitle(call *conversation.ToolCall, width int) string {
	mark, state := toolMarks(call)
	title := mark + look.Bold.On(plain.Brief(call.Name, briefBytes)) + " " + plain.Brief(call.Summary, 4*max(width, 1))
	return look.Clip(strings.TrimSuffix(title, " "), width-look.Width(state)) + state
}

// toolHeading is a call's title and, if it needed approval, the answer.
func toolHeading(call *conversation.ToolCall, width int) []string {
	return append([]string{toolTitle(call, width)}, approvalLines(call, width)...)
}

func approvalLines(call *conversation.ToolCall, width int) []string {
	if call.Approval == nil {
		return nil
	}
	return look.Indent("  ", noticeLine(call.Approval.Outcome).lines(width-2))
}

func toolBlock(call *conversation.ToolCall, width int) []string {
	room := width - look.Width(branch)
	var body []string
	switch {
	case call.Diff != "" && call.State == wire.StateCompleted:
		shown, more := head(call.Diff, diffLines)
		body = append(diff(shown, room), expandable(more, room)...)
	case call.State == wire.StateCompleted:
		shown, more := head(call.Output, outputLines)
		body = append(clipped(shown, room), expandable(more, room)...)
	default:
		body = failureBody(call.Output, room)
	}
	return append(toolHeading(call, width), look.Hang(look.Faint.On(branch), body)...)
}

// failureBody gives the first line, where providers put the exit code, and the last ones, where a command says what went wrong.
func failureBody(output string, width int) []string {
	shown, more := head(output, failureLines)
	if more == 0 {
		return clipped(shown, width)
	}
	first, _, _ := strings.Cut(shown, "\n")
	output = strings.TrimRight(output, "\r\n")
	start := len(output)
	for range failureLines - 2 {
		start = strings.LastIndexByte(output[:start], '\n')
	}
	return slices.Concat(clipped(first, width), expandable(more+1, width), clipped(plain.Text(output[start+1:]), width))
}

// clipped gives one row for each line of plain text.
func clipped(text string, width int) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, look.Faint.On(look.Clip(strings.TrimSuffix(line, "\n"), width)))
	}
	return lines
}

func expandable(more, width int) []string {
	lines := omitted(more)
	if hint := " (" + ExpandKey + ")"; more > 0 && look.Width(lines[0])+len(hint) <= width {
		lines[0] += look.Faint.On(hint)
	}
	return lines
}

// expandedBlock renders the whole of a call.
func expandedBlock(call *conversation.ToolCall, width int) []string {
	mark, state := toolMarks(call)
	title := strings.TrimSpace(look.Bold.On(plain.Line(call.Name)) + " " + plain.Line(call.Summary))
	room := width - look.Width(branch)
	shown, more := head(call.Diff, expandedLines)
	body := append(diff(shown, room), omitted(more)...)
	if shown, more = head(call.Output, expandedLines); shown != "" {
		body = slices.Concat(body, look.Fold(shown, room), omitted(more))
	}
	if len(body) == 0 {
		body = []string{look.Faint.On("No output")}
	}
	return slices.Concat(look.Item(mark, title+state, width), approvalLines(call, width), look.Hang(look.Faint.On(branch), body))
}

// Expanded renders the whole of the tool call that an event ends.
func Expanded(e wire.Event, width int) []string {
	for _, change := range new(conversation.Model).Add(e) {
		if ended, is := change.(conversation.ToolEnded); is {
			return expandedBlock(ended.Call, width)
		}
	}
	return nil
}
