package carry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

// strictness has git check every object that arrives, except for the harmless flaws that old histories have.
const strictness = "--strict=zeroPaddedFilemode=ignore,zeroPaddedDate=ignore,badTimezone=ignore,badDate=ignore,badEmail=ignore,badName=ignore," +
	"missingEmail=ignore,missingNameBeforeEmail=ignore,missingSpaceBeforeDate=ignore,missingSpaceBeforeEmail=ignore"

// makeFolder makes a plain folder, or a repository without commits. The repository gets its .git only once it is whole.
func (t *target) makeFolder(ctx context.Context) (err error) {
	dir := cmp.Or(t.repo.Path, t.path)
	if err := t.notePlace(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil || t.plain() {
		return err
	}
	scratch := filepath.Join(dir, stagingFolder)
	defer os.RemoveAll(scratch)
	if err := cmp.Or(os.RemoveAll(scratch), os.Mkdir(scratch, 0o777)); err != nil {
		return err
	}
	g := t.git.In(scratch).With("GIT_DEFAULT_HASH=" + t.offer.Format)
	steps := [][]string{{"init", "--quiet"}}
	if branch := t.offer.Snapshot.Branch; branch != "" {
		steps = append(steps, []string{"symbolic-ref", "HEAD", "refs/heads/" + branch})
	}
	for _, step := range append(steps, t.remoteSteps(ctx)...) {
		if _, err := run(ctx, g, step...); err != nil {
			return err
		}
	}
	if t.request.Move && !t.newWorktree {
		if err := git.NoteBase(scratch, t.base(), t.request.Setup); err != nil {
			return err
		}
	}
	// git syncs neither HEAD nor its config, and without them the folder is no repository.
	if err := disk.Flush(scratch); err != nil {
		return err
	}
	err = os.Rename(filepath.Join(scratch, ".git"), filepath.Join(dir, ".git"))
	crash.At(crash.MoveRepositoryMade)
	return err
}

// notePlace remembers where this source's work is.
func (t *target) notePlace(path string) error {
	var before string
	if err := t.Registry.ReadCarryNote(placeKey(t.offer.Source), &before); err != nil || before == path {
		return err
	}
	return t.Registry.WriteCarryNote(placeKey(t.offer.Source), path)
}

// remoteSteps returns the git commands that add the offer's remotes.
func (t *target) remoteSteps(ctx context.Context) (steps [][]string) {
	added := map[string]bool{}
	for _, remote := range t.offer.Remotes {
		local := strings.TrimPrefix(remote.URL, "file://")
		// A repository among the carried files would bring its own hooks.
		inside := filepath.IsAbs(local) && (workspace.Within(workspace.Canonical(local), t.repo.Path) || workspace.Within(workspace.Canonical(local), t.path))
		if inside || !safeURL(remote.URL) || t.git.CheckBranchName(ctx, remote.Name) != nil {
			t.warnings = append(t.warnings, fmt.Sprintf("the remote %q was left out, since its URL could run a command; add it on the host if you need it", remote.Name))
			continue
		}
		key := "remote." + remote.Name + ".url"
		if remote.Push {
			key = "remote." + remote.Name + ".pushurl"
		}
		if steps = append(steps, []string{"config", "--add", key, withoutCredentials(remote.URL)}); !added[remote.Name] {
			steps = append(steps, []string{"config", "remote." + remote.Name + ".fetch", "+refs/heads/*:refs/remotes/" + remote.Name + "/*"})
		}
		added[remote.Name] = true
	}
	return steps
}

// receivePack stores the section with the objects. git names a pack only once it has checked all of it.
func (t *target) receivePack(ctx context.Context, in *transfer.Reader, want *wire.Want) error {
	if len(want.Objects) == 0 {
		return in.NextSection()
	}
	g := t.git.In(t.repo.Path)
	cutOff, err := t.acceptShallow(ctx, g)
	if err != nil {
		return err
	}
	if err := g.Pipe(ctx, in, io.Discard, "index-pack", "--stdin", "--fix-thin", strictness); err != nil {
		if cutOff {
			return fmt.Errorf("the source is a shallow clone whose history may not reach that of %s; run `git fetch --unshallow` there: %w", t.repo.Path, err)
		}
		return err
	}
	return in.NextSection()
}

// acceptShallow notes where a shallow source's history ends. A repository with whole history is never made shallow, and
// cutOff then says that commits may be missing.
func (t *target) acceptShallow(ctx context.Context, g git.Git) (cutOff bool, err error) {
	have, err := present(ctx, g, t.offer.Shallow)
	shallow := shallowCommits(g.Dir)
	missing := slices.DeleteFunc(slices.Clone(t.offer.Shallow), func(commit string) bool {
		return slices.Contains(have, commit) || slices.Contains(shallow, commit)
	})
	if err != nil || len(missing) == 0 {
		return false, err
	}
	if len(shallow) == 0 && !t.empty(ctx, g.Dir) {
		return true, nil
	}
	file := filepath.Join(workspace.CommonDir(g.Dir), "shallow")
	content := strings.Join(append(shallow, missing...), "\n") + "\n"
	return false, disk.Replace(file, []byte(content), 0o666)
}

// makeWorktree makes the linked worktree if one is planned, and opens a workspace that is new.
func (t *target) makeWorktree(ctx context.Context) (err error) {
	if t.newWorktree {
		if err := t.checkOutMain(ctx); err != nil {
			return err
		}
		head := t.offer.Snapshot.Head
		created, err := t.worktrees().CreateAt(ctx, t.repo, wire.Worktree{Branch: t.branch, Base: head, Path: t.path, Reuse: true, Setup: &t.request.Setup})
		if err != nil {
			return err
		}
		t.warnings = append(t.warnings, created.Warnings...)
		if err := git.NoteBase(t.path, t.base(), false); err != nil {
			return err
		}
	}
	if t.files == nil {
		t.files, err = openFolder(t.path, t.offer.Format)
	}
	return err
}

// checkOutMain gives the base branch to a repository that was made only for the sake of a worktree.
func (t *target) checkOutMain(ctx context.Context) error {
	g := t.git.In(t.repo.Path)
	if t.repo.Kind != wire.WorkspaceGit || !t.empty(ctx, t.repo.Path) {
		return nil
	}
	main := *t
	main.request = &wire.Carry{Offer: t.offer}
	snapshot := wire.Snapshot{Head: t.offer.Snapshot.Head}
	if base := t.base(); t.canBranchAt(ctx, base) {
		snapshot = wire.Snapshot{Head: base.Tip, Branch: base.Branch}
	}
	main.path, main.branch, main.arrival.Snapshot = t.repo.Path, snapshot.Branch, snapshot
	var err error
	if main.past, err = t.historyOf(main.path, main.request); err != nil {
		return err
	}
	if len(main.past.Pending) > 0 {
		g.ClearAfter(main.past.Token, main.branch)
	}
	if main.files, err = openFolder(main.path, t.offer.Format); err != nil {
		return err
	}
	return errors.Join(main.update(ctx, nil, branchMove{note: branchNote{From: t.offer.Repo, Tips: []string{snapshot.Head}}}), main.files.Close())
}
