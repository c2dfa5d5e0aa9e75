package client

import (
	"context"
	"slices"
	"strings"
	"sync"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// guard holds a client to a grant. Every request and every answer passes it, so no operation needs to know of it.
type guard struct {
	grant share.Grant
	// allowedHosts remembers the names that have passed checkHost.
	allowedHosts sync.Map
}

// Restrict returns a quiet client that can do and see only what the grant allows. So can all copies of it.
func (c *Client) Restrict(grant share.Grant) *Client {
	restricted := c.Quiet()
	restricted.guard = &guard{grant: grant}
	return restricted
}

// Restricted reports whether the client is held to a grant.
func (c *Client) Restricted() bool { return c.guard != nil }

func (c *Client) authorize(ctx context.Context, request *api.Request) (err error) {
	if c.guard == nil {
		return nil
	}
	if err := c.guard.grant.Authorize(request); err != nil {
		return err
	}
	if request.Op == api.OpGather && len(request.Hosts) == 0 && len(c.guard.grant.Sessions) > 0 {
		if request.Hosts, err = c.visibleHosts(ctx); err == nil && len(request.Hosts) == 0 {
			err = wire.Errorf(wire.CodeHostUnknown, "the hosts of the sessions that are shared with this device are no longer known")
		}
		return err
	}
	named := request.Target.Host
	if at := strings.LastIndexByte(request.Target.Session, '/'); named == "" && at > 0 {
		named = request.Target.Session[:at]
	}
	for _, name := range append([]string{named}, request.Hosts...) {
		if err := c.checkHost(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// checkHost keeps a device from having the controller dial an address of its choice, with the user's keys. Only one
// that may start sessions can name a host that is not yet known, and then only one from the SSH config.
func (c *Client) checkHost(ctx context.Context, name string) error {
	if _, allowed := c.guard.allowedHosts.Load(name); allowed || name == "" {
		return nil
	}
	visible, err := c.visibleHosts(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(visible, name) || c.guard.grant.May(wire.OpStart) && (name == hosts.Local || slices.Contains(hosts.Configured(c.Origin), name)) {
		c.guard.allowedHosts.Store(name, true)
		return nil
	}
	return wire.Errorf(wire.CodeForbidden, "%.80q is not among the hosts of this device; add it with `orca-ctl host add` where the page is served", name)
}

func (c *Client) visibleHosts(ctx context.Context) (names []string, _ error) {
	known, err := c.Hosts(ctx)
	for _, host := range known {
		names = append(names, host.Name)
	}
	return names, err
}

// decode reads one of the controller's answers, and leaves in it what the client may see.
func (c *Client) decode(frame wire.Frame, want wire.Type, message any) error {
	if err := frame.Decode(want, message); err != nil || c.guard == nil {
		return err
	}
	return c.guard.grant.Filter(message)
}
