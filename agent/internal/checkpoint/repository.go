package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// reflogMessage is what `git reflog` says of a restore.
const reflogMessage = "orca-ctl: rewind"

// maxCommitNote is how much of a commit's id and subject a note shows.
const maxCommitNote = 50

// restoringFile is in the store while a restore is under way, or after one has crashed.
const restoringFile = "restoring"

// removeOwnLocks removes the locks that git took for a restore which a crash has cut short. They are those of its first minute.
func (s *Store) removeOwnLocks(to Head) {
	began, err := os.Stat(s.path(restoringFile))
	if err != nil || !s.isRepo() {
		return
	}
	gitDir := workspace.GitDir(s.root())
	for _, locked := range []string{filepath.Join(gitDir, "index"), filepath.Join(gitDir, "HEAD"), s.repoPath(cmp.Or(to.Branch, "packed-refs"))} {
		if lock, err := os.Stat(locked + ".lock"); err == nil && !lock.ModTime().Before(began.ModTime()) && lock.ModTime().Sub(began.ModTime()) < time.Minute && !s.user.Busy() {
			_ = os.Remove(locked + ".lock")
		}
	}
}

// CheckUnlocked fails if another git is at work in the worktree, or has crashed there. Restore checks that too.
func (s *Store) CheckUnlocked() error {
	for _, name := range []string{"index.lock", "HEAD.lock"} {
		lock := filepath.Join(workspace.GitDir(s.root()), name)
		if _, err := os.Lstat(lock); err == nil && s.isRepo() {
			return wire.Errorf(wire.CodeFailed, "git is at work in %s; try again, or remove %s if no git runs there", s.root(), lock)
		}
	}
	return nil
}

// restoreIndex sets the index entries that differ, so that the others keep what git knows of their files.
func (r *restorer) restoreIndex(ctx context.Context) error {
	var removals, additions strings.Builder
	var objects []string
	flagged := map[byte][]string{}
	none := strings.Repeat("0", 2*r.format().size)
	for from, to := range pairs(r.from.entries, r.to.entries) {
		if from.index == to.index || !safePath(to.path) {
			continue
		}
		fmt.Fprintf(&removals, "0 %s\t%s\x00", none, to.path)
		for staged := range to.indexEntries() {
			for _, flag := range []byte{intentToAdd, assumeUnchanged, skipWorktree} {
				if staged.flags&flag != 0 {
					flagged[flag] = append(flagged[flag], to.path)
				}
			}
			if staged.flags&intentToAdd != 0 {
				continue
			}
			fmt.Fprintf(&additions, "%s %x %d\t%s\x00", staged.mode, staged.object, staged.flags&stageMask, to.path)
			if !staged.isSubmodule() && staged.flags&skipWorktree == 0 {
				objects = append(objects, hexID(staged.object))
			}
		}
	}
	if removals.Len() == 0 {
		return nil
	}
	if err := r.provideBlobs(ctx, objects); err != nil {
		return err
	}
	_, err := output(ctx, r.user, removals.String()+additions.String(), "update-index", "-z", "--index-info")
	if err == nil && flagged[intentToAdd] != nil {
		err = r.intendToAdd(ctx, flagged[intentToAdd])
	}
	for flag, option := range map[byte]string{assumeUnchanged: "--assume-unchanged", skipWorktree: "--skip-worktree"} {
		if err == nil && flagged[flag] != nil {
			_, err = output(ctx, r.user, terminated(flagged[flag], "\x00"), "update-index", option, "-z", "--stdin")
		}
	}
	return err
}

// intendToAdd runs `git add --intent-to-add` on stand-ins, since the files themselves may be deleted or of another mode by now.
func (r *restorer) intendToAdd(ctx context.Context, paths []string) error {
	scratch, remove, err := r.scratch()
	if err != nil {
		return err
	}
	defer remove()
	// Links come last, so that nothing is written through one.
	for _, links := range []bool{false, true} {
		for _, name := range paths {
			standIn := filepath.Join(scratch, filepath.FromSlash(name))
			for staged := range find(r.to.entries, name).indexEntries() {
				switch {
				case !links:
					err = errors.Join(err, os.MkdirAll(filepath.Dir(standIn), 0o700), os.WriteFile(standIn, nil, map[bool]os.FileMode{false: 0o600, true: 0o700}[staged.mode == "100755"]))
				case staged.mode == "120000":
					err = errors.Join(err, os.Remove(standIn), os.Symlink("none", standIn))
				}
			}
		}
	}
	if err != nil {
		return err
	}
	in := r.user.In(scratch).With("GIT_DIR="+workspace.GitDir(r.root()), "GIT_WORK_TREE="+scratch).Configured("core.sparseCheckout=false")
	_, err = output(ctx, in, "", "add", "--intent-to-add", "--force", "--ignore-removal", ".")
	return err
}

