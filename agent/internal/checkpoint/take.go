package checkpoint

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Snapshot describes a snapshot that is on disk.
type Snapshot struct {
	ID   ID
	Head Head
	// LeftOut says, in a sentence for each reason, which files it lacks.
	LeftOut []string
}

// Take stores the workspace's state. If nothing has changed since the last snapshot, it mostly returns that one. It fails
// with wire.CodeTooLarge for a workspace that is past the limits.
//
// captured, if not nil, is called if there is something to write, once the workspace has been read and may change again.
func (s *Store) Take(ctx context.Context, captured func()) (*Snapshot, error) {
	if err := s.checkRoot(); err != nil {
		return nil, err
	}
	lock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := s.create(ctx); err != nil {
		return nil, registry.StorageError(err)
	}
	var log *history
	blobs := s.newBlobWriter()
	last, next, err := s.scan(ctx, func() (_ *snapshot, err error) {
		if log, err = s.readLog(); err != nil {
			return nil, err
		}
		return log.latest()
	}, blobs)
	unchanged := err == nil && last.ID != "" && last.equal(next)
	if err == nil && !unchanged && captured != nil {
		captured()
	}
	switch err = errors.Join(err, blobs.close()); {
	case err == nil && unchanged:
		next.ID = last.ID
	case err == nil:
		err = s.commit(ctx, log, last, next)
	}
	if err != nil {
		return nil, registry.StorageError(err)
	}
	return s.describe(next), nil
}

func (s *Store) checkRoot() error {
	return CheckRoot(s.root(), environ.Home(s.user.Program.Env), s.dir)
}

// CheckRoot refuses a workspace that is gone, or whose restoring would take back logins, keys or the store in the folder dir.
func CheckRoot(root, home, dir string) error {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return wire.Errorf(wire.CodeFolderNotFound, "the folder %s is no longer on the host", root)
	}
	if holds(root, home) || holds(root, dir) {
		return wire.Errorf(wire.CodeTooLarge, "%s holds the home folder or orca-ctl's own; work in a project's folder", root)
	}
	return nil
}

func (s *snapshot) equal(other *snapshot) bool {
	return s.Head == other.Head && s.IndexStamp == other.IndexStamp && maps.EqualFunc(s.Merge, other.Merge, bytes.Equal) && slices.Equal(s.entries, other.entries)
}

// commit gives next its id, and writes what it changes since last.
func (s *Store) commit(ctx context.Context, log *history, last, next *snapshot) error {
	if commit := next.Head.Commit; commit != "" && len(commit) != 2*s.format().size {
		return errors.New("the repository's hash function has changed since the session's first checkpoint")
	}
	var changes []entry
	var blobs []string
	for before, after := range pairs(last.entries, next.entries) {
		if before != after {
			changes = append(changes, after)
		}
		if before.index != after.index || after.index != "" && before.file != after.file && strings.Contains(after.index, after.file.blob) {
			blobs = append(blobs, after.blobs()...)
		}
	}
	if err := s.keep(ctx, last.Head.Commit, next.Head.Commit, blobs); err != nil {
		return err
	}
	if err := registry.SyncDir(s.path("objects", "pack")); err != nil {
		return err
	}
	next.ID = newID()
	return s.appendRecord(log, next.header, changes)
}

func newID() ID { return ID(rand.Text()[:12]) }

func (s *Store) describe(state *snapshot) *Snapshot {
	leftOut := omissions{}
	for _, e := range state.entries {
		if e.file.kind.leftOut() {
			leftOut.add(e)
		}
	}
	return &Snapshot{ID: state.ID, Head: state.Head, LeftOut: leftOut.describe("left out", s.limits)}
}

// Describe returns a snapshot that was taken before.
func (s *Store) Describe(id ID) (*Snapshot, error) {
	log, err := s.readLog()
	if err != nil {
		return nil, err
	}
	state, err := log.snapshot(id)
	if err != nil {
		return nil, err
	}
	return s.describe(state), nil
}

// Name gives a snapshot a name, which it takes from any other. Names are exported with the snapshots.
func (s *Store) Name(name string, id ID) error {
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	log, err := s.readLog()
	if err != nil {
		return err
	}
	if _, err := log.count(id); err != nil {
		return err
	}
	return s.setMark(log, name, string(id))
}

// Named returns the snapshot that has a name, or "".
func (s *Store) Named(name string) (ID, error) {
	log, err := s.readLog()
	if err != nil {
		return "", err
	}
	return ID(log.mark(name)), nil
}

// setMark adds a record that changes nothing else to a log that has some. The caller holds the lock.
func (s *Store) setMark(log *history, name, value string) error {
	if log.mark(name) == value {
		return nil
	}
	header := log.records[len(log.records)-1].header
	header.ID, header.Time, header.Marks = newID(), time.Now().UTC(), map[string]string{name: value}
	return s.appendRecord(log, header, nil)
}
