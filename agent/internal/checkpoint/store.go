// Package checkpoint keeps snapshots of a workspace: its tracked and new files, byte for byte, its index and its HEAD.
//
// A store is a private folder, and taking a snapshot only reads the user's repository. No hook, filter or file system
// monitor runs, since files are read and written here and not by git.
//
//	log       what each snapshot changed since the one before
//	objects/  git packs with the content that the repository did not have at first
//	pinned/   hard links to the objects that it did have, so that they outlast `git gc`
//
// A snapshot's objects are on disk before its record, and a record is whole or ignored. Any number of processes may
// use one store. None may be a holder, which reaps its children and so cannot run git.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/private"
	"orca-ctl.invalid/orca-ctl/wire"
)

// limits bound what a store keeps and what it costs.
type limits struct {
	// store is the most that the store's own objects take. Past it, changed files are left out.
	store int64
	// file is the largest file that is copied.
	file int64
	// pinned is the largest repository whose objects are linked. Once git has repacked it, the links alone hold that space.
	pinned int64
	// newFiles is the most untracked files that a repository may have.
	newFiles int
	// folderFiles and folderBytes bound a plain folder. The first also bounds the nested repositories, together.
	folderFiles int
	folderBytes int64
}

// The values of the limits, which only tests change.
const (
	maxStore       = 2 << 30
	maxFile        = 32 << 20
	maxPinned      = 2 << 30
	maxNewFiles    = 100_000
	maxFolderFiles = 20_000
	maxFolderBytes = 512 << 20
)

var defaultLimits = limits{store: maxStore, file: maxFile, pinned: maxPinned, newFiles: maxNewFiles, folderFiles: maxFolderFiles, folderBytes: maxFolderBytes}

// folderListTimeout is how long git may take to list a plain folder before that counts as too large.
const folderListTimeout = 10 * time.Second

// ID names a snapshot in its store, and in the stores that import it.
type ID string

// Store holds the snapshots of one workspace.
type Store struct {
	dir string
	// user is git in the workspace's top folder.
	user   git.Git
	limits limits
}

// Open returns the store in the folder dir, which the first snapshot makes. in.Dir is the workspace's top folder: see Root.
// Diff and Export work also after the workspace has been removed.
func Open(dir string, in git.Git) *Store {
	in.Program.Env = environ.Unset(in.Program.Env, "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE",
		"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")
	in = in.Configured("core.fsmonitor=", "core.hooksPath="+os.DevNull, "pack.writeReverseIndex=false")
	return &Store{dir: dir, user: in, limits: defaultLimits}
}

// Last returns what Export returns for this store.
func (s *Store) Last() (ID, error) {
	log, err := s.readLog()
	if err != nil || len(log.records) == 0 {
		return "", err
	}
	return log.records[len(log.records)-1].ID, nil
}

// Root is the folder that a session's snapshots cover: its git worktree, or else its own folder. A repository that
// holds the whole home folder, as one of dotfiles does, does not count.
func Root(session *wire.Session, home string) string {
	if w := session.Workspace; w != nil && w.Kind == wire.WorkspaceGit && !holds(w.Path, home) {
		return w.Path
	}
	return session.Cwd
}

func holds(dir, path string) bool {
	return path != "" && workspace.Within(workspace.Canonical(path), workspace.Canonical(dir))
}

func (s *Store) root() string { return s.user.Dir }

// abs is where a snapshot's path lies in the workspace.
func (s *Store) abs(path string) string { return filepath.Join(s.root(), filepath.FromSlash(path)) }

func (s *Store) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

// isRepo reports whether the workspace is a git worktree now.
func (s *Store) isRepo() bool { return workspace.GitDir(s.root()) != "" }

// repoPath is a path in the git folder that the repository's worktrees share.
func (s *Store) repoPath(name string) string {
	return filepath.Join(workspace.CommonDir(s.root()), name)
}

// own is git on the store, and on the objects in the folders borrowed. It has none of the repository's settings, so it
// never fetches what a partial clone lacks.
func (s *Store) own(borrowed ...string) git.Git {
	var alternates []string
	for _, dir := range borrowed {
		if _, err := os.Stat(dir); err == nil {
			alternates = append(alternates, `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(dir)+`"`)
		}
	}
	return s.user.In(s.dir).With("GIT_DIR="+s.dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(alternates, string(os.PathListSeparator)))
}

// kept is git on the objects that the user's `git gc` cannot take away.
func (s *Store) kept() git.Git { return s.own(s.path("pinned")) }

// all is git on the objects of the store, of the repository, and in the folders borrowed.
func (s *Store) all(borrowed ...string) git.Git {
	borrowed = append(borrowed, s.path("pinned"))
	if !s.isRepo() {
		return s.own(borrowed...)
	}
	return s.own(append(borrowed, s.repoPath("objects"))...).With("GIT_SHALLOW_FILE=" + s.repoPath("shallow"))
}

// repoOnly is git on the repository's objects alone.
func (s *Store) repoOnly() git.Git {
	return s.own().With("GIT_OBJECT_DIRECTORY="+s.repoPath("objects"), "GIT_SHALLOW_FILE="+s.repoPath("shallow"))
}

// lock waits until no other process changes the store. It makes the store's folder, but not the session's around it.
func (s *Store) lock() (*os.File, error) {
	if _, err := os.Stat(filepath.Dir(s.dir)); err != nil {
		return nil, err
	}
	if err := private.MkdirAll(s.dir); err != nil {
		return nil, registry.StorageError(err)
	}
	return lockfile.Take(s.path("lock"))
}

// create makes the store a bare repository with the workspace's hash function, unless it is one.
func (s *Store) create(ctx context.Context) error {
	if _, err := os.Stat(s.path("config")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	config := "[core]\n\tbare = true\n"
	if s.isRepo() {
		format, err := output(ctx, s.user, "", "rev-parse", "--show-object-format")
		if err != nil {
			return err
		}
		if format == "sha256" {
			config += "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
		}
	}
	err := errors.Join(os.MkdirAll(s.path("objects", "pack"), 0o700), os.MkdirAll(s.path("refs"), 0o700), registry.SyncDir(s.path("objects")),
		writeSynced(s.path("HEAD"), "ref: refs/heads/none\n"))
	if err != nil {
		return err
	}
	// The config comes last, since it says that the store is whole.
	return errors.Join(disk.Replace(s.path("config"), []byte(config), 0o600), registry.SyncDir(s.dir), registry.SyncDir(filepath.Dir(s.dir)))
}

func writeSynced(path, content string) error { return disk.WriteFile(path, []byte(content), 0o600) }

// scratch makes a folder for one operation. Those that a crash leaves are removed by Compact.
func (s *Store) scratch() (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp(s.dir, "tmp_")
	return dir, func() { _ = os.RemoveAll(dir) }, registry.StorageError(err)
}

// output runs git, and gives what it printed without the last newline.
func output(ctx context.Context, in git.Git, stdin string, args ...string) (string, error) {
	var out strings.Builder
	var input io.Reader
	if stdin != "" {
		input = strings.NewReader(stdin)
	}
	err := in.Pipe(ctx, input, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// terminated is a list as git reads it from its standard input.
func terminated(items []string, terminator string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, terminator) + terminator
}

// fields splits git's output at NULs.
func fields(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// listed names a few of the paths, for a message.
func listed(paths []string) string {
	const most = 5
	if more := len(paths) - most; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), more)
	}
	return strings.Join(paths, ", ")
}
