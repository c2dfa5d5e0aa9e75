package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxNamed is how many files or commits a refusal names under one heading, and how many headings it has.
	maxNamed = 10
	// remoteTimeout bounds the question to a nested repository's remote.
	remoteTimeout = 15 * time.Second
)

// operations are the files by which git remembers a command that is not finished.
var operations = [][2]string{
	{"rebase-merge", "a rebase"}, {"rebase-apply", "a rebase or git am"}, {"MERGE_HEAD", "a merge"}, {"MERGE_AUTOSTASH", "a merge's autostash"},
	{"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"}, {"sequencer", "a series of picks or reverts"},
}

// workScan finds the work that only a worktree's folder and git folder hold. What cannot be checked counts as work.
type workScan struct {
	git          Git
	worktree     wire.Workspace
	gitDir       string
	keepBranch   bool
	findings     []string
	checked      map[string]bool
	restoreModes []func()
}

// unsavedWork describes what removing a worktree would lose, or gives "".
// The worktree may lack its git folder, or its own folder.
func (g Git) unsavedWork(ctx context.Context, worktree wire.Workspace, gitDir string, hasFolder, keepBranch bool) string {
	s := workScan{git: g, worktree: worktree, gitDir: gitDir, keepBranch: keepBranch, checked: map[string]bool{}}
	defer func() {
		for _, restore := range slices.Backward(s.restoreModes) {
			restore()
		}
	}()
	switch {
	case gitDir == "":
		s.note(worktree.Path, "files that cannot be checked", []string{"git no longer knows this folder as a worktree"}, nil)
	case hasFolder:
		repositories := s.repositories(worktree.Path)
		for _, dir := range repositories {
			s.checkFolder(ctx, dir)
		}
		for _, dir := range repositories {
			if nested := workspace.GitDir(dir); workspace.Within(nested, worktree.Path) {
				s.checkModules(ctx, filepath.Join(nested, "modules"))
			}
		}
	default:
		s.checkStaged(ctx, worktree.Path, gitDir)
		s.checkHistory(ctx, worktree.Path, gitDir)
	}
	if gitDir != "" {
		// The repository of a submodule stays here when the submodule is taken out of the checkout.
		s.checkModules(ctx, filepath.Join(gitDir, "modules"))
	}
	return strings.Join(abridged(s.findings, "\n  "), "")
}

// note adds a finding about the repository at dir, if there are items or an error.
func (s *workScan) note(dir, heading string, items []string, err error) {
	if err != nil {
		heading, items = "cannot be checked", []string{err.Error()}
	}
	if len(items) == 0 {
		return
	}
	if dir != s.worktree.Path {
		heading = strings.TrimPrefix(dir, s.worktree.Path+string(filepath.Separator)) + ": " + heading
	}
	s.findings = append(s.findings, "\n  "+heading+":\n    "+strings.Join(abridged(items, ""), "\n    "))
}

func abridged(items []string, indent string) []string {
	if more := len(items) - maxNamed; more > 0 {
		return append(items[:maxNamed:maxNamed], fmt.Sprintf("%sand %d more", indent, more))
	}
	return items
}

// repositories lists the checkouts and bare repositories at and below root, ignored or not.
func (s *workScan) repositories(root string) []string {
	entries, err := os.ReadDir(root)
	if _, closed := os.Lstat(root + "/."); errors.Is(errors.Join(err, closed), fs.ErrPermission) {
		// Removal makes the folders that the user owns readable, so they must be checked too. It can delete nothing in
		// the others.
		info, _ := os.Lstat(root)
		if info == nil || os.Chmod(root, info.Mode()|0o500) != nil {
			return nil
		}
		s.restoreModes = append(s.restoreModes, func() { _ = os.Chmod(root, info.Mode()) })
		entries, err = os.ReadDir(root)
	}
	s.note(root, "", nil, err)
	var found []string
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	if has(".git") || has("HEAD") && has("objects") && has("refs") {
		found = append(found, root)
	}
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != ".git" {
			found = append(found, s.repositories(filepath.Join(root, entry.Name()))...)
		}
	}
	return found
}

