package registry

import (
	"encoding/json"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/internal/private"
	"orca-ctl.invalid/orca-ctl/wire"
)

// carryNote is a file in which a host remembers something about the workspaces that were carried to or from it.
type carryNote struct {
	Version int             `json:"version"`
	Note    json.RawMessage `json:"note"`
}

func (r Registry) carryNote(key string) string {
	return filepath.Join(string(r), "carried", hashedName(key))
}

// ReadCarryNote decodes the note with this key. It leaves note as it is if there is none, or if it is damaged.
func (r Registry) ReadCarryNote(key string, note any) error {
	var file carryNote
	content, _ := readFile(r.carryNote(key))
	if _ = json.Unmarshal(content, &file); file.Version > formatVersion {
		return newerFormat(r.carryNote(key))
	}
	_ = json.Unmarshal(file.Note, note)
	return nil
}

// WriteCarryNote replaces the note with this key, durably.
func (r Registry) WriteCarryNote(key string, note any) error {
	content, err := wire.Marshal(note)
	if err == nil {
		content, err = wire.Marshal(carryNote{Version: formatVersion, Note: content})
	}
	if err != nil {
		return err
	}
	path := r.carryNote(key)
	if err := private.MkdirAll(filepath.Dir(path)); err != nil {
		return StorageError(err)
	}
	lock, err := r.LockRepo("note " + key)
	if err != nil {
		return err
	}
	defer lock.Close()
	return replace(path, path+".new", content)
}

// carryReceipt is the outcome of a carry. It is stored with the sessions' tombstones, and expires as they do.
type carryReceipt struct {
	carryNote
	Hash string `json:"hash"`
}

func (r Registry) carryReceipt(id string) string {
	return filepath.Join(r.removed(), "carry-"+hashedName(id))
}

// NoteCarry records the outcome of a carry, if it has a command id.
func (r Registry) NoteCarry(claim Claim, outcome any) error {
	content, err := wire.Marshal(outcome)
	if err == nil {
		content, err = wire.Marshal(carryReceipt{carryNote{formatVersion, content}, claim.Hash})
	}
	if err != nil || claim.ID == "" {
		return err
	}
	return replace(r.carryReceipt(claim.ID), r.carryReceipt(claim.ID)+".new", content)
}

// CarryReceipt reports whether this command has been carried out, and decodes its outcome.
func (r Registry) CarryReceipt(claim Claim, outcome any) (bool, error) {
	var done carryReceipt
	switch content, _ := readFile(r.carryReceipt(claim.ID)); {
	case json.Unmarshal(content, &done) != nil:
		return false, nil
	case done.Hash != claim.Hash:
		return false, Conflict(claim.ID)
	}
	return true, json.Unmarshal(done.Note, outcome)
}
