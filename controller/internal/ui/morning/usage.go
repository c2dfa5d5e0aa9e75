package morning

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// NearLimit is how much of a window may be used before a warning.
	NearLimit = 0.8
	barWidth  = 10
)

// Cost never gives a figure for a cost that is not known.
func Cost(spent wire.Spent) string {
	if spent.CostUSD == nil {
		return "unknown"
	}
	known := look.Cost(wire.Usage{CostUSD: *spent.CostUSD})
	if spent.CostUnknown {
		return known + " + unknown"
	}
	return known
}

// Days is a table of days, with their total.
func Days(days []ops.UsageDay) []string {
	if len(days) == 0 {
		return nil
	}
	rows := [][]string{look.Faint.Each([]string{"DAY", "HOST", "PROVIDER", "INPUT", "CACHED", "OUTPUT", "COST"})}
	add := func(day, host, provider string, s wire.Spent) {
		rows = append(rows, []string{day, plain.Line(host), plain.Line(provider), look.Tokens(s.InputTokens), look.Tokens(s.CachedTokens), look.Tokens(s.OutputTokens), Cost(s)})
	}
	for _, day := range days {
		add(day.Day, day.Host, day.Provider, day.Spent)
	}
	if len(days) > 1 {
		add(look.Bold.On("Total"), "", "", ops.Usage{Days: days}.Total())
	}
	return table(rows)
}

// Meters is a table of windows. It names an account only where a host has several for one provider.
func Meters(limits []wire.Limit, now time.Time) []string {
	if len(limits) == 0 {
		return nil
	}
	rows := [][]string{look.Faint.Each([]string{"HOST", "PROVIDER", "WINDOW", "USED", "RESETS", "SEEN"})}
	for _, l := range limits {
		provider := l.Provider
		if slices.ContainsFunc(limits, func(o wire.Limit) bool { return o.Host == l.Host && o.Provider == l.Provider && o.Account != l.Account }) {
			provider += " " + l.Account
		}
		full := int(math.Round(used(l) * barWidth))
		meter := tone(l).On(strings.Repeat("█", full)) + look.Faint.On(strings.Repeat("░", barWidth-full)) + " " + percent(l)
		resets := "unknown"
		if !l.Resets.IsZero() {
			resets = Moment(l.Resets, now)
		}
		if Over(l, now) {
			meter = look.Faint.On("reset, was " + percent(l))
		} else if l.Used >= NearLimit {
			meter += tone(l).On(" !")
		}
		rows = append(rows, []string{plain.Line(l.Host), plain.Line(provider), WindowName(l), meter, resets, Moment(l.Seen, now)})
	}
	return table(rows)
}

// LimitsOf gives the newest report of each window that the sessions have.
func LimitsOf(sessions []api.Placed) (limits []wire.Limit) {
	type window struct{ host, provider, account, name string }
	places := map[window]int{}
	for _, s := range sessions {
		for _, l := range s.Limits {
			l.Host = s.On.Name
			key := window{l.Host, l.Provider, l.Account, l.Window}
			if at, met := places[key]; !met {
				places[key], limits = len(limits), append(limits, l)
			} else if l.Seen.After(limits[at].Seen) {
				limits[at] = l
			}
		}
	}
	return limits
}

// Fullest describes the window of which most is used, or gives "". It reports whether that is a warning.
func Fullest(limits []wire.Limit, now time.Time) (text string, warning bool) {
	var fullest *wire.Limit
	for i, l := range limits {
		if !Over(l, now) && (fullest == nil || l.Used > fullest.Used) {
			fullest = &limits[i]
		}
	}
	if fullest == nil {
		return "", false
	}
	l := *fullest
	text = plain.Line(l.Provider) + " " + WindowName(l) + " " + percent(l)
	if l.Used < NearLimit {
		return look.Faint.On(text), false
	}
	if !l.Resets.IsZero() {
		text += " until " + Moment(l.Resets, now)
	}
	return tone(l).On("! " + text), true
}

// Over reports whether a window has reset since its report. One that names no reset counts for a day.
func Over(l wire.Limit, now time.Time) bool {
	if l.Resets.IsZero() {
		return now.Sub(l.Seen) > 24*time.Hour
	}
	return l.Resets.Before(now)
}

func used(l wire.Limit) float64 { return min(max(l.Used, 0), 1) }

func percent(l wire.Limit) string { return fmt.Sprintf("%.0f%%", used(l)*100) }

func tone(l wire.Limit) look.Style {
	switch {
	case l.Used >= 1:
		return look.Bad
	case l.Used >= NearLimit:
		return look.Warn
	}
	return look.Good
}

var windowWords = strings.NewReplacer("five_hour", "5h", "one_day", "1d", "seven_day", "7d", "thirty_day", "30d", "_minute", "m", "_", " ")

// WindowName is short, as in "5h".
func WindowName(l wire.Limit) string { return plain.Line(windowWords.Replace(l.Window)) }

// table puts styled cells into columns.
func table(rows [][]string) (lines []string) {
	const maxColumn = 60
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(look.Width(cell), maxColumn))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(look.Pad(cell, widths[i]) + "  ")
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}
