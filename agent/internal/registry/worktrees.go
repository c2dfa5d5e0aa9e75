package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/internal/private"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Change is the making or removal of a worktree. It is on disk from before the
// first step until after the last, so one whose lock is free was interrupted.
type Change struct {
	Version int `json:"version"`
	// Worktree has the state wire.WorktreeMaking or wire.WorktreeRemoving.
	Worktree wire.Workspace `json:"worktree"`
	Claim    Claim          `json:"claim"`
	// Token is unique to the change. It marks its processes and names its scratch folder.
	Token string `json:"token"`
	// Branch is deleted if the worktree goes, provided that it is still at Commit.
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`

	// Origin, Source and Copy are what a worktree is still to be given after its checkout.
	Origin json.RawMessage `json:"origin,omitempty"`
	Source string          `json:"source,omitempty"`
	Copy   []string        `json:"copy,omitempty"`

	// GitDir is the folder with the git files of a worktree that is being removed.
	GitDir string `json:"gitDir,omitempty"`
}

func (r Registry) worktrees() string { return filepath.Join(string(r), "worktrees") }

func hashedName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16]) + ".json"
}

// LockWorktree waits until nothing else makes, removes or starts a session in
// the worktree at path. A caller that needs LockRepo too takes that first.
func (r Registry) LockWorktree(path string) (*os.File, error) { return r.LockRepo("worktree " + path) }

// BeginChange records a change, durably.
func (r Registry) BeginChange(change Change) error {
	change.Version = formatVersion
	content, err := wire.Marshal(change)
	if err != nil {
		return err
	}
	if err := private.MkdirAll(r.worktrees()); err != nil {
		return StorageError(err)
	}
	path := filepath.Join(r.worktrees(), hashedName(change.Worktree.Path))
	return replace(path, path+".new", content)
}

// EndChange forgets the change to the worktree at path.
func (r Registry) EndChange(path string) error {
	if err := os.Remove(filepath.Join(r.worktrees(), hashedName(path))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Changes lists the changes that have not ended. A damaged one is left out:
// its worktree is then judged by what git shows of it.
func (r Registry) Changes() []Change {
	files, _ := os.ReadDir(r.worktrees())
	var changes []Change
	for _, file := range files {
		var change Change
		content, _ := readFile(filepath.Join(r.worktrees(), file.Name()))
		if json.Unmarshal(content, &change) == nil && file.Name() == hashedName(change.Worktree.Path) {
			changes = append(changes, change)
		}
	}
	return changes
}

// Check refuses a change that a newer version began.
func (c Change) Check() error {
	if c.Version > formatVersion {
		return newerFormat("the state of the worktree " + c.Worktree.Path)
	}
	return nil
}

// removal is the receipt for a removed worktree. It is stored with the sessions' tombstones, and expires as they do.
type removal struct {
	Version  int            `json:"version"`
	Hash     string         `json:"hash"`
	Worktree wire.Workspace `json:"worktree"`
}

func (r Registry) removal(id string) string {
	return filepath.Join(r.removed(), "worktree-"+hashedName(id))
}

// NoteRemoval records that a command has removed a worktree.
func (r Registry) NoteRemoval(claim Claim, worktree wire.Workspace) error {
	content, err := wire.Marshal(removal{Version: formatVersion, Hash: claim.Hash, Worktree: worktree})
	if err != nil || claim.ID == "" {
		return err
	}
	return replace(r.removal(claim.ID), r.removal(claim.ID)+".new", content)
}

// Removal returns the worktree that this command has removed, or nil.
func (r Registry) Removal(claim Claim) (*wire.Workspace, error) {
	var done removal
	switch content, _ := readFile(r.removal(claim.ID)); {
	case json.Unmarshal(content, &done) != nil:
		return nil, nil
	case done.Hash != claim.Hash:
		return nil, Conflict(claim.ID)
	}
	return &done.Worktree, nil
}
