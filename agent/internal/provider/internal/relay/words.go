package relay

import (
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// AllEdits is what an approval covers that switches to the edits mode.
const AllEdits = "all file edits"

// Plan asks for permission to carry out a plan in Markdown.
func Plan(plan string) wire.Request {
	title, _, _ := strings.Cut(strings.TrimLeft(plan, "# \n"), "\n")
	return wire.Request{Kind: wire.RequestPlan, Summary: Join(": ", "Carry out the plan", title), Detail: plan, Always: AllEdits}
}

// Denial tells the model that the user said no.
func Denial(reason string) string { return Join(" Their reason: ", "The user denied this.", reason) }
