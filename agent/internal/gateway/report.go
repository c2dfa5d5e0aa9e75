package gateway

import (
	"context"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (g *gateway) recap(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	recaps, err := g.reporter.Recap(ctx, *call.Query, func(dir string) (git.Git, error) { return g.git(ctx, call, dir) })
	return &wire.Reply{Recaps: recaps}, err
}

func (g *gateway) usage(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	usage, warnings, err := g.reporter.Usage(ctx, *call.Query)
	if err != nil {
		return nil, err
	}
	usage.Registry = g.registryID
	return &wire.Reply{Usage: usage, Warnings: warnings}, nil
}
