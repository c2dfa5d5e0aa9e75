package transcript

import (
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/conversation"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Asking gives the question that an approval asks.
func Asking(request wire.Request) string {
	return strings.TrimSpace("Allow "+plain.Brief(request.Tool, 80)) + "?"
}

// Headline gives what a request's summary says beyond its detail. For "Run: make" that is nothing.
func Headline(request wire.Request) string {
	label, subject, _ := strings.Cut(request.Summary, ": ")
	firstLine, _, _ := strings.Cut(request.Detail, "\n")
	// Codex adds its reasons below the command, as comments.
	command, _, _ := strings.Cut(request.Detail, "\n# ")
	switch {
	case !conversation.Abridges(subject, request.Detail) && !conversation.Abridges(subject, firstLine) && !conversation.Abridges(subject, command):
		return request.Summary
	case label == "Run", label == request.Tool:
		return ""
	}
	return label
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
		lines = heading(Asking(request))
		if headline := Headline(request); headline != "" {
			lines = append(lines, look.Wrap(plain.Line(headline), width)...)
		}
	}
	lines = append(lines, Caution(request, width)...)
	lines = append(append(append(lines, ""), Detail(request, width)...), "")
	lines = append(lines, look.Faint.Each(look.Wrap("In "+plain.Line(folder), width))...)
	if request.Always != "" {
		lines = append(lines, look.Faint.Each(look.Wrap("Approving for the session would cover: "+plain.Line(request.Always), width))...)
	}
	return lines
}
