package carry

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// hasModes is false where files have no Unix permissions.
const hasModes = runtime.GOOS != "windows"

// folder reads and writes the files of a workspace. It follows no symbolic link.
type folder struct {
	*os.Root
	format string
	// folders caches whether a path is a folder that is reached through no link.
	folders map[string]bool
	hashed  map[string]hashedFile
}

type hashedFile struct {
	info  fs.FileInfo
	state wire.FileState
}

func openFolder(dir, format string) (*folder, error) {
	root, err := os.OpenRoot(dir)
	return &folder{Root: root, format: format, folders: map[string]bool{}, hashed: map[string]hashedFile{}}, err
}

func (f *folder) isFolder(name string) bool {
	if name == "." {
		return true
	}
	is, known := f.folders[name]
	if !known {
		info, _ := f.stat(name)
		is = info != nil && info.IsDir()
		f.folders[name] = is
	}
	return is
}

// stat returns nil if there is nothing at name, or if a link or a file stands in place of one of its folders.
func (f *folder) stat(name string) (fs.FileInfo, error) {
	if !f.isFolder(path.Dir(name)) {
		return nil, nil
	}
	info, err := f.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

func isFileOrLink(mode fs.FileMode) bool { return mode.IsRegular() || mode.Type() == fs.ModeSymlink }

// open returns a file's content or a link's target. It returns nil if neither is there.
func (f *folder) open(name string) (io.ReadCloser, error) {
	info, err := f.stat(name)
	switch {
	case info == nil || !isFileOrLink(info.Mode()):
		return nil, err
	case info.Mode().IsRegular():
		file, err := f.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return file, nil
	}
	target, err := f.Readlink(name)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(strings.NewReader(filepath.ToSlash(target))), nil
}

// state describes the file or link at name. It is zero if neither is there.
func (f *folder) state(name string) (state wire.FileState, err error) {
	info, err := f.stat(name)
	if info == nil || !isFileOrLink(info.Mode()) {
		return state, err
	}
	if before, ok := f.hashed[name]; ok && before.info.ModTime().Equal(info.ModTime()) && before.info.Size() == info.Size() && before.info.Mode() == info.Mode() {
		return before.state, nil
	}
	content, err := f.open(name)
	if content == nil {
		return state, err
	}
	defer content.Close()
	var reader io.Reader = content
	if state.Size, state.Link = info.Size(), !info.Mode().IsRegular(); state.Link {
		target, _ := io.ReadAll(content)
		reader, state.Size = strings.NewReader(string(target)), int64(len(target))
	} else if state.Mode = uint32(info.Mode().Perm()); !hasModes {
		state.Mode = 0o644
	}
	sum := newObjectHash(f.format, "blob", state.Size)
	if _, err := io.Copy(sum, io.LimitReader(reader, state.Size)); err != nil {
		return state, err
	}
	state.Blob = hex.EncodeToString(sum.Sum(nil))
	f.hashed[name] = hashedFile{info, state}
	return state, nil
}

// isPrefix reports whether one file holds the start of another.
func (f *folder) isPrefix(name, whole string) bool {
	start, err := f.state(name)
	content, _ := f.open(whole)
	if content == nil {
		return false
	}
	defer content.Close()
	sum := newObjectHash(f.format, "blob", start.Size)
	_, readErr := io.CopyN(sum, content, start.Size)
	return err == nil && readErr == nil && hex.EncodeToString(sum.Sum(nil)) == start.Blob
}

// newObjectHash starts the id of a git object.
func newObjectHash(format, kind string, size int64) hash.Hash {
	sum := sha256.New()
	if format == "sha1" {
		sum = sha1.New()
	}
	_, _ = fmt.Fprintf(sum, "%s %d\x00", kind, size)
	return sum
}

// sameFile compares two files as far as this system can tell them apart.
func sameFile(a, b wire.FileState) bool {
	return a.Blob == b.Blob && a.Link == b.Link && (a.Mode == b.Mode || !hasModes)
}

// walk calls visit for each file and link at or below name, and for each .git folder, which it does not enter.
func (f *folder) walk(name string, visit func(name string) error) error {
	if info, err := f.stat(name); info == nil {
		return err
	} else if !info.IsDir() || path.Base(name) == ".git" {
		if info.IsDir() || isFileOrLink(info.Mode()) {
			return visit(name)
		}
		return nil
	}
	dir, err := f.Open(name)
	if err != nil {
		return err
	}
	names, err := dir.Readdirnames(0)
	_ = dir.Close()
	for _, below := range names {
		if err == nil && below != stagingFolder {
			err = f.walk(path.Join(name, below), visit)
		}
	}
	return err
}

// makeFolder makes a folder and those above it. It fails if one of them is a link.
func (f *folder) makeFolder(name string) error {
	if f.isFolder(name) {
		return nil
	}
	if err := f.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if err := f.Mkdir(name, 0o777); err != nil {
		// Where letter case does not count, it may have been made under another spelling.
		if info, _ := f.stat(name); info == nil || !info.IsDir() {
			return err
		}
	}
	f.folders[name] = true
	return nil
}

// removeEmpty removes a folder that has only folders in it.
func (f *folder) removeEmpty(name string) {
	if dir, err := f.Open(name); err == nil {
		entries, _ := dir.ReadDir(0)
		_ = dir.Close()
		for _, entry := range entries {
			if entry.IsDir() {
				f.removeEmpty(path.Join(name, entry.Name()))
			}
		}
	}
	_ = f.Remove(name)
}
