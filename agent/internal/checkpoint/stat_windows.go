package checkpoint

import (
	"io/fs"
	"os"
	"path/filepath"
)

const readFlags = os.O_RDONLY

type folder string

func openFolder(path string) (folder, error) { return folder(path), nil }

func (folder) close() {}

func (f folder) stat(name string) stat {
	info, err := os.Lstat(filepath.Join(string(f), name))
	if err != nil {
		return failedStat(err)
	}
	s := stat{kind: unreadable, size: info.Size(), modified: info.ModTime().UnixNano()}
	switch info.Mode().Type() {
	case 0:
		s.kind, s.perm = regular, uint16(info.Mode()&0o644)
	case fs.ModeSymlink:
		s.kind = symlink
	case fs.ModeDir:
		return stat{isDir: true}
	}
	return s
}
