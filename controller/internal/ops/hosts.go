package ops

import (
	"context"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Import says which hosts to make known.
type Import struct {
	// Inventory is the path of an Ansible inventory. Empty means the aliases of the SSH config.
	Inventory string
	// Groups are added to each host's own.
	Groups []string
}

// ImportHosts makes hosts known: all of them, or none.
func (c *Client) ImportHosts(ctx context.Context, request Import) ([]api.Named, error) {
	found := []api.Named{}
	if request.Inventory == "" {
		for _, alias := range hosts.Configured(c.Origin) {
			found = append(found, api.Named{Name: alias, Way: api.Way{Groups: request.Groups}})
		}
		return found, c.AddHosts(ctx, found...)
	}
	inventory, err := hosts.Inventory(request.Inventory)
	if err != nil {
		return nil, err
	}
	for _, host := range inventory {
		found = append(found, api.Named{Name: host.Name, Way: api.Way{Destination: host.Destination, Groups: append(host.Groups, request.Groups...)}})
		for _, note := range host.Notes {
			c.warn("%s: %s", host.Name, note)
		}
	}
	return found, c.AddHosts(ctx, found...)
}

// OtherHosts lists the hosts to offer besides the known ones: this machine, then the aliases of the SSH config.
func (c *Client) OtherHosts(known []api.Host) (names []string) {
	for _, name := range append([]string{hosts.Local}, hosts.Configured(c.Origin)...) {
		if !slices.Contains(names, name) && !slices.ContainsFunc(known, func(h api.Host) bool { return h.Name == name }) {
			names = append(names, name)
		}
	}
	return names
}

// ForgetHosts forgets the hosts that a name, pattern or group stands for, and gives their names. Their sessions go on.
func (c *Client) ForgetHosts(ctx context.Context, word string) ([]string, error) {
	names, err := c.Expand(ctx, word)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := c.DropHost(ctx, name); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// CleanHost removes all that orca-ctl has put on a host, and forgets it. With force it ends the sessions that have not exited.
func (c *Client) CleanHost(ctx context.Context, host string, force bool) error {
	_, err := c.Do(ctx, api.Target{Host: host}, wire.Call{Op: wire.OpUninstall, Force: force})
	return err
}

// Distros lists the WSL distros of an SSH host or, if that is empty, of this machine. It starts none.
func (c *Client) Distros(ctx context.Context, host string) ([]hosts.Distro, error) {
	name, settings := hosts.WSL, hosts.Settings{}
	if host != "" {
		name += "@" + host
		settings.SystemSSH = c.Config.Settings()[strings.ToLower(host)].SystemSSH
		known, err := c.Hosts(ctx)
		if err != nil {
			return nil, err
		}
		for _, other := range known {
			if other.Name == host {
				settings.Via = other.Destination
			}
		}
	}
	return hosts.Distros(ctx, name, c.Origin, settings, hosts.Dialog{Ask: c.Ask})
}

// Catalog asks a host what a provider offers there. It fails if the provider cannot run as a chat.
func (c *Client) Catalog(ctx context.Context, host, provider string) (wire.Proof, error) {
	proof, err := c.Probe(ctx, host, provider)
	if err == nil && proof.Error != nil {
		err = proof.Error
	}
	return proof, err
}
