package workspace

import (
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Link is a repository's entry for one linked worktree.
type Link struct {
	// GitDir is the folder with the worktree's own git files.
	GitDir string
	// Path is where git believes the worktree to be. It is empty if the entry does not say.
	Path string
}

// Links lists the entries of the repository that dir belongs to, whatever became of their folders.
func Links(dir string) []Link {
	common := CommonDir(dir)
	if common == "" {
		return nil
	}
	return LinksIn(common)
}

// LinksIn is Links for a repository's git folder.
func LinksIn(common string) []Link {
	entries, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	var links []Link
	for _, entry := range entries {
		if entry.IsDir() {
			links = append(links, LinkAt(filepath.Join(common, "worktrees", entry.Name())))
		}
	}
	return links
}

// LinkAt reads the entry in a linked worktree's git folder.
func LinkAt(gitDir string) Link {
	link := Link{GitDir: Canonical(gitDir)}
	if dotGit, _ := readLine(filepath.Join(gitDir, "gitdir")); dotGit != "" {
		if !filepath.IsAbs(dotGit) {
			dotGit = filepath.Join(gitDir, dotGit)
		}
		link.Path = Canonical(filepath.Dir(dotGit))
	}
	return link
}

// Intact reports whether the entry and its folder point at each other.
func (l Link) Intact() bool { return l.Path != "" && GitDir(l.Path) == l.GitDir }

// Workspace describes the worktree from its entry alone.
func (l Link) Workspace() wire.Workspace {
	branch, _ := headBranch(l.GitDir)
	return Planned(l.Path, mainWorktree(filepath.Dir(filepath.Dir(l.GitDir))), branch)
}

// Planned describes a linked worktree whose folder need not exist.
func Planned(path, repo, branch string) wire.Workspace {
	return describe(wire.WorkspaceGit, path, repo, branch)
}

// Linked reports whether dir is the top of a linked worktree.
func Linked(dir string) bool { return GitDir(dir) != CommonDir(dir) }

// RepoKey is the same path for all worktrees of dir's repository.
func RepoKey(dir string) string {
	if common := CommonDir(dir); common != "" {
		return mainWorktree(common)
	}
	return dir
}

// Canonical resolves the links in as much of an absolute path as exists.
func Canonical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Canonical(parent), filepath.Base(path))
	}
	return path
}

// Within reports whether path is dir, or lies below it.
func Within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
