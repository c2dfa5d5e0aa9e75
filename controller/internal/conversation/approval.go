package conversation

import (
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// maxCandidates bounds the running calls, newest first, that an approval is compared with.
const maxCandidates = 32

// callAskedAbout finds the running call that an approval is for, or nil. Events do not link the two,
// but the approval names the tool, and its summary is a label and the call's summary.
func (m *Model) callAskedAbout(request *wire.Request) (found *ToolCall) {
	_, subject, _ := strings.Cut(request.Summary, ": ")
	if request.Kind != wire.RequestApproval || subject == "" {
		return nil
	}
	// Of equal calls, the oldest is asked about first.
	for _, call := range m.running.newest(maxCandidates) {
		if call.Approval == nil && call.Name == request.Tool && (Abridges(call.Summary, subject) || Abridges(subject, call.Summary)) {
			found = call
		}
	}
	return found
}

// Abridges reports whether summary is text on one line, whole or cut short with an ellipsis.
func Abridges(summary, text string) bool {
	start, cut := strings.CutSuffix(oneLine(summary), "…")
	return start != "" && (start == oneLine(text) || cut && strings.HasPrefix(oneLine(text), start))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
