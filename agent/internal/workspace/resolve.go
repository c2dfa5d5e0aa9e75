// Package workspace finds the workspace that a folder belongs to, and keeps the list of those that were added to a
// host.
//
// Resolving reads git's files and runs nothing, so it is quick, and works on a host without git.
package workspace

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// TicketFolder is the folder whose presence gives a workspace tickets.
	TicketFolder = ".tickets"
	// idSeparator stands between the repository's part of an id and the workspace's path.
	idSeparator = "::"
)

// Resolve returns the innermost workspace that holds dir, which has no symbolic
// links in it. folders are the plain ones that count as workspaces.
func Resolve(dir string, folders []string) (wire.Workspace, bool) {
	for ; ; dir = filepath.Dir(dir) {
		if workspace, ok := checkout(dir); ok {
			return workspace, true
		}
		if slices.Contains(folders, dir) {
			return describe(wire.WorkspaceFolder, dir, dir, ""), true
		}
		if dir == filepath.Dir(dir) {
			return wire.Workspace{}, false
		}
	}
}

// PathOf returns the path in a workspace's id.
func PathOf(id string) (string, bool) {
	_, path, ok := strings.Cut(id, idSeparator)
	return path, ok
}

func describe(kind wire.WorkspaceKind, path, repo, branch string) wire.Workspace {
	sum := fnv.New32a()
	sum.Write([]byte(repo))
	// The main worktree's tickets serve the linked ones, whose copies are only checkouts of them.
	tickets := ""
	for _, home := range []string{path, repo} {
		if isDir(filepath.Join(home, TicketFolder)) {
			tickets = home
		}
	}
	return wire.Workspace{
		Tickets: tickets,
		ID:      fmt.Sprintf("%08x%s%s", sum.Sum32(), idSeparator, path), Kind: kind,
		Path: path, DisplayName: filepath.Base(path), Repo: repo, Branch: branch,
	}
}

// checkout describes dir if it is the top of a worktree, or a bare repository.
func checkout(dir string) (wire.Workspace, bool) {
	own := GitDir(dir)
	branch, ok := headBranch(own)
	if !ok {
		return wire.Workspace{}, false
	}
	if own == dir {
		return describe(wire.WorkspaceBare, dir, dir, branch), true
	}
	repo := dir
	// Only a linked worktree has this file. A submodule is a repository of its own.
	if common, linked := pointer(own, filepath.Join(own, "commondir"), ""); linked {
		repo = mainWorktree(common)
	}
	return describe(wire.WorkspaceGit, dir, repo, branch), true
}

// headBranch returns the branch that is checked out, or "", and reports whether the git folder has a HEAD.
func headBranch(gitDir string) (string, bool) {
	head, ok := readLine(filepath.Join(gitDir, "HEAD"))
	branch, onBranch := strings.CutPrefix(head, "ref: refs/heads/")
	if !onBranch || branch == ".invalid" { // A reftable repository keeps its branch elsewhere.
		branch = ""
	}
	return branch, ok
}

// mainWorktree returns the checkout that a repository's git folder belongs to, or that folder if none is known.
func mainWorktree(common string) string {
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	// git notes a submodule's in its config.
	config, _ := readLine(filepath.Join(common, "config"))
	if _, rest, noted := strings.Cut(config, "\n\tworktree = "); noted {
		path, _, _ := strings.Cut(rest, "\n")
		if path = filepath.Join(common, strings.Trim(path, `"`)); GitDir(path) == common {
			return path
		}
	}
	return common
}

// GitDir returns the folder with the git files of the worktree or bare repository at dir, or "".
func GitDir(dir string) string {
	if dir == "" {
		return ""
	}
	dotGit := filepath.Join(dir, ".git")
	if target, ok := pointer(dir, dotGit, "gitdir: "); ok {
		return target
	}
	if isDir(dotGit) {
		return dotGit
	}
	if filepath.Base(dir) != ".git" && isDir(filepath.Join(dir, "objects")) && isDir(filepath.Join(dir, "refs")) {
		return dir
	}
	return ""
}

// CommonDir returns the folder with the git files that all worktrees of dir's repository share.
func CommonDir(dir string) string {
	own := GitDir(dir)
	if common, linked := pointer(own, filepath.Join(own, "commondir"), ""); linked {
		return common
	}
	return own
}

// Worktrees returns a repository's own workspace, and those of its linked worktrees.
func Worktrees(repo wire.Workspace) []wire.Workspace {
	all := []wire.Workspace{repo}
	if repo.Kind == wire.WorkspaceFolder {
		return all
	}
	for _, link := range Links(repo.Path) {
		if found, ok := checkout(link.Path); ok && link.Intact() {
			all = append(all, found)
		}
	}
	return all
}

// pointer reads a file of git's that names a path, which may be relative to base.
func pointer(base, file, prefix string) (string, bool) {
	line, _ := readLine(file)
	target, ok := strings.CutPrefix(line, prefix)
	if !ok || target == "" {
		return "", false
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(base, target)
	}
	target, err := filepath.EvalSymlinks(target)
	return target, err == nil
}

func readLine(path string) (string, bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	content, err := os.ReadFile(path)
	return strings.TrimRight(string(content), "\r\n"), err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
