package page

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/morning"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxRecaps bounds the recap, which has the most urgent sessions first.
const maxRecaps = 100

type recap struct {
	Sessions   []wire.Recap
	More       int
	Unanswered []api.Host
	// Hours is how far back it looks, or zero for since each session was last seen.
	Hours   int
	MayMark bool
}

func unanswered(hosts []api.Host) []api.Host {
	return slices.DeleteFunc(hosts, func(h api.Host) bool { return h.Contact == api.Connected && h.Reason == "" })
}

func recapScreen(v *view) error {
	v.title("Recap")
	request := ops.RecapRequest{Timeout: ops.ReportTimeout}
	hours, _ := strconv.Atoi(v.field("hours"))
	if hours = min(max(hours, 0), wire.UsageDays*24); hours > 0 {
		request.Since = time.Now().Add(-time.Duration(hours) * time.Hour)
	}
	found, err := v.client.Recap(v.ctx, request)
	if err != nil {
		return err
	}
	shown := found.Sessions[:min(len(found.Sessions), maxRecaps)]
	v.set("main", "recap", recap{shown, len(found.Sessions) - len(shown), unanswered(found.Hosts), hours, v.grant.May(wire.OpAnswer)})
	return nil
}

func markRecapSeen(v *view) error {
	var recaps []wire.Recap
	for _, row := range v.rows("host", "session", "through") {
		through, _ := strconv.ParseUint(row[2], 10, 64)
		recaps = append(recaps, wire.Recap{Host: row[0], ID: row[1], Through: through})
	}
	defer v.refresh()
	return v.client.MarkSeen(v.ctx, recaps, v.field("id"))
}

type usage struct {
	Meters []meter
	// Days has the latest first.
	Days       []ops.UsageDay
	Total      wire.Spent
	Unanswered []api.Host
}

type meter struct {
	wire.Limit
	Name, Tone string
	Percent    int
	// Over says that the window has reset since its report, and Shared that its host has several such accounts.
	Over, Shared bool
}

func usageScreen(v *view) error {
	v.title("Usage")
	minutesEast, _ := strconv.Atoi(v.request.Header.Get("Orca-Zone"))
	zone := time.FixedZone("", min(max(minutesEast, -24*60), 24*60)*60)
	found, err := v.client.Usage(v.ctx, ops.UsageRequest{Zone: zone, Timeout: ops.ReportTimeout})
	if err != nil {
		return err
	}
	page := usage{Days: found.Days, Total: found.Total(), Unanswered: unanswered(found.Hosts)}
	slices.SortStableFunc(page.Days, func(a, b ops.UsageDay) int { return cmp.Compare(b.Day, a.Day) })
	for _, limit := range found.Limits {
		m := meter{Limit: limit, Name: morning.WindowName(limit), Percent: int(math.Round(min(max(limit.Used, 0), 1) * 100)), Over: morning.Over(limit, time.Now())}
		m.Shared = slices.ContainsFunc(found.Limits, func(o wire.Limit) bool {
			return o.Host == limit.Host && o.Provider == limit.Provider && o.Account != limit.Account
		})
		switch {
		case m.Over:
			m.Tone = "off"
		case limit.Used >= 1:
			m.Tone = "bad"
		case limit.Used >= morning.NearLimit:
			m.Tone = "warn"
		}
		page.Meters = append(page.Meters, m)
	}
	v.set("main", "usage", page)
	return nil
}
