package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	bolt "go.etcd.io/bbolt"

	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// entryOverhead is what bbolt spends on an event besides its value.
	entryOverhead = 24
	// A trim frees a sixteenth of the limit, so that few commits need one, but no more than maxTrim, so that none takes
	// long.
	trimShare, maxTrim = 16, 1 << 20
	// maxKindOffset bounds how far into an event's line its kind ends.
	maxKindOffset = 192
)

// Limit makes later commits drop the oldest events once the total passes size bytes. pinned is called for prompts,
// deliveries and requests: those for which it reports true are kept, and not counted. Commands are never dropped.
func (j *Journal) Limit(size int64, pinned func(wire.Event) bool) {
	j.limit, j.pinned = size, pinned
}

// trim makes room for the events that a commit is about to add, which take adding bytes.
func (j *Journal) trim(events *bolt.Bucket, span *span, adding int64) error {
	excess := span.Bytes + adding - j.limit
	if j.limit <= 0 || excess <= 0 || adding == 0 {
		return nil
	}
	// After the limit has been lowered, the journal shrinks over several commits.
	target := span.Bytes - min(excess, adding+maxTrim) - min(j.limit/trimShare, maxTrim)
	var toDelete []uint64
	oldest := events.Cursor()
	for key, value := oldest.First(); key != nil && span.Bytes > target; key, value = oldest.Next() {
		line, intact := boltfile.Unseal(key, value)
		if !intact {
			continue // Leave a damaged entry alone.
		}
		seq := binary.BigEndian.Uint64(key)
		if seq > span.Trimmed {
			span.Trimmed, span.Bytes = seq, span.Bytes-int64(len(value))-entryOverhead
		}
		if !j.isPinned(line) {
			toDelete = append(toDelete, seq)
		}
	}
	for _, seq := range toDelete {
		if err := events.Delete(seqKey(seq)); err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) isPinned(line []byte) bool {
	for _, kind := range []string{`"kind":"prompt"`, `"kind":"delivery"`, `"kind":"request"`} {
		if bytes.Contains(line[:min(len(line), maxKindOffset)], []byte(kind)) {
			var event wire.Event
			return json.Unmarshal(line, &event) == nil && j.pinned(event)
		}
	}
	return false
}
