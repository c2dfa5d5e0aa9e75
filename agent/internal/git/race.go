package git

import (
	"cmp"
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// RaceBase returns the commit that all the entries of a race begin at: that of an entry whose worktree the same command
// has made before, or else base. It refuses if one of those toStart could not get a new branch and worktree.
func (g Git) RaceBase(ctx context.Context, source wire.Workspace, base string, entries, toStart []wire.PlannedEntry) (commit string, err error) {
	made := map[string]bool{}
	repo, _ := workspace.Resolve(source.Repo, nil)
	for _, existing := range workspace.Worktrees(repo) {
		o := readOrigin(workspace.GitDir(existing.Path))
		if slices.ContainsFunc(entries, func(entry wire.PlannedEntry) bool { return entry.ID == o.Claim.ID }) {
			commit, made[o.Claim.ID] = o.Base, true
		}
	}
	for _, entry := range toStart {
		if made[entry.ID] {
			continue
		}
		if err := g.CheckBranchName(ctx, entry.Name); err != nil {
			return "", err
		}
		// This also finds a branch below that name, which would be in its way.
		if taken, _ := g.output(ctx, "for-each-ref", "--count=1", "--format=%(refname:short)", "refs/heads/"+entry.Name); taken != "" {
			return "", wire.Errorf(wire.CodeNameInUse, "%s has a branch %s already; give the race another name", source.Repo, taken)
		}
		if path := WorktreePath(source.Repo, entry.Name); exists(path) && !emptyFolder(path) {
			return "", wire.Errorf(wire.CodeNameInUse, "%s exists already; give the race another name", path)
		}
	}
	if commit = cmp.Or(commit, g.Commit(ctx, cmp.Or(base, "HEAD"))); commit == "" {
		return "", noBase(source, base)
	}
	return commit, nil
}

// MadeBy reports whether the command with this id made the worktree at path.
func MadeBy(path, id string) bool {
	return id != "" && readOrigin(workspace.GitDir(path)).Claim.ID == id
}
