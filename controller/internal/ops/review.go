package ops

import (
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ReviewScope says which changes to review. The zero value is all of them.
type ReviewScope struct {
	// Turn, if set, is the number of one turn.
	Turn int
	// New is what has changed since MarkReviewed, or everything if that has never been called.
	New bool
}

// call makes a call about the scope's changes. review may be nil.
func (s ReviewScope) call(op wire.Op, review *wire.Review) wire.Call {
	call := wire.Call{Op: op, Review: review, SinceReview: s.New}
	if s.Turn > 0 {
		call.Turns = &wire.TurnRange{First: s.Turn, Last: s.Turn}
	}
	return call
}

// Review is a session's changes, parsed.
type Review struct {
	Scope ReviewScope
	Files []patch.File
	// TooLarge says that the files have no hunks. ReviewFile reads each on its own.
	TooLarge bool
	// Digest identifies these changes.
	Digest string
}

// Review reads a session's changes.
func (c *Client) Review(ctx context.Context, session api.Target, scope ReviewScope) (*Review, error) {
	// An older host serves the first call. Only the second compares a plain folder, by its snapshots.
	reply, err := c.Do(ctx, session, scope.call(wire.OpDiff, nil))
	if code := wire.CodeOf(err); code == wire.CodeUnsupported || code == wire.CodeSelectorNotFound {
		reply, err = c.Do(ctx, session, scope.call(wire.OpDiff, new(wire.Review)))
	}
	if err != nil {
		return nil, err
	}
	diff := *reply.Diff
	return &Review{Scope: scope, Files: patch.Parse(diff), TooLarge: diff.TooLarge, Digest: patch.DigestOf(diff)}, nil
}

// ReviewFile asks for the change to one file of a Review.
type ReviewFile struct {
	Session api.Target
	Scope   ReviewScope
	// Path and From are the file's.
	Path, From string
	// Whole asks for all the file's unchanged lines as context.
	Whole bool
}

// ReviewFile reads the change to one file.
func (c *Client) ReviewFile(ctx context.Context, request ReviewFile) (patch.File, error) {
	reply, err := c.Do(ctx, request.Session, request.Scope.call(wire.OpDiff, &wire.Review{Path: request.Path, From: request.From, Whole: request.Whole}))
	if err != nil {
		return patch.File{}, err
	}
	if reply.Diff.TooLarge {
		return patch.File{}, wire.Errorf(wire.CodeTooLarge, "the diff of %s alone is over the limit of %d MiB; copy the file with `orca-ctl cp`", request.Path, wire.MaxPatch>>20)
	}
	files := patch.Parse(*reply.Diff)
	at := slices.IndexFunc(files, func(f patch.File) bool { return f.Path == request.Path })
	if at < 0 {
		return patch.File{}, wire.Errorf(wire.CodeFileChanged, "%s is no longer among these changes; read them again", request.Path)
	}
	return files[at], nil
}

// Revert names a change that a Review has shown.
type Revert struct {
	Command
	Scope ReviewScope
	// Path, From and Digest are the file's.
	Path, From, Digest string
	// Hunk counts from 1. Zero is the whole file.
	Hunk int
}

// Revert takes a change back in the session's files, after a snapshot. It leaves the index and the commits alone. It
// fails with wire.CodeFileChanged if the file is no longer as it was shown, and is refused during a turn.
func (c *Client) Revert(ctx context.Context, revert Revert) error {
	call := revert.Scope.call(wire.OpRevert, &wire.Review{Path: revert.Path, From: revert.From, Digest: revert.Digest, Hunk: revert.Hunk})
	_, err := c.change(ctx, revert.Command, call)
	return err
}

// UndoRevert takes back the last Revert that has not been undone, unless its file has changed since. It returns that file's path.
func (c *Client) UndoRevert(ctx context.Context, command Command) (string, error) {
	reply, err := c.Do(ctx, command.Session, wire.Call{Op: wire.OpUndoRevert, ID: command.ID})
	if err != nil {
		return "", err
	}
	return reply.Lines[0], nil
}

// MarkReviewed makes the session's present files the start of what is new. If shown is not nil, it fails with
// wire.CodeFileChanged unless its Scope still has its Digest, so that no change counts as reviewed unseen.
func (c *Client) MarkReviewed(ctx context.Context, session api.Target, shown *Review) error {
	call := wire.Call{Op: wire.OpMarkReviewed}
	if shown != nil {
		call = shown.Scope.call(wire.OpMarkReviewed, &wire.Review{Digest: shown.Digest})
	}
	_, err := c.Do(ctx, session, call)
	return err
}
