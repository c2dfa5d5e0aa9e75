package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const partialCopy = ".orca-ctl-copy"

// copyFiles copies the files that match the patterns, and returns a warning for each failure. The patterns come from
// the repository, so no pattern or link may lead out of either worktree.
func copyFiles(from, to string, patterns []string) (warnings []string) {
	if len(patterns) == 0 {
		return nil
	}
	source, sourceErr := os.OpenRoot(from)
	target, targetErr := os.OpenRoot(to)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return []string{err.Error()}
	}
	defer source.Close()
	defer target.Close()
	for _, pattern := range patterns {
		matches, err := fs.Glob(source.FS(), filepath.ToSlash(filepath.Clean(pattern)))
		if _, absent := source.Lstat(pattern); len(matches) == 0 && absent == nil {
			matches = []string{pattern} // Warn about a link that is dangling or leads out of the worktree.
		}
		for _, match := range matches {
			err = errors.Join(err, fs.WalkDir(source.FS(), match, func(name string, file fs.DirEntry, err error) error {
				if err == nil && file.Name() == ".git" && file.IsDir() {
					return fs.SkipDir
				}
				if err != nil || file.IsDir() {
					return err
				}
				return copyFile(source, target, name)
			}))
		}
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("%s was not copied: %v", pattern, err))
		}
	}
	return warnings
}

// copyFile copies one file, unless git has checked out a file of that name.
func copyFile(source, target *os.Root, name string) error {
	info, err := source.Stat(name)
	if _, tracked := target.Lstat(name); err != nil || tracked == nil || !info.Mode().IsRegular() {
		return err
	}
	in, err := source.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := target.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	// The file gets its name only once it is whole, so a copy that was interrupted is made again.
	partial := filepath.Join(filepath.Dir(name), partialCopy)
	_ = target.Remove(partial)
	out, err := target.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = out.ReadFrom(in)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, target.Remove(partial))
	}
	return target.Rename(partial, name)
}
