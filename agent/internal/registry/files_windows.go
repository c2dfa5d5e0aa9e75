package registry

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

const (
	// inUseTimeout is how long to wait for a program, such as a virus scanner, that has a file open without sharing it.
	inUseTimeout = 2 * time.Second
	inUsePause   = 2 * time.Millisecond
)

// retryWhileInUse retries a step while its file is in use. Windows offers no way to wait for that.
func retryWhileInUse(step func() error) error {
	for deadline := time.Now().Add(inUseTimeout); ; time.Sleep(inUsePause) {
		err := step()
		inUse := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_DIR_NOT_EMPTY)
		if !inUse || time.Now().After(deadline) {
			return err
		}
	}
}

// readFile goes through os.Root, whose files can be replaced while they are open. Those of os.Open cannot.
func readFile(path string) (content []byte, err error) {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = retryWhileInUse(func() (err error) {
		content, err = root.ReadFile(filepath.Base(path))
		return err
	})
	return content, err
}

// rename goes through os.Root too, which asks for POSIX semantics: a reader finds the old file or the new.
func rename(from, to string) error {
	from, to = filepath.Clean(from), filepath.Clean(to)
	dir := filepath.Dir(to)
	for !strings.HasPrefix(from, dir+`\`) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	from, _ = filepath.Rel(dir, from)
	to, _ = filepath.Rel(dir, to)
	return retryWhileInUse(func() error { return root.Rename(from, to) })
}

// RemoveAll is os.RemoveAll, retried while another process is reading a record.
func RemoveAll(path string) error { return retryWhileInUse(func() error { return os.RemoveAll(path) }) }

// erase deletes what it can. The files that the session's holder has open are left to Sweep.
func (f Folder) erase() error {
	_ = os.RemoveAll(string(f))
	return nil
}

// Sweep deletes what is left of a removed session, once its holder has gone.
func (f Folder) Sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, inUseTimeout)
	defer cancel()
	if f.recordless() && f.Holder().AwaitVacant(ctx) == nil {
		_ = RemoveAll(string(f))
	}
}

// Sweep deletes the folders of removed sessions whose holders outlasted Folder.Sweep's timeout.
func (r Registry) Sweep() {
	// A new session's folder is made before its record, under this lock.
	lock, err := r.lock()
	if err != nil {
		return
	}
	defer lock.Close()
	files, _ := os.ReadDir(r.Sessions())
	for _, file := range files {
		if folder, err := r.Folder(file.Name()); err == nil && folder.recordless() {
			_ = folder.erase()
		}
	}
}

func (f Folder) recordless() bool {
	_, err := readFile(f.record())
	return errors.Is(err, fs.ErrNotExist)
}
