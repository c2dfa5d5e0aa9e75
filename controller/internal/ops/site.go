package ops

import (
	"cmp"
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Site is a folder on a host. Its methods are the operations on workspaces, worktrees and tickets.
type Site struct {
	client *Client
	Host   string
	// Folder is resolved by the host. Empty means its home or, on `local`, the current folder.
	Folder string
}

// Site returns a folder on a host. An empty one means the folder that config.toml names for the host.
func (c *Client) Site(host, folder string) Site {
	return Site{client: c, Host: host, Folder: cmp.Or(folder, c.Config.Folder(host))}
}

// OnHost returns a host's home or, on `local`, the current folder, whatever config.toml says.
func (c *Client) OnHost(host string) Site { return Site{client: c, Host: host} }

func (s Site) call(ctx context.Context, call wire.Call) (wire.Reply, error) {
	call.Place = cmp.Or(call.Place, &wire.Place{Path: s.Folder})
	return s.client.Do(ctx, api.Target{Host: s.Host}, call)
}