// provideBlobs gives the repository back those of the blobs that it has pruned.
func (r *restorer) provideBlobs(ctx context.Context, ids []string) error {
	_, lacking, err := partition(ctx, r.repoOnly(), ids)
	if err != nil {
		return err
	}
	kept, gone, err := partition(ctx, r.kept(), lacking)
	if len(gone) > 0 {
		r.note("the index refers to %s that the repository lacks; `git reset` clears that", plain.Count(len(gone), "object"))
	}
	if err != nil || len(kept) == 0 {
		return err
	}
	return r.giveBack(ctx, terminated(kept, "\n"))
}

// giveBack copies objects from the store to the repository.
func (r *restorer) giveBack(ctx context.Context, input string, options ...string) error {
	return pipeFrom(func(pack io.Writer) error {
		return r.all().Pipe(ctx, strings.NewReader(input), pack, append([]string{"pack-objects", "--quiet", "--stdout"}, options...)...)
	}, func(pack io.Reader) error {
		return cmp.Or(r.user.Pipe(ctx, pack, nil, "unpack-objects", "-q"), disk.Flush(r.repoPath("objects")))
	})
}

// provideCommit makes sure that the repository has a commit with its history, and notes it if it cannot.
func (r *restorer) provideCommit(ctx context.Context, commit string) bool {
	revisions := commit + "\n"
	if head, _ := r.readHead(ctx); head.Commit != "" {
		revisions += "^" + head.Commit + "\n"
	}
	whole := func() bool {
		_, err := output(ctx, r.user, revisions, "rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin")
		return err == nil
	}
	if whole() || r.giveBack(ctx, revisions, "--revs", "--missing=allow-any") == nil && whole() {
		return true
	}
	r.note("HEAD stays, because the history of %.12s is gone from the repository", commit)
	return false
}

// updateRef moves a ref from the commit old, or makes it if that is empty. It deletes the ref if commit is empty.
func (r *restorer) updateRef(ctx context.Context, ref, commit, old string) error {
	args := []string{"update-ref", "--create-reflog", "-m", reflogMessage, ref, commit, old}
	if commit == "" {
		args = []string{"update-ref", "-m", reflogMessage, "-d", ref, old}
	}
	_, err := output(ctx, r.user, "", args...)
	return err
}

// restoreHead checks out the snapshot's branch at its commit. It moves a branch only from a commit that the snapshot of
// the present holds, so that restoring that brings it back. Otherwise it detaches HEAD.
func (r *restorer) restoreHead(ctx context.Context, log *history) error {
	from, to := r.from.Head, r.to.Head
	if from == to {
		return nil
	}
	if to.Commit != "" && !r.provideCommit(ctx, to.Commit) {
		return ctx.Err()
	}
	if to.Branch != "" {
		switch obstacle, err := r.moveBranch(ctx, log); {
		case err != nil:
			return err
		case obstacle == "":
			r.noteCommits(ctx)
			if from.Branch != to.Branch {
				_, err = output(ctx, r.user, "", "symbolic-ref", "-m", reflogMessage, "HEAD", to.Branch)
			}
			return cmp.Or(err, r.returnBranch(ctx, log))
		case to.Commit == "":
			r.note("HEAD stays, because the branch %s %s", shortBranch(to.Branch), obstacle)
			return nil
		default:
			r.note("HEAD is detached, because the branch %s %s", shortBranch(to.Branch), obstacle)
		}
	}
	_, err := output(ctx, r.user, "", "update-ref", "--no-deref", "-m", reflogMessage, "HEAD", to.Commit)
	return cmp.Or(err, r.returnBranch(ctx, log))
}

// moveBranch puts the snapshot's branch at its commit, or says why it must not.
func (r *restorer) moveBranch(ctx context.Context, log *history) (obstacle string, err error) {
	from, to := r.from.Head, r.to.Head
	if from.Branch != to.Branch && r.checkedOutElsewhere(to.Branch) {
		return "is checked out in another worktree", nil
	}
	tip := r.user.Commit(ctx, to.Branch)
	if tip == to.Commit {
		return "", nil
	}
	if tip != "" && tip != from.Commit {
		if _, err := output(ctx, r.user, "", "merge-base", "--is-ancestor", tip, from.Commit); err != nil {
			return "has other commits now", ctx.Err()
		}
	}
	if tip != "" && from.Branch != to.Branch {
		if err := r.setMark(log, movedMark(r.from.ID), to.Branch+" "+tip+" "+to.Commit); err != nil {
			return "", err
		}
	}
	return "", r.updateRef(ctx, to.Branch, to.Commit, tip)
}

// movedMark names the note of a branch that was not checked out in a snapshot, and that a restore from there has moved.
func movedMark(id ID) string { return "moved " + string(id) }

