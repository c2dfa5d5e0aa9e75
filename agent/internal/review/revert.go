package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/patch"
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
	// Before and After are snapshots.
	Before checkpoint.ID `json:"before"`
	After  checkpoint.ID `json:"after,omitempty"`
	// UndoneBy is the id of the command that has undone it.
	UndoneBy string `json:"undoneBy,omitempty"`
}

func newRevert(claim registry.Claim, paths []string, before checkpoint.ID) *revert {
	r := &revert{ID: claim.ID, Hash: claim.Hash, Before: before}
	for _, path := range paths {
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

func changedError(path string) error {
	return wire.Errorf(wire.CodeFileChanged, "%s is no longer as it was shown, so nothing was changed; look at all changes again", path)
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
		plan, err := r.plan(change, want, before.ID)
		if err != nil {
			return err
		}
		log.Reverts = append(log.Reverts[max(len(log.Reverts)+1-maxReverts, 0):], newRevert(claim, plan.paths, before.ID))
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

// plan is a patch for git to apply in reverse.
type plan struct {
	git   git.Git
	patch string
	// paths are the files that it changes, as the store names them: the present one, and then any that it is renamed to.
	paths []string
}

// plan checks that the file is as it was shown, and that the snapshot now holds it.
func (r Reverter) plan(change Change, want wire.Review, now checkpoint.ID) (p plan, err error) {
	if change.Diff.TooLarge {
		return p, wire.Errorf(wire.CodeTooLarge, "the diff of %s is over the limit of %d MiB; revert it with git", want.Path, wire.MaxPatch>>20)
	}
	files := patch.Parse(*change.Diff)
	at := slices.IndexFunc(files, func(f patch.File) bool { return f.Raw != "" && f.Digest() == want.Digest })
	if at < 0 {
		return p, changedError(want.Path)
	}
	file := &files[at]
	switch p.patch, p.paths = file.Raw, slices.Compact([]string{file.Path, file.OldPath()}); {
	case file.OldMode == "160000" || file.NewMode == "160000":
		return p, wire.Errorf(wire.CodeUnsupported, "%s is a submodule; check out its earlier commit there", want.Path)
	case want.Hunk < 0 || want.Hunk > len(file.Hunks) || want.Hunk > 0 && !file.Divisible():
		return p, wire.Errorf(wire.CodeUsage, "%s has no hunk %d that can be reverted alone; revert the file", want.Path, want.Hunk)
	case want.Hunk > 0:
		p.patch, p.paths = file.HunkPatch(want.Hunk-1), p.paths[:1]
	}
	if change.Repository == nil {
		p.git, err = r.Store.Verbatim()
	} else {
		p.git = *change.Repository
		for i, path := range p.paths {
			inStore, _ := filepath.Rel(r.Store.Top(), filepath.Join(p.git.Dir, path))
			p.paths[i] = filepath.ToSlash(inStore)
		}
	}
	if err != nil {
		return p, err
	}
	blobs, err := r.Store.Blobs(now, p.paths)
	if err != nil {
		return p, fmt.Errorf("nothing was reverted, since that could not be undone: %w", err)
	}
	switch held := blobs[0]; {
	case slices.ContainsFunc(p.paths, func(path string) bool { return !filepath.IsLocal(path) }):
		return p, wire.Errorf(wire.CodeUnsupported, "%s is outside %s, which the snapshots cover; revert it with git", want.Path, r.Store.Top())
	// A turn's diff stays the same when the file changes later.
	case (held == "") != (file.Status == "deleted"), change.Repository == nil && held != "" && !strings.HasPrefix(held, file.NewBlob):
		return p, changedError(want.Path)
	}
	return p, nil
}

// apply changes the files durably. git refuses a path behind a link, and changes all or nothing.
func (r Reverter) apply(ctx context.Context, p plan) error {
	root, err := os.OpenRoot(r.Store.Top())
	if err != nil {
		return err
	}
	defer root.Close()
	before, _ := root.Lstat(p.paths[0])
	in := p.git.Configured("apply.ignoreWhitespace=no")
	if err := in.Pipe(ctx, strings.NewReader(p.patch), nil, "apply", "--reverse", "--whitespace=nowarn"); err != nil {
		return err
	}
	for _, path := range p.paths {
		if after, statErr := root.Lstat(path); statErr == nil && after.Mode().IsRegular() {
			err = errors.Join(err, finishFile(root, path, permissions(before, after)))
		}
		for dir := path; dir != "."; {
			dir = filepath.Dir(dir)
			_ = registry.SyncDir(filepath.Join(root.Name(), dir)) // git makes folders, and removes those that it has emptied.
		}
	}
	return err
}

// permissions returns those that a file had before git wrote it anew, but executable or not as git has made it.
func permissions(before, after fs.FileInfo) fs.FileMode {
	if before == nil || !before.Mode().IsRegular() {
		return after.Mode().Perm()
	}
	switch perm := before.Mode().Perm(); {
	case perm&0o100 == after.Mode()&0o100:
		return perm
	case perm&0o100 == 0:
		return perm | perm&0o444>>2
	default:
		return perm &^ 0o111
	}
}

func finishFile(root *os.Root, path string, perm fs.FileMode) error {
	file, err := root.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Chmod(perm), file.Sync(), file.Close())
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
