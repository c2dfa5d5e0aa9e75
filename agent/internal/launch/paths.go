package launch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/wsl"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ErrDirDeleted is the refusal of a path that is relative to a deleted folder.
var ErrDirDeleted = wire.Errorf(wire.CodeFolderNotFound, "the current folder has been deleted; change to another, or give a full path")

// expandHome resolves a leading ~ or $HOME.
func expandHome(path, home string) string {
	for _, prefix := range []string{"~", "$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
			return home + rest
		}
	}
	return path
}

// lookPath finds a program as a shell in dir would, but not through a relative entry of the PATH.
func lookPath(program string, env []string, dir string) (string, bool) {
	if strings.Contains(filepath.ToSlash(program), "/") {
		if program = expandHome(program, environ.Home(env)); !filepath.IsAbs(program) {
			program = filepath.Join(dir, program)
		}
		return spawn.Executable(program, env)
	}
	for _, entry := range filepath.SplitList(environ.Get(env, "PATH")) {
		if path, found := spawn.Executable(filepath.Join(expandHome(entry, environ.Home(env)), program), env); found && filepath.IsAbs(path) && !wsl.OnWindows(path) {
			return path, true
		}
	}
	return "", false
}

// Path makes a path that a user named absolute, on this host. A path that is
// relative to a deleted folder gives "", which names no file.
func Path(path string, launch *wire.Launch) string {
	home := cmp.Or(environ.Home(launch.Inherit), environ.Home(os.Environ()), "/")
	if path = expandHome(path, home); !filepath.IsAbs(path) {
		if launch.DirDeleted && launch.Dir == "" {
			return ""
		}
		base := cmp.Or(launch.Dir, home)
		if path != "" && os.IsPathSeparator(path[0]) {
			base = filepath.VolumeName(base) + string(filepath.Separator) // On Windows, the top of the current drive.
		}
		path = filepath.Join(base, path)
	}
	return path
}

// Folder is Path for a folder that must exist, with its links resolved.
func Folder(path string, launch *wire.Launch) (string, error) {
	if path = Path(path, launch); path == "" {
		return "", ErrDirDeleted
	}
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", wire.Errorf(wire.CodeFolderNotFound, "the host has no folder %s; create it there, or name another", path)
	}
	if err == nil {
		var info fs.FileInfo
		if info, err = os.Stat(resolved + "/."); err == nil && !info.IsDir() {
			err = errors.New("not a directory")
		}
	}
	if err != nil {
		return "", wire.Errorf(wire.CodeFolderNotFound, "%s cannot be entered as a folder (%v); name another", path, cmp.Or(errors.Unwrap(err), err))
	}
	return resolved, nil
}
