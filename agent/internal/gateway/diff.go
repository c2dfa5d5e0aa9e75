package gateway

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// reviewedName names the snapshot that was last marked as reviewed.
	reviewedName = "reviewed"
	// wholeContext is more lines than a patch within the limit can have.
	wholeContext = wire.MaxPatch
)

func (g *gateway) diff(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	reply, _, err := g.compare(ctx, call)
	return reply, err
}

// compare makes the diff that a call selects. It also returns the repository's git, unless it has compared snapshots.
func (g *gateway) compare(ctx context.Context, call wire.Call) (*wire.Reply, *git.Git, error) {
	if call.Turns != nil || call.SinceReview {
		if reply, err := g.compareSnapshots(ctx, call); reply != nil || err != nil {
			return reply, nil, err
		}
	}
	record, err := g.record(call.Session)
	if err != nil {
		return nil, nil, err
	}
	call.Place = new(wire.Place)
	found, in, err := g.checkout(ctx, call)
	if began := record.Session.Workspace; err != nil && call.Base == "" && (began == nil || began.Kind == wire.WorkspaceFolder) {
		if reply, err := g.compareFolder(ctx, call); err == nil || call.Review != nil {
			return reply, nil, err
		}
	}
	if err != nil {
		return nil, nil, err
	}
	with := git.Comparison{Revision: call.Base, Commit: record.Commit, Started: record.Session.Created, Summary: call.Summary}
	with.Paths, with.Context = narrowing(call.Review)
	diff, warnings, err := in.Diff(ctx, with)
	return &wire.Reply{Diff: diff, Workspaces: []wire.Workspace{found}, Warnings: warnings}, &in, err
}

// compareSnapshots serves a diff of some turns, which needs no workspace once they have ended, or of what is new since
// the last review. It returns nil if there has been no review.
func (g *gateway) compareSnapshots(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	store, err := g.checkpoints(ctx, call)
	if err != nil {
		return nil, err
	}
	var from, to checkpoint.ID
	if call.Turns != nil {
		from, to, err = g.turnSnapshots(ctx, call, store)
	} else {
		from, err = store.Named(reviewedName)
	}
	if from == "" || err != nil {
		return nil, err
	}
	return diffSnapshots(ctx, call, store, from, to)
}

// compareFolder serves a diff of a plain folder, which has no base but its state before the first turn.
func (g *gateway) compareFolder(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	store, err := g.checkpoints(ctx, call)
	if err != nil {
		return nil, err
	}
	call.Turns = &wire.TurnRange{First: 1, Last: 1}
	from, _, err := g.turnSnapshots(ctx, call, store)
	if wire.CodeOf(err) == wire.CodeTurnNotFound {
		return nil, wire.Errorf(wire.CodeUnsupported, "%s is no git worktree, so its changes are known only from a chat's first turn on", store.Top())
	}
	if err != nil {
		return nil, err
	}
	return diffSnapshots(ctx, call, store, from, "")
}

// diffSnapshots compares with the present files if to is empty.
func diffSnapshots(ctx context.Context, call wire.Call, store *checkpoint.Store, from, to checkpoint.ID) (*wire.Reply, error) {
	if to == "" {
		now, err := store.Take(ctx, nil)
		if err != nil {
			return nil, err
		}
		to = now.ID
	}
	with := checkpoint.Comparison{From: from, To: to, Summary: call.Summary}
	with.Paths, with.Context = narrowing(call.Review)
	diff, warnings, err := store.Diff(ctx, with)
	return &wire.Reply{Diff: diff, Warnings: warnings}, err
}

// narrowing returns the only files that a review asks for, and its lines of context. Both may be unset.
func narrowing(review *wire.Review) (paths []string, context int) {
	if review == nil {
		return nil, 0
	}
	// A name that is not UTF-8 has lost its bytes on the wire, so its file can only be found among all the others.
	if !strings.ContainsRune(review.Path+review.From, utf8.RuneError) {
		paths = slices.DeleteFunc([]string{review.Path, review.From}, func(path string) bool { return path == "" })
	}
	if review.Whole {
		context = wholeContext
	}
	return paths, context
}
