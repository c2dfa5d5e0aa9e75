package lockfile

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// retryPause is the time between tries, since Windows has no wait for a file to come free.
const retryPause = 5 * time.Millisecond

// Take waits for the lock.
func Take(path string) (*os.File, error) {
	for {
		if file, err := Try(path); !errors.Is(err, ErrHeld) {
			return file, err
		}
		time.Sleep(retryPause)
	}
}

// Try takes the lock, or fails at once with ErrHeld.
func Try(path string) (*os.File, error) {
	return open(path, windows.GENERIC_READ|windows.GENERIC_WRITE)
}

// Held reports whether a process has the lock. Concurrent calls do not affect each other.
func Held(path string) bool {
	file, err := open(path, windows.GENERIC_READ)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, ErrHeld)
}

// open opens the file and denies other writers. Unlike a LockFileEx lock, this passes to a child that inherits the
// handle.
func open(path string, access uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, access, windows.FILE_SHARE_READ, nil, windows.OPEN_ALWAYS, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, ErrHeld
	} else if err != nil {
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
