// Package transcript draws a conversation as text for people: a Printer for
// logs, a Markdown export, and a Feed for the chat.
//
// None of them lets a control character of a provider or a host through, and
// none depends on how a provider's text was split into events.
package transcript

import (
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// briefBytes bounds a line that stands for something longer.
const briefBytes = 200

// markedLine is a text behind a mark. One without text is not drawn.
type markedLine struct {
	mark  string
	style look.Style
	text  string
}

var levels = map[conversation.Level]markedLine{
	conversation.Info:    {mark: "·", style: look.Faint},
	conversation.Success: {mark: "✓", style: look.Good},
	conversation.Warning: {mark: "!", style: look.Warn},
	conversation.Failure: {mark: "✗", style: look.Bad},
	conversation.Exit:    {mark: "■", style: look.Bold},
}

func levelLine(level conversation.Level, text string) markedLine {
	r := levels[level]
	r.text = text
	return r
}

// noticeLine gives a notice, which may be nil, in plain text.
func noticeLine(notice *conversation.Notice) markedLine {
	if notice == nil {
		return markedLine{}
	}
	return levelLine(notice.Level, strings.TrimSpace(plain.Text(notice.Text(look.Clock))))
}

// deliveryLine quotes the prompt, which may be far above.
func deliveryLine(c conversation.DeliveryChanged) markedLine {
	r := noticeLine(c.Outcome)
	if c.AfterAll {
		r = levelLine(conversation.Success, "Delivered after all")
	}
	if r.text != "" && c.Prompt != nil {
		if start := plain.Brief(c.Prompt.Text, 40); start != "" {
			r.text += " (“" + start + "”)"
		}
	}
	return r
}

func withReason(what, why string) string {
	if why == "" {
		return what
	}
	return what + ": " + why
}

// promptHeading is empty for a person's prompt.
func promptHeading(prompt *conversation.Prompt) string {
	if prompt.From == "" {
		return ""
	}
	return plain.Line("From " + prompt.From)
}

func messageHeading(message *conversation.Message) string {
	return plain.Line("Message from " + message.From + " to " + message.To)
}

func todoMark(state wire.State) string {
	switch state {
	case wire.StateCompleted:
		return "[x] "
	case wire.StateStarted:
		return "[>] "
	}
	return "[ ] "
}
