package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Status is a session and the state of its host.
type Status = client.Status

// List selects the hosts to ask for their sessions.
type List struct {
	// Hosts holds names, patterns and groups. Empty means all known hosts.
	Hosts []string
	// Timeout is how long slow hosts are waited for; api.Forever waits until each has answered or failed.
	Timeout time.Duration
	// Partial, if set, gets the hosts each time that one changes while others are still awaited.
	Partial func([]api.Host)
}

// List asks hosts for their sessions. Those of a host that has not answered are unverifiable.
func (c *Client) List(ctx context.Context, list List) ([]api.Host, error) {
	names, err := c.Expand(ctx, list.Hosts...)
	if err != nil {
		return nil, err
	}
	return c.Survey(ctx, names, list.Timeout, func(found []api.Host) {
		if list.Partial != nil {
			list.Partial(found)
		}
		if len(found) == 1 {
			c.progress(found[0].Name, found[0].Step)
			return
		}
		waiting := slices.DeleteFunc(slices.Clone(found), func(host api.Host) bool { return host.Contact != api.Connecting })
		c.progress(fmt.Sprintf("%d of %d hosts", len(found)-len(waiting), len(found)), "waiting for "+waiting[0].Name)
	})
}

// Connect dials one host, and gives it with its sessions. If the dial fails, the host comes with the error.
// After the timeout, the host may still be connecting.
func (c *Client) Connect(ctx context.Context, name string, timeout time.Duration) (*api.Host, error) {
	if c.Several(name) {
		return nil, wire.Errorf(wire.CodeUsage, "%s may be several hosts; name one, or see them all with `orca-ctl ps`", name)
	}
	found, err := c.List(ctx, List{Hosts: []string{name}, Timeout: timeout})
	if err != nil {
		return nil, err
	}
	host := &found[0]
	if host.Contact != api.Connected && (host.Contact != api.Connecting || host.Reason != "") {
		return host, wire.Errorf(host.Code, "%s", host.Reason)
	}
	return host, nil
}

// Listing is sessions and, apart from them, their hosts.
type Listing struct {
	Sessions []wire.Session `json:"sessions"`
	Hosts    []api.Host     `json:"hosts"`
}

// Flatten lists each session once, though two names may lead to its host.
func Flatten(found []api.Host, closedToo bool) Listing {
	listing := Listing{Sessions: []wire.Session{}, Hosts: []api.Host{}}
	for _, placed := range api.Sessions(found) {
		if closedToo || !placed.Tab.Closed {
			listing.Sessions = append(listing.Sessions, *placed.Session)
		}
	}
	for _, host := range found {
		host.Sessions = nil
		listing.Hosts = append(listing.Hosts, host)
	}
	return listing
}

// Wait waits until a session meets a condition, through any outage: idle, input or exit, or several with commas.
// With an error it gives the session as it last stood, if it was found.
func (c *Client) Wait(ctx context.Context, session, condition string) (*Result, error) {
	if _, err := client.Condition(condition); err != nil {
		return nil, err
	}
	found, err := c.Find(ctx, session)
	if err != nil {
		return nil, err
	}
	found, err = c.Await(ctx, found, condition)
	return &Result{Session: &found}, err
}
