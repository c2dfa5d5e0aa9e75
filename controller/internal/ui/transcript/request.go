package transcript

import (
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Asking gives the question that an approval asks.
func Asking(request wire.Request) string {
	return strings.TrimSpace("Allow "+plain.Brief(request.Tool, 80)) + "?"
}

// Repeats reports whether a summary, such as "Run: make", says no more than a label and the detail.
func Repeats(request wire.Request) bool {
	return request.Detail != "" && strings.HasSuffix(request.Summary, ": "+request.Detail)
}

// Caution renders why the provider asks, if it says.
func Caution(request wire.Request, width int) []string {
	text := request.Caution()
	if text == "" {
		return nil
	}
	return look.Warn.Each(look.Wrap(plain.Brief(text, 4*width), width))
}

// Request renders all of a request, to be read away from its chat.
func Request(request wire.Request, folder string, width int) []string {
	heading := func(text string) []string { return look.Wrap(look.Ask.On(look.Bold.On(text)), width) }
	var lines []string
	switch {
	case len(request.Questions) > 0:
		for _, question := range request.Questions {
			lines = append(lines, heading(plain.Text(question.Text))...)
			for i, choice := range question.Choices {
				text := plain.Line(choice.Label)
				if choice.Description != "" {
					text += look.Faint.On(" · " + plain.Line(choice.Description))
				}
				lines = append(lines, look.Item(look.Bold.On(fmt.Sprintf("%d. ", i+1)), text, width)...)
			}
			lines = append(lines, "")
		}
		return lines[:len(lines)-1]
	case request.Kind == wire.RequestPlan:
		lines = heading("Go ahead with this plan?")
	default:
		if lines = heading(Asking(request)); !Repeats(request) {
			lines = append(lines, look.Wrap(plain.Line(request.Summary), width)...)
		}
	}
	lines = append(lines, Caution(request, width)...)
	lines = append(append(append(lines, ""), Detail(request, width)...), "")
	lines = append(lines, look.Faint.Each(look.Wrap("In "+plain.Line(folder), width))...)
	if request.Always != "" {
		lines = append(lines, look.Faint.Each(look.Wrap("Always would cover: "+plain.Line(request.Always), width))...)
	}
	return lines
}
