//go:build unix

package lockfile

import (
	"errors"
	"os"
	"syscall"
)

// Take waits for the lock.
func Take(path string) (*os.File, error) { return lock(path, syscall.LOCK_EX) }

// Try takes the lock, or fails at once with ErrHeld.
func Try(path string) (*os.File, error) { return lock(path, syscall.LOCK_EX|syscall.LOCK_NB) }

// Held reports whether a process has the lock. Concurrent calls do not affect each other.
func Held(path string) bool {
	file, err := lock(path, syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, ErrHeld)
}

func lock(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), how); err == nil {
		return file, nil
	}
	file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrHeld
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}
