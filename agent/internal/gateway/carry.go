package gateway

import (
	"context"

	"orca-ctl.invalid/orca-ctl/agent/internal/carry"
	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// carryHost returns this host as one end of a carry.
func (g *gateway) carryHost(ctx context.Context, call wire.Call, from *wire.Launch) carry.Host {
	return carry.Host{
		Registry: g.registry, ID: g.registryID, Home: workspace.Canonical(launch.Path("~", from)), CheckUnused: g.checkUnused,
		Git: func() (git.Git, error) { return g.git(ctx, call, "") },
		Known: func() (repos []string) {
			listed, _ := g.workspaces(wire.Call{})
			if listed == nil {
				return nil
			}
			for _, found := range listed.Workspaces {
				repos = append(repos, found.Path)
			}
			return repos
		},
	}
}

// carryOut sends the workspace that holds the call's place.
func (g *gateway) carryOut(ctx context.Context, conn *wire.Conn, call wire.Call) error {
	from, err := g.origin(call)
	if err != nil {
		return err
	}
	dir, err := g.folder(call)
	if err != nil {
		return err
	}
	return g.carryHost(ctx, call, from).Send(ctx, conn, dir, call.Carry)
}

// carryIn receives a workspace at the call's place or, if that is empty, where it belongs.
func (g *gateway) carryIn(ctx context.Context, conn *wire.Conn, call wire.Call) (*wire.Reply, error) {
	from, err := g.origin(call)
	if err != nil {
		return nil, err
	}
	var dir string
	if call.Place.Path != "" {
		if dir, err = g.path(call); err != nil {
			return nil, err
		}
		dir = workspace.Canonical(dir)
	}
	if call.Carry.Hint != "" {
		call.Carry.Hint = launch.Path(call.Carry.Hint, from)
	}
	reply, err := g.carryHost(ctx, call, from).Receive(ctx, conn, call.ID, dir, call.Carry)
	if err != nil || reply.Made.Workspace.Kind != wire.WorkspaceGit {
		return reply, err
	}
	return reply, g.listRepo(reply.Made.Workspace.Repo, "")
}
