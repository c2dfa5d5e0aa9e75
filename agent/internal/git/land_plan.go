package git

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxPlanned is how many files and commits a plan names.
	maxPlanned = 50
	// maxPlannedMessage bounds each commit's message in a plan.
	maxPlannedMessage = 8 << 10
)

// Plan says what a landing would take, and which ways are open. It changes nothing.
func (l *Landing) Plan(ctx context.Context) (*wire.LandPlan, error) {
	if err := l.inspect(ctx); err != nil {
		return nil, err
	}
	changed := l.status.changed
	plan := &wire.LandPlan{
		Branch: l.branch, Base: l.base, Uncommitted: len(changed), Files: changed[:min(len(changed), maxPlanned)],
		Removable: workspace.Linked(l.Git.Dir), Obstacles: map[wire.LandWay]*wire.Error{},
	}
	if since := cmp.Or(l.baseCommit(ctx), l.StartCommit); since != "" && l.head != "" {
		commits := []string{"--no-merges", l.head, "^" + since}
		for _, squashed := range l.Git.squashedTips(ctx, readLandings(l.gitDir), since) {
			commits = append(commits, "^"+squashed)
		}
		count, _ := l.Git.output(ctx, slices.Concat([]string{"rev-list", "--count"}, commits)...)
		plan.Commits, _ = strconv.Atoi(count)
		log, _ := l.Git.output(ctx, slices.Concat([]string{"log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%B", "--reverse", "-n", strconv.Itoa(maxPlanned)}, commits)...)
		for _, message := range split(log, 0) {
			plan.Messages = append(plan.Messages, plain.Head(strings.TrimSpace(message), maxPlannedMessage))
		}
	}
	common := l.worktreeObstacle(ctx)
	for _, way := range wire.LandWays() {
		err := common
		if err == nil {
			err = l.wayObstacle(ctx, way)
		}
		if err != nil {
			plan.Obstacles[way] = wire.ErrorOf(err)
		}
	}
	return plan, nil
}

// findBase returns the name of the branch that the work is meant for.
func (l *Landing) findBase(ctx context.Context) (string, error) {
	unknown := wire.Remedy{Action: wire.ActionChooseTarget}
	if l.Into != "" {
		if branch, _ := l.Git.branchNamed(ctx, l.Into); branch != "" {
			return branch, nil
		}
		return "", unknown.Errorf(wire.CodeUsage, "%s has no branch %s", l.Git.Dir, l.Into)
	}
	made := readOrigin(l.gitDir).BaseName
	if made == "" && l.StartBranch != l.branch && !workspace.Linked(l.Git.Dir) {
		made = l.StartBranch
	}
	if made != "" && made != l.branch && !strings.HasPrefix(made, "HEAD") {
		switch branch, resolves := l.Git.branchNamed(ctx, made); {
		case !resolves:
			return "", unknown.Errorf(wire.CodeFailed, "the branch %s, which this work began on, is gone", made)
		case branch != "" && branch != l.branch:
			return branch, nil
		}
	}
	if branch := l.Git.defaultBranch(ctx); branch != "" || l.head == "" {
		return cmp.Or(branch, l.branch), nil
	}
	return "", unknown.Errorf(wire.CodeFailed, "the base branch of %s is not known", l.Git.Dir)
}

// branchNamed returns the branch that a name such as main or origin/main stands for. It is empty for a tag or a commit.
func (g Git) branchNamed(ctx context.Context, name string) (branch string, resolves bool) {
	if _, err := g.output(ctx, "show-ref", "--verify", "--quiet", "refs/heads/"+name); err == nil {
		return name, true
	}
	if g.Commit(ctx, name) == "" {
		if g.Commit(ctx, "refs/remotes/origin/"+name) != "" {
			return name, true
		}
		return "", false
	}
	ref, _ := g.output(ctx, "rev-parse", "--symbolic-full-name", name)
	if remote, isRemote := strings.CutPrefix(ref, "refs/remotes/"); isRemote {
		_, branch, _ = strings.Cut(remote, "/")
	} else if local, isLocal := strings.CutPrefix(ref, "refs/heads/"); isLocal {
		branch = local
	}
	return branch, true
}

// defaultBranch returns origin's default branch, main, master or the main checkout's branch: the first that is here.
func (g Git) defaultBranch(ctx context.Context) string {
	ofOrigin, _ := g.branchNamed(ctx, "origin/HEAD")
	main, _ := workspace.Resolve(workspace.RepoKey(g.Dir), nil)
	for _, branch := range []string{ofOrigin, "main", "master", main.Branch} {
		if branch != "" && g.Commit(ctx, "refs/heads/"+branch) != "" {
			return branch
		}
	}
	return ""
}

