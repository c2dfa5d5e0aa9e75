package inbox

import (
	"time"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// HoldText says why a session's queue holds and until when, as in "held by a usage limit until 03:00". It is empty if it does not.
func HoldText(s *wire.Session) string {
	if s.Hold == nil {
		return ""
	}
	switch hold := s.Hold; {
	case hold.Reason == wire.HoldRateLimited && hold.Until.IsZero():
		return "held after a usage limit"
	case hold.Reason == wire.HoldRateLimited && hold.Item != nil:
		return "held by a usage limit, which resets at " + timeOfDay(hold.Until)
	case hold.Reason == wire.HoldRateLimited:
		return "held by a usage limit until " + timeOfDay(hold.Until)
	case hold.Reason == wire.HoldLoggedOut:
		return "held until " + plain.Line(s.Provider) + " is logged in"
	case hold.Reason == wire.HoldFailed:
		return "held behind a turn that did not complete"
	case hold.Reason == wire.HoldUser:
		return "held by a user"
	}
	return "held (" + plain.Line(string(s.Hold.Reason)) + ")"
}

// HoldAdvice is HoldText with the commands that end the hold, unless it ends by itself.
func HoldAdvice(s *wire.Session) string {
	switch text := HoldText(s); {
	case text == "":
		return ""
	case s.Verdict == wire.Exited:
		return text + ", and the session has exited; `orca-ctl resume` it"
	case s.Hold.Item == nil && !s.Hold.Until.IsZero():
		return text
	case s.Hold.Reason == wire.HoldLoggedOut:
		return text + "; run `orca-ctl login " + plain.Quote(s.Host) + " " + plain.Quote(s.Provider) + "`"
	case s.Hold.Reason == wire.HoldFailed:
		return text + "; `orca-ctl retry` finishes it, `orca-ctl queue go` skips it"
	default:
		return text + "; `orca-ctl queue go` goes on"
	}
}

// timeOfDay gives a local time, with its date unless that is today's.
func timeOfDay(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("Jan 2 15:04")
}
