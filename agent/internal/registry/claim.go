package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// claimTTL is how long a removed session's command ids stay reserved.
	claimTTL = 30 * 24 * time.Hour
	// maxSessions bounds the sessions of one host, ended ones included.
	maxSessions = 5000
)

// Claimed returns the folder of the session that this start command made, or ""
// if there is none. A claim without a hash matches by its id alone.
func (r Registry) Claimed(claim Claim) (Folder, error) {
	records, err := r.records(false) // A session's claim never changes.
	if err != nil {
		return "", err
	}
	return r.claimed(claim, records)
}

func (r Registry) claimed(claim Claim, records []*Record) (Folder, error) {
	for _, record := range records {
		if record.Claim.ID == claim.ID {
			if claim.Hash != "" && record.Claim.Hash != claim.Hash {
				return "", Conflict(claim.ID)
			}
			return r.Folder(record.Session.ID)
		}
	}
	for _, gone := range r.tombstones() {
		if gone.Claim.ID == claim.ID {
			return "", wire.Errorf(wire.CodeConflict, "the id %q already started %s, which has since been removed; choose a new id", claim.ID, gone.Session.Name)
		}
	}
	return "", nil
}

// Create atomically claims the record's command id, name and adopted conversation, and gives it an id and a tab. If the
// same command already has a session, or the workspace already has an Orchestrator, that one's folder is returned. An
// unnamed session is named stem-N.
func (r Registry) Create(record *Record, stem string) (Folder, error) {
	lock, err := r.lock()
	if err != nil {
		return "", err
	}
	defer lock.Close()
	records, err := r.Records()
	if err != nil {
		return "", err
	}
	if folder, err := r.claimed(record.Claim, records); folder != "" || err != nil {
		return folder, err
	}
	for _, other := range records {
		if record.Session.Role == wire.Orchestrator && other.Orchestrates(record.Session.Workspace) {
			return r.Folder(other.Session.ID)
		}
	}
	if err := assignIdentity(&record.Session, stem, records); err != nil {
		return "", err
	}
	folder := Folder(filepath.Join(r.Sessions(), record.Session.ID))
	if err := os.Mkdir(string(folder), 0o700); err != nil {
		return "", StorageError(err)
	}
	crash.At(crash.StartFolderMade)
	if err := folder.Write(record); err != nil {
		return "", errors.Join(err, os.RemoveAll(string(folder)))
	}
	return folder, nil
}

// assignIdentity checks a new session against the others, and gives it its id, name and tab.
func assignIdentity(session *wire.Session, stem string, others []*Record) error {
	if len(others) >= maxSessions {
		return wire.Remedy{Action: wire.ActionRemove}.Errorf(wire.CodeTooLarge, "the host has %d sessions, which is the limit", len(others))
	}
	taken := map[string]bool{}
	for _, other := range others {
		taken[other.Session.Name] = true
		session.Tab.Order = max(session.Tab.Order, other.Session.Tab.Order)
		if session.Conversation != "" && other.Session.Conversation == session.Conversation {
			if err := other.Session.MovedError(); err != nil {
				return wire.Errorf(wire.CodeConversationInUse, "that conversation belongs to a session: %v", err)
			}
			return wire.Errorf(wire.CodeConversationInUse, "that conversation belongs to the session %s; attach, resume or fork that one", other.Session.Name)
		}
	}
	if taken[session.Name] {
		return wire.Remedy{Action: wire.ActionRemove, Session: session.Name}.Errorf(wire.CodeNameInUse, "the name %s is in use on this host; choose another", session.Name)
	}
	for n := 1; session.Name == "" || taken[session.Name]; n++ {
		session.Name = fmt.Sprintf("%s-%d", stem, n)
	}
	session.ID = newID()
	session.Tab = wire.Tab{Title: cmp.Or(session.Tab.Title, session.Name), Order: session.Tab.Order + 1}
	session.Created = time.Now().UTC()
	session.Updated = session.Created
	return nil
}

// tombstone is what is kept of a removed session. Its fields have the same names as a Record's, so a record that was
// only renamed reads as a tombstone.
type tombstone struct {
	Version int   `json:"version"`
	Claim   Claim `json:"claim"`
	Session struct {
		ID   string `json:"id"`
		Name string `json:"name"`
		// These let an adoption warn of a conversation that goes on elsewhere.
		Conversation string         `json:"conversation,omitempty"`
		Move         *wire.Move     `json:"move,omitempty"`
		MovedTo      *wire.Location `json:"movedTo,omitempty"`
	} `json:"session"`
	RemovedBy string `json:"removedBy"`
}

// Remove deletes a session, and keeps its command ids claimed. by is the id of the command that removes it.
func (f Folder) Remove(by string) error {
	// A rename needs no space, so a full disk can be cleared this way.
	if err := rename(f.record(), f.tombstone()); err != nil {
		return err
	}
	if err := f.erase(); err != nil {
		return err
	}
	return f.NoteRemoval(by)
}

// NoteRemoval is the last step of Remove, and the only one that needs room on the disk.
func (f Folder) NoteRemoval(by string) error {
	path := f.tombstone()
	gone := readTombstone(path)
	gone.Version, gone.RemovedBy = formatVersion, by
	content, err := wire.Marshal(gone)
	if err != nil {
		return err
	}
	return replace(path, path+".new", content)
}

// Discard deletes a session that never ran, and frees its command id.
func (f Folder) Discard() error {
	if err := os.Remove(f.record()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return f.erase()
}

// RemovedBy returns the session that the command with this id removed, if it did.
func (r Registry) RemovedBy(id string) (*wire.Session, bool) {
	all := r.tombstones()
	at := slices.IndexFunc(all, func(gone tombstone) bool { return gone.RemovedBy == id })
	if at < 0 {
		return nil, false
	}
	gone := all[at].Session
	return &wire.Session{ID: gone.ID, Name: gone.Name, Verdict: wire.Unverifiable, Evidence: "it has been removed", Pending: []wire.Pending{}}, true
}

// tombstones lists the tombstones that have not expired, and deletes the others.
func (r Registry) tombstones() []tombstone {
	files, _ := os.ReadDir(r.removed())
	var all []tombstone
	for _, file := range files {
		path := filepath.Join(r.removed(), file.Name())
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > claimTTL {
			_ = os.Remove(path)
			continue
		}
		all = append(all, readTombstone(path))
	}
	return all
}

// readTombstone returns what can be read. The tombstone of a damaged record claims nothing.
func readTombstone(path string) tombstone {
	var gone tombstone
	content, _ := readFile(path)
	_ = json.Unmarshal(content, &gone)
	return gone
}
