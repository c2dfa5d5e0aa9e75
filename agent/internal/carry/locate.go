package carry

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// searchDepth reaches ~/src/github.com/owner/name, and searchFolders bounds how many folders a search lists.
	searchDepth   = 4
	searchFolders = 2000
)

// unsearched are the folders that hold no clones of the user's, or that macOS guards with a dialog.
var unsearched = []string{"node_modules", "vendor", "venv", "pkg", "Library", "AppData", "Applications", "Desktop", "Documents", "Downloads", "Movies", "Music", "Pictures"}

// locate chooses the folder that gets the work. dir is the one that the user named, if any.
func (t *target) locate(ctx context.Context, dir string) error {
	if t.plain() {
		if dir == "" {
			dir = t.rememberedPlace(func(path string) bool { return workspace.GitDir(path) == "" })
		}
		if t.path = cmp.Or(dir, t.freePath()); t.identify(t.path) == t.offer.Source {
			return t.sameFolder()
		}
		t.fresh = vacant(t.path)
		return nil
	}
	if dir == "" {
		dir = t.search(ctx)
	}
	found, inGit := workspace.Resolve(dir, nil)
	related := inGit && t.related(ctx, found.Path)
	if vacant(dir) && !related {
		return t.locateNewRepo(dir)
	}
	if !inGit || found.Path != dir && workspace.Within(t.Home, found.Path) {
		return wire.Errorf(wire.CodeNameInUse, "%s has files in it, and is no git repository; name a new folder, or a clone of this repository", dir)
	}
	if t.identify(found.Path) == t.offer.Source && t.request.Worktree == "" {
		return t.sameFolder()
	}
	// The history of a shallow clone may lie between the samples.
	if !related && (found.Path != dir || !t.empty(ctx, dir) && len(shallowCommits(dir)) == 0) {
		return cmp.Or(t.git.In(found.Path).Check(ctx), wire.Errorf(wire.CodeNameInUse, "the repository in %s shares no history with this one; name another folder", found.Path))
	}
	if below, _ := filepath.Rel(found.Path, dir); below != "." {
		t.below = filepath.ToSlash(below)
	}
	t.repo = found
	return t.locateCheckout(ctx, found)
}

func (t *target) sameFolder() error {
	return wire.Errorf(wire.CodeUsage, "that is the folder that the work is in already; name another host or folder")
}

// wantsWorktree reports whether the work belongs in a linked worktree even where the main checkout is free.
func (t *target) wantsWorktree() bool {
	return t.request.Worktree != "" || t.request.Move && t.offer.Linked && !t.pinned
}

func (t *target) locateNewRepo(dir string) error {
	t.repo = workspace.Planned(dir, dir, "")
	if t.path, t.newRepo, t.fresh = dir, true, true; t.wantsWorktree() {
		return t.locateNewWorktree()
	}
	return nil
}

// locateCheckout chooses among the worktrees of the repository that named belongs to, or plans a new one.
func (t *target) locateCheckout(ctx context.Context, named wire.Workspace) error {
	main, _ := workspace.Resolve(named.Repo, nil)
	for _, checkout := range workspace.Worktrees(main) {
		if checkout.Kind != wire.WorkspaceGit || t.branch == "" || checkout.Branch != t.branch {
			continue
		}
		if t.identify(checkout.Path) == t.offer.Source {
			return t.sameFolder()
		}
		if t.wantsWorktree() && t.empty(ctx, checkout.Path) {
			break // The branch has no commit yet, and checkOutMain takes it away from here.
		}
		if t.request.Worktree != "" && checkout.Path == checkout.Repo || t.pinned && !t.request.Move && t.request.Worktree == "" && checkout.Path != named.Path {
			return wire.Errorf(wire.CodeNameInUse, "the branch %s is checked out in %s; work there, or choose another branch", t.branch, checkout.Path)
		}
		t.path = checkout.Path
		return nil
	}
	switch bare := named.Kind == wire.WorkspaceBare; {
	case t.request.Worktree != "", t.wantsWorktree() && named.Path == named.Repo:
	case !t.request.Move && bare:
		return wire.Errorf(wire.CodeUsage, "%s is a bare repository, which has no place for files; name another folder", named.Path)
	case !t.request.Move || !bare && t.maySwitch(ctx, named):
		t.path = named.Path
		return nil
	}
	return t.locateNewWorktree()
}

// maySwitch reports whether a move may change what a checkout has checked out: it has only ever held this work.
func (t *target) maySwitch(ctx context.Context, checkout wire.Workspace) bool {
	past, _ := t.historyOf(checkout.Path, t.request)
	continues := past.from(t.offer.Source) || len(past.returning) > 0 && checkout.Branch == "" && t.branch == ""
	return (continues || t.empty(ctx, checkout.Path)) && t.CheckUnused(checkout.Path, workspace.GitDir(checkout.Path)) == nil
}

