package orca

import (
	"cmp"
	"context"
	"iter"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Host is a host and its sessions, those with closed tabs included.
type Host struct {
	Name string
	// Connected says that the host has answered. Until it has, its sessions are unverifiable.
	Connected bool
	// Err says why the last dial or link failed, if it did.
	Err      error
	Sessions []wire.Session
}

func hostsOf(found []api.Host) []Host {
	all := make([]Host, len(found))
	for i, host := range found {
		all[i] = Host{Name: host.Name, Connected: host.Contact == api.Connected, Sessions: host.Sessions}
		if !all[i].Connected && host.Reason != "" {
			all[i].Err = wire.Errorf(host.Code, "%s", host.Reason)
		}
	}
	return all
}

// List asks hosts for their sessions, and returns when each has answered or failed.
// It takes names, patterns and @groups; with none, it asks all known hosts.
func (c *Client) List(ctx context.Context, hosts ...string) ([]Host, error) {
	found, err := c.ops.List(ctx, ops.List{Hosts: hosts, Timeout: api.Forever})
	return hostsOf(found), err
}

// Watch returns the hosts that List would, at once and again whenever one changes, until ctx ends.
func (c *Client) Watch(ctx context.Context, hosts ...string) iter.Seq2[[]Host, error] {
	return func(yield func([]Host, error) bool) {
		names, err := c.ops.Expand(ctx, hosts...)
		if err != nil {
			yield(nil, err)
			return
		}
		for found, err := range c.ops.Watch(ctx, names...) {
			if !yield(hostsOf(found), err) {
				return
			}
		}
	}
}

// AddHost makes a host known under a name. The destination is whatever ssh accepts, or empty for the name itself.
func (c *Client) AddHost(ctx context.Context, name, destination string, groups ...string) error {
	return c.ops.AddHosts(ctx, api.Named{Name: name, Way: api.Way{Destination: destination, Groups: groups}})
}

// ForgetHost makes a host unknown. Its sessions go on.
func (c *Client) ForgetHost(ctx context.Context, name string) error { return c.ops.DropHost(ctx, name) }

// Doctor checks each step to a host, and all that sessions need there. If one fails, the checks come with an error.
func (c *Client) Doctor(ctx context.Context, host string) ([]wire.Check, error) {
	diagnosis, err := c.ops.Doctor(ctx, cmp.Or(host, hosts.Local))
	if diagnosis == nil {
		return nil, err
	}
	return diagnosis.Checks, err
}

// Catalog returns the models and modes that a provider offers on a host.
func (c *Client) Catalog(ctx context.Context, host, provider string) (wire.Catalog, error) {
	proof, err := c.ops.Catalog(ctx, cmp.Or(host, hosts.Local), provider)
	return proof.Catalog, err
}

// Copy copies a file or folder between this machine and a host, whose side is written as HOST:PATH or SESSION:PATH.
// It refuses to overwrite the work of a live session.
func (c *Client) Copy(ctx context.Context, source, destination string) error {
	_, err := c.ops.CopyFiles(ctx, ops.CopyRequest{Sources: []string{source}, Destination: destination})
	return err
}

// Forward brings a port of a host's loopback to this machine's, until ctx ends. The target is a host or a session.
// Once it listens, ready gets the address; a localPort of zero takes any free one.
func (c *Client) Forward(ctx context.Context, target string, localPort, port uint16, ready func(address string)) error {
	forward, err := c.ops.Forward(ctx, ops.ForwardRequest{Target: target, LocalPort: localPort, Port: port})
	if err != nil {
		return err
	}
	ready(forward.Address())
	forward.Serve(ctx, func(text string) {
		if c.ops.Warn != nil {
			c.ops.Warn(text)
		}
	})
	return nil
}
