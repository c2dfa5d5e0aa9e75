package review

import (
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
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/wire"
)

// submoduleMode is git's mode for a submodule.
const submoduleMode = "160000"

// plan is a patch for git to apply in reverse.
type plan struct {
	git   git.Git
	patch string
	// paths are the files that it changes, as the store names them: the present one, and then any that it is renamed to.
	paths []string
	// digest and hunks are as in revert.
	digest string
	hunks  []int
}

// plan checks that the file is as it was shown, and that the snapshot now holds it.
func (r Reverter) plan(ctx context.Context, log *revertLog, change Change, want wire.Review, now checkpoint.ID) (p plan, err error) {
	file, err := findShown(change.Diff, want)
	if err != nil {
		return p, err
	}
	p = plan{patch: file.Raw, paths: slices.Compact([]string{file.Path, file.OldPath()}), digest: want.Digest}
	if want.Hunk > 0 {
		p.paths = p.paths[:1]
	}
	if change.Repository != nil {
		p.git = *change.Repository
		err = r.nameAsStore(p.git.Dir, p.paths)
	} else {
		p.git, err = r.Store.Verbatim()
	}
	if err != nil {
		return p, err
	}
	blobs, err := r.Store.Blobs(now, p.paths)
	if err != nil {
		return p, fmt.Errorf("nothing was reverted, since that could not be undone: %w", err)
	}
	held := blobs[0]
	if (held == "") != (file.Status == "deleted") {
		return p, changedError(want.Path)
	}
	// A turn's diff stays the same when the file changes later, which only reverts of its other hunks may have done.
	if change.Repository == nil && held != "" && !strings.HasPrefix(held, file.NewBlob) {
		if p.hunks = r.revertedHunks(ctx, log, want.Digest, now); p.hunks == nil || want.Hunk == 0 || slices.Contains(p.hunks, want.Hunk-1) {
			return p, changedError(want.Path)
		}
	}
	if want.Hunk > 0 {
		p.patch, p.hunks = file.HunkPatch(want.Hunk-1, p.hunks), append(p.hunks, want.Hunk-1)
	}
	return p, nil
}

// findShown returns the file of a diff that has the wanted digest, if the wanted part of it can be reverted.
func findShown(diff *wire.Diff, want wire.Review) (*patch.File, error) {
	if diff.TooLarge {
		return nil, wire.Errorf(wire.CodeTooLarge, "the diff of %s is over the limit of %d MiB; revert it with git", want.Path, wire.MaxPatch>>20)
	}
	for _, file := range patch.Parse(*diff) {
		switch {
		case file.Raw == "" || file.Digest() != want.Digest:
		case file.OldMode == submoduleMode || file.NewMode == submoduleMode:
			return nil, wire.Errorf(wire.CodeUnsupported, "%s is a submodule; check out its earlier commit there", want.Path)
		case want.Hunk < 0 || want.Hunk > len(file.Hunks) || want.Hunk > 0 && !file.Divisible():
			return nil, wire.Errorf(wire.CodeUsage, "%s has no hunk %d that can be reverted alone; revert the file", want.Path, want.Hunk)
		default:
			return &file, nil
		}
	}
	return nil, changedError(want.Path)
}

func changedError(path string) error {
	return wire.Errorf(wire.CodeFileChanged, "%s is no longer as it was shown, so nothing was changed; look at all changes again", path)
}

// nameAsStore makes paths within a worktree relative to the folder that the snapshots cover, in place.
func (r Reverter) nameAsStore(worktree string, paths []string) error {
	for i, path := range paths {
		inStore, _ := filepath.Rel(r.Store.Top(), filepath.Join(worktree, path))
		if !filepath.IsLocal(inStore) {
			return wire.Errorf(wire.CodeUnsupported, "%s is outside %s, which the snapshots cover; revert it with git", path, r.Store.Top())
		}
		paths[i] = filepath.ToSlash(inStore)
	}
	return nil
}

// revertedHunks returns the hunks of a file that have been reverted, if nothing else has changed that file since.
func (r Reverter) revertedHunks(ctx context.Context, log *revertLog, digest string, now checkpoint.ID) []int {
	for _, last := range slices.Backward(log.Reverts) {
		if last.Digest == digest && last.UndoneBy == "" {
			if edited, err := r.differ(ctx, last.After, now, last.paths()); edited || err != nil {
				return nil
			}
			return slices.Clone(last.Hunks)
		}
	}
	return nil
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
