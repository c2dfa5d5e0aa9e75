package checkpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

const (
	// parallelSyncs lets the file system join the syncs of restored files.
	parallelSyncs = 32
	// maxLinkTarget is more than any system allows.
	maxLinkTarget = 64 << 10
)

// Restore says which snapshot the workspace is to return to.
type Restore struct {
	// From is a snapshot of the present, and restoring it later is the undo. To is the one to return to.
	From, To ID
	// Since, if set, is when the workspace was last as in To. Pushes after that are reported.
	Since time.Time
	// Paths, if not empty, are the only files to restore. The index and HEAD then stay as they are.
	Paths []string
}

// Restored is the outcome of a restore.
type Restored struct {
	// Files counts those that were written or deleted.
	Files int
	// Notes say, in a sentence each, what was not or cannot be taken back.
	Notes []string
}

// restorer changes a workspace from one state to another.
type restorer struct {
	*Store
	from, to *snapshot
	paths    []string
	result   Restored
	// changedFolders are the folders to sync.
	changedFolders map[string]bool
}

func (r *restorer) note(format string, args ...any) {
	r.result.Notes = append(r.result.Notes, fmt.Sprintf(format, args...))
}

func (r *restorer) notePaths(what string, paths []string) {
	if len(paths) > 0 {
		r.note("%s: %s", what, listed(paths))
	}
}

// Restore returns files, index and HEAD to a snapshot, durably. It touches only what differs between the two snapshots,
// so never a file that either one ignored or left out. After a crash or an error, the same call completes it,
// and leaves the files that were edited in between.
func (s *Store) Restore(ctx context.Context, request Restore) (*Restored, error) {
	lock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	log, from, to, err := s.readPair(request.From, request.To)
	if err != nil {
		return nil, err
	}
	r := &restorer{Store: s, from: from, to: to, paths: request.Paths}
	s.removeOwnLocks(to.Head)
	if err := cmp.Or(s.checkRoot(), s.CheckUnlocked()); err != nil {
		return nil, err
	}
	if err := errors.Join(writeSynced(s.path(restoringFile), ""), registry.SyncDir(s.dir)); err != nil {
		return nil, registry.StorageError(err)
	}
	defer os.Remove(s.path(restoringFile))
	err = r.restore(ctx, func(ctx context.Context) error {
		r.notePushes(ctx, request.Since)
		return r.restoreHead(ctx, log)
	})
	return &r.result, registry.StorageError(err)
}

// RestoreInto gives a new worktree of the same repository, whose top folder is dir, the files and index of a snapshot.
// The worktree stays on its branch, which is moved to the snapshot's commit. The store is not changed.
func (s *Store) RestoreInto(ctx context.Context, id ID, dir string) (*Restored, error) {
	log, err := s.readLog()
	if err != nil {
		return nil, err
	}
	to, err := log.snapshot(id)
	if err != nil {
		return nil, err
	}
	target := &Store{dir: s.dir, user: s.user.In(dir), limits: s.limits}
	_, from, err := target.scan(ctx, func() (*snapshot, error) { return new(snapshot), nil }, &blobWriter{format: s.format()})
	if err != nil {
		return nil, err
	}
	r := &restorer{Store: target, from: from, to: to}
	err = r.restore(ctx, func(ctx context.Context) error {
		if to.Head.Commit == "" || to.Head.Commit == from.Head.Commit || !r.provideCommit(ctx, to.Head.Commit) {
			return nil
		}
		return r.updateRef(ctx, "HEAD", to.Head.Commit, from.Head.Commit)
	})
	return &r.result, registry.StorageError(err)
}

// restore changes the files, and then the repository.
func (r *restorer) restore(ctx context.Context, restoreHead func(context.Context) error) error {
	if err := r.restoreFiles(ctx); err != nil || len(r.paths) > 0 {
		return err
	}
	if wasRepo := r.to.Head != (Head{}); !wasRepo || !r.isRepo() {
		if wasRepo {
			r.note("the folder's git repository is gone, and only the files are back")
		} else if r.isRepo() {
			r.note("the folder's git repository is newer, and stays as it is")
		}
		return nil
	}
	ctx = context.WithoutCancel(ctx) // A git that is killed leaves its locks.
	if err := r.restoreIndex(ctx); err != nil {
		return err
	}
	if err := restoreHead(ctx); err != nil {
		return err
	}
	if r.from.Head != r.to.Head && r.to.Head.Branch != "" {
		_ = registry.SyncDir(filepath.Dir(r.repoPath(r.to.Head.Branch))) // It is not there if the refs are packed.
	}
	return errors.Join(r.restoreMergeFiles(), registry.SyncDir(workspace.GitDir(r.root())))
}

