//go:build unix

package upkeep

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	privacyRemedy = "run `chmod 700` on it"
	tableRemedy   = "so no session can start; mount /proc"
)

// isShared reports whether other users can access the folder. It fails if the folder cannot be written.
func isShared(dir string) (bool, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return false, err
	}
	return info.Mode().Perm()&0o077 != 0, unix.Access(dir, unix.W_OK)
}

// FreeSpace returns how many bytes the user may still write to the disk that holds dir.
func FreeSpace(dir string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}

func removeAgent(path string) error { return os.RemoveAll(path) }
