// Package journal keeps one session's events and admitted commands in a bbolt file.
//
// Events are numbered from 1 without gaps. They are stored as they go on the
// wire, so replay decodes nothing, and every entry has a checksum. A reader is
// given a gap event in place of those that were trimmed or cannot be read. A
// damaged file is never repaired or replaced.
package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A journal is at guardedVersion only while its state needs that, so that a holder of formatVersion can go on with any other.
const formatVersion, guardedVersion = 1, 2

var (
	metaBucket     = []byte("meta")
	eventsBucket   = []byte("events")
	commandsBucket = []byte("commands")
	promptsBucket  = []byte("prompts")

	versionKey = []byte("version")
	stateKey   = []byte("state")
	spanKey    = []byte("span")
)

// Journal is an open journal. One goroutine commits; any number read.
type Journal struct {
	db      *bolt.DB
	path    string
	session string
	last    atomic.Uint64
	// broken, once set, is the error that made db unusable.
	broken    atomic.Pointer[error]
	recovered recoveryIndex

	// Owned by the goroutine that commits.
	span   span
	limit  int64
	pinned func(wire.Event) bool
}

// span describes the events bucket. It holds the events after Trimmed up to Last, which take Bytes, and a few earlier
// ones that are pinned.
type span struct {
	Last    uint64 `json:"last"`
	Trimmed uint64 `json:"trimmed"`
	Bytes   int64  `json:"bytes"`
}

// Create makes an empty journal, unless there is one.
func Create(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	scratch := path + ".new"
	_ = os.Remove(scratch)
	db, err := bolt.Open(scratch, 0o600, nil)
	if err != nil {
		return registry.StorageError(err)
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{metaBucket, eventsBucket, commandsBucket, promptsBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return put(tx.Bucket(metaBucket), versionKey, formatVersion)
	})
	if err = errors.Join(err, db.Close()); err == nil {
		err = os.Rename(scratch, path)
	}
	if err != nil {
		return registry.StorageError(err)
	}
	return registry.SyncDir(filepath.Dir(path))
}

// Open opens the journal of a session. If the file is damaged, it returns the error together with a read-only journal
// whose last event is a gap.
func Open(path, session string) (*Journal, error) {
	j := &Journal{path: path, session: session}
	// bbolt would take a missing or empty file for a new database.
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return j, j.markDamaged(boltfile.Damage("it is missing or empty"), 0)
	}
	var err error
	j.db, err = boltfile.Open(path, j.inspect)
	if _, damaged := errors.AsType[boltfile.Damage](err); damaged {
		return j, j.markDamaged(err, j.span.Last)
	}
	if err != nil {
		return nil, err
	}
	j.last.Store(j.span.Last)
	return j, nil
}

// inspect checks everything but the events, because a command missing from the journal could take effect twice.
func (j *Journal) inspect(tx *bolt.Tx) error {
	var version int
	if found, _ := load(tx.Bucket(metaBucket), versionKey, &version); !found {
		return boltfile.Damage("it has no version")
	}
	if version > guardedVersion {
		return wire.Errorf(wire.CodeNewerFormat, "%s was written by a newer orca-ctl; upgrade this one", j.path)
	}
	_, err := load(tx.Bucket(metaBucket), spanKey, &j.span)
	for _, name := range [][]byte{metaBucket, commandsBucket} {
		if err == nil {
			err = boltfile.Each(tx.Bucket(name), func(_, _ []byte) {})
		}
	}
	return err
}

// Close releases the file.
func (j *Journal) Close() {
	if j.db != nil {
		_ = j.db.Close()
	}
}

// Last is the number of the newest event on disk.
func (j *Journal) Last() uint64 { return j.last.Load() }

// Holds returns an error if the journal ends before a cursor that it once gave out. That happens because bbolt silently
// goes back one transaction when its newest root page is damaged.
func (j *Journal) Holds(cursor wire.Cursor) error {
	if seen, valid := ParseCursor(j.session, cursor); valid && seen.Seq > j.Last() {
		return j.markDamaged(boltfile.Damage("it has lost its newest events"), seen.Seq)
	}
	return nil
}

// State reads what the last Batch with a State stored, if any did.
func (j *Journal) State(into any) error {
	_, err := j.get(metaBucket, stateKey, into)
	return err
}

// Command returns the command that was admitted under an id.
func (j *Journal) Command(id string) (command Command, found bool, err error) {
	found, err = j.get(commandsBucket, []byte(id), &command)
	return command, found, err
}

// Prompt returns a prompt that has been neither accepted nor rejected.
func (j *Journal) Prompt(id string) (prompt wire.Prompt, err error) {
	found, err := j.get(promptsBucket, []byte(id), &prompt)
	if err == nil && !found {
		err = j.damaged(boltfile.Damage("the prompt " + strconv.Quote(id) + " is missing"))
	}
	return prompt, err
}

func (j *Journal) get(bucket, key []byte, into any) (found bool, err error) {
	err = j.transact(false, func(tx *bolt.Tx) error {
		found, err = load(tx.Bucket(bucket), key, into)
		return err
	})
	return found, err
}

func load(bucket *bolt.Bucket, key []byte, into any) (bool, error) {
	value := bucket.Get(key)
	if value == nil {
		return false, nil
	}
	if content, intact := boltfile.Unseal(key, value); !intact || json.Unmarshal(content, into) != nil {
		return false, boltfile.Damage("the entry " + strconv.Quote(string(key)) + " cannot be read")
	}
	return true, nil
}

func (j *Journal) transact(write bool, use func(*bolt.Tx) error) error {
	if broken := j.broken.Load(); broken != nil {
		return *broken
	}
	err := boltfile.Guard(func() error {
		if write {
			return j.db.Update(use)
		}
		return j.db.View(use)
	})
	damage, damaged := errors.AsType[boltfile.Damage](err)
	if !damaged {
		return err
	}
	if err = j.damaged(damage); damage == boltfile.Inconsistent {
		j.broken.Store(new(err))
	}
	return err
}

func (j *Journal) damaged(how error) error {
	return wire.Remedy{Action: wire.ActionFork}.Errorf(wire.CodeJournalDamaged,
		"the journal %s is damaged (%v) and has been left as it is; restore it from a backup", j.path, how)
}

func seqKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }
