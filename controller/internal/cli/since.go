package cli

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// addSince gives a command the flag --since. The usage names its value `time`.
func addSince(command *cobra.Command, since *time.Time, usage string) {
	command.Flags().Func("since", usage, func(text string) (err error) {
		*since, err = parseSince(text, time.Now())
		return err
	})
	offerWords(command, "since", "1h", "8h", "today", "yesterday", "7d", "30d")
}

var errSince = errors.New("use a duration (90m, 8h, 3d, 2w), a time of day (18:30, 6pm), a day (today, yesterday, friday, 2025-03-14), or a day and a time")

// parseSince reads a moment in the past as people type it, in now's time zone.
func parseSince(text string, now time.Time) (time.Time, error) {
	text = strings.Join(strings.Fields(strings.ToLower(text)), " ")
	if span, ok := parseSpan(strings.TrimPrefix(strings.TrimSuffix(text, " ago"), "-")); ok {
		return now.Add(-span), nil
	}
	if text == "now" {
		return now, nil
	}
	stamp := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if moment, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil {
			return moment, nil
		}
	}
	if moment, ok := atClock(now, text); ok {
		if moment.After(now) {
			moment = moment.AddDate(0, 0, -1)
		}
		return moment, nil
	}
	first, rest, _ := strings.Cut(strings.TrimPrefix(text, "last "), " ")
	day, ok := parseDay(first, now)
	if ok && rest != "" {
		day, ok = atClock(day, strings.TrimPrefix(rest, "at "))
	}
	if !ok {
		return time.Time{}, errSince
	}
	return day, nil
}

var (
	spanPart  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]+) ?`)
	spanUnits = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour,
		"w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
		"mo": 30 * 24 * time.Hour, "month": 30 * 24 * time.Hour,
		"y": 365 * 24 * time.Hour, "year": 365 * 24 * time.Hour,
		"ms": time.Millisecond,
	}
)

// parseSpan reads such durations as "1h30m", "3d" and "2 weeks". It cuts them at a century, so that none overflows.
func parseSpan(text string) (span time.Duration, ok bool) {
	var total float64
	for ok = text != ""; text != ""; {
		part := spanPart.FindStringSubmatch(text)
		if part == nil {
			return 0, false
		}
		unit, known := spanUnits[part[2]]
		if !known {
			unit, known = spanUnits[strings.TrimSuffix(part[2], "s")]
		}
		if !known {
			return 0, false
		}
		number, _ := strconv.ParseFloat(part[1], 64)
		total, text = total+number*float64(unit), text[len(part[0]):]
	}
	return time.Duration(min(total, float64(100*spanUnits["year"]))), ok
}

// parseDay returns the start of a day. A weekday is the last such day before today.
func parseDay(word string, now time.Time) (time.Time, bool) {
	for back := range 8 {
		day := time.Date(now.Year(), now.Month(), now.Day()-back, 0, 0, 0, 0, now.Location())
		name := strings.ToLower(day.Weekday().String())
		if back == 0 && word == "today" || back == 1 && word == "yesterday" || back > 0 && (word == name || word == name[:3]) {
			return day, true
		}
	}
	day, err := time.ParseInLocation("2006-1-2", strings.ReplaceAll(word, "/", "-"), now.Location())
	return day, err == nil
}

// atClock returns the moment of a day at a time such as "18:30" or "6pm".
func atClock(day time.Time, text string) (time.Time, bool) {
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm"} {
		if clock, err := time.Parse(layout, strings.ReplaceAll(text, " ", "")); err == nil {
			return time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, day.Location()), true
		}
	}
	return time.Time{}, false
}
