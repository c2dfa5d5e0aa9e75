//go:build unix

package transfer

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// needsSameInode reports whether a new file under the same name would lose something
// of the old one: its other names, its owner, or extended attributes such as an access list.
func needsSameInode(file *os.File, info fs.FileInfo) bool {
	if stat := info.Sys().(*syscall.Stat_t); stat.Nlink > 1 || int(stat.Uid) != os.Geteuid() {
		return true
	}
	names := make([]byte, 4<<10)
	n, _ := unix.Flistxattr(int(file.Fd()), names)
	return slices.ContainsFunc(strings.Split(string(names[:max(n, 0)]), "\x00"), func(name string) bool {
		// The system gives these two to every new file.
		return name != "" && name != "security.selinux" && name != "com.apple.provenance"
	})
}

func copyGroupAndMode(file *os.File, old fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if group := old.Sys().(*syscall.Stat_t).Gid; group != info.Sys().(*syscall.Stat_t).Gid {
		if err := file.Chown(-1, int(group)); err != nil {
			return err
		}
	}
	if info.Mode().Perm() == old.Mode().Perm() {
		return nil // Some file systems refuse any chmod.
	}
	return file.Chmod(old.Mode().Perm())
}
