package disk

import (
	"errors"
	"io/fs"
	"os"
)

// WriteFile is os.WriteFile, and returns once the content is on the disk.
func WriteFile(path string, content []byte, perm fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// Replace writes a file whole or not at all, also across a power cut.
func Replace(path string, content []byte, perm fs.FileMode) error {
	if err := WriteFile(path+".new", content, perm); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
