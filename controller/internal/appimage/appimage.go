// Package appimage keeps what outlives a command free of the AppImage that it
// ran from, whose files vanish when the command ends.
package appimage

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/internal/environ"
)

// headSize covers the build id, which the linker puts in a program's first page.
const headSize = 4096

// Clean returns env without an AppImage's variables and without the paths under
// its mount. That may be another program's, such as the user's terminal.
func Clean(env []string) []string {
	mount := mountOf(env)
	if mount == "" {
		return env
	}
	clean := make([]string, 0, len(env))
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if slices.Contains([]string{"APPDIR", "APPIMAGE", "ARGV0", "OWD"}, name) || strings.HasPrefix(name, "APPIMAGE_") {
			continue
		}
		if !mentions(value, mount) {
			clean = append(clean, pair)
			continue
		}
		// An empty entry, left by "$APPDIR/lib:$UNSET", would mean the current folder.
		rest := slices.DeleteFunc(strings.Split(value, ":"), func(entry string) bool { return entry == "" || mentions(entry, mount) })
		if len(rest) > 0 {
			clean = append(clean, name+"="+strings.Join(rest, ":"))
		}
	}
	return clean
}

// Program returns what to start the background controller from. For an executable
// under the mount that is a copy in the state folder, if one can be made.
// It needs env as it was before Clean.
func Program(executable string, env []string) string {
	mount := mountOf(env)
	if mount == "" {
		return executable
	}
	if real, err := filepath.EvalSymlinks(mount); err != nil || !mentions(executable, real) && !mentions(executable, mount) {
		return executable
	}
	paths, err := config.FindPaths(func(name string) string { return environ.Get(env, name) })
	if err != nil {
		return executable
	}
	copied, err := copyProgram(executable, filepath.Join(paths.State, "appimage"))
	if err != nil {
		return executable
	}
	return copied
}

// mountOf is empty outside an AppImage. APPDIR alone is a name that anybody may use.
func mountOf(env []string) string {
	mount := environ.Get(env, "APPDIR")
	if environ.Get(env, "APPIMAGE") == "" || !filepath.IsAbs(mount) {
		return ""
	}
	return strings.TrimRight(mount, "/")
}

// mentions reports whether text names the folder, or a path under it.
func mentions(text, folder string) bool {
	spaced := strings.NewReplacer(":", " ", "=", " ", ",", " ", ";", " ", `"`, " ", "'", " ")
	text, folder = " "+spaced.Replace(text)+" ", " "+spaced.Replace(folder)
	return strings.Contains(text, folder+"/") || strings.Contains(text, folder+" ")
}

// copyProgram copies the program into dir, once for each build, and removes older builds.
// The copy has the program's time, by which a client tells an older controller.
func copyProgram(program, dir string) (string, error) {
	source, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(source, 0, headSize)); err != nil {
		return "", err
	}
	path := filepath.Join(dir, fmt.Sprintf("orca-ctl-%x", hash.Sum(nil)[:8]))
	if kept, err := os.Stat(path); err == nil && kept.Size() == info.Size() {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	others, _ := os.ReadDir(dir)
	for _, other := range others {
		if old, err := other.Info(); err == nil && old.ModTime().Before(info.ModTime()) {
			_ = os.Remove(filepath.Join(dir, other.Name()))
		}
	}
	temp, err := os.CreateTemp(dir, ".part-")
	if err != nil {
		return "", err
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, source)
	if err := errors.Join(err, temp.Chmod(0o700), temp.Sync(), temp.Close(), os.Chtimes(temp.Name(), info.ModTime(), info.ModTime())); err != nil {
		return "", err
	}
	return path, os.Rename(temp.Name(), path)
}