func (r *restorer) restoreFiles(ctx context.Context) error {
	change := compareFiles(r.from, r.to, r.paths)
	r.result.Notes = change.leftOut.describe("not restored", r.limits)
	var deletions, edited []string
	var writes []entryPair
	nested, folders := map[string]bool{}, r.realFolders()
	for _, pair := range change.files {
		name := pair.to.path
		switch {
		case !safePath(name):
			r.notePaths("not restored (this system does not allow the name)", []string{name})
		case pair.from.file.kind.hasContent() && folders.check(path.Dir(name)) == nil && r.holdsOtherContent(pair):
			edited = append(edited, name)
		case pair.to.file.kind.hasContent():
			writes = append(writes, pair)
		case !below(name, change.newRepos):
			deletions = append(deletions, name)
		}
		for dir := range parents(name) {
			if change.repos[dir] && !change.newRepos[dir] {
				nested[dir] = true
			}
		}
	}
	r.notePaths("not restored (changed meanwhile)", edited)
	r.notePaths("these repositories are newer, and stay", slices.Sorted(maps.Keys(change.newRepos)))
	r.notePaths("only the files of these repositories are back, not their commits or index", slices.Sorted(maps.Keys(nested)))
	deletions, err := r.withoutIgnored(ctx, deletions)
	if err != nil {
		return err
	}
	r.changedFolders = map[string]bool{}
	if err := r.deleteFiles(deletions); err != nil {
		return err
	}
	return r.writeFiles(ctx, r.makeRoom(writes))
}

// withoutIgnored drops the paths that the rules of the snapshot ignored. It lacks those files though they may have existed.
func (r *restorer) withoutIgnored(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	scratch, remove, err := r.scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	folders := map[string]bool{".": true}
	var input strings.Builder
	for _, name := range paths {
		input.WriteString("./" + name + "\x00") // A leading colon would be pathspec magic.
		for dir := range parents(name) {
			folders[dir] = true
		}
	}
	var rules []entry
	for dir := range folders {
		if e := find(r.to.entries, path.Join(dir, ".gitignore")); e.file.kind == regular {
			rules = append(rules, e)
		}
	}
	err = r.readBlobs(ctx, rules, func(e entry, content io.Reader) error {
		if content == nil {
			return fmt.Errorf("the checkpoint's %s is gone", e.path)
		}
		file := filepath.Join(scratch, filepath.FromSlash(e.path))
		text, err := io.ReadAll(content)
		return errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, text, 0o600))
	})
	if err != nil {
		return nil, err
	}
	in := r.user.In(scratch).With("GIT_DIR="+cmp.Or(workspace.GitDir(r.root()), r.dir), "GIT_WORK_TREE="+scratch)
	out, err := output(ctx, in, input.String(), "check-ignore", "--no-index", "--stdin", "-z")
	// The status 1 says that none is ignored.
	if exit, _ := errors.AsType[*spawn.ExitError](err); err != nil && (exit == nil || exit.ExitCode() != 1) {
		return nil, err
	}
	ignored := map[string]bool{}
	for _, name := range fields(out) {
		ignored[strings.TrimPrefix(name, "./")] = true
	}
	return slices.DeleteFunc(paths, func(name string) bool { return ignored[name] }), nil
}

// deleteFiles also removes the folders that this leaves empty.
func (r *restorer) deleteFiles(paths []string) error {
	folders := r.realFolders()
	for _, name := range paths {
		r.result.Files++
		if folders.check(path.Dir(name)) == nil {
			if info, err := os.Lstat(r.abs(name)); err == nil && !info.IsDir() {
				if err := os.Remove(r.abs(name)); err != nil {
					return err
				}
			}
		}
		r.changedFolders[path.Dir(name)] = true
		for dir := range parents(name) {
			if folders.check(dir) == nil && os.Remove(r.abs(dir)) == nil {
				r.changedFolders[path.Dir(dir)] = true
			}
		}
	}
	return nil
}

