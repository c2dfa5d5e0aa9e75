package disk

import (
	"errors"
	"io/fs"
	"os"
)

// Replace writes a file whole or not at all, also across a power cut.
func Replace(path string, content []byte, perm fs.FileMode) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
