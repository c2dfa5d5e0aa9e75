package git

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	originVersion = 1
	originFile    = "orca-ctl.json"
	// sessionsFolder has an empty file for each session that was started in a worktree.
	sessionsFolder = "orca-ctl.sessions"
)

// origin records how a worktree was created. It is stored among the worktree's git files, so it follows a move, and is
// deleted when git removes the worktree.
type origin struct {
	Version int            `json:"version"`
	Claim   registry.Claim `json:"claim"`
	Created time.Time      `json:"created"`
	// Base is the commit that it began at, and BaseName the branch that was there.
	Base     string `json:"base"`
	BaseName string `json:"baseName,omitempty"`
	// Branch is set if the branch was made for it.
	Branch string `json:"branch,omitempty"`
	// Setup is the command id of the latest attempt at the set-up, until one has succeeded.
	Setup string `json:"setup,omitempty"`
	// SetupSession is the id of the session that succeeded.
	SetupSession string `json:"setupSession,omitempty"`
}

// readOrigin returns the zero origin for a worktree that was made some other way.
func readOrigin(gitDir string) (o origin) {
	if gitDir != "" {
		content, _ := os.ReadFile(filepath.Join(gitDir, originFile))
		_ = json.Unmarshal(content, &o)
	}
	return o
}

// write replaces the file, whole or not at all.
func (o origin) write(gitDir string) error {
	path := filepath.Join(gitDir, originFile)
	if o.Version > originVersion {
		return wire.Errorf(wire.CodeNewerFormat, "%s was written by a newer orca-ctl; upgrade this one", path)
	}
	content, err := wire.Marshal(o)
	if err != nil {
		return err
	}
	return disk.Replace(path, content, 0o600)
}

// Hosted reports whether a session was started in the worktree with this git folder, wherever that is now.
func Hosted(gitDir, session string) bool {
	return gitDir != "" && exists(filepath.Join(gitDir, sessionsFolder, session))
}
