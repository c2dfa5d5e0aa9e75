package gateway

import (
	"context"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/review"
	"orca-ctl.invalid/orca-ctl/wire"
)

// addComment reads the lines of a comment that quotes none, and hands it to the holder.
func (g *gateway) addComment(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return nil, err
	}
	add := holder.Call{Call: call}
	if len(call.Comment.Quote) == 0 {
		if add.Quoted, err = g.quote(call); err != nil {
			// The file may have changed since an earlier attempt took effect.
			earlier, lookup := g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: wire.OpOutcome, ID: call.ID}})
			if lookup != nil || !earlier.Replayed {
				return nil, err
			}
		}
	}
	return g.ask(ctx, folder, add)
}

func (g *gateway) quote(call wire.Call) (*wire.Comment, error) {
	record, err := g.record(call.Session)
	if err != nil {
		return nil, err
	}
	top := record.Session.Cwd
	if found, err := g.sessionWorkspace(wire.Call{Session: call.Session, Place: new(wire.Place)}); err == nil {
		top = found.Path
	}
	quoted, err := review.Quote(top, record.Session.Cwd, *call.Comment)
	return &quoted, err
}