// checkFolder checks a checkout or a bare repository.
func (s *workScan) checkFolder(ctx context.Context, dir string) {
	gitDir := workspace.GitDir(dir)
	switch {
	case gitDir == "" || gitDir != s.gitDir && !exists(filepath.Join(gitDir, "objects")) && !workspace.Linked(dir):
		return // Some caches have a dummy .git, to stop git's search.
	case gitDir == dir:
		// A bare repository that is committed, such as a test's fixture, counts as ordinary files.
		if tracked, _ := s.git.In(filepath.Dir(dir)).output(ctx, "--literal-pathspecs", "ls-files", "--", filepath.Base(dir)+"/HEAD"); tracked != "" {
			return
		}
	default:
		s.checkFiles(ctx, dir)
		if gitDir != s.gitDir && workspace.Linked(dir) && exists(filepath.Join(gitDir, "locked")) {
			s.note(dir, "a worktree", []string{"it is locked"}, nil)
		}
	}
	s.checkHistory(ctx, dir, gitDir)
}

// checkModules checks the submodules' repositories below a git folder's modules, but for those that a checkout has led to.
func (s *workScan) checkModules(ctx context.Context, dir string) {
	if exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) {
		s.checkHistory(ctx, dir, dir)
		dir = filepath.Join(dir, "modules")
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			s.checkModules(ctx, filepath.Join(dir, entry.Name()))
		}
	}
}

// willBeDeleted reports whether a path is removed with the worktree.
func (s *workScan) willBeDeleted(path string) bool {
	return workspace.Within(path, s.worktree.Path) || workspace.Within(path, s.gitDir)
}

