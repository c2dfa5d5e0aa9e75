package ops

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestUsageDaysBeginAtTheViewersMidnights(t *testing.T) {
	// Summer time skips an hour in New York, and midnight itself in Havana. Kathmandu is 5:45 ahead.
	for name, want := range map[string]string{
		"America/New_York": "03-08 05:00, 03-09 05:00, 03-10 04:00, 03-11 04:00",
		"America/Havana":   "03-08 05:00, 03-09 05:00, 03-10 04:00, 03-11 04:00",
		"Asia/Kathmandu":   "03-07 18:15, 03-08 18:15, 03-09 18:15, 03-10 18:15",
	} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		now := time.Date(2025, 3, 10, 8, 0, 0, 0, zone)
		var starts []string
		for _, start := range usageQuery(now.AddDate(0, 0, -2), now).Days {
			starts = append(starts, time.Unix(start, 0).UTC().Format("01-02 15:04"))
		}
		if got := strings.Join(starts, ", "); got != want {
			t.Errorf("in %s the days begin at %s", name, got)
		}
		if usual, all := usageQuery(time.Time{}, now).Days, usageQuery(time.Unix(0, 0), now).Days; len(usual) != usualDays+1 || len(all) != wire.UsageDays+2 {
			t.Errorf("in %s a query has %d days, and at most %d", name, len(usual), len(all))
		}
	}
}
