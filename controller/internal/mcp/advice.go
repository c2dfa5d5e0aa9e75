package mcp

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// errorBytes bounds an error, which may quote a host's output.
const errorBytes = 2000

var (
	listCommand = regexp.MustCompile("`orca-ctl ps[^`]*`")
	logsCommand = regexp.MustCompile("`orca-ctl logs ([^`]+)`")
	// forPerson finds a command line, a flag or the settings in a clause.
	forPerson = regexp.MustCompile("`orca-ctl |\\s--[a-z]|config\\.toml")
	// clauseStart is what comes before each piece of advice.
	clauseStart = regexp.MustCompile("; |, or ")
)

// nextSteps holds what an agent can do about the errors whose advice is only for a person.
var nextSteps = map[wire.Code]string{
	wire.CodeSessionExited: "start a new session, or ask the user to resume this one",
}

// forAgent rewords a message that was written for a person at a terminal. A command line would lead
// the agent round the ceiling, so advice that names one becomes a tool, or is left out.
func forAgent(message string) string {
	message = listCommand.ReplaceAllString(message, "list_sessions")
	message = logsCommand.ReplaceAllString(message, "$1 with the read tool")
	starts := clauseStart.FindAllStringIndex(message, -1)
	end := len(message)
	for _, start := range slices.Backward(starts) {
		if forPerson.MatchString(message[start[0]:end]) {
			message = message[:start[0]] + message[end:]
		}
		end = start[0]
	}
	return message
}

// toolError is an error as an agent is shown it.
func toolError(d *ops.Delegate, err error) error {
	code, message := wire.CodeOf(err), forAgent(d.WithOwnIDs(err.Error()))
	if len(message) > errorBytes { // The advice is at the end.
		message = plain.Head(message, errorBytes-lineBytes) + "…" + strings.ToValidUTF8(message[len(message)-lineBytes:], "")
	}
	if step := nextSteps[code]; step != "" {
		message += "; " + step
	}
	return fmt.Errorf("%s: %s", code, message)
}