// returnBranch undoes the move that a restore from the snapshot has made, if the branch is still where that put it.
func (r *restorer) returnBranch(ctx context.Context, log *history) error {
	moved := strings.Split(log.mark(movedMark(r.to.ID)), " ")
	if len(moved) != 3 || !validHead(Head{moved[0], moved[1]}, r.format()) {
		return nil
	}
	branch, before, after := moved[0], moved[1], moved[2]
	if r.user.Commit(ctx, branch) != after || r.checkedOutElsewhere(branch) {
		return nil
	}
	return r.updateRef(ctx, branch, before, after)
}

func (r *restorer) checkedOutElsewhere(branch string) bool {
	here, ok := workspace.Resolve(r.root(), nil)
	if !ok {
		return false
	}
	repo, _ := workspace.Resolve(here.Repo, nil)
	return slices.ContainsFunc(workspace.Worktrees(repo), func(other wire.Workspace) bool {
		return other.Path != here.Path && other.Branch == shortBranch(branch)
	})
}

func shortBranch(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }

func (r *restorer) restoreMergeFiles() (err error) {
	gitDir := workspace.GitDir(r.root())
	for _, name := range mergeFiles {
		before, existed := r.from.Merge[name]
		switch content, wanted := r.to.Merge[name]; {
		case wanted && (!existed || !bytes.Equal(before, content)):
			err = errors.Join(err, writeSynced(filepath.Join(gitDir, name), string(content)))
		case !wanted && existed:
			err = errors.Join(err, os.RemoveAll(filepath.Join(gitDir, name)))
		}
	}
	for _, name := range []string{"rebase-merge", "rebase-apply"} {
		if _, absent := os.Lstat(filepath.Join(gitDir, name)); absent == nil {
			r.note("a rebase is still under way; `git rebase --quit` forgets it")
		}
	}
	return err
}

// noteCommits names the commits that a branch which stays checked out loses. They may be the user's, or landed work.
func (r *restorer) noteCommits(ctx context.Context) {
	if from, to := r.from.Head, r.to.Head; from.Branch == to.Branch && to.Branch != "" && from.Commit != to.Commit {
		out, _ := output(ctx, r.user, "", append([]string{"log", "-z", "--no-show-signature", "--format=%h %s"}, r.takenBack()...)...)
		var commits []string
		for _, commit := range fields(out) {
			commits = append(commits, plain.Brief(commit, maxCommitNote))
		}
		r.notePaths("these commits are no longer on "+shortBranch(to.Branch), commits)
	}
}

// takenBack gives git's arguments for the commits that HEAD has before the restore, and not after it.
func (r *restorer) takenBack() []string {
	args := []string{"--ignore-missing", r.from.Head.Commit}
	if to := r.to.Head.Commit; to != "" {
		args = append(args, "^"+to)
	}
	return args
}

// notePushes names the remote branches that this worktree has pushed to after a moment, or that have commits which are taken back.
func (r *restorer) notePushes(ctx context.Context, since time.Time) {
	if since.IsZero() {
		since = r.to.Time
	}
	pushed := map[string]bool{}
	// All worktrees share the remotes' reflogs. A push is this one's if it was of its branch, or of a commit that it has had.
	visited := sync.OnceValue(func() string {
		out, _ := output(ctx, r.user, "", "rev-list", "--walk-reflogs", "HEAD")
		return out
	})
	// Each line is like "COMMIT origin/main@{1700000000} update by push".
	out, _ := output(ctx, r.user, "", "log", "--walk-reflogs", "--remotes", "--no-show-signature", "--date=unix", "--format=%H %gd %gs")
	for line := range strings.Lines(out) {
		commit, rest, _ := strings.Cut(line, " ")
		ref, rest, _ := strings.Cut(rest, "@{")
		at, isPush := strings.CutSuffix(strings.TrimSpace(rest), "} update by push")
		if seconds, _ := strconv.ParseInt(at, 10, 64); isPush && seconds > since.Unix() {
			_, branch, _ := strings.Cut(ref, "/")
			pushed[ref] = pushed[ref] || branch == shortBranch(r.from.Head.Branch) || strings.Contains(visited(), commit)
		}
	}
	if from := r.from.Head.Commit; from != "" && from != r.to.Head.Commit {
		out, _ = output(ctx, r.user, "", append([]string{"rev-list", "--topo-order", "--reverse"}, r.takenBack()...)...)
		if oldest, _, _ := strings.Cut(out, "\n"); oldest != "" {
			out, _ = output(ctx, r.user, "", "for-each-ref", "--format=%(refname:lstrip=2)", "--contains", oldest, "refs/remotes")
			for ref := range strings.FieldsSeq(out) {
				pushed[ref] = !strings.HasSuffix(ref, "/HEAD")
			}
		}
	}
	maps.DeleteFunc(pushed, func(_ string, is bool) bool { return !is })
	r.notePaths("a push cannot be taken back, and later commits stay on", slices.Sorted(maps.Keys(pushed)))
}
