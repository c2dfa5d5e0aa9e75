package gateway

import (
	"context"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/search"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (g *gateway) search(ctx context.Context, conn *wire.Conn, call wire.Call) error {
	return search.Serve(ctx, conn, *call.Search, g.registry, func(ctx context.Context, folder registry.Folder) (*wire.Conn, error) {
		return holder.Reach(ctx, g.agent, folder, wire.Call{Op: wire.OpRead})
	})
}
