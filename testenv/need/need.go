// Package need keeps what tests must fetch or build in one cache, and decides
// what a test does without it: skip on a developer's machine, fail under CI.
//
// It is test support, with no compatibility promise.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/lockfile"
)

// Resolved at start, so that a test which sets HOME still shares the cache.
var userCache, userCacheErr = os.UserCacheDir()

// Locked runs f while it holds the cache's lock of that name, across processes.
// f is given the path in the cache that the lock stands for.
func Locked(name string, f func(path string) error) error {
	if userCacheErr != nil {
		return userCacheErr
	}
	path := filepath.Join(userCache, "orca-ctl-testenv", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock, err := lockfile.Take(path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	return f(path)
}

// Cached returns the cache's folder of that name, which may hold slashes.
// If it is absent, fill is given an empty folder that takes its place only on
// success. One caller fills at a time.
func Cached(name string, fill func(dir string) error) (dir string, err error) {
	err = Locked(name, func(path string) error {
		dir = path
		if _, err := os.Stat(dir); err == nil {
			return nil
		}
		partial := dir + ".partial"
		if err := os.RemoveAll(partial); err != nil {
			return err
		}
		if err := os.Mkdir(partial, 0o755); err != nil {
			return err
		}
		defer os.RemoveAll(partial)
		if err := fill(partial); err != nil {
			return err
		}
		return os.Rename(partial, dir)
	})
	return dir, err
}

// CI reports whether leaving something out is a failure.
func CI() bool { return os.Getenv("CI") != "" }

// Missing ends a test that lacks what, for the reason err.
func Missing(t testing.TB, what string, err error) {
	t.Helper()
	if CI() {
		t.Fatalf("%s is required under CI: %v", what, err)
	} else {
		t.Skipf("left out: %s: %v", what, err)
	}
}

// Integration skips a test under -short, as `make check` runs them. Whatever needs
// the network, root or a real provider calls it first.
func Integration(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("not a unit test")
	}
}

// Program returns the path of an installed program, or ends the test as Missing does.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name, err)
	}
	return path
}