// baseCommit is the tip of the base, here or else on origin. It is empty for a session that is on the base itself.
func (l *Landing) baseCommit(ctx context.Context) string {
	if l.base == "" || l.base == l.branch {
		return ""
	}
	if commit := l.Git.Commit(ctx, "refs/heads/"+l.base); commit != "" {
		return commit
	}
	return l.Git.Commit(ctx, "refs/remotes/origin/"+l.base)
}

// obstacle returns why the work cannot be landed this way, as far as that is known beforehand.
func (l *Landing) obstacle(ctx context.Context, way wire.LandWay) error {
	if err := l.worktreeObstacle(ctx); err != nil {
		return err
	}
	return l.wayObstacle(ctx, way)
}

func (l *Landing) worktreeObstacle(ctx context.Context) error {
	dir := l.Git.Dir
	if l.Remove && !workspace.Linked(dir) {
		return wire.Errorf(wire.CodeForbidden, "%s is not a linked worktree, and is never removed; land without removing it", dir)
	}
	if operation := inProgress(l.gitDir); operation != "" {
		return l.problem(wire.CodeMergeConflict, fmt.Sprintf("%s is in progress in %s; finish or abort it", operation, dir),
			fmt.Sprintf("I want to land your work, but %s is still in progress in this worktree. Resolve any conflicts and finish it.", operation))
	}
	if files := l.status.unmerged; len(files) > 0 {
		return l.problem(wire.CodeMergeConflict, fmt.Sprintf("%s has unresolved conflicts in %s; resolve them", dir, named(files)),
			fmt.Sprintf("I want to land your work, but these files have unresolved conflicts: %s. Resolve them.", named(files)))
	}
	if modules := l.status.dirtySubmodules; len(modules) > 0 {
		return l.problem(wire.CodeUnsavedWork, fmt.Sprintf("these submodules have uncommitted changes, which would not be landed: %s; commit them there", named(modules)),
			fmt.Sprintf("I want to land your work, but these submodules have uncommitted changes: %s. Commit what belongs to the work there, and undo the rest.", named(modules)))
	}
	if len(l.status.changed) > 0 {
		return l.Git.checkIdentity(ctx)
	}
	began := cmp.Or(readOrigin(l.gitDir).Base, l.StartCommit)
	if base := l.baseCommit(ctx); l.head == "" || l.head == began && (base == "" || l.Git.isAncestor(ctx, l.head, base)) {
		return wire.Errorf(wire.CodeNothingToLand, "there is nothing to land: %s has no changes and no new commits", dir)
	}
	return nil
}

func (l *Landing) wayObstacle(ctx context.Context, way wire.LandWay) error {
	if l.baseErr != nil && (way == wire.LandMerge || way == wire.LandPR || l.Squash || l.Into != "") {
		return l.baseErr
	}
	if way == wire.LandMerge {
		if l.base != l.branch && l.Git.Commit(ctx, "refs/heads/"+l.base) == "" {
			return wire.Remedy{Action: wire.ActionChooseTarget}.Errorf(wire.CodeFailed, "the base %s is only on a remote; make a branch of it on the host", l.base)
		}
		return nil
	}
	if l.branch == "" {
		return l.problem(wire.CodeFailed, l.Git.Dir+" has no branch checked out; make one there with `git switch -c NAME`",
			"I want to land your work, but HEAD is detached. Make a branch for it with `git switch -c`, named after the work.")
	}
	if way == wire.LandHere {
		return nil
	}
	url, err := l.Git.output(ctx, "remote", "get-url", "origin")
	switch {
	case err != nil:
		return wire.Errorf(wire.CodeFailed, "the repository has no remote named origin; add it on the host with `git remote add origin URL`, or land another way")
	case way == wire.LandOrigin:
		return nil
	case l.branch == l.base:
		return wire.Errorf(wire.CodeFailed, "the session is on %s itself, and a pull request needs a branch of its own; make one there with `git switch -c NAME`", l.base)
	}
	_, err = l.forge(ctx, url)
	return err
}

// inProgress names the command that git has not finished in a worktree, or gives "".
func inProgress(gitDir string) string {
	for _, operation := range operations {
		if exists(filepath.Join(gitDir, operation[0])) {
			return operation[1]
		}
	}
	return ""
}

func (g Git) checkIdentity(ctx context.Context) error {
	for _, role := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		if _, err := g.output(ctx, "var", role); err != nil {
			return wire.Errorf(wire.CodeFailed, "git has no identity to commit with in %s; set user.name and user.email there with `git config`", g.Dir)
		}
	}
	return nil
}
