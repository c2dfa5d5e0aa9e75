package review

import (
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/patch"
)

// wholeFile stands in place of a hunk's index.
const wholeFile = -1

// lineRange is the lines of a file from one index up to another.
type lineRange struct {
	file     *file
	from, to int
}

func (v *View) revertOrDelete() {
	switch r := v.current(); r.kind {
	case commentRow:
		v.deleteComment(r.comment())
	case fileRow, noteRow:
		v.revert(r.file, wholeFile)
	default:
		if hunk, _, ok := r.file.hunkOf(v.lineOf(r)); ok && r.kind == lineRow {
			v.revert(r.file, hunk)
		} else {
			v.note("Move to a change first.")
		}
	}
}

// revert asks, and then has the host take a hunk or a whole file back to how it was.
func (v *View) revert(f *file, hunk int) {
	switch {
	case !f.changed():
		v.note("That file is not among these changes.")
		return
	case f.omitted():
		v.note("Read the file's changes first.")
		return
	case v.status.Session.AtWork():
		v.actions.Warn("Not done: the agent is at work. Wait for its turn to end, or interrupt it.")
		return
	case !v.linked():
		return
	}
	if !f.Divisible() {
		hunk = wholeFile
	}
	c, name := v.actions.Client, patch.Visible(f.Path)
	revert := ops.Revert{Command: ops.On(v.status.Session), Scope: v.scope, Path: f.Path, From: f.From, Digest: f.Digest(), Hunk: hunk + 1}
	if v.anchor = noSelection; hunk != wholeFile {
		v.toRevert = lineRange{f, f.starts[hunk], f.starts[hunk] + len(f.Hunks[hunk].Lines)}
	}
	v.actions.Confirm(revertQuestion(f, hunk), func() {
		v.actions.Request("Reverting "+name, func(ctx context.Context) error { return c.Revert(ctx, revert) }, func(err error) {
			if err == nil {
				v.actions.Notice = look.Good.On("✓ ") + "Reverted. " + look.Key(v.keyName("undo_revert"), "brings it back.")
				if v.scope.Turn > 0 {
					v.actions.Notice += look.Faint.On(" The turn's diff does not change.")
				}
			}
			v.readChanges()
		})
	})
}

func revertQuestion(f *file, hunk int) string {
	if hunk == wholeFile {
		return look.RevertFileQuestion(&f.File)
	}
	return look.RevertHunkQuestion(&f.File, hunk, "the marked hunk")
}

func (v *View) undoRevert() {
	if !v.linked() {
		return
	}
	c, command := v.actions.Client, ops.Command{Session: v.target(), ID: v.undoing.Begin()}
	var path string
	v.actions.Request("Undoing the last revert", func(ctx context.Context) (err error) {
		path, err = c.UndoRevert(ctx, command)
		return err
	}, func(err error) {
		if v.undoing.End(err); err == nil {
			v.actions.Notice = look.Good.On("✓ ") + "Brought back the change to " + patch.Visible(path) + "."
			v.readChanges()
		}
	})
}

// markable returns the changes on show, if reading them amounts to a review of all that is new.
func (v *View) markable() *ops.Review {
	if v.shown == nil || v.scope.Turn > 0 || v.offline() {
		return nil
	}
	return v.shown
}

func (v *View) mark() {
	if !v.linked() {
		return
	}
	c, target, shown := v.actions.Client, v.target(), v.markable()
	if shown == nil {
		v.note("Only all changes, or the new ones, can be marked. " + v.keyName("turns") + " shows them.")
		return
	}
	v.actions.Request("Marking", func(ctx context.Context) error { return c.MarkReviewed(ctx, target, shown) }, func(err error) {
		if err == nil {
			v.marked = shown.Digest
			v.actions.Notice = look.Good.On("✓ ") + "Marked as reviewed. " + look.Key(v.keyName("turns"), "shows what is new from now on.")
		}
		if err != nil || v.scope.New {
			v.readChanges()
		}
	})
}

// markQuietly ignores a failure, after which the changes merely count as new still.
func (v *View) markQuietly() {
	if c, target, shown := v.actions.Client, v.target(), v.markable(); shown != nil && shown.Digest != v.marked && !v.status.Session.AtWork() {
		v.actions.Request("", func(ctx context.Context) error {
			_ = c.MarkReviewed(ctx, target, shown)
			return nil
		}, nil)
	}
}

// unfold shows more of the unchanged lines before a hunk. The first time, it fetches them.
func (v *View) unfold(f *file, hunk int) {
	more := func() {
		f.unfolded[hunk] += unfoldStep
		f.arrange()
		v.placeComments(v.comments)
	}
	if f.whole != nil {
		v.keepingPlace(more)
		return
	}
	v.readFile(f, true, func(whole patch.File) {
		if whole.NewBlob != f.NewBlob {
			v.stale = true
			v.actions.Warn(f.Path + " has changed meanwhile, and is read again.")
			return
		}
		f.setWhole(whole)
		v.keepingPlace(more)
	})
}

// loadOmitted fetches one file of a diff that is too large to be read at once.
func (v *View) loadOmitted(f *file) {
	v.readFile(f, false, func(read patch.File) {
		v.keepingPlace(func() {
			f.File = read
			f.arrange()
			v.placeComments(v.comments)
		})
	})
}

func (v *View) readFile(f *file, whole bool, done func(patch.File)) {
	if f.loading || !v.linked() {
		return
	}
	f.loading = true
	c, request := v.actions.Client, ops.ReviewFile{Session: v.target(), Scope: v.scope, Path: f.Path, From: f.From, Whole: whole}
	var read patch.File
	v.actions.Request("Reading "+f.Path, func(ctx context.Context) (err error) {
		read, err = c.ReviewFile(ctx, request)
		return err
	}, func(err error) {
		if f.loading = false; err == nil && slices.Contains(v.files, f) {
			done(read)
		}
	})
}
