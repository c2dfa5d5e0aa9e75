package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Ledgers is the folder of the usage ledgers, which outlast their sessions.
func (r Registry) Ledgers() string { return filepath.Join(string(r), "ledger") }

// Changes is the path of what the session had changed in its worktree when its last turn ended.
func (f Folder) Changes() string { return f.file("changes.json") }

// Comments is the path of the session's review comments.
func (f Folder) Comments() string { return f.file("comments.json") }

// Checkpoints is the folder of the snapshots of the session's workspace.
func (f Folder) Checkpoints() string { return f.file("checkpoints") }

// Reverts is the path of the list of changes that a review has reverted.
func (f Folder) Reverts() string { return f.file("reverts.json") }

// Versioned begins a file that Load and Store handle.
type Versioned struct {
	Version int `json:"version"`
}

func (v *Versioned) version() *int { return &v.Version }

type versioned interface{ version() *int }

// Load reads a file that Store wrote. A missing one leaves into as it is.
func Load(path string, into versioned) error {
	content, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	err = json.Unmarshal(content, into)
	if *into.version() > formatVersion {
		return newerFormat(path)
	}
	if err != nil || !intact(content) || *into.version() < 1 {
		return wire.Errorf(wire.CodeJournalDamaged, "%s is damaged; restore it from a backup, or delete it", path)
	}
	return nil
}

// Store replaces a file whole, with a version and a checksum. Several processes may store one file
// at once, and the last wins.
func Store(path string, value versioned) error {
	*value.version() = formatVersion
	content, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	scratch := fmt.Sprintf("%s.%08x.new", path, rand.Uint32())
	if err = replace(path, scratch, withSum(content[:len(content)-1])); err != nil {
		_ = os.Remove(scratch)
	}
	return err
}
