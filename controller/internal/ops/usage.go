package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// usualDays is how many days a report of usage covers unless it is told, today included.
const usualDays = 30

// UsageRequest asks what has been used.
type UsageRequest struct {
	// Hosts is as in List.
	Hosts []string
	// Since is the start of the last 30 days if it is not set.
	Since time.Time
	// Zone says when days begin. Nil is this machine's.
	Zone *time.Location
	// Timeout is as in RecapRequest.
	Timeout time.Duration
}

// Usage is tokens and cost by day, the subscriptions' windows, and the hosts that were asked, as in Recaps.
type Usage struct {
	Days   []UsageDay   `json:"days"`
	Limits []wire.Limit `json:"limits"`
	Hosts  []api.Host   `json:"hosts"`
}

// UsageDay is what one host spent with one provider on one day.
type UsageDay struct {
	// Day is written as 2025-03-14.
	Day      string `json:"day"`
	Host     string `json:"host"`
	Provider string `json:"provider"`
	wire.Spent
}

// Total sums all days.
func (u Usage) Total() (total wire.Spent) {
	for _, day := range u.Days {
		total = total.Plus(day.Spent)
	}
	return total
}

// Usage asks hosts for their ledgers' sums. Hosts that share a state folder count once.
func (c *Client) Usage(ctx context.Context, request UsageRequest) (Usage, error) {
	names, err := c.Expand(ctx, request.Hosts...)
	if err != nil {
		return Usage{}, err
	}
	zone := cmp.Or(request.Zone, time.Local)
	query := usageQuery(request.Since, time.Now().In(zone))
	answers, err := c.Gather(ctx, names, wire.Call{Op: wire.OpUsage, Query: &query}, request.Timeout)
	usage := Usage{Days: []UsageDay{}, Limits: []wire.Limit{}, Hosts: []api.Host{}}
	counted := map[string]bool{}
	for _, answer := range answers {
		host := answer.Host.Name
		if usage.Hosts = append(usage.Hosts, answer.Host); answer.Reply == nil || counted[answer.Reply.Usage.Registry] {
			continue
		}
		own := answer.Reply.Usage
		counted[own.Registry] = true
		for _, day := range own.Days {
			usage.Days = append(usage.Days, UsageDay{Day: time.Unix(day.Start, 0).In(zone).Format(time.DateOnly), Host: host, Provider: day.Provider, Spent: day.Spent})
		}
		for _, limit := range own.Limits {
			limit.Host = host
			usage.Limits = append(usage.Limits, limit)
		}
		for _, warning := range answer.Reply.Warnings {
			c.warn("%s: %s", host, warning)
		}
	}
	slices.SortFunc(usage.Days, func(a, b UsageDay) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Provider, b.Provider))
	})
	slices.SortFunc(usage.Limits, func(a, b wire.Limit) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Account, b.Account), cmp.Compare(a.Window, b.Window))
	})
	return usage, err
}

// usageQuery lists the days from since to tomorrow, in now's time zone. A host's clock may be ahead.
func usageQuery(since, now time.Time) wire.Query {
	start := func(days int) time.Time {
		midnight := time.Date(now.Year(), now.Month(), now.Day()+days, 0, 0, 0, 0, now.Location())
		if midnight.Hour() == 23 { // Summer time began at midnight, so there was none.
			return midnight.Add(time.Hour)
		}
		return midnight
	}
	if since.IsZero() {
		since = start(1 - usualDays)
	}
	query := wire.Query{Since: since.UTC()}
	for day := -wire.UsageDays; day <= 1; day++ {
		if start(day + 1).After(since) {
			query.Days = append(query.Days, start(day).Unix())
		}
	}
	return query
}
