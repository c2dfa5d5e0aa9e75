package upkeep

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/private"
)

const (
	privacyRemedy = "run `icacls FOLDER /inheritance:r /grant:r %USERNAME%:(OI)(CI)F` on it"
	tableRemedy   = "so only terminals can start, and their verdict is unverifiable"
)

// isShared reports whether other users can access the folder. It fails if the folder cannot be written, which under an
// ACL only a test write shows.
func isShared(dir string) (bool, error) {
	trial, err := os.CreateTemp(dir, "trial")
	if err != nil {
		return false, err
	}
	trial.Close()
	_ = os.Remove(trial.Name())
	return private.Shared(dir)
}

// FreeSpace returns how many bytes the user may still write to the disk that holds dir.
func FreeSpace(dir string) (free uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir + `\`)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err
}

// removeAgent moves a running agent, which cannot be deleted, to the folder for temporary files.
func removeAgent(path string) error {
	err := os.RemoveAll(path)
	if err == nil {
		return nil
	}
	away, err := os.MkdirTemp("", "orca-ctl-removed-")
	if err != nil {
		return err
	}
	return os.Rename(path, filepath.Join(away, filepath.Base(path)))
}
