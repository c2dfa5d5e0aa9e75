package move

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/private"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Incoming is a session whose last pass has arrived.
type Incoming struct {
	// Record is its record on this host. The caller fills in the root and the workspace.
	Record        *registry.Record
	arrival       registry.Arrival
	conversations []string
}

// Unpack completes the staged folder of a session that is to run in cwd, and makes its record.
func Unpack(arrival registry.Arrival, cwd string) (*Incoming, error) {
	var old registry.Record
	content, err := os.ReadFile(filepath.Join(arrival.Files(), recordFile))
	id := arrival.Folder().ID()
	if err != nil || json.Unmarshal(content, &old) != nil || !old.Session.Leaving() || old.Session.Move.To.ID != id || old.Run == nil || old.Run.Process.PID <= 0 {
		return nil, wire.Errorf(wire.CodeBadFrame, "the session has not arrived whole")
	}
	if err := holder.CheckMovable(&old); err != nil {
		return nil, err
	}
	in := &Incoming{Record: newRecord(&old, cwd), arrival: arrival}
	departure, err := os.Open(filepath.Join(arrival.Files(), departureFile))
	if err != nil {
		return nil, err
	}
	defer departure.Close()
	staged, err := openJournal(arrival)
	if err != nil {
		return nil, err
	}
	defer staged.Close()
	if in.conversations, err = holder.ImportState(staged, departure, in.Record, old.Session.Cwd); err != nil {
		return nil, err
	}
	for _, path := range arrival.Staged().Summaries() {
		if err := copyFile(filepath.Join(arrival.Files(), sessionDir, filepath.Base(path)), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return in, nil
}

// newRecord takes from the source's record only what has a meaning here: no path, command or process.
func newRecord(old *registry.Record, cwd string) *registry.Record {
	was, move := old.Session, old.Session.Move
	record := &registry.Record{
		Session: wire.Session{
			ID: move.To.ID, Name: was.Name, Provider: was.Provider, Route: wire.Structured, Cwd: cwd, Owner: was.Owner, Env: was.Env,
			Created: was.Created, Updated: time.Now().UTC(), Move: move, MovedFrom: &move.From,
		},
		Claim:    registry.Claim{ID: "move-" + move.To.ID},
		Run:      &registry.Run{Process: proc.Identity{PID: old.Run.Process.PID}},
		Source:   old.Source,
		Untitled: old.Untitled,
		Hops:     append(old.Hops, registry.Hop{Move: *move}),
	}
	if strings.Trim(old.Commit, "0123456789abcdef") == "" {
		record.Commit = old.Commit
	}
	return record
}

// Install puts the conversation under the provider's root that the record names. It returns warnings for the user.
func (in *Incoming) Install() (warnings []string, err error) {
	session := &in.Record.Session
	from, err := carrier(session.Provider)
	if err != nil {
		return nil, err
	}
	staged, installed := filepath.Join(in.arrival.Files(), conversationDir), false
	for _, conversation := range in.conversations {
		own := conversation == session.Conversation
		// The list is made here, from the files themselves, so whatever else the source has sent stays behind.
		for _, file := range from.Files(staged, conversation) {
			path := filepath.Join(session.Root, from.Place(session.Root, session.Cwd, conversation, file.Name))
			backup, err := installFile(filepath.Join(staged, file.Name), path, own && !file.Shared)
			if err != nil {
				return nil, err
			}
			if backup != "" && strings.HasSuffix(path, ".jsonl") {
				warnings = append(warnings, fmt.Sprintf("the host's own copy of the conversation had gone another way, and is kept as %s", backup))
			}
			installed = installed || own
		}
	}
	if !installed {
		return warnings, nil
	}
	id, err := from.Reopen(session.Root, session.Cwd, session.Conversation)
	// A provider may replace a conversation in which the model has never answered.
	if session.Usage != nil || id != session.Conversation {
		in.Record.Expected = id
	}
	return warnings, err
}

// installFile copies a file to path. One that is there and is not merely an earlier state of it is never lost: it stays
// unless the new one is the session's own, and then is renamed to backup.
func installFile(staged, path string, own bool) (backup string, err error) {
	if existing, err := os.Open(path); err == nil {
		size := sizeOf(path)
		earlier := startsWith(staged, size, sum(existing, size))
		existing.Close()
		switch {
		case earlier && size == sizeOf(staged):
			// Claude deletes transcripts by their age.
			return "", os.Chtimes(path, time.Time{}, time.Now())
		case earlier:
		case !own:
			return "", nil
		default:
			backup = fmt.Sprintf("%s.%s.bak", path, time.Now().UTC().Format("20060102T150405.000"))
			if err := os.Rename(path, backup); err != nil {
				return "", err
			}
		}
	}
	return backup, copyFile(staged, path)
}

func startsWith(path string, size int64, want string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return sum(file, size) == want
}

// makeFolder makes a folder and its parents durably, and leaves one that is there as it is.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	return errors.Join(makeFolder(parent), private.MkdirAll(dir), registry.SyncDir(parent))
}

// copyFile replaces to, atomically and durably.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	dir := filepath.Dir(to)
	if err := makeFolder(dir); err != nil {
		return err
	}
	scratch, err := os.CreateTemp(dir, ".orca-ctl-*")
	if err != nil {
		return err
	}
	_, err = io.Copy(scratch, source)
	if err = errors.Join(err, scratch.Sync(), scratch.Close()); err == nil {
		err = os.Rename(scratch.Name(), to)
	}
	if err != nil {
		_ = os.Remove(scratch.Name())
		return err
	}
	return registry.SyncDir(dir)
}
