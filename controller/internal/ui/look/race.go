package look

import (
	"cmp"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Entrant names a session's provider and model, as in claude:opus.
func Entrant(s *wire.Session) string {
	return plain.Line(strings.TrimSuffix(s.Provider+":"+s.Options.Model, ":"))
}

// Seconds gives a duration to the second, or to a tenth of one if it is short. Zero is a dash.
func Seconds(seconds float64) string {
	switch d := time.Duration(seconds * float64(time.Second)); {
	case d <= 0:
		return "-"
	case d < 10*time.Second:
		return max(d.Round(100*time.Millisecond), 100*time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}

// KnownCost is Cost that says so if there is none.
func KnownCost(usd *float64) string {
	return cmp.Or(Cost(wire.Usage{CostUSD: *cmp.Or(usd, new(0.0))}), "unknown")
}
