// Package boltfile makes damage to a bbolt file an error. bbolt itself has no checksums for its data, and a damaged
// page makes it panic, fault or recurse for ever.
package boltfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Damage says what is wrong with a file.
type Damage string

func (d Damage) Error() string { return string(d) }

// Inconsistent is damage that made bbolt panic or fault. It may have left locks held, so the file must not be used
// again.
const Inconsistent Damage = "its pages are inconsistent"

const (
	// SealSize is what Seal adds.
	SealSize = 4
	// lockTimeout allows for a process that is still exiting.
	lockTimeout = 3 * time.Second

	// bbolt's layout: a page's header and each entry of a branch take 16 bytes.
	headerSize, branchEntrySize = 16, 16
	branchFlag                  = 1
)

// Open opens or creates a file, and runs inspect in it. It writes nothing to one that exists.
func Open(path string, inspect func(*bolt.Tx) error) (db *bolt.DB, err error) {
	var file *os.File
	options := &bolt.Options{Timeout: lockTimeout, OpenFile: func(path string, flag int, mode os.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(path, flag, mode)
		return file, err
	}}
	err = Guard(func() (err error) {
		db, err = bolt.Open(path, 0o600, options)
		if _, system := errors.AsType[*os.PathError](err); err != nil && !system && !errors.Is(err, bolterrors.ErrTimeout) {
			return Damage(err.Error())
		} else if err != nil {
			return err
		}
		return db.View(func(tx *bolt.Tx) error {
			if err := checkTrees(tx, file); err != nil {
				return err
			}
			return inspect(tx)
		})
	})
	switch {
	case err == nil:
		return db, nil
	case db != nil:
		_ = db.Close()
	default:
		_ = file.Close()
	}
	return nil, err
}

// checkTrees detects a cycle among the branch pages. It reads at most one leaf of each branch.
func checkTrees(tx *bolt.Tx, file *os.File) error {
	if info, err := file.Stat(); err != nil || info.Size() < tx.Size() {
		return Damage("it is cut short")
	}
	page := make([]byte, tx.DB().Info().PageSize)
	isBranch := func(id uint64) bool {
		_, err := file.ReadAt(page, int64(id)*int64(len(page)))
		return err == nil && id != 0 && binary.NativeEndian.Uint16(page[8:]) == branchFlag
	}
	branches := map[uint64]bool{}
	check := func(bucket *bolt.Bucket) error {
		for todo := []uint64{uint64(bucket.Root())}; len(todo) > 0; todo = todo[1:] {
			if !isBranch(todo[0]) {
				continue
			}
			branches[todo[0]] = true
			var children []uint64
			for i := range min(int(binary.NativeEndian.Uint16(page[10:])), (len(page)-headerSize)/branchEntrySize) {
				child := binary.NativeEndian.Uint64(page[headerSize+i*branchEntrySize+8:])
				if children = append(children, child); branches[child] || child >= uint64(tx.Size())/uint64(len(page)) {
					return Inconsistent
				}
			}
			if len(children) > 0 && isBranch(children[0]) {
				todo = append(todo, children...)
			}
		}
		return nil
	}
	if err := check(tx.Cursor().Bucket()); err != nil {
		return err
	}
	return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error { return check(bucket) })
}

// Guard turns the panics and faults that bbolt meets in a damaged file into Inconsistent.
func Guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = Inconsistent
		}
	}()
	return use()
}

// Seal appends a checksum of the key and the content to the content.
func Seal(key, content []byte) []byte {
	return binary.BigEndian.AppendUint32(content, checksum(key, content))
}

// Unseal returns the content of a value, and reports whether it and its key are as they were sealed.
func Unseal(key, value []byte) (content []byte, intact bool) {
	end := len(value) - SealSize
	if end < 0 {
		return nil, false
	}
	return value[:end], checksum(key, value[:end]) == binary.BigEndian.Uint32(value[end:])
}

func checksum(key, content []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, content)
}

// Put seals content under a key of a bucket that Each can check. Nil content deletes the key.
func Put(bucket *bolt.Bucket, key, content []byte) error {
	// The bucket's sequence counts its entries.
	others := bucket.Sequence()
	if bucket.Get(key) != nil {
		others--
	}
	if content == nil {
		return errors.Join(bucket.SetSequence(others), bucket.Delete(key))
	}
	return errors.Join(bucket.SetSequence(others+1), bucket.Put(key, Seal(key, content)))
}

// Each visits the intact entries of a bucket that Put has filled. It fails if entries are missing, or if a lookup by
// key would miss one.
func Each(bucket *bolt.Bucket, visit func(key, content []byte)) error {
	var found uint64
	entries := bucket.Cursor()
	for key, value := entries.First(); key != nil; key, value = entries.Next() {
		if content, intact := Unseal(key, value); intact && bytes.Equal(bucket.Get(key), value) {
			found++
			visit(key, content)
		}
	}
	if found != bucket.Sequence() {
		return Damage("some of its entries cannot be read")
	}
	return nil
}
