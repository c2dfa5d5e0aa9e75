package git

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// base returns the commit or tree that a diff compares with.
func (g Git) base(ctx context.Context, with Comparison) (string, error) {
	if with.Revision != "" {
		if mergeBase := g.mergeBase(ctx, with.Revision); mergeBase != "" {
			return mergeBase, nil
		}
		return "", wire.Errorf(wire.CodeUsage, "%q is no revision that HEAD shares a commit with; name a branch or commit of %s", with.Revision, g.Dir)
	}
	made, head := readOrigin(workspace.GitDir(g.Dir)), g.Commit(ctx, "HEAD")
	began := cmp.Or(made.Base, with.Commit)
	if began == "" {
		return g.output(ctx, "hash-object", "-t", "tree", "--stdin") // There was no commit yet.
	}
	if head == began || head == "" {
		return began, nil
	}
	if made.Base != "" {
		with.Started = time.Time{} // All that was committed in such a worktree counts, whichever session did it.
	}
	if strings.HasPrefix(made.BaseName, "HEAD") {
		made.BaseName = "" // It meant another worktree's HEAD.
	}
	return g.pastUpstream(ctx, g.branchPoint(ctx, made.BaseName, began, head), began, g.upstreams(ctx, made), with.Started)
}

// branchPoint returns where head leaves its base branch, or else the commit that it began at.
func (g Git) branchPoint(ctx context.Context, baseName, began, head string) string {
	mergeBase := g.mergeBase(ctx, baseName)
	// Once the branch has been merged, the merge base is its own tip, and the diff would be empty.
	if mergeBase == "" || mergeBase == head || mergeBase == began {
		return began
	}
	// On a host that the work was carried to, the base branch may be behind.
	if g.isAncestor(ctx, mergeBase, began) && g.mergeBase(ctx, began) == began {
		return began
	}
	return mergeBase
}

func (g Git) mergeBase(ctx context.Context, revision string) string {
	if revision == "" || strings.HasPrefix(revision, "-") {
		return ""
	}
	mergeBase, _ := g.output(ctx, "merge-base", "HEAD", revision)
	return mergeBase
}

// upstreams returns the commits from which other people's work may have been taken in.
func (g Git) upstreams(ctx context.Context, made origin) (tips []string) {
	own := g.branch(ctx)
	// The commits that a worktree's branch has on a remote are that branch's changes, whoever pushed them.
	isOwn := func(branch string) bool { return made.Base != "" && own != "" && branch == own }
	refs := []string{"for-each-ref", "--format=%(objectname) %(refname:lstrip=3)", "refs/remotes"}
	main, _ := workspace.Resolve(workspace.RepoKey(g.Dir), nil)
	for _, branch := range []string{"main", "master", main.Branch} {
		if branch != "" && branch != own {
			refs = append(refs, "refs/heads/"+branch)
		}
	}
	listed, _ := g.output(ctx, refs...)
	for _, line := range split(listed, '\n') {
		if commit, branch, _ := strings.Cut(line, " "); !isOwn(branch) {
			tips = append(tips, commit)
		}
	}
	for _, f := range lastFetch(workspace.GitDir(g.Dir)) {
		if branch, _, _ := strings.Cut(strings.TrimPrefix(f.source, "branch '"), "' of "); f.toMerge && !isOwn(branch) {
			tips = append(tips, f.commit)
		}
	}
	if made.BaseName != "" && made.BaseName != own {
		if commit := g.Commit(ctx, made.BaseName); commit != "" {
			tips = append(tips, commit)
		}
	}
	return tips
}

// pastUpstream moves base past the commits that a pull, merge or rebase has brought in.
//
// A commit is the worktree's own if it was made here since the given time, if
// no upstream has it, or if it descends from such a commit. So a push or a
// merge hides nothing. The rebased copies of commits from before began are not its own.
func (g Git) pastUpstream(ctx context.Context, base, began string, upstreams []string, since time.Time) (string, error) {
	graph, err := g.output(ctx, "rev-list", "--topo-order", "--reverse", "--parents", "HEAD", "^"+base, "--")
	if err != nil {
		return "", err
	}
	local, err := g.unreachable(ctx, []string{"HEAD"}, append(upstreams, base))
	if err != nil {
		return "", err
	}
	own := map[string]bool{}
	for _, commit := range local {
		own[commit] = true
	}
	moves := g.reflog(ctx)
	if len(moves) == 0 && len(local) == 0 {
		return base, nil // There is no way to tell merged work from pulled work.
	}
	for _, m := range moves {
		if m.created() && m.time.Unix() >= since.Unix() {
			own[m.commit] = true
		}
	}
	copies, _ := g.output(ctx, "rev-list", "--cherry-mark", "--right-only", began+"...HEAD", "--")
	for _, line := range split(copies, '\n') {
		if commit, isCopy := strings.CutPrefix(line, "="); isCopy && !slices.ContainsFunc(moves, func(m move) bool { return m.commit == commit && m.action == "commit" }) {
			delete(own, commit)
		}
	}

	var foreign []string
	superseded := map[string]bool{}
	for _, line := range split(graph, '\n') {
		commits := strings.Fields(line)
		commit, parents := commits[0], commits[1:]
		if own[commit] = own[commit] || slices.ContainsFunc(parents, func(parent string) bool { return own[parent] }); !own[commit] {
			foreign = append(foreign, commit)
			for _, parent := range parents {
				superseded[parent] = true
			}
		}
	}
	if len(foreign) == 0 {
		return base, nil
	}
	if g.mergeBase(ctx, base) == base {
		foreign = append([]string{base}, foreign...)
	}
	return g.merged(ctx, slices.DeleteFunc(foreign, func(commit string) bool { return superseded[commit] })), nil
}

// merged returns a base that has the changes of all the commits, none of which descends from another.
// Where git cannot merge them cleanly, or is older than 2.38, that is only the last.
func (g Git) merged(ctx context.Context, commits []string) string {
	// The commits between the merges need an author and a date, and are the same each time.
	anonymous := g.withEnv("GIT_AUTHOR_NAME=-", "GIT_AUTHOR_EMAIL=-", "GIT_AUTHOR_DATE=@0 +0000", "GIT_COMMITTER_NAME=-", "GIT_COMMITTER_EMAIL=-", "GIT_COMMITTER_DATE=@0 +0000")
	base := commits[0]
	for _, next := range commits[1:] {
		tree, err := g.output(ctx, "merge-tree", "--write-tree", base, next)
		if err == nil {
			base, err = anonymous.output(ctx, "commit-tree", "--no-gpg-sign", "-m", "base of a diff", "-p", base, "-p", next, tree)
		}
		if err != nil {
			return commits[len(commits)-1]
		}
	}
	return base
}

// unreachable lists the commits that are reachable from tips and not from kept. Names that are not commits are ignored.
// The options select more refs to count among kept.
func (g Git) unreachable(ctx context.Context, tips, kept []string, options ...string) ([]string, error) {
	revisions := slices.Clone(tips)
	for _, commit := range kept {
		revisions = append(revisions, "^"+commit)
	}
	commits, err := g.filter(ctx, joined(revisions, "\n"), slices.Concat([]string{"rev-list", "--ignore-missing", "--stdin", "--not"}, options, []string{"--"})...)
	return split(commits, '\n'), err
}
