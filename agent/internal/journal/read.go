package journal

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"

	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Read returns the events numbered after+1 to until as JSON lines, and the number of the last. It stops early once it
// has size bytes, or before missing events. It reports those as one gap event, which has the number of the last missing
// one even if that is past until.
func (j *Journal) Read(after, until uint64, size int) (lines []byte, last uint64, err error) {
	return j.ReadInto(nil, after, until, size)
}

// ReadInto is Read with a buffer, which holds the lines if it is large enough.
func (j *Journal) ReadInto(buffer []byte, after, until uint64, size int) (lines []byte, last uint64, err error) {
	lines, last = buffer[:0], after
	err = j.transact(false, func(tx *bolt.Tx) error {
		events := tx.Bucket(eventsBucket).Cursor()
		for key, value := events.Seek(seqKey(after + 1)); last < until && len(lines) < size; key, value = events.Next() {
			line, intact := boltfile.Unseal(key, value)
			if intact && binary.BigEndian.Uint64(key) == last+1 {
				lines, last = append(lines, line...), last+1
				continue
			}
			if last > after {
				break
			}
			var span span
			_, _ = load(tx.Bucket(metaBucket), spanKey, &span)
			if !intact || binary.BigEndian.Uint64(key) <= after || binary.BigEndian.Uint64(key) > span.Trimmed+1 {
				return boltfile.Damage("an event cannot be read")
			}
			last = binary.BigEndian.Uint64(key) - 1
			lines = j.gap(after, last, line, "no longer kept, since the journal reached its limit (journal_mb)")
			break
		}
		return nil
	})
	switch {
	case last > after:
		return lines, last, nil
	case wire.CodeOf(err) == wire.CodeJournalDamaged && after < min(until, j.Last()):
		return j.readDamaged(after, until, size, err)
	}
	return nil, after, err
}

// gap returns a gap event for the events numbered after+1 to last. It takes its time and terminal offset from a
// neighbouring event.
func (j *Journal) gap(after, last uint64, beside []byte, why string) []byte {
	neighbour := wire.Event{Time: time.Now().UTC().Truncate(time.Millisecond)}
	_ = json.Unmarshal(beside, &neighbour)
	at, _ := ParseCursor(j.session, neighbour.Cursor)
	at.Seq = last
	which := fmt.Sprintf("events %d to %d are", after+1, last)
	switch {
	case j.recovered.openEnded && last == j.Last():
		which = fmt.Sprintf("any events from %d on are", after+1)
	case last == after+1:
		which = fmt.Sprintf("event %d is", last)
	}
	line, _ := wire.Marshal(wire.Event{Seq: last, Cursor: at.Cursor(j.session), Time: neighbour.Time, Kind: wire.KindGap, Reason: which + " " + why})
	return append(line, '\n')
}
