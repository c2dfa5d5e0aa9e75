// Package statefile keeps a small JSON file that several processes change. A
// reader never sees half of a change, and a later format is never overwritten.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/partialjson"
	"orca-ctl.invalid/orca-ctl/wire"
)

// File holds a T.
type File[T any] struct {
	Path    string
	Version int
}

type envelope[T any] struct {
	Version int `json:"version"`
	State   T   `json:"state"`
}

// ErrDamaged says that a file could not be understood. The next Change sets it aside.
var ErrDamaged = errors.New("damaged")

// Read returns the zero T if there is no file, and with ErrDamaged what can be read.
func (f File[T]) Read() (T, error) {
	var none T
	text, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	var stored envelope[T]
	switch err := partialjson.Unmarshal(text, &stored); {
	case stored.Version > f.Version:
		return none, wire.Errorf(wire.CodeNewerFormat, "%s is from a newer orca-ctl and is left alone; upgrade this one", f.Path)
	case err != nil || stored.Version < 1:
		return stored.State, fmt.Errorf("%s is %w, and is kept as %s.damaged", f.Path, ErrDamaged, filepath.Base(f.Path))
	}
	return stored.State, nil
}

// Change applies change to the file as it is now.
func (f File[T]) Change(change func(*T)) error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return err
	}
	lock, err := lockfile.Take(f.Path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	state, err := f.Read()
	if errors.Is(err, ErrDamaged) {
		err = os.Rename(f.Path, f.Path+".damaged")
	}
	if err != nil {
		return err
	}
	change(&state)
	text, err := json.Marshal(envelope[T]{f.Version, state})
	if err != nil {
		return err
	}
	return replace(f.Path, text)
}
