// Package registry is a host's state folder, the only list of its sessions.
//
//	id                     names this registry
//	sessions/ID.json       a session's Record, replaced atomically
//	sessions/ID/           its journal, terminal history, locks and socket
//	ledger/                what each session has used, also after its removal
//	repos.json             the workspaces that were added
//	worktrees/HASH.json    a worktree that is being made or removed
//	carried/HASH.json      what was last carried to or from a workspace
//	moves/ID/              what has been sent of a session that moves here
//	moves/ID.json          whether it has arrived, or never will
//	removed/ID.json        what keeps a removed session's command ids claimed
//
// Records lie side by side, and not in their folders, so that one watch sees
// them all and none of the journals' writes.
package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/endpoint"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/private"
	"orca-ctl.invalid/orca-ctl/wire"
)

const idLength = 16

// Registry is the path of a state folder.
type Registry string

// Open prepares the folder, and returns the id that names it.
func (r Registry) Open() (string, error) {
	for _, dir := range []string{r.Sessions(), r.removed()} {
		if err := private.MkdirAll(dir); err != nil {
			return "", StorageError(err)
		}
	}
	path := filepath.Join(string(r), "id")
	id, err := readFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return string(id), err
	}
	lock, err := r.lock()
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if id, err := readFile(path); err == nil {
		return string(id), nil
	}
	made := newID()
	return made, replace(path, path+".new", []byte(made))
}

// Sessions is the folder that holds the records.
func (r Registry) Sessions() string { return filepath.Join(string(r), "sessions") }

// SSHAgentLinks returns the stable paths of this machine's forwarded ssh-agent. New sessions get the first. Sessions
// that an older orca-ctl started may have the second.
func (r Registry) SSHAgentLinks() []string {
	here, _ := proc.Here() // The machine is known even where its boot is not.
	return r.sshAgentLinks(here.Machine)
}

func (r Registry) sshAgentLinks(machine proc.Machine) []string {
	link := func(name string) string {
		sum := sha256.Sum256([]byte(name))
		return filepath.Join(string(r), fmt.Sprintf("ssh-%x", sum[:2]))
	}
	if machine.Hardware == "" {
		return []string{link(machine.Hostname)}
	}
	return []string{link(machine.Hardware), link(machine.Hostname)}
}

// Contents lists all that the registry keeps in its folder.
func (r Registry) Contents() []string {
	return append(r.SSHAgentLinks(), r.Sessions(), r.removed(), r.Ledgers(), r.moves(), r.repos(), r.worktrees(), r.locks(), filepath.Join(string(r), "id"), filepath.Join(string(r), "lock"))
}

func (r Registry) removed() string { return filepath.Join(string(r), "removed") }

func (r Registry) lock() (*os.File, error) {
	lock, err := lockfile.Take(filepath.Join(string(r), "lock"))
	return lock, StorageError(err)
}

// LockRepo waits until no other change to a repository's worktrees is under way.
func (r Registry) LockRepo(path string) (*os.File, error) {
	sum := sha256.Sum256([]byte(path))
	if err := private.MkdirAll(r.locks()); err != nil {
		return nil, StorageError(err)
	}
	return lockfile.Take(filepath.Join(r.locks(), hex.EncodeToString(sum[:8])))
}

func (r Registry) locks() string { return filepath.Join(string(r), "locks") }

// Folder returns a session's folder. The id may come from the wire.
func (r Registry) Folder(id string) (Folder, error) {
	if !validID(id) {
		return "", notFound(id)
	}
	return Folder(filepath.Join(r.Sessions(), id)), nil
}

// Folders lists the sessions.
func (r Registry) Folders() ([]Folder, error) {
	files, err := os.ReadDir(r.Sessions())
	var folders []Folder
	for _, file := range files {
		if folder, ok := r.FolderOf(file.Name()); ok {
			folders = append(folders, folder)
		}
	}
	return folders, err
}

// FolderOf returns the session whose record is at path, if it is a record's.
func (r Registry) FolderOf(path string) (Folder, bool) {
	id, isRecord := strings.CutSuffix(filepath.Base(path), ".json")
	folder, err := r.Folder(id)
	return folder, isRecord && err == nil
}

// Folder is the path of one session's folder.
type Folder string

// ID is the session's id.
func (f Folder) ID() string { return filepath.Base(string(f)) }

// Journal is the path of the session's journal.
func (f Folder) Journal() string { return f.file("journal.db") }

// Terminal is the folder of the session's terminal history.
func (f Folder) Terminal() string { return f.file("terminal") }

// Holder is where the session's holder listens.
func (f Folder) Holder() endpoint.Endpoint { return endpoint.Endpoint(f.file("holder")) }

// RunLock is held by the holder whose child is the session's process.
func (f Folder) RunLock() string { return f.file("run.lock") }

func (f Folder) file(name string) string { return filepath.Join(string(f), name) }

func (f Folder) record() string { return string(f) + ".json" }

// Registry is the one that the session is in.
func (f Folder) Registry() Registry { return Registry(filepath.Dir(filepath.Dir(string(f)))) }

func newID() string { return fmt.Sprintf("%0*x", idLength, rand.Uint64()) }

func validID(id string) bool {
	return len(id) == idLength && strings.Trim(id, "0123456789abcdef") == ""
}

func notFound(id string) error {
	return wire.Remedy{Action: wire.ActionListSessions}.Errorf(wire.CodeSessionNotFound, "the host has no session %q", id)
}

// Hash fingerprints a command's payload, to tell a repeat from a conflict. A
// launch is left out: it holds secrets, and what routing decided this time.
func Hash(call wire.Call) string {
	call.Session, call.ID, call.Launch, call.Caller, call.TryNow = "", "", nil, wire.Caller{}, false
	payload, _ := wire.Marshal(call)
	sum := sha256.Sum256(payload)
	return hex.EncodeToString(sum[:])
}

// Conflict is the refusal of an id that was used for something else.
func Conflict(id string) error {
	return wire.Errorf(wire.CodeConflict, "the id %q was already used for a different command; choose a new id, or repeat that command exactly", id)
}

// StorageError adds a code and a remedy to a failed write if the disk is full.
func StorageError(err error) error {
	if wire.CodeOf(err) == wire.CodeFailed && disk.Full(err) {
		return wire.Errorf(wire.CodeDiskFull, "%v; free some space on the host, and it goes on", err)
	}
	return err
}

// replace writes content to path atomically and durably.
func replace(path, scratch string, content []byte) error {
	if err := swap(path, scratch, content); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// swap writes content to path atomically. After a crash the file has either the new content or the old.
func swap(path, scratch string, content []byte) error {
	err := disk.WriteFile(scratch, content, 0o600)
	if err == nil {
		err = rename(scratch, path)
	}
	return StorageError(err)
}

// SyncDir makes the names in a folder durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems refuse this; they keep names durable by themselves.
	_ = dir.Sync()
	return nil
}
