package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// worktreeStatus is what `git status` says, by path.
type worktreeStatus struct {
	// changed are the files that a commit of everything would change.
	changed  []string
	unmerged []string
	// dirtySubmodules have changes to their tracked files.
	dirtySubmodules []string
	// nested are the untracked repositories, and the submodules with untracked files. No commit here can hold their files.
	nested []string
}

func (g Git) status(ctx context.Context) (s worktreeStatus, err error) {
	listed, err := g.output(ctx, "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames")
	for _, entry := range split(listed, 0) {
		switch kind, rest, _ := strings.Cut(entry, " "); kind {
		case "?":
			if strings.HasSuffix(rest, "/") {
				s.nested = append(s.nested, rest)
			} else {
				s.changed = append(s.changed, rest)
			}
		case "u":
			s.unmerged = append(s.unmerged, lastField(rest, 10))
		case "1":
			// The second field of a submodule is S, then C, M and U if its commit, tracked files and untracked files differ.
			staged, flags, path := !strings.HasPrefix(rest, "."), lastField(rest, 2), lastField(rest, 8)
			flags, _, _ = strings.Cut(flags, " ")
			if strings.Contains(flags, "M") {
				s.dirtySubmodules = append(s.dirtySubmodules, path)
			}
			if strings.Contains(flags, "U") {
				s.nested = append(s.nested, path)
			}
			if staged || flags != "S..U" {
				s.changed = append(s.changed, path)
			}
		}
	}
	return s, err
}

// lastField returns the last of a line's n fields, which may contain spaces.
func lastField(line string, n int) string {
	fields := strings.SplitN(line, " ", n)
	return fields[len(fields)-1]
}

// pendingCommit is the commit of a worktree's uncommitted changes, for as long as it can be undone.
type pendingCommit struct {
	git Git
	// before is empty on a branch that had no commit.
	before, after string
	// index is the worktree's own, and folder holds copies of it.
	index, folder string
}

func (p pendingCommit) made() bool { return p.after != p.before }

func (p pendingCommit) close() { _ = os.RemoveAll(p.folder) }

// commit commits all that is uncommitted. It stages in a copy of the index, which replaces the real one only once the
// hooks have passed.
func (l *Landing) commit(ctx context.Context) (p pendingCommit, err error) {
	p = pendingCommit{git: l.Git, before: l.head, after: l.head, index: filepath.Join(l.gitDir, "index")}
	if len(l.status.nested) > 0 {
		l.Warnings = append(l.Warnings, "the untracked files in these nested repositories were not landed: "+named(l.status.nested))
	}
	if l.removeTempFolders("index") { // A crash has cut an earlier commit short.
		removeStaleLocks(l.Git.Dir, l.branch)
	}
	if len(l.status.changed) == 0 {
		return p, nil
	}
	if exists(p.index + ".lock") {
		return p, indexLocked(p.index)
	}
	if p.folder, err = l.tempFolder("index"); err != nil {
		return p, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	next := filepath.Join(p.folder, "next")
	if err := errors.Join(copyIndex(p.index, next), copyIndex(p.index, filepath.Join(p.folder, "previous"))); err != nil {
		return p, err
	}
	staging := l.Git.withEnv("GIT_INDEX_FILE=" + next)
	add := []string{"add", "--all", "--", "."}
	for _, path := range l.status.nested {
		if strings.HasSuffix(path, "/") {
			add = append(add, ":(exclude,literal)"+path)
		}
	}
	if _, err := staging.output(ctx, add...); err != nil {
		return p, err
	}
	if l.head == "" || !staging.indexMatches(ctx, l.head) {
		output, err := staging.commitIndex(ctx, l.Message)
		if p.after = l.Git.Commit(ctx, "HEAD"); err != nil && !p.made() {
			return p, l.hookProblem("the commit", output)
		}
	}
	if err := installIndex(next, p.index); err != nil {
		return p, errors.Join(err, p.resetBranch(ctx))
	}
	l.head = p.after
	return p, nil
}

// tempFolder makes an empty folder among the worktree's git files.
func (l *Landing) tempFolder(kind string) (string, error) {
	return os.MkdirTemp(l.gitDir, tempPrefix+kind+"-")
}

const tempPrefix = "orca-ctl.land-"

// removeTempFolders removes those that a crash has left.
func (l *Landing) removeTempFolders(kind string) (found bool) {
	entries, _ := os.ReadDir(l.gitDir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tempPrefix+kind+"-") {
			found = true
			_ = removeTree(filepath.Join(l.gitDir, entry.Name()))
		}
	}
	return found
}

func (g Git) indexMatches(ctx context.Context, commit string) bool {
	_, err := g.output(ctx, "diff-index", "--cached", "--quiet", "--ignore-submodules=none", commit, "--")
	return err == nil
}

// commitIndex commits with the user's hooks. Lines of the message that start with # are kept.
func (g Git) commitIndex(ctx context.Context, message string) (output string, err error) {
	return g.step(ctx, message, "commit", "--quiet", "--cleanup=whitespace", "--file=-")
}

// undo puts the branch and the index back. The files stay as they are.
func (p pendingCommit) undo(ctx context.Context) error {
	if !p.made() {
		return nil
	}
	if err := p.resetBranch(ctx); err != nil {
		return err
	}
	if previous := filepath.Join(p.folder, "previous"); exists(previous) {
		return installIndex(previous, p.index)
	}
	return os.Remove(p.index)
}

func (p pendingCommit) resetBranch(ctx context.Context) error {
	args := []string{"update-ref", "-m", "reset: the landing failed", "HEAD", p.before, p.after}
	if p.before == "" {
		args = []string{"update-ref", "-d", "HEAD", p.after}
	}
	if _, err := p.git.output(ctx, args...); err != nil {
		return fmt.Errorf("the changes stay committed as %s: %w", p.after, err)
	}
	return nil
}

// installIndex moves a file into the index's place, under git's own lock.
func installIndex(from, index string) error {
	lock, err := os.OpenFile(index+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return indexLocked(index)
	}
	if err != nil {
		return err
	}
	return errors.Join(lock.Close(), os.Rename(from, index), os.Remove(index+".lock"))
}

func indexLocked(index string) error {
	return wire.Errorf(wire.CodeFailed, "another git has %s.lock; try again, or delete that file if no git runs", index)
}

// warnOfSubmodules names the submodules that the work has moved to a commit which only this worktree has.
func (l *Landing) warnOfSubmodules(ctx context.Context, since string) {
	if since == "" || !exists(filepath.Join(l.Git.Dir, ".gitmodules")) {
		return
	}
	changes, _ := l.Git.output(ctx, "diff-tree", "-r", "-z", since, l.head)
	for fields := split(changes, 0); len(fields) >= 2; fields = fields[2:] {
		// A record is the old and new mode, the old and new object, and a status.
		record, dir := strings.Fields(fields[0]), filepath.Join(l.Git.Dir, fields[1])
		if len(record) < 4 || record[1] != "160000" || !exists(filepath.Join(dir, ".git")) {
			continue
		}
		if unpushed, _ := l.Git.In(dir).unreachable(ctx, record[3:4], nil, "--remotes"); len(unpushed) > 0 {
			l.Warnings = append(l.Warnings, fmt.Sprintf("the submodule %s is now at a commit that is on none of its remotes; push it from %s", fields[1], dir))
		}
	}
}
