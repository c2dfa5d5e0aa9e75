package holder

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxField is where a tool's output, a diff or a raw line is cut. What a
	// provider says is never cut: past this size it is split over several events.
	maxField = 1 << 20
	// maxLabel bounds the short strings of an event, and maxItems its lists.
	maxLabel = 4 << 10
	maxItems = 200
	// maxEvent bounds its texts together, so that it fits in a frame however much of them JSON escapes.
	maxEvent = 4 << 20
	// maxSummary is the length of a summary in a session's record.
	maxSummary = 200
)

// streamed reports whether an event is one piece of a longer text.
func streamed(event wire.Event) bool {
	return event.Kind == wire.KindText || event.Kind == wire.KindThinking || event.Kind == wire.KindSubagent
}

// appendFitted adds an event to events, cut or split to the limits.
func appendFitted(events []wire.Event, event wire.Event) []wire.Event {
	event.ID, event.Parent = plain.Head(event.ID, maxLabel), plain.Head(event.Parent, maxLabel)
	for streamed(event) && len(event.Text) > maxField {
		part := event
		part.Text = plain.Head(event.Text, maxField)
		event.Text = event.Text[len(part.Text):]
		events = append(events, part)
	}
	room := maxEvent
	eachText(&event, func(text *string, limit int) {
		if head := plain.Head(*text, min(limit, room)); len(head) < len(*text) {
			event.Cut += len(*text) - len(head)
			*text = strings.Clone(head)
		}
		room -= len(*text)
	})
	return append(events, event)
}

// eachText visits every free text of an event, with its limit. It first gives
// the event its own copy of all that it points to.
func eachText(event *wire.Event, visit func(text *string, limit int)) {
	visit(&event.Text, maxField)
	visit(&event.Reason, maxLabel)
	if event.Tool != nil {
		event.Tool = new(*event.Tool)
		visit(&event.Tool.Name, maxLabel)
		visit(&event.Tool.Summary, maxLabel)
		visit(&event.Tool.Output, maxField)
		visit(&event.Tool.Diff, maxField)
	}
	event.Todos = firstItems(event.Todos)
	for i := range event.Todos {
		visit(&event.Todos[i].Text, maxLabel)
	}
	event.Tasks = firstItems(event.Tasks)
	for i := range event.Tasks {
		visit(&event.Tasks[i].Summary, maxLabel)
	}
	if event.Request == nil {
		return
	}
	request := new(*event.Request)
	event.Request = request
	visit(&request.Summary, maxLabel)
	visit(&request.Tool, maxLabel)
	visit(&request.Always, maxLabel)
	visit(&request.Reason, maxLabel)
	visit(&request.BlockedPath, maxLabel)
	visit(&request.Detail, maxField)
	visit(&request.Diff, maxField)
	request.Questions = firstItems(request.Questions)
	for i := range request.Questions {
		question := &request.Questions[i]
		visit(&question.Text, maxLabel)
		question.Choices = firstItems(question.Choices)
		for i := range question.Choices {
			visit(&question.Choices[i].Label, maxLabel)
			visit(&question.Choices[i].Description, maxLabel)
		}
	}
}

func firstItems[T any](items []T) []T { return slices.Clone(items[:min(len(items), maxItems)]) }
