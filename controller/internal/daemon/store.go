package daemon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	storeVersion = 1
	versionKey   = "version"
	// emptyFileTxID is the id of the last transaction in a file that bbolt has just created.
	emptyFileTxID = 1
)

var (
	metaBucket  = []byte("meta")
	hostsBucket = []byte("hosts")
	seenBucket  = []byte("seen")
)

// knownHost is a name that has been used or added.
type knownHost struct {
	api.Way
	// SSHConfig is the file that it was last reached with, if not the usual one.
	SSHConfig string `json:"sshConfig,omitempty"`
	// Key is the destination that the name resolved to when the host last answered.
	Key string `json:"key,omitempty"`
}

// cachedState is what a destination last reported. It never decides a verdict.
type cachedState struct {
	// Registry names the state folder that answered, and Time says when it last did.
	Registry  string                   `json:"registry"`
	Time      time.Time                `json:"time"`
	Sessions  map[string]wire.Session  `json:"sessions"`
	Orphans   map[string]orphan        `json:"strays"`
	Unsettled map[string]api.Unsettled `json:"unsettled"`
}

// orphan is a session that had not ended when its host began to answer with another registry.
type orphan struct {
	Session  wire.Session `json:"session"`
	Registry string       `json:"registry"`
	Time     time.Time    `json:"time"`
}

// store is the controller's bbolt file.
type store struct {
	db   *bolt.DB
	file os.FileInfo
	// broken is set once a write has found the file damaged.
	broken atomic.Bool
}

// stored is the content of a store, by name and by key.
type stored struct {
	hosts map[string]knownHost
	seen  map[string]cachedState
}

// openStore reads the file. A damaged one is set aside and named in the warning, and a new one gets what could be read of it.
func openStore(path string) (s *store, content stored, warning string, err error) {
	s, content, err = readStore(path)
	damage, damaged := errors.AsType[boltfile.Damage](err)
	if !damaged {
		return s, content, "", err
	}
	kept := path + ".damaged-" + time.Now().Format("20060102-150405")
	warning = fmt.Sprintf("the controller's state is damaged (%v), and has been moved to %s; no session is affected, and %d known hosts could be read; name each host that is missing once, to make it known again", damage, kept, len(content.hosts))
	if err := os.Rename(path, kept); err != nil {
		return nil, content, "", err
	}
	if s, _, err = readStore(path); err == nil {
		err = s.write(changesOf(content.hosts), changesOf(content.seen))
	}
	return s, content, warning, err
}

func readStore(path string) (s *store, content stored, err error) {
	s, content = new(store), stored{hosts: map[string]knownHost{}, seen: map[string]cachedState{}}
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return nil, content, boltfile.Damage("it is empty")
	}
	s.db, err = boltfile.Open(path, func(tx *bolt.Tx) error {
		if tx.ID() <= emptyFileTxID {
			return nil
		}
		meta := map[string]int{}
		err := readAll(tx.Bucket(metaBucket), meta)
		if meta[versionKey] > storeVersion {
			return wire.Errorf(wire.CodeNewerFormat, "%s was written by a newer orca-ctl; upgrade this one", path)
		}
		return cmp.Or(err, readAll(tx.Bucket(hostsBucket), content.hosts), readAll(tx.Bucket(seenBucket), content.seen))
	})
	if err == nil {
		s.file, err = os.Stat(path)
	}
	if err != nil {
		return nil, content, fmt.Errorf("open the controller's state: %w", err)
	}
	return s, content, nil
}

func readAll[V any](bucket *bolt.Bucket, into map[string]V) error {
	return boltfile.Guard(func() error {
		return boltfile.Each(bucket, func(key, content []byte) {
			if value := new(V); json.Unmarshal(content, value) == nil {
				into[string(key)] = *value
			}
		})
	})
}

// lost reports whether the file has been deleted, replaced or damaged under this controller.
func (s *store) lost() bool {
	now, err := os.Stat(s.db.Path())
	return s.broken.Load() || errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(s.file, now)
}

func (s *store) close() {
	if !s.broken.Load() {
		_ = s.db.Close()
	}
}

// changes maps keys to their new content, or to nil for those to delete.
type changes map[string][]byte

func changesOf[V any](values map[string]V) changes {
	all := changes{}
	for key, value := range values {
		all[key], _ = json.Marshal(value)
	}
	return all
}

func (s *store) write(hosts, seen changes) error {
	if s.broken.Load() {
		return boltfile.Inconsistent
	}
	err := boltfile.Guard(func() error {
		return s.db.Update(func(tx *bolt.Tx) error {
			version := changesOf(map[string]int{versionKey: storeVersion})
			return errors.Join(version.apply(tx, metaBucket), hosts.apply(tx, hostsBucket), seen.apply(tx, seenBucket))
		})
	})
	s.broken.Store(errors.Is(err, boltfile.Inconsistent))
	return err
}

func (c changes) apply(tx *bolt.Tx, name []byte) error {
	bucket, err := tx.CreateBucketIfNotExists(name)
	for key, content := range c {
		if err == nil {
			err = boltfile.Put(bucket, []byte(key), content)
		}
	}
	return err
}
