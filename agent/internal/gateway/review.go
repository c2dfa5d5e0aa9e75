package gateway

import (
	"context"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/review"
	"orca-ctl.invalid/orca-ctl/internal/patch"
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

// reverter returns what reverts changes to the files of the call's session.
func (g *gateway) reverter(ctx context.Context, call wire.Call) (review.Reverter, error) {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return review.Reverter{}, err
	}
	store, err := g.checkpoints(ctx, call)
	return review.Reverter{Path: folder.Reverts(), Store: store, CheckIdle: func() error { return g.checkNoTurn(store.Top()) }}, err
}

// checkNoTurn refuses while any session has a turn in a worktree or folder.
func (g *gateway) checkNoTurn(top string) error {
	working, err := g.notExited(func(s wire.Session) bool {
		return s.AtWork() && (s.Cwd == top || s.Workspace != nil && s.Workspace.Path == top)
	})
	if len(working) > 0 {
		return wire.Remedy{Action: wire.ActionInterrupt, Session: working[0].Name}.Errorf(wire.CodeSessionLive, "%s is at work on these files; wait for its turn to end", working[0].Name)
	}
	return err
}

func (g *gateway) revert(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	ctx = context.WithoutCancel(ctx) // A lost link must not stop git between removing a file and writing it.
	reverter, err := g.reverter(ctx, call)
	if err != nil {
		return nil, err
	}
	replayed, err := reverter.Revert(ctx, registry.Claim{ID: call.ID, Hash: registry.Hash(call)}, *call.Review, func() (review.Change, error) {
		reply, repository, err := g.compare(ctx, call)
		if err != nil {
			return review.Change{}, err
		}
		return review.Change{Diff: reply.Diff, Repository: repository}, nil
	})
	if err != nil {
		return nil, err
	}
	return g.revertReply(call, replayed)
}

func (g *gateway) undoRevert(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	reverter, err := g.reverter(ctx, call)
	if err != nil {
		return nil, err
	}
	path, replayed, err := reverter.Undo(context.WithoutCancel(ctx), call.ID)
	if err != nil {
		return nil, err
	}
	return g.revertReply(call, replayed, path)
}

func (g *gateway) revertReply(call wire.Call, replayed bool, paths ...string) (*wire.Reply, error) {
	reply, err := g.show(call)
	if err != nil {
		return nil, err
	}
	return &wire.Reply{Session: reply.Session, Replayed: replayed, Lines: paths}, nil
}

// markReviewed compares after it has taken the snapshot, so that a change in between is never marked unseen.
func (g *gateway) markReviewed(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	store, err := g.checkpoints(ctx, call)
	if err != nil {
		return nil, err
	}
	now, err := store.Take(ctx, nil)
	if err != nil {
		return nil, err
	}
	if call.Review != nil {
		reply, _, err := g.compare(ctx, call)
		if err != nil {
			return nil, err
		}
		if patch.DigestOf(*reply.Diff) != call.Review.Digest {
			return nil, wire.Errorf(wire.CodeFileChanged, "files have changed since they were shown, so nothing was marked; look at them again")
		}
	}
	return new(wire.Reply), store.Name(reviewedName, now.ID)
}
