package hosts

import (
	"context"
	"fmt"
	"net"

	"orca-ctl.invalid/orca-ctl/hosts/internal/paired"
	"orca-ctl.invalid/orca-ctl/hosts/internal/remote"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

func resolvePaired(ctx context.Context, origin Origin, name string, host pairing.Host) (paired.Host, error) {
	if host.Relay == "" {
		return paired.New(name, host, nil), nil
	}
	relay, err := ResolveRelay(ctx, host.Relay, origin)
	if err != nil {
		return paired.Host{}, err
	}
	return paired.New(name, host, relay.server), nil
}

// Enrol uses up a pairing code to register the key of host's Secret as a device with this name.
func Enrol(ctx context.Context, origin Origin, d Dialog, code pairing.Code, host pairing.Host, name string) (enrolled pairing.Enrolled, err error) {
	k, err := resolvePaired(ctx, origin, "", host)
	if err != nil {
		return enrolled, err
	}
	a := d.begin(ctx)
	defer a.End()
	return k.Enrol(a, code, name)
}

// ResolveRelay is Resolve for an SSH host that only forwards connections.
func ResolveRelay(ctx context.Context, name string, origin Origin) (*Host, error) {
	relay, err := Resolve(ctx, name, origin, Settings{})
	if err != nil {
		return nil, fmt.Errorf("relay: %w", err)
	}
	if _, overSSH := relay.kind.(remote.Host); !overSSH {
		return nil, wire.Errorf(wire.CodeUsage, "%s cannot be a relay; name a host that ssh reaches", name)
	}
	if err := relay.server.CheckRelay(); err != nil {
		return nil, fmt.Errorf("relay %s: %w", name, err)
	}
	return relay, nil
}

// URL names an SSH host for someone who lacks this machine's SSH config.
func (h *Host) URL() string { return h.server.URL() }

// ListenAsRelay has an SSH host listen on its loopback, on the first free port
// of those that start at first. ctx bounds connecting only. Once the link is
// lost or silent, Accept fails with [net.ErrClosed].
func (h *Host) ListenAsRelay(ctx context.Context, d Dialog, first uint16) (net.Listener, error) {
	a := d.begin(ctx)
	defer a.End()
	listener, err := paired.ListenOnRelay(a, h.name, h.server, first)
	if err != nil {
		return nil, fmt.Errorf("relay %s: %w", h.name, a.Explain(err))
	}
	return listener, nil
}
