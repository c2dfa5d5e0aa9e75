package carry

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// replacedRefs keeps the tips that a carry has replaced by something other than a descendant.
	replacedRefs = "refs/orca-ctl/replaced/"
	reflogReason = "orca-ctl: carried from another machine"
)

// branchMove is what a carry does to HEAD and to its branch.
type branchMove struct {
	// tip is the branch's commit before, if it has one. detached is that of a HEAD that no ref holds.
	tip, detached string
	// keep lists the commits that must stay in the history.
	keep []string
	note branchNote
}

// planBranch finds the commits here that the offer must contain. Those that only this source's carries have put here,
// and those that left with the work that now comes back, may have been amended or rebased since.
func (t *target) planBranch(ctx context.Context) (move branchMove, err error) {
	if t.plain() {
		return move, nil
	}
	head, g := t.offer.Snapshot.Head, t.git.In(t.repo.Path)
	isHead := func(commit string) func(carried) bool {
		return func(c carried) bool { return c.Snapshot.Head == commit }
	}
	if t.branch != "" && !t.newRepo {
		move.tip = g.Commit(ctx, "refs/heads/"+t.branch)
		if err := t.Registry.ReadCarryNote(branchKey(t.repo.Repo, t.branch), &move.note); err != nil {
			return move, err
		}
	}
	if move.note.From != t.offer.Repo || !slices.Contains(move.note.Tips, move.tip) {
		move.note.Own = move.tip
	}
	if move.tip != "" && head == "" {
		return move, t.diverged(ctx, move)
	}
	if slices.ContainsFunc(t.past.returning, isHead(move.tip)) {
		move.note.Own = ""
	}
	if move.note.Own != "" {
		move.keep = []string{move.note.Own}
	}
	if here, _ := workspace.Resolve(t.path, nil); !t.fresh && here.Branch == "" {
		commit := t.git.In(t.path).Commit(ctx, "HEAD")
		if refs, _ := run(ctx, g, "for-each-ref", "--count=1", "--contains", commit); refs == "" && commit != "" {
			if move.detached = commit; !slices.ContainsFunc(t.past.replaceable, isHead(commit)) {
				move.keep = append(move.keep, commit)
			}
		}
	}
	move.keep = slices.DeleteFunc(move.keep, func(commit string) bool { return commit == head })
	move.note.From, move.note.Tips = t.offer.Repo, slices.Compact([]string{move.tip, head})
	return move, nil
}

func (t *target) diverged(ctx context.Context, move branchMove) error {
	what, commit := "the branch "+t.branch, move.tip
	if slices.Contains(move.keep, move.detached) {
		what, commit = "the detached HEAD", move.detached
	}
	subject, _ := run(ctx, t.git.In(t.repo.Path), "log", "-1", "--no-show-signature", "--format=%h %<(60,trunc)%s", commit, "--")
	return wire.Errorf(wire.CodeUnsavedWork, "%s in %s has commits that the source lacks, up to %q; fetch and merge them, or use another branch or folder", what, t.repo.Path, strings.TrimSpace(subject))
}

// verify checks for itself what the source has claimed.
func (t *target) verify(ctx context.Context, move branchMove, want *wire.Want) error {
	if t.plain() {
		return nil
	}
	g, snapshot := t.git.In(t.repo.Path), t.offer.Snapshot
	if objects := objectsOf(snapshot); len(objects) > 0 {
		kinds, err := filter(ctx, g, terminated(objects, "\n"), "cat-file", "--batch-check=%(objecttype)")
		if err != nil {
			return err
		}
		for i, kind := range strings.SplitN(kinds, "\n", len(objects)) {
			if isCommit := objects[i] == snapshot.Head || slices.Contains(snapshot.Merging, objects[i]); isCommit && kind != "commit" || !isCommit && kind != "blob" {
				return wire.Errorf(wire.CodeBadFrame, "the object %s did not arrive; nothing was changed", objects[i])
			}
		}
	}
	if slices.ContainsFunc(want.Keep, func(commit string) bool { return !isAncestor(ctx, g, commit, snapshot.Head) }) {
		return t.diverged(ctx, move)
	}
	return nil
}

// moveHead sets the branch, HEAD and a merge in progress. It fails if the branch has moved since it was planned.
func (t *target) moveHead(ctx context.Context, g git.Git, move branchMove) error {
	snapshot := t.arrival.Snapshot
	for _, old := range []string{move.tip, move.detached} {
		if old != "" && old != snapshot.Head && !slices.Contains(move.keep, old) && !isAncestor(ctx, g, old, snapshot.Head) {
			if _, err := run(ctx, g, "update-ref", replacedRefs+old[:12], old); err != nil {
				return err
			}
			t.warnings = append(t.warnings, "the commits in "+t.path+" were rewritten at the source; the old ones are kept as "+replacedRefs+old[:12])
		}
	}
	var steps [][]string
	if ref := "refs/heads/" + t.branch; t.branch != "" {
		if snapshot.Head != move.tip {
			steps = append(steps, []string{"update-ref", "-m", reflogReason, ref, snapshot.Head, move.tip})
		}
		if t.now.branch != t.branch {
			steps = append(steps, []string{"symbolic-ref", "-m", reflogReason, "HEAD", ref})
		}
	} else if t.now.branch != "" || t.now.head != snapshot.Head {
		steps = append(steps, []string{"update-ref", "-m", reflogReason, "--no-deref", "HEAD", snapshot.Head})
	}
	for _, step := range steps {
		if _, err := run(ctx, g, step...); err != nil {
			return err
		}
	}
	if slices.Equal(mergingCommits(t.path), snapshot.Merging) {
		return nil
	}
	file := filepath.Join(workspace.GitDir(t.path), "MERGE_HEAD")
	if len(snapshot.Merging) == 0 {
		return os.Remove(file)
	}
	return disk.Replace(file, []byte(strings.Join(snapshot.Merging, "\n")+"\n"), 0o666)
}

// base returns what the work is compared with here, and lands on.
func (t *target) base() wire.Base {
	base, snapshot := t.offer.Base, t.offer.Snapshot
	switch {
	case t.request.Worktree == "":
	case t.branch != snapshot.Branch:
		return wire.Base{Commit: snapshot.Head, Branch: snapshot.Branch, Tip: snapshot.Head}
	case base.Commit == "":
		base.Commit = snapshot.Head
	}
	return base
}

// canBranchAt reports whether a base names another branch, at a commit that has arrived.
func (t *target) canBranchAt(ctx context.Context, base wire.Base) bool {
	return base.Branch != "" && base.Branch != t.branch && base.Tip != "" && isAncestor(ctx, t.git.In(t.repo.Path), base.Tip, t.offer.Snapshot.Head)
}

// makeBaseBranch makes the branch that the work lands on, if the repository lacks it. One that is there never moves.
func (t *target) makeBaseBranch(ctx context.Context) error {
	g, base := t.git.In(t.repo.Path), t.base()
	// A repository that was here before has a default branch of its own.
	if t.plain() || base.Branch == "" || base.Commit == "" && !t.newRepo || g.HasBranch(ctx, base.Branch) || !t.canBranchAt(ctx, base) {
		return nil
	}
	if _, err := run(ctx, g, "update-ref", "-m", reflogReason, "refs/heads/"+base.Branch, base.Tip, ""); err != nil {
		t.warnings = append(t.warnings, fmt.Sprintf("the base branch %s could not be made, so landing needs --into: %v", base.Branch, err))
		return nil
	}
	return t.Registry.WriteCarryNote(branchKey(t.repo.Repo, base.Branch), branchNote{From: t.offer.Repo, Tips: []string{base.Tip}})
}
