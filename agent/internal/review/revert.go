package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxReverts bounds the reverts that are remembered. An older one cannot be undone, and a repeat of it is refused, since
// its file is no longer as it was shown.
const maxReverts = 1000

// Reverter reverts changes to one session's files, each at most once and after a snapshot.
type Reverter struct {
	// Path is the file that lists the session's reverts.
	Path  string
	Store *checkpoint.Store
	// CheckIdle fails if an agent may be changing the files.
	CheckIdle func() error
}

type revertLog struct {
	registry.Versioned
	Reverts []*revert `json:"reverts"`
}

// revert is on disk before its files change.
type revert struct {
	ID   string `json:"id"`
	Hash string `json:"hash"`
	// Paths are the files that it changes, as the store names them. They are bytes, since a name need not be UTF-8.
	Paths [][]byte `json:"paths"`
	// Digest is the file's, as it was shown. Hunks are the indices of all its hunks that are reverted after this one.
	Digest string `json:"digest"`
	Hunks  []int  `json:"hunks,omitempty"`
	// Before and After are snapshots.
	Before checkpoint.ID `json:"before"`
	After  checkpoint.ID `json:"after,omitempty"`
	// UndoneBy is the id of the command that has undone it.
	UndoneBy string `json:"undoneBy,omitempty"`
}

func newRevert(claim registry.Claim, p plan, before checkpoint.ID) *revert {
	r := &revert{ID: claim.ID, Hash: claim.Hash, Digest: p.digest, Hunks: p.hunks, Before: before}
	for _, path := range p.paths {
		r.Paths = append(r.Paths, []byte(path))
	}
	return r
}

func (r *revert) paths() (paths []string) {
	for _, path := range r.Paths {
		paths = append(paths, string(path))
	}
	return paths
}

// Change is a diff that holds the file to revert, read just now.
type Change struct {
	Diff *wire.Diff
	// Repository is the git that made the diff, or nil if the store did.
	Repository *git.Git
}

// withLog runs do while no other process reverts.
func (r Reverter) withLog(do func(*revertLog) error) error {
	lock, err := lockfile.Take(r.Path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	var log revertLog
	if err := registry.Load(r.Path, &log); err != nil {
		return err
	}
	return do(&log)
}

func (log *revertLog) find(id string) *revert {
	if at := slices.IndexFunc(log.Reverts, func(r *revert) bool { return r.ID == id || r.UndoneBy == id }); at >= 0 {
		return log.Reverts[at]
	}
	return nil
}

// Revert takes back the file or the hunk that want names. It calls read once the snapshot has been taken.
func (r Reverter) Revert(ctx context.Context, claim registry.Claim, want wire.Review, read func() (Change, error)) (replayed bool, err error) {
	err = r.withLog(func(log *revertLog) error {
		if err := r.settle(ctx, log); err != nil {
			return err
		}
		if earlier := log.find(claim.ID); earlier != nil {
			if replayed = earlier.ID == claim.ID && earlier.Hash == claim.Hash; !replayed {
				return registry.Conflict(claim.ID)
			}
			return nil
		}
		if err := r.CheckIdle(); err != nil {
			return err
		}
		before, err := r.Store.Take(ctx, nil)
		if err != nil {
			return fmt.Errorf("nothing was reverted, since no snapshot could be taken first: %w", err)
		}
		change, err := read()
		if err != nil {
			return err
		}
		plan, err := r.plan(ctx, log, change, want, before.ID)
		if err != nil {
			return err
		}
		log.Reverts = append(log.Reverts[max(len(log.Reverts)+1-maxReverts, 0):], newRevert(claim, plan, before.ID))
		if err := registry.Store(r.Path, log); err != nil {
			return err
		}
		return errors.Join(r.apply(ctx, plan), r.settle(ctx, log))
	})
	return replayed, err
}

// settle records how the last revert ended, if that is not known yet. One that changed nothing is forgotten.
func (r Reverter) settle(ctx context.Context, log *revertLog) error {
	last := len(log.Reverts) - 1
	if last < 0 || log.Reverts[last].After != "" {
		return nil
	}
	pending := log.Reverts[last]
	after, err := r.Store.Take(ctx, nil)
	if err != nil {
		return err
	}
	changed, err := r.differ(ctx, pending.Before, after.ID, pending.paths())
	if err != nil {
		return err
	}
	if pending.After = after.ID; !changed {
		log.Reverts = log.Reverts[:last]
	}
	return registry.Store(r.Path, log)
}

// differ reports whether any of the files differs between two snapshots.
func (r Reverter) differ(ctx context.Context, from, to checkpoint.ID, paths []string) (bool, error) {
	diff, leftOut, err := r.Store.Diff(ctx, checkpoint.Comparison{From: from, To: to, Paths: paths, Summary: true})
	return err == nil && len(diff.Files)+len(leftOut) > 0, err
}

// Undo takes back the last revert that has not been undone, and returns the path of its file.
func (r Reverter) Undo(ctx context.Context, id string) (path string, replayed bool, err error) {
	err = r.withLog(func(log *revertLog) error {
		if earlier := log.find(id); earlier != nil {
			if path, replayed = earlier.paths()[0], earlier.UndoneBy == id; !replayed {
				return registry.Conflict(id)
			}
			return nil
		}
		if err := cmp.Or(r.CheckIdle(), r.settle(ctx, log)); err != nil {
			return err
		}
		for _, last := range slices.Backward(log.Reverts) {
			if last.UndoneBy == "" {
				if err := r.restore(ctx, last); err != nil {
					return err
				}
				path, last.UndoneBy = last.paths()[0], id
				return registry.Store(r.Path, log)
			}
		}
		return wire.Errorf(wire.CodeUsage, "there is no revert to undo")
	})
	return path, replayed, err
}

// restore brings a revert's files back, unless they have changed since.
func (r Reverter) restore(ctx context.Context, last *revert) error {
	now, err := r.Store.Take(ctx, nil)
	if err != nil {
		return err
	}
	// They are back already if a crash cut an earlier undo short.
	if due, err := r.differ(ctx, last.Before, now.ID, last.paths()); !due {
		return err
	}
	if edited, err := r.differ(ctx, last.After, now.ID, last.paths()); edited || err != nil {
		return cmp.Or(err, wire.Errorf(wire.CodeFileChanged, "%s has changed since it was reverted, and an undo would lose that", last.paths()[0]))
	}
	restored, err := r.Store.Restore(ctx, checkpoint.Restore{From: now.ID, To: last.Before, Paths: last.paths()})
	if err == nil && restored.Files == 0 {
		err = errors.New(strings.Join(restored.Notes, "; "))
	}
	return err
}
