//go:build unix

package checkpoint

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// readFlags open a file without following a link or waiting on a pipe that has just taken its place.
const readFlags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK

// folder is an open folder. Examining its files by name saves the kernel a walk along each one's path.
type folder int

func openFolder(path string) (folder, error) {
	for {
		if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != unix.EINTR {
			return folder(fd), err
		}
	}
}

func (f folder) close() { _ = unix.Close(int(f)) }

func (f folder) stat(name string) stat {
	var raw unix.Stat_t
	if err := unix.Fstatat(int(f), name, &raw, unix.AT_SYMLINK_NOFOLLOW); err == unix.EINTR {
		return f.stat(name)
	} else if err != nil {
		return failedStat(err)
	}
	s := stat{kind: unreadable, size: raw.Size, modified: raw.Mtim.Nano(), changed: raw.Ctim.Nano(), inode: raw.Ino}
	switch raw.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		s.kind, s.perm = regular, uint16(fs.FileMode(raw.Mode).Perm())
	case unix.S_IFLNK:
		s.kind = symlink
	case unix.S_IFDIR:
		return stat{isDir: true}
	}
	return s
}
