package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/wire"
)

// merge makes the merged commit away from every checkout, and only then fast-forwards the base to it.
func (l *Landing) merge(ctx context.Context) (commit string, already bool, err error) {
	if l.branch == l.base {
		return l.head, true, nil
	}
	checkout, err := l.baseCheckout(ctx)
	if err != nil {
		return "", false, err
	}
	tip := l.Git.Commit(ctx, "refs/heads/"+l.base)
	fastForward, _ := l.Git.output(ctx, "config", "--bool", "merge.ff")
	switch {
	case l.Git.isAncestor(ctx, l.head, tip):
		commit = tip
	case l.Squash:
		commit, err = l.squash(ctx, tip, cmp.Or(checkout, l.Git.Dir))
	case fastForward != "false" && l.Git.isAncestor(ctx, tip, l.head):
		commit = l.head
	default:
		commit, err = l.mergeCommit(ctx, tip, cmp.Or(checkout, l.Git.Dir))
	}
	if err != nil || commit == tip {
		return commit, true, err
	}
	crash.At(crash.LandMerged)
	if checkout == "" {
		_ = disk.Flush(l.gitDir) // The agent's own git may not have synced the objects that the base is about to depend on.
		_, err = l.Git.output(ctx, "update-ref", "-m", "merge "+cmp.Or(l.branch, l.head), "refs/heads/"+l.base, commit, tip)
		return commit, false, err
	}
	return commit, false, l.fastForward(ctx, checkout, tip, commit)
}

// baseCheckout returns the worktree that has the base checked out, or "". It fails if git is in the middle of a command there.
func (l *Landing) baseCheckout(ctx context.Context) (string, error) {
	repo, _ := workspace.Resolve(workspace.RepoKey(l.Git.Dir), nil)
	for _, worktree := range workspace.Worktrees(repo) {
		if worktree.Kind != wire.WorkspaceGit {
			continue
		}
		gitDir := workspace.GitDir(worktree.Path)
		// A rebase detaches HEAD, and moves the branch when it ends.
		rebasing := slices.ContainsFunc([]string{"rebase-merge", "rebase-apply"}, func(folder string) bool {
			name, _ := os.ReadFile(filepath.Join(gitDir, folder, "head-name"))
			return strings.TrimSpace(string(name)) == "refs/heads/"+l.base
		})
		if worktree.Branch == "" { // In a reftable repository only git knows it.
			worktree.Branch = l.Git.In(worktree.Path).branch(ctx)
		}
		if worktree.Branch != l.base && !rebasing {
			continue
		}
		if operation := inProgress(gitDir); operation != "" {
			return "", wire.Errorf(wire.CodeFailed, "%s is in progress on %s in %s, so nothing was landed; finish or abort it", operation, l.base, worktree.Path)
		}
		return worktree.Path, nil
	}
	return "", nil
}

// mergeCommit makes the commit that merges the work into tip, with the hooks of the checkout at hooksFrom.
func (l *Landing) mergeCommit(ctx context.Context, tip, hooksFrom string) (string, error) {
	scratch, err := l.scratchCheckout(ctx, tip, hooksFrom)
	if err != nil {
		return "", err
	}
	defer scratch.close()
	subject := fmt.Sprintf("Merge branch '%s' into %s", l.branch, l.base)
	if l.branch == "" {
		subject = fmt.Sprintf("Merge commit '%s' into %s", l.head, l.base)
	}
	// A message that the user gave, and that no commit has taken, is meant for this one.
	if !l.Proposed && len(l.status.changed) == 0 {
		subject = l.Message
	}
	if output, err := scratch.step(ctx, "", "merge", "--quiet", "--no-edit", "-m", subject, l.head); err != nil {
		return "", l.mergeProblem(ctx, scratch.Git, output)
	}
	return scratch.Commit(ctx, "HEAD"), nil
}