func (t *target) locateNewWorktree() error {
	head := t.offer.Snapshot.Head
	if head == "" {
		return wire.Errorf(wire.CodeFailed, "a worktree needs a commit to start from; commit first")
	}
	t.path = git.WorktreePath(t.repo.Repo, cmp.Or(t.branch, "detached-"+t.offer.Source[:8]))
	// A detached worktree is known by its path alone.
	if t.branch == "" && workspace.Linked(t.path) {
		return nil
	}
	if t.newWorktree, t.fresh = true, true; !vacant(t.path) && t.worktrees().Changing(t.path) == "" {
		return wire.Errorf(wire.CodeNameInUse, "%s exists already; move it away, or name another folder", t.path)
	}
	return nil
}

// search returns the checkout that has most of the offer's history, or else a path for a new one.
func (t *target) search(ctx context.Context) string {
	if place := t.rememberedPlace(func(path string) bool {
		return workspace.GitDir(path) != "" && (t.related(ctx, path) || t.empty(ctx, path))
	}); place != "" {
		return place
	}
	usual := filepath.Join(t.Home, t.name())
	for _, candidates := range []func() []string{
		func() []string { return slices.Concat([]string{t.request.Hint, usual}, t.Known()) },
		func() []string { return reposBelow(t.Home) },
	} {
		best, bestRank := "", len(t.offer.History)
		for _, path := range candidates() {
			found, ok := workspace.Resolve(workspace.Canonical(path), nil)
			if !ok || path == "" || found.Kind != wire.WorkspaceGit || t.identify(found.Repo) == t.offer.Repo && t.request.Worktree == "" || !t.shares(ctx, found.Path) {
				continue
			}
			if rank := slices.Index(t.offer.History, t.shared[found.Path][0]); rank < bestRank {
				best, bestRank = found.Path, rank
			}
		}
		if best != "" {
			return best
		}
	}
	return t.freePath()
}

// rememberedPlace returns where this source's work arrived before, or where it came from, if that still fits.
func (t *target) rememberedPlace(fits func(path string) bool) string {
	keys := []string{placeKey(t.offer.Source)}
	for _, ancestor := range t.offer.Lineage {
		keys = append(keys, originKey(ancestor.Source), placeKey(ancestor.Source))
	}
	for _, key := range keys {
		var path string
		if _ = t.Registry.ReadCarryNote(key, &path); exists(path) && t.identify(path) != t.offer.Source && fits(path) {
			return path
		}
	}
	return ""
}

// shares reports whether the repository at path has any of the offer's history.
func (t *target) shares(ctx context.Context, path string) bool {
	if _, asked := t.shared[path]; !asked {
		t.shared[path], _ = present(ctx, t.git.In(path), t.offer.History)
	}
	return len(t.shared[path]) > 0
}

// related reports whether a checkout has the offer's history, or has held its work before that was rewritten.
func (t *target) related(ctx context.Context, path string) bool {
	if t.shares(ctx, path) {
		return true
	}
	past, _ := t.historyOf(path, t.request)
	return len(past.replaceable) > 0
}

// empty reports whether a repository has no commit yet.
func (t *target) empty(ctx context.Context, path string) bool {
	commit, err := run(ctx, t.git.In(path), "rev-list", "--all", "--max-count=1")
	return err == nil && commit == ""
}

// reposBelow lists the checkouts in the upper levels of a folder, the shallowest first.
func reposBelow(top string) (repos []string) {
	level, budget := []string{top}, searchFolders
	for range searchDepth {
		var next []string
		for _, dir := range level[:min(len(level), budget)] {
			budget--
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				switch path := filepath.Join(dir, entry.Name()); {
				case entry.Type().IsRegular() || entry.Name()[0] == '.' || slices.Contains(unsearched, entry.Name()):
				case exists(filepath.Join(path, ".git")):
					repos = append(repos, path)
				case entry.IsDir() || dir == top:
					next = append(next, path)
				}
			}
		}
		level = next
	}
	return repos
}

// name is what a new folder is called. It is never hidden, since such folders in a home configure programs.
func (t *target) name() string {
	if name := strings.TrimLeft(t.offer.Name, ".-"); validPath(name) && !strings.Contains(name, "/") {
		return name
	}
	return "workspace"
}

// freePath returns a folder in the home that is not in use.
func (t *target) freePath() string {
	path := filepath.Join(t.Home, t.name())
	for n := 2; !vacant(path); n++ {
		path = filepath.Join(t.Home, fmt.Sprintf("%s-%d", t.name(), n))
	}
	return workspace.Canonical(path)
}

// vacant reports whether there is nothing at path, or a folder with nothing but what an interrupted carry has left.
func vacant(path string) bool {
	entries, err := os.ReadDir(path)
	if err != nil {
		return !exists(path)
	}
	return len(entries) == 0 || len(entries) == 1 && entries[0].Name() == stagingFolder
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
