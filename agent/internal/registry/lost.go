package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Lost searches the process table for runs whose records have been deleted.
func (r Registry) Lost() map[Folder]Run {
	lost := map[Folder]Run{}
	for path, held := range proc.Holders() {
		if folder, err := r.Folder(filepath.Base(path)); err == nil && string(folder) == path && folder.Deleted() {
			lost[folder] = Run{Process: held.Process, Holder: held.Holder}
		}
	}
	return lost
}

// Deleted reports whether the session's record was deleted by something other than orca-ctl.
func (f Folder) Deleted() bool {
	_, recordErr := os.Stat(f.record())
	_, tombstoneErr := os.Stat(f.tombstone())
	return errors.Is(recordErr, fs.ErrNotExist) && errors.Is(tombstoneErr, fs.ErrNotExist)
}

// JudgeLost returns the verdict of a session whose record is deleted while its process runs.
// last is what was known of it, and may be nil.
func (f Folder) JudgeLost(last *wire.Session, run Run) wire.Session {
	session := wire.Session{ID: f.ID(), Name: f.ID(), Tab: wire.Tab{Title: f.ID()}}
	if last != nil {
		session = *last
	}
	clearLiveState(&session)
	session.Verdict, session.PID, session.HolderPID, session.Pending = wire.Unverifiable, run.Process.PID, 0, []wire.Pending{}
	session.Evidence = fmt.Sprintf("its files in %s have been deleted, but pid %d still runs", f.Registry(), run.Process.PID)
	return session
}

// ForgetLost keeps a session that Lost finds from being found again. by is the id of the command.
func (f Folder) ForgetLost(by, name string) error {
	gone := tombstone{Version: formatVersion, RemovedBy: by}
	gone.Session.ID, gone.Session.Name = f.ID(), name
	content, err := wire.Marshal(gone)
	if err != nil {
		return err
	}
	return replace(f.tombstone(), f.tombstone()+".new", content)
}

func (f Folder) tombstone() string { return filepath.Join(f.Registry().removed(), f.ID()+".json") }