// checkFiles finds a checkout's uncommitted files, whatever its settings and its index's flags hide.
func (s *workScan) checkFiles(ctx context.Context, dir string) {
	// In a damaged repository git must fail, and not go on to the one around it.
	index, err := s.git.In(dir).withEnv("GIT_CEILING_DIRECTORIES="+filepath.Dir(dir), "GIT_WORK_TREE="+dir).
		withConfig("core.fsmonitor=", "core.untrackedCache=false", "core.ignoreStat=false", "core.trustctime=true").readIndex(ctx, false)
	if err != nil {
		s.note(dir, "", nil, err)
		return
	}
	defer index.close()
	// The content of a submodule is checked separately.
	status, err := index.output(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty")
	changed := split(status, '\n')
	for _, name := range index.submodules {
		if path := filepath.Join(dir, name); !exists(filepath.Join(workspace.GitDir(path), "HEAD")) || workspace.GitDir(path) == "" {
			if entries, _ := os.ReadDir(path); len(entries) > 0 {
				changed = append(changed, "?? "+name+"/ (files in a submodule that is not checked out)")
			}
		}
	}
	s.note(dir, "uncommitted", changed, err)
}

// checkStaged finds what was added to the index of a worktree whose folder is gone.
func (s *workScan) checkStaged(ctx context.Context, dir, gitDir string) {
	if own := s.git.inGitDir(gitDir); exists(filepath.Join(gitDir, "index")) {
		staged, err := own.output(ctx, "diff-index", "--cached", "--name-only", "--diff-filter=d", "--ignore-submodules=none", "HEAD", "--")
		s.note(dir, "staged, in a folder that is gone", split(staged, '\n'), err)
	}
}

// inGitDir returns git for the refs and objects in a git folder, whether or not its checkout exists.
func (g Git) inGitDir(gitDir string) Git {
	return g.In(gitDir).withEnv("GIT_DIR="+gitDir, "GIT_WORK_TREE="+gitDir)
}

// checkHistory finds the commits and unfinished commands that only a git folder holds.
func (s *workScan) checkHistory(ctx context.Context, dir, gitDir string) {
	linked := exists(filepath.Join(gitDir, "commondir"))
	if s.checked[gitDir] || !linked && !s.willBeDeleted(gitDir) {
		return
	}
	s.checked[gitDir] = true
	var unfinished []string
	for _, operation := range operations {
		if exists(filepath.Join(gitDir, operation[0])) {
			unfinished = append(unfinished, operation[1])
		}
	}
	s.note(dir, "in progress", unfinished, nil)

	own := s.git.inGitDir(gitDir)
	tips := append(leftBehind(own.reflog(ctx)), "HEAD")
	if linked {
		// These refs belong to one worktree alone.
		private, err := own.output(ctx, "for-each-ref", "--format=%(objectname)", "refs/worktree", "refs/bisect", "refs/rewritten")
		branch := own.branch(ctx)
		if s.keepBranch {
			branch = ""
		}
		lost, failure := own.unsaved(ctx, gitDir, branch, true, append(tips, split(private, '\n')...)...)
		s.note(dir, "on no other branch", own.subjects(ctx, lost), errors.Join(err, failure))
		return
	}
	lost, err := s.unpushed(ctx, gitDir, tips)
	s.note(dir, "on no remote", own.subjects(ctx, lost), err)
	var outside []string
	for _, link := range workspace.LinksIn(gitDir) {
		if link.Intact() && !s.willBeDeleted(link.Path) {
			outside = append(outside, link.Path)
		}
	}
	s.note(dir, "the repository of these worktrees", outside, nil)
}

// unshared lists the commits of tips that are on no tag, no remote branch, no branch but this one, and are not reachable from kept.
func (g Git) unshared(ctx context.Context, branch string, kept []string, tips ...string) ([]string, error) {
	return g.unreachable(ctx, tips, kept, "--exclude="+branch, "--branches", "--remotes", "--tags")
}

// unpushed lists the commits that would go with a whole repository: those of its refs, its stashes and the given tips.
func (s *workScan) unpushed(ctx context.Context, gitDir string, tips []string) ([]string, error) {
	own := s.git.inGitDir(gitDir)
	refs, err := own.output(ctx, "rev-list", "--no-walk", "--exclude=refs/prefetch/*", "--all")
	if err != nil {
		return nil, err
	}
	stashes, _ := own.output(ctx, "rev-list", "--walk-reflogs", "refs/stash", "--")
	tips = slices.Concat(tips, split(refs, '\n'), split(stashes, '\n'))
	// A submodule's commit may have been fetched by its id, and so be on no remote branch.
	var kept []string
	for _, f := range lastFetch(gitDir) {
		if strings.HasPrefix(f.source, "'"+f.commit+"' of ") {
			kept = append(kept, f.commit)
		}
	}
	lost, err := own.unreachable(ctx, tips, kept, "--remotes")
	// The main checkout has its own repository for each submodule, and the commits may have been fetched into that.
	if relative, _ := filepath.Rel(s.gitDir, gitDir); len(lost) > 0 && workspace.Within(gitDir, s.gitDir) {
		if twin := filepath.Join(workspace.CommonDir(s.worktree.Repo), relative); exists(twin) {
			kept = append(kept, s.git.inGitDir(twin).reachable(ctx, lost)...)
			lost, err = own.unreachable(ctx, tips, kept, "--remotes")
		}
	}
	// Nothing in a clone says which of its tags came from the remote, and a mirror has no remote branches at all.
	if len(lost) > 0 && err == nil {
		lost, err = own.unreachable(ctx, tips, append(kept, s.remoteTips(ctx, own)...), "--remotes")
	}
	return lost, err
}

// reachable returns those of the commits that are reachable from this repository's refs.
func (g Git) reachable(ctx context.Context, commits []string) []string {
	present, _ := g.filter(ctx, joined(commits, "\n"), "rev-list", "--no-walk", "--ignore-missing", "--stdin")
	loose, err := g.unreachable(ctx, split(present, '\n'), nil, "--all")
	if err != nil {
		return nil
	}
	slices.Sort(loose)
	return slices.DeleteFunc(split(present, '\n'), func(commit string) bool {
		_, found := slices.BinarySearch(loose, commit)
		return found
	})
}

// remoteTips asks a nested repository's origin for its refs. It gives none if there is no answer.
func (s *workScan) remoteTips(ctx context.Context, own Git) (tips []string) {
	url, _ := own.output(ctx, "config", "remote.origin.url")
	if url == "" || !filepath.IsAbs(url) && !strings.Contains(url, ":") || s.willBeDeleted(workspace.Canonical(strings.TrimPrefix(url, "file://"))) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	// Run it in the user's own repository, so that no command from the nested one's config is run.
	cmd := s.git.In(s.worktree.Repo).withEnv("GIT_PROTOCOL_FROM_USER=0").Command(ctx, "-c", "protocol.file.allow=always", "ls-remote", "--", url)
	cmd.Mode = spawn.Isolated
	var refs strings.Builder
	_ = run(cmd, &refs)
	for _, line := range split(refs.String(), '\n') {
		commit, _, _ := strings.Cut(line, "\t")
		tips = append(tips, commit)
	}
	return tips
}

// subjects returns a line for each commit: its subject for those that a refusal names, and else its id.
func (g Git) subjects(ctx context.Context, commits []string) []string {
	if len(commits) == 0 {
		return nil
	}
	named := commits[:min(len(commits), maxNamed)]
	log, err := g.filter(ctx, joined(named, "\n"), "log", "--no-walk=unsorted", "--no-show-signature", "--format=%h %s", "--stdin")
	if err != nil {
		return commits
	}
	return append(split(log, '\n'), commits[len(named):]...)
}