// squash makes one commit on top of onto, with all the work that this lacks. If it lacks none, squash returns onto.
func (l *Landing) squash(ctx context.Context, onto, hooksFrom string) (string, error) {
	landings, start := readLandings(l.gitDir), onto
	// With the tips of earlier squashes as its parents, only what came after them is merged.
	if earlier := l.Git.squashedTips(ctx, landings, onto); len(earlier) > 0 {
		args := []string{"commit-tree", "--no-gpg-sign", "-m", "earlier squashes", "-p", onto}
		for _, tip := range earlier {
			args = append(args, "-p", tip)
		}
		var err error
		if start, err = l.Git.output(ctx, append(args, onto+"^{tree}")...); err != nil {
			return "", err
		}
	}
	scratch, err := l.scratchCheckout(ctx, start, hooksFrom)
	if err != nil {
		return "", err
	}
	defer scratch.close()
	if output, err := scratch.step(ctx, "", "merge", "--quiet", "--squash", "--ff", l.head); err != nil {
		return "", l.mergeProblem(ctx, scratch.Git, output)
	}
	if _, err := scratch.output(ctx, "update-ref", "HEAD", onto); err != nil {
		return "", err
	}
	if !scratch.indexMatches(ctx, onto) {
		if output, err := scratch.commitIndex(ctx, l.Message); err != nil {
			return "", l.hookProblem("the squashed commit", output)
		}
	}
	commit := scratch.Commit(ctx, "HEAD")
	landings.Squashes = append(landings.Squashes, squash{Tip: l.head, Commit: commit})
	return commit, landings.write(l.gitDir)
}

// squashForExport squashes the work for a branch in another repository. That branch is never forced, so the commit goes
// on top of the last one that it got, or else where the work left the base.
func (l *Landing) squashForExport(ctx context.Context) (string, error) {
	onto := l.Have
	if l.Way != wire.LandHere {
		onto = cmp.Or(l.Git.Commit(ctx, "refs/remotes/origin/"+l.branch), readLandings(l.gitDir).Pushed)
	}
	if onto == "" || l.Git.Commit(ctx, onto) == "" {
		onto = l.Git.mergeBase(ctx, l.baseCommit(ctx))
	}
	if onto == "" {
		return "", wire.Remedy{Action: wire.ActionChooseTarget}.Errorf(wire.CodeFailed, "%s shares no commit with %s, so it cannot be squashed", l.branch, l.base)
	}
	// An attempt that a crash cut short may have delivered its commit, so that commit is used again.
	for _, earlier := range slices.Backward(readLandings(l.gitDir).Squashes) {
		if earlier.Tip == l.head && l.Git.Commit(ctx, earlier.Commit+"^") == onto {
			if message, _ := l.Git.output(ctx, "log", "-1", "--no-show-signature", "--format=%B", earlier.Commit); strings.TrimSpace(message) == strings.TrimSpace(l.Message) {
				return earlier.Commit, nil
			}
		}
	}
	return l.squash(ctx, onto, l.Git.Dir)
}

// mergeProblem explains a merge that failed in the scratch checkout.
func (l *Landing) mergeProblem(ctx context.Context, scratch Git, output string) error {
	unmerged, _ := scratch.output(ctx, "diff", "--name-only", "-z", "--diff-filter=U")
	other := l.base
	if l.Way == wire.LandOrigin || l.Way == wire.LandPR {
		other = "origin/" + l.branch
	}
	switch files := named(split(unmerged, 0)); {
	case files != "":
		return l.problem(wire.CodeMergeConflict, fmt.Sprintf("the work conflicts with %s in %s, so nothing was landed; merge %s into it", other, files, other),
			fmt.Sprintf("I tried to land your work, but it conflicts with %s in: %s. Commit your changes, merge %s into your branch, resolve the conflicts and commit the merge. Do not change %s itself.", other, files, other, other))
	case scratch.Commit(ctx, "MERGE_HEAD") != "":
		return l.hookProblem("the merge commit", output)
	}
	return l.problem(wire.CodeMergeConflict, fmt.Sprintf("git refuses to merge into %s, so nothing was landed:\n%s\nRebase the work", other, output),
		fmt.Sprintf("I tried to land your work, but git refuses to merge it. Commit your changes and rebase them onto %s. The output was: %s", other, output))
}

// commitHooks are those that can refuse or change a commit. The hooks that follow one do not run in a scratch checkout.
var commitHooks = []string{"pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg"}

// scratchCheckout is git in a temporary worktree that the repository does not list, so a crash leaves nothing to repair.
type scratchCheckout struct {
	Git
	folder string
}

