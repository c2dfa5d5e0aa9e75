package page

import (
	"cmp"
	"net/url"
	"strconv"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/wire"
)

// revertForm takes back a file or a hunk, only as it was shown.
type revertForm struct {
	Action, Scope string
	// Path and From are escaped, as in reviewFile.EscapedPath.
	Path, From, Digest string
	// Hunk counts from 1. Zero is the whole file.
	Hunk     int
	Question string
}

// revertFile returns nil while the host would refuse a revert.
func (p *reviewPage) revertFile(file *patch.File) *revertForm {
	if p.Session.AtWork() || !p.Session.May(wire.OpRevert) {
		return nil
	}
	return &revertForm{
		Action: "/api" + p.Session.Path() + "/revert", Scope: p.Scope, Question: look.RevertFileQuestion(file),
		Path: url.PathEscape(file.Path), From: url.PathEscape(file.From), Digest: file.Digest(),
	}
}

// revertHunk returns nil unless the hunk with this index can be reverted apart from the rest of its file.
func (f reviewFile) revertHunk(index int) *revertForm {
	if f.Revert == nil || !f.Divisible() || len(f.Hunks) < 2 {
		return nil
	}
	form := *f.Revert
	form.Hunk, form.Question = index+1, look.RevertHunkQuestion(f.File, index, "this hunk")
	return &form
}

type revertOutcome struct {
	Path, File string
	OfTurn     bool
}

func revertChange(v *view) error {
	path, pathErr := url.PathUnescape(v.field("path"))
	from, fromErr := url.PathUnescape(v.field("from"))
	hunk, hunkErr := strconv.Atoi(v.field("hunk"))
	if cmp.Or(pathErr, fromErr, hunkErr) != nil {
		return wire.Errorf(wire.CodeUsage, "the form does not say what to revert; reload the page")
	}
	// After a refusal too, since the file may have changed.
	defer v.refresh()
	scope := v.reviewScope()
	err := v.client.Revert(v.ctx, ops.Revert{Command: v.command(), Scope: scope, Path: path, From: from, Digest: v.field("digest"), Hunk: hunk})
	if err == nil {
		v.set("reverted", "reverted", revertOutcome{v.sessionPath(), patch.Visible(path), scope.Turn > 0})
	}
	return err
}

func undoRevert(v *view) error {
	path, err := v.client.UndoRevert(v.ctx, v.command())
	if err == nil {
		v.set("reverted", "reverted", nil)
		v.toast("Brought back the change to " + patch.Visible(path) + ".")
	}
	return v.refreshUnless(err)
}
