package look

import (
	"fmt"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Verdict gives a verdict with a mark of its own.
func Verdict(verdict wire.Verdict) string {
	switch verdict {
	case wire.Live:
		return Good.On("● live")
	case wire.Exited:
		return "■ exited"
	}
	return Warn.On("? " + string(wire.Unverifiable))
}

// Doing is the activity to show: an idle session with background tasks is not called idle.
func Doing(s *wire.Session) wire.Activity {
	if s.Activity == wire.Idle && len(s.Background) > 0 {
		return "background"
	}
	return s.Activity
}

// Activity gives an activity in words; those that need a person stand out.
func Activity(activity wire.Activity) string {
	words := strings.ReplaceAll(plain.Line(string(activity)), "_", " ")
	switch activity {
	case wire.NeedsInput:
		return Ask.On(Bold.On(words))
	case wire.RateLimited, wire.LoggedOut:
		return Warn.On(Bold.On(words))
	}
	return words
}

// Outage says why a host does not answer and what happens next. It is empty
// for a host that answers, or has not failed yet.
func Outage(host api.Host, now time.Time) string {
	if host.Contact == api.Connected || host.Contact == api.Connecting && host.Reason == "" {
		return ""
	}
	state, next := string(host.Contact), "reconnecting"
	if host.Contact == api.Connecting {
		state = "not connected"
	}
	switch {
	case host.Contact == api.Refused:
		next = "not retried"
	case host.Contact == api.Unreachable && host.RetryAt.After(now):
		next = "reconnecting in " + Span(host.RetryAt.Sub(now)+time.Second)
	case host.Step != "" && host.Step != string(api.Connecting):
		next += ": " + host.Step
	}
	return plain.Line(fmt.Sprintf("%s %s (%s): %s", host.Name, state, next, host.Reason))
}

// NeedsSecret reports whether a dial that may ask could succeed where the host's last one was refused.
func NeedsSecret(host api.Host) bool {
	return host.Contact != api.Connected && (host.Code == wire.CodeAuthFailed || host.Code == wire.CodeHostKeyUnknown)
}

// Span gives a duration in its largest unit.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

// Clock gives a local time, with its date unless that is today's.
func Clock(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan 2 15:04")
}

// Usage gives tokens, and cost where the provider gave one.
func Usage(usage wire.Usage) string {
	text := fmt.Sprintf("%s in, %s out", Tokens(usage.InputTokens), Tokens(usage.OutputTokens))
	if cost := Cost(usage); cost != "" {
		text += ", " + cost
	}
	return text
}

// Cost is empty where the provider gave none.
func Cost(usage wire.Usage) string {
	switch {
	case usage.CostUSD >= 0.005:
		return fmt.Sprintf("$%.2f", usage.CostUSD)
	case usage.CostUSD > 0:
		return "<$0.01"
	}
	return ""
}

// Provider says what runs in a session, and whether that is its own interface.
func Provider(s *wire.Session) string {
	if s.Route == wire.Terminal && s.Provider != wire.ProviderTerminal {
		return plain.Line(s.Provider) + " (terminal)"
	}
	return plain.Line(s.Provider)
}

// LastKnown says what a host last said of a session, and when.
func LastKnown(known wire.LastKnown) string {
	was := string(known.Verdict)
	if known.Verdict == wire.Live {
		was += ", " + strings.ReplaceAll(string(known.Activity), "_", " ")
	}
	return "Last known at " + Clock(known.Time) + ": " + plain.Line(was)
}

// Tokens writes a count in a few characters.
func Tokens(n int64) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

// OwnTitle returns a session's title, to be put behind its name, or nothing if it says no more than the name.
func OwnTitle(name, title string) string {
	if title == "" || title == name {
		return ""
	}
	return " “" + plain.Brief(title, 60) + "”"
}