func (s scratchCheckout) close() { _ = removeTree(s.folder) }

// scratchCheckout makes one with HEAD detached at a commit. Its files are written only if a hook might read them.
func (l *Landing) scratchCheckout(ctx context.Context, commit, hooksFrom string) (s scratchCheckout, err error) {
	if err := l.Git.checkIdentity(ctx); err != nil {
		return s, err
	}
	l.removeTempFolders("merge")
	if s.folder, err = l.tempFolder("merge"); err != nil {
		return s, err
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	gitDir, files, hooks, excludes := filepath.Join(s.folder, "git"), filepath.Join(s.folder, "files"), filepath.Join(s.folder, "hooks"), filepath.Join(s.folder, "exclude")
	err = errors.Join(os.MkdirAll(filepath.Join(gitDir, "reftable"), 0o700), os.Mkdir(files, 0o700), os.Mkdir(hooks, 0o700),
		os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte(commit+"\n"), 0o600),
		os.WriteFile(filepath.Join(gitDir, "commondir"), []byte(workspace.CommonDir(l.Git.Dir)+"\n"), 0o600),
		os.WriteFile(filepath.Join(files, ".git"), []byte("gitdir: "+gitDir+"\n"), 0o600))
	if err != nil {
		return s, err
	}
	if settings, err := os.ReadFile(filepath.Join(l.gitDir, "config.worktree")); err == nil {
		_ = os.WriteFile(filepath.Join(gitDir, "config.worktree"), settings, 0o600)
	}
	s.Git = l.Git.In(files).withEnv("GIT_DIR="+gitDir, "GIT_WORK_TREE="+files).withConfig("core.hooksPath="+hooks, "core.excludesFile="+excludes,
		"core.sparseCheckout=false", "core.fsmonitor=false", "core.splitIndex=false", "submodule.recurse=false", "merge.autoStash=false", "rerere.enabled=false", "gc.auto=0", "maintenance.auto=false")
	// A reftable repository does not read the file HEAD.
	if _, err := s.output(ctx, "update-ref", "--no-deref", "HEAD", commit); err != nil {
		return s, err
	}
	source := l.Git.In(hooksFrom)
	hooked, err := source.wrapHooks(ctx, hooks)
	if err != nil {
		return s, err
	}
	if !hooked {
		_, err = s.output(ctx, "read-tree", "HEAD")
		return s, err
	}
	if _, err := s.withConfig("checkout.workers=0").output(ctx, "read-tree", "--reset", "-u", "HEAD"); err != nil {
		return s, err
	}
	return s, source.linkIgnored(ctx, files, excludes)
}

// wrapHooks writes a script into dir for each of the checkout's commitHooks, and reports whether it has any.
// A hook runs from its own path, since many look for files beside it.
func (g Git) wrapHooks(ctx context.Context, dir string) (found bool, err error) {
	hooks, err := g.output(ctx, "rev-parse", "--git-path", "hooks")
	if !filepath.IsAbs(hooks) {
		hooks = filepath.Join(g.Dir, hooks)
	}
	for _, name := range commitHooks {
		if hook := filepath.Join(hooks, name); exists(hook) {
			quoted := "'" + strings.ReplaceAll(filepath.ToSlash(hook), "'", `'\''`) + "'"
			script := fmt.Sprintf("#!/bin/sh\ntest -x %s || exit 0\nexec %s \"$@\"\n", quoted, quoted)
			found, err = true, errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
		}
	}
	return found, err
}

// linkIgnored links the checkout's ignored files into dir, since hooks need such things as node_modules.
// It lists the links in the file excludes, because a pattern for a folder does not match a link.
func (g Git) linkIgnored(ctx context.Context, dir, excludes string) error {
	ignored, err := g.output(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?").Replace
	var patterns strings.Builder
	for _, path := range split(ignored, 0) {
		path = strings.TrimSuffix(path, "/")
		if os.Symlink(filepath.Join(g.Dir, path), filepath.Join(dir, path)) == nil {
			patterns.WriteString("/" + escape(path) + "\n")
		}
	}
	return errors.Join(err, os.WriteFile(excludes, []byte(patterns.String()), 0o600))
}
