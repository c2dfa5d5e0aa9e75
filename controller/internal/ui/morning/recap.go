// Package morning puts a recap and a report of usage into styled lines, for the commands and the panel alike.
// A host's text in them is safe to print.
package morning

import (
	"fmt"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxWaiting bounds the items that are listed for one session.
const maxWaiting = 3

var separator = look.Faint.On(" · ")

// State says what has become of a session.
func State(r wire.Recap) string {
	switch {
	case r.MovedTo != "":
		return "moved to " + r.MovedTo
	case r.Verdict == wire.Live:
		return strings.ReplaceAll(string(r.Activity), "_", " ")
	}
	return string(r.Verdict)
}

// Recap gives a session's heading, and the lines that go below it.
func Recap(r wire.Recap, now time.Time) (heading string, details []string) {
	heading = look.Bold.On(plain.Line(r.Host+"/"+r.Name)) + look.OwnTitle(r.Name, r.Title) + "  " + look.Faint.On(plain.Line(r.Provider+" · "+State(r))+" · since "+Moment(r.Since, now))
	if r.Provider == "" { // Its record cannot be read.
		return look.Bold.On(plain.Line(r.Host + "/" + r.Name)), []string{look.Alert(plain.Line(r.Incomplete))}
	}
	if r.Provider != wire.ProviderTerminal {
		details = append(details, counts(r))
	}
	if r.Ending != "" {
		details = append(details, look.Bad.On("✗ ")+"It ended: "+plain.Line(r.Ending))
	}
	for _, item := range r.Waiting[:min(len(r.Waiting), maxWaiting)] {
		details = append(details, look.Ask.On("! "+plain.Line(strings.ReplaceAll(string(item.Kind), "_", " "))+": ")+plain.Line(item.Summary))
	}
	if more := len(r.Waiting) - maxWaiting; more > 0 {
		details = append(details, look.Ask.On(fmt.Sprintf("! and %d more", more)))
	}
	if queue := describeQueue(r); queue != "" {
		details = append(details, look.Warn.On(queue))
	}
	if r.Last != "" {
		details = append(details, look.Faint.On("“")+plain.Line(r.Last)+look.Faint.On("”"))
	}
	if r.Incomplete != "" {
		details = append(details, look.Alert("The counts may be too low: "+plain.Line(r.Incomplete)))
	}
	return heading, details
}

func counts(r wire.Recap) string {
	var parts []string
	add := func(count int, style look.Style, text string) {
		if count > 0 {
			parts = append(parts, style.On(text))
		}
	}
	add(r.Completed, look.Good, plain.Count(r.Completed, "turn")+" done")
	add(r.Failed, look.Bad, plain.Count(r.Failed, "turn")+" failed")
	add(r.Interrupted, look.Warn, plain.Count(r.Interrupted, "turn")+" interrupted")
	if len(parts) == 0 {
		parts = append(parts, "no turn has ended since then")
	}
	add(r.Files, look.Style{}, plain.Count(r.Files, "file")+" changed")
	add(r.Commits, look.Style{}, plain.Count(r.Commits, "commit"))
	switch {
	case r.CostUSD != nil:
		parts = append(parts, Cost(r.Spent))
	case r.CostUnknown:
		parts = append(parts, look.Tokens(r.InputTokens+r.OutputTokens)+" tokens, cost unknown")
	}
	return strings.Join(parts, separator)
}

func describeQueue(r wire.Recap) string {
	var parts []string
	if r.Queued > 0 {
		parts = append(parts, plain.Count(r.Queued, "prompt")+" queued")
	}
	if r.Hold != nil {
		parts = append(parts, plain.Line(inbox.HoldAdvice(&wire.Session{Host: r.Host, Provider: r.Provider, Verdict: r.Verdict, Hold: r.Hold})))
	}
	return strings.Join(parts, ", ")
}

// Unanswered names, a line each, the hosts that a report leaves out.
func Unanswered(hosts []api.Host) (lines []string) {
	for _, host := range hosts {
		why := host.Reason
		if why == "" && host.Contact != api.Connected {
			why = "it has not answered yet"
		}
		if why != "" {
			lines = append(lines, look.Alert(plain.Line(host.Name+" is left out: "+why)))
		}
	}
	return lines
}

// Moment writes a time in now's zone, with as much of its date as is needed.
func Moment(t, now time.Time) string {
	t = t.In(now.Location())
	switch {
	case t.Format(time.DateOnly) == now.Format(time.DateOnly):
		return t.Format("15:04")
	case t.Sub(now).Abs() < 6*24*time.Hour:
		return t.Format("Mon 15:04")
	}
	return t.Format("Jan 2 15:04")
}
