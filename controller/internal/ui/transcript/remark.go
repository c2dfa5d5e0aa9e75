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

// remark is a text behind a mark. One without text is not drawn.
type remark struct {
	mark  string
	style look.Style
	text  string
}

var levels = map[conversation.Level]remark{
	conversation.Info:    {mark: "·", style: look.Faint},
	conversation.Success: {mark: "✓", style: look.Good},
	conversation.Warning: {mark: "!", style: look.Warn},
	conversation.Failure: {mark: "✗", style: look.Bad},
	conversation.Exit:    {mark: "■", style: look.Bold},
}

func remarkAt(level conversation.Level, text string) remark {
	r := levels[level]
	r.text = text
	return r
}

// remarkOf gives a notice, which may be nil, in plain text.
func remarkOf(notice *conversation.Notice) remark {
	if notice == nil {
		return remark{}
	}
	return remarkAt(notice.Level, strings.TrimSpace(plain.Text(notice.Text(look.Clock))))
}

// deliveryRemark quotes the prompt, which may be far above.
func deliveryRemark(c conversation.DeliveryChanged) remark {
	r := remarkOf(c.Outcome)
	if c.AfterAll {
		r = remarkAt(conversation.Success, "Delivered after all")
	}
	if r.text != "" && c.Prompt != nil {
		if start := plain.Brief(c.Prompt.Text, 40); start != "" {
			r.text += " (“" + start + "”)"
		}
	}
	return r
}

func because(what, why string) string {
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
