package codex

import (
	"fmt"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// rateLimits is one limit of a subscription. A window that an update leaves out is unchanged.
type rateLimits struct {
	LimitID            string
	Primary, Secondary window
}

// windowNames gives the usual lengths, in minutes, the names that Claude has for them.
var windowNames = map[int64]string{5 * 60: "five_hour", 24 * 60: "one_day", 7 * 24 * 60: "seven_day", 30 * 24 * 60: "thirty_day"}

func (r rateLimits) windows() (limits []wire.Limit) {
	for i, w := range []window{r.Primary, r.Secondary} {
		if w == (window{}) {
			continue
		}
		name, usual := windowNames[w.WindowDurationMins]
		switch {
		case w.WindowDurationMins == 0:
			name = []string{"primary", "secondary"}[i]
		case !usual:
			name = fmt.Sprintf("%d_minute", w.WindowDurationMins)
		}
		// Some models have a limit of their own.
		if r.LimitID != "" && r.LimitID != "codex" {
			name += "_" + r.LimitID
		}
		limits = append(limits, wire.Limit{Window: name, Used: w.UsedPercent / 100, Resets: relay.Unix(w.ResetsAt)})
	}
	return limits
}