// makeRoom makes the folders of the files to write, and returns those files. Whatever is still in a file's way is in
// neither snapshot, and so must stay.
func (r *restorer) makeRoom(writes []entryPair) (entries []entry) {
	var blocked []string
	made := map[string]bool{".": true}
	var makeFolder func(dir string) bool
	makeFolder = func(dir string) bool {
		ok, known := made[dir]
		if !known && makeFolder(path.Dir(dir)) {
			if os.Mkdir(r.abs(dir), 0o777) == nil {
				r.changedFolders[path.Dir(dir)] = true
			}
			info, err := os.Lstat(r.abs(dir))
			ok = err == nil && info.IsDir()
			made[dir] = ok
		}
		return ok
	}
	for _, write := range writes {
		if makeFolder(path.Dir(write.to.path)) && r.mayReplace(write) {
			entries = append(entries, write.to)
		} else {
			blocked = append(blocked, write.to.path)
		}
	}
	r.notePaths("not restored (something that is ignored now is in the way)", blocked)
	return entries
}

// mayReplace reports whether writing a file loses nothing.
func (r *restorer) mayReplace(write entryPair) bool {
	name := r.abs(write.to.path)
	if info, err := os.Lstat(name); err == nil && info.IsDir() {
		return removeEmpty(name)
	}
	return write.from.file.kind.hasContent() || !r.holdsOtherContent(write)
}

// holdsOtherContent reports whether there is a file at the path whose content neither snapshot has.
func (r *restorer) holdsOtherContent(pair entryPair) bool {
	name := r.abs(pair.to.path)
	now := statIn(filepath.Split(name))
	if now.kind == absent || pair.from.stamp != 0 && pair.from.stamp == now.stamp(time.Now()) {
		return false
	}
	if !now.kind.hasContent() {
		return true
	}
	content, err := readContent(name, now, now.size)
	blob := r.format().hash("blob", content)
	return err != nil || blob != pair.from.file.blob && blob != pair.to.file.blob
}

// removeEmpty removes a folder if it has nothing but folders in it.
func removeEmpty(dir string) bool {
	children, _ := os.ReadDir(dir)
	for _, child := range children {
		if !child.IsDir() || !removeEmpty(filepath.Join(dir, child.Name())) {
			return false
		}
	}
	return os.Remove(dir) == nil
}

func (r *restorer) writeFiles(ctx context.Context, entries []entry) error {
	var gone []string
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	err := r.readBlobs(ctx, entries, func(e entry, content io.Reader) error {
		if content == nil {
			gone = append(gone, e.path)
			return nil
		}
		r.result.Files++
		r.changedFolders[path.Dir(e.path)] = true
		return replaceFile(r.abs(e.path), e.file, content, &syncs)
	})
	err = errors.Join(err, syncs.Wait())
	for dir := range r.changedFolders {
		syncs.Go(func() error { _ = registry.SyncDir(r.abs(dir)); return nil }) // Some have been removed.
	}
	r.notePaths("not restored (their content is gone from the repository)", gone)
	return cmp.Or(err, syncs.Wait())
}

// scratchName is what a file is called until it is whole. Repeating a restore replaces one that a crash left.
func scratchName(name string) string {
	dir, base := filepath.Split(name)
	return fmt.Sprintf("%s.orca-ctl-%.6x", dir, sha256.Sum256([]byte(base)))
}

// replaceFile puts a file or link in place in one step. A file is first synced, which goes on in the group.
func replaceFile(name string, f file, content io.Reader, group *errgroup.Group) error {
	scratch := scratchName(name)
	_ = os.Remove(scratch)
	finish := func(err error) error {
		if err == nil {
			if runtime.GOOS == "windows" {
				_ = os.Chmod(name, 0o600) // A read-only file cannot be replaced.
			}
			err = os.Rename(scratch, name)
		}
		if err != nil {
			_ = os.Remove(scratch)
		}
		return err
	}
	if f.kind == symlink {
		target, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
		return finish(cmp.Or(err, os.Symlink(filepath.FromSlash(string(target)), scratch)))
	}
	file, err := os.OpenFile(scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, content); err != nil {
		return finish(errors.Join(err, file.Close()))
	}
	_ = file.Chmod(fs.FileMode(f.perm)) // Some file systems have no modes.
	group.Go(func() error { return finish(errors.Join(file.Sync(), file.Close())) })
	return nil
}

// safePath reports whether a path stays inside the workspace and out of any git folder, on this system.
func safePath(name string) bool {
	if !filepath.IsLocal(name) || runtime.GOOS == "windows" && strings.Contains(name, `\`) || strings.Contains(name, "\x00") {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		// Some file systems disregard case, trailing dots and spaces, or invisible characters.
		folded := strings.ToLower(strings.TrimRight(part, ". "))
		folded = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return r
		}, folded)
		if part == "" || part == "." || part == ".." || folded == ".git" || folded == "git~1" {
			return false
		}
	}
	return true
}
