package terminal

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// format is the version of the whole folder.
	format     = 1
	recordFile = "terminal.json"
	// screenFile holds the output that draws a finished run's last screen.
	screenFile = "screen"
)

// record describes the last run.
type record struct {
	Version int       `json:"version"`
	Size    wire.Size `json:"size"`
	// Start and End are the offsets of the run's output.
	Start uint64 `json:"start"`
	End   uint64 `json:"end"`
	// Running is set during a run. If the holder is gone, it means that End is not known.
	Running bool `json:"running,omitempty"`
}

func (r *record) load(dir string) error {
	data, err := os.ReadFile(filepath.Join(dir, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, r)
	if r.Version > format {
		return wire.Errorf(wire.CodeNewerFormat, "the terminal history in %s has format %d, and this agent reads up to %d; upgrade orca-ctl", dir, r.Version, format)
	}
	if err != nil {
		*r = record{Running: true} // It is not synced, so a crash can leave it empty.
	}
	return nil
}

// save ignores errors, since a terminal works without a disk. If the record could not be replaced, the next holder
// assumes a crash.
func (r *record) save(dir string, painted []byte) {
	_ = os.Mkdir(dir, 0o700) // Do not create its parents, which would bring back part of a deleted session.
	if path := filepath.Join(dir, screenFile); painted == nil || os.WriteFile(path, painted, 0o600) != nil {
		_ = os.Remove(path)
	}
	data, _ := json.Marshal(r)
	if path := filepath.Join(dir, recordFile); os.WriteFile(path+".new", data, 0o600) == nil {
		_ = os.Rename(path+".new", path)
	}
}

func (r *record) lastScreen(dir string) ([]byte, bool) {
	painted, err := os.ReadFile(filepath.Join(dir, screenFile))
	return painted, err == nil && len(painted) > 0 && !r.Running
}
