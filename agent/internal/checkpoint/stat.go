package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// stat is what the file system says of a path. Its kind is absent for a folder, and unreadable for a device or pipe.
type stat struct {
	kind              kind
	isDir             bool
	perm              uint16
	size              int64
	modified, changed int64
	inode             uint64
}

// stamp gives entry.stamp. It is zero for a file so new at the time now that another write could leave its times as they are.
func (s stat) stamp(now time.Time) uint64 {
	tick := 20 * time.Millisecond
	if s.modified%int64(time.Second) == 0 && s.changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	// Any write sets the time of change, where there is one. The other can be set at will, also to the future.
	last := s.changed
	if last == 0 {
		last = s.modified
	}
	if last > now.Add(-tick).UnixNano() {
		return 0
	}
	var hash uint64
	for _, field := range [...]uint64{uint64(s.size), uint64(s.modified), uint64(s.changed), s.inode, uint64(s.perm)} {
		hash = (hash ^ field) * 0x9e3779b97f4a7c15
		hash ^= hash >> 32
	}
	return hash | 1
}

// failedStat is the stat of a path that could not be examined.
func failedStat(err error) stat {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return stat{}
	}
	return stat{kind: unreadable}
}

// statAll examines the entries' paths, which are sorted. A path behind a symbolic link is absent, as it is for git.
func (s *Store) statAll(entries []entry) []stat {
	stats := make([]stat, len(entries))
	share := max(len(entries)/min(runtime.GOMAXPROCS(0), 8)+1, 500)
	var workers sync.WaitGroup
	for start := 0; start < len(entries); start += share {
		workers.Go(func() {
			end := min(start+share, len(entries))
			s.statRange(entries[start:end], stats[start:end])
		})
	}
	workers.Wait()
	return stats
}

func (s *Store) statRange(entries []entry, stats []stat) {
	folders := s.realFolders()
	for i := 0; i < len(entries); {
		dir, _ := path.Split(entries[i].path)
		var open folder
		err := folders.check(path.Clean(dir))
		if err == nil {
			open, err = openFolder(s.abs(dir))
		}
		for ; i < len(entries); i++ {
			parent, name := path.Split(entries[i].path)
			if parent != dir {
				break
			}
			if err != nil {
				stats[i] = failedStat(err)
			} else {
				stats[i] = open.stat(name)
			}
		}
		if err == nil {
			open.close()
		}
	}
}

// realFolders remembers which folders of the workspace can be reached without following a symbolic link.
type realFolders struct {
	store *Store
	known map[string]error
}

func (s *Store) realFolders() realFolders { return realFolders{s, map[string]error{}} }

func (r realFolders) check(dir string) error {
	err, known := r.known[dir]
	if known || dir == "." {
		return err
	}
	if err = r.check(path.Dir(dir)); err == nil {
		var info fs.FileInfo
		if info, err = os.Lstat(r.store.abs(dir)); err == nil && !info.IsDir() {
			err = syscall.ENOTDIR
		}
	}
	r.known[dir] = err
	return err
}

// statIn examines one file of a folder.
func statIn(dir, name string) stat {
	open, err := openFolder(dir)
	if err != nil {
		return failedStat(err)
	}
	defer open.close()
	return open.stat(name)
}
