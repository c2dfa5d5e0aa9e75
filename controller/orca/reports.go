package orca

import (
	"context"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Recaps is what Recap gives.
type Recaps struct {
	// Sessions has the most urgent first.
	Sessions []wire.Recap
	// Hosts have no Sessions here. One that gave no answer has an Err.
	Hosts []Host
}

// Recap sums up what has happened in sessions since a moment or, if that is zero, since a person last read each.
// It takes sessions, hosts, patterns and @groups; with none, it asks all known hosts. It changes nothing.
func (c *Client) Recap(ctx context.Context, since time.Time, targets ...string) (Recaps, error) {
	recaps, err := c.ops.Recap(ctx, ops.RecapRequest{Targets: targets, Since: since, Timeout: api.Forever})
	return Recaps{Sessions: recaps.Sessions, Hosts: askedHosts(recaps.Hosts)}, err
}

// MarkSeen has the next recap of each session begin where this one ends.
func (c *Client) MarkSeen(ctx context.Context, recaps ...wire.Recap) error {
	return c.ops.MarkSeen(ctx, recaps, "")
}

// Usage is what Client.Usage gives.
type Usage struct {
	Days   []UsageDay
	Limits []wire.Limit
	// Hosts is as in Recaps.
	Hosts []Host
}

// UsageDay is what one host spent with one provider on one day.
type UsageDay struct {
	// Day is written as 2025-03-14.
	Day, Host, Provider string
	wire.Spent
}

// Usage gives tokens and cost since a moment, by the days of that moment's time zone, and each subscription's
// windows. The zero time means the last 30 days of this machine's zone. It takes hosts as List does.
func (c *Client) Usage(ctx context.Context, since time.Time, hosts ...string) (Usage, error) {
	request := ops.UsageRequest{Hosts: hosts, Since: since, Timeout: api.Forever}
	if !since.IsZero() {
		request.Zone = since.Location()
	}
	found, err := c.ops.Usage(ctx, request)
	usage := Usage{Limits: found.Limits, Hosts: askedHosts(found.Hosts)}
	for _, day := range found.Days {
		usage.Days = append(usage.Days, UsageDay(day))
	}
	return usage, err
}

// askedHosts is hostsOf for hosts that may have refused a call though they are connected.
func askedHosts(asked []api.Host) []Host {
	all := hostsOf(asked)
	for i, host := range asked {
		if host.Reason != "" {
			all[i].Err = wire.Errorf(host.Code, "%s", host.Reason)
		}
	}
	return all
}
