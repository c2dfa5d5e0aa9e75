package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/wire"
)

const ownerWrite = 0o200

func scratchName(name string) string {
	return filepath.Join(filepath.Dir(name), fmt.Sprintf(".orca-ctl-%x", rand.Uint64()))
}

func writeLink(root *os.Root, name, target string) error {
	scratch := scratchName(name)
	err := root.Symlink(target, scratch)
	if err == nil {
		err = root.Rename(scratch, name)
	}
	if err != nil {
		_ = root.Remove(scratch)
	}
	return writeError(root, name, err)
}

// writeFile gives a file the content that fill writes, once all of it has come. A new file gets
// mode, less the umask. One that is there keeps its mode, its owner and its other names, as with scp.
func writeFile(root *os.Root, name string, mode fs.FileMode, fill func(io.Writer) error) error {
	old, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = replace(root, name, mode, nil, fill)
	case err != nil:
	case !old.Mode().IsRegular():
		return wire.Errorf(wire.CodeUnsupported, "%s is there already, and is not a plain file; name another destination", filepath.Join(root.Name(), name))
	case mode&ownerWrite == 0 && old.Mode()&ownerWrite == 0:
		// A read-only file, such as an object of git, may land on an earlier copy of itself.
		err = replace(root, name, old.Mode().Perm(), old, fill)
	default:
		err = update(root, name, old, fill)
	}
	return writeError(root, name, err)
}

// update writes a file that exists, if the user may. It prefers replace, which is atomic.
func update(root *os.Root, name string, old fs.FileInfo, fill func(io.Writer) error) error {
	file, err := root.OpenFile(name, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrPermission) {
		return err
	} else if err != nil { // A program that is running cannot be opened for writing.
		return replace(root, name, old.Mode().Perm(), old, fill)
	}
	defer file.Close()
	if !needsSameInode(file, old) {
		file.Close() // Windows renames nothing onto an open file.
		filled := false
		err := replace(root, name, old.Mode().Perm(), old, func(w io.Writer) error { filled = true; return fill(w) })
		if filled || !errors.Is(err, fs.ErrPermission) {
			return err
		}
		// The folder cannot be written, or the group cannot be given.
		if file, err = root.OpenFile(name, os.O_WRONLY, 0); err != nil {
			return err
		}
		defer file.Close()
	}
	return overwrite(root, name, file, fill)
}

// replace fills a temporary file and renames it. The file gets the group and mode of old, if that is not nil.
func replace(root *os.Root, name string, mode fs.FileMode, old fs.FileInfo, fill func(io.Writer) error) (err error) {
	scratch := scratchName(name)
	file, err := root.OpenFile(scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			file.Close()
			_ = root.Remove(scratch)
		}
	}()
	if old != nil {
		if err := copyGroupAndMode(file, old); err != nil {
			return err
		}
	}
	if err := cmp.Or(fill(file), file.Close()); err != nil {
		return err
	}
	return root.Rename(scratch, name)
}

// overwrite fills a scratch file, and then copies that into file.
func overwrite(root *os.Root, name string, file *os.File, fill func(io.Writer) error) error {
	scratch, err := root.OpenFile(scratchName(name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrPermission) {
		scratch, err = os.CreateTemp("", ".orca-ctl-")
	}
	if err != nil {
		return err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	if err := fill(scratch); err != nil {
		return err
	}
	info, err := scratch.Stat()
	if err != nil {
		return err
	}
	// Write the part past the old end first, so that a full disk fails the copy while the old content is still intact.
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, io.NewSectionReader(scratch, end, max(info.Size()-end, 0))); err != nil {
		_ = file.Truncate(end)
		return err
	}
	if _, err := io.Copy(io.NewOffsetWriter(file, 0), io.NewSectionReader(scratch, 0, end)); err != nil {
		return err
	}
	return cmp.Or(file.Truncate(info.Size()), file.Close())
}

// writeError names the file, and not its scratch file.
func writeError(root *os.Root, name string, err error) error {
	if _, coded := errors.AsType[*wire.Error](err); err == nil || coded {
		return err
	}
	path, cause := filepath.Join(root.Name(), name), cmp.Or(errors.Unwrap(err), err)
	if disk.Full(cause) {
		return wire.Errorf(wire.CodeDiskFull, "write %s: %v; free some space there, and copy it again", path, cause)
	}
	return fmt.Errorf("write %s: %w", path, cause)
}
