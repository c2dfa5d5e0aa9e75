package checkpoint

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
	"unsafe"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The log begins with logMagic and its version. Each record is the length and checksum of its payload, as four bytes
// each, and the payload: a header in JSON, and the entries that differ from the snapshot before, sorted by path.
const (
	logMagic   = "orca-ctl checkpoints "
	logStart   = logMagic + "1\n"
	frameBytes = 8
)

// Head is what a worktree has checked out.
type Head struct {
	// Branch is a full ref name, or empty if HEAD is detached.
	Branch string `json:"branch,omitempty"`
	// Commit is empty on a branch that has none yet. Both are empty in a plain folder.
	Commit string `json:"commit,omitempty"`
}

type header struct {
	ID   ID        `json:"id"`
	Time time.Time `json:"time"`
	Head Head      `json:"head,omitzero"`
	// Merge holds those of mergeFiles that exist.
	Merge map[string][]byte `json:"merge,omitempty"`
	// IndexStamp is like entry.stamp, for git's index file.
	IndexStamp uint64 `json:"indexStamp,omitempty"`
	// Marks are the names that this record sets.
	Marks map[string]string `json:"marks,omitempty"`
}

type record struct {
	header
	// entries are encoded; end is the offset in the log behind the record.
	entries string
	end     int
}

// history is a log's whole records.
type history struct {
	text    string
	records []record
}

// snapshot is a workspace's state. Its entries are sorted by path.
type snapshot struct {
	header
	entries []entry
}

var errDamaged = wire.Errorf(wire.CodeFailed, "the checkpoints are damaged")

func (s *Store) readLog() (*history, error) {
	content, err := os.ReadFile(s.path("log"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseLog(content)
}

// parseLog reads records up to the first that is not whole, which a crash has left. content must not change afterwards.
func parseLog(content []byte) (*history, error) {
	h := &history{text: unsafe.String(unsafe.SliceData(content), len(content))}
	if !strings.HasPrefix(h.text, logStart) {
		if len(h.text) >= len(logStart) && strings.HasPrefix(h.text, logMagic) && h.text[len(logMagic)] != 0 {
			return nil, wire.Errorf(wire.CodeNewerFormat, "the session's checkpoints were written by a newer orca-ctl; upgrade this one")
		}
		return h, nil
	}
	for at := len(logStart); len(content)-at > frameBytes; {
		size, start := int64(binary.LittleEndian.Uint32(content[at:])), at+frameBytes
		if size > int64(len(content)-start) {
			break
		}
		end := start + int(size)
		payload := decoder{rest: h.text[start:end]}
		var next record
		if crc32.ChecksumIEEE(content[start:end]) != binary.LittleEndian.Uint32(content[at+4:]) || json.Unmarshal([]byte(payload.text()), &next.header) != nil {
			break
		}
		next.entries, next.end, at = payload.rest, end, end
		h.records = append(h.records, next)
	}
	return h, nil
}

// size is the length of the log up to the end of its first n records.
func (h *history) size(n int) int {
	if n == 0 {
		return 0
	}
	return h.records[n-1].end
}

// count returns how many records lead up to a snapshot, with its own.
func (h *history) count(id ID) (int, error) {
	i := slices.IndexFunc(h.records, func(r record) bool { return r.ID == id })
	if i < 0 {
		return 0, wire.Errorf(wire.CodeFailed, "the session's checkpoints lack the snapshot %q", id)
	}
	return i + 1, nil
}

func (h *history) snapshot(id ID) (*snapshot, error) {
	n, err := h.count(id)
	if err != nil {
		return nil, err
	}
	return h.replay(n)
}

// latest is the last snapshot, or an empty one.
func (h *history) latest() (*snapshot, error) { return h.replay(len(h.records)) }

// replay adds up the first n records.
func (h *history) replay(n int) (*snapshot, error) {
	if n == 0 {
		return new(snapshot), nil
	}
	first, err := decodeEntries(h.records[0].entries)
	if err != nil {
		return nil, err
	}
	newest := map[string]entry{}
	for _, record := range h.records[1:n] {
		changes, err := decodeEntries(record.entries)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			newest[change.path] = change
		}
	}
	var added []entry
	for _, change := range newest {
		if i, found := slices.BinarySearchFunc(first, change, byPath); found {
			first[i] = change
		} else {
			added = append(added, change)
		}
	}
	sortByPath(added)
	return &snapshot{h.records[n-1].header, slices.DeleteFunc(merged(first, added), entry.empty)}, nil
}

// merged joins two sorted lists that share no path. It reuses the first.
func merged(a, b []entry) []entry {
	all := append(a, b...)
	for i, j, to := len(a)-1, len(b)-1, len(all)-1; j >= 0; to-- {
		if i >= 0 && all[i].path > b[j].path {
			all[to], i = all[i], i-1
		} else {
			all[to], j = b[j], j-1
		}
	}
	return all
}

// mark returns the last value that a name was given.
func (h *history) mark(name string) string {
	for _, record := range slices.Backward(h.records) {
		if value, set := record.Marks[name]; set {
			return value
		}
	}
	return ""
}

// appendLog durably writes framed records behind the log's first size bytes, in place of all that follows those.
func (s *Store) appendLog(size int, records []byte) error {
	if size == 0 {
		records = append([]byte(logStart), records...)
	}
	log, err := os.OpenFile(s.path("log"), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return registry.StorageError(err)
	}
	if err = log.Truncate(int64(size)); err == nil {
		_, err = io.NewOffsetWriter(log, int64(size)).Write(records)
	}
	if err = errors.Join(err, log.Sync(), log.Close()); err == nil && size == 0 {
		err = registry.SyncDir(s.dir)
	}
	return registry.StorageError(err)
}

func (s *Store) appendRecord(h *history, header header, changes []entry) error {
	record, err := encodeRecord(header, changes)
	if err != nil {
		return err
	}
	return s.appendLog(h.size(len(h.records)), record)
}

func encodeRecord(header header, changes []entry) ([]byte, error) {
	encoded, err := json.Marshal(header)
	out := appendText(make([]byte, frameBytes), string(encoded))
	out = binary.AppendUvarint(out, uint64(len(changes)))
	for _, e := range changes {
		out = appendText(appendText(appendText(out, e.path), e.file.blob), e.index)
		out = binary.LittleEndian.AppendUint16(append(out, byte(e.file.kind)), e.file.perm)
		out = binary.LittleEndian.AppendUint64(out, e.stamp)
	}
	binary.LittleEndian.PutUint32(out, uint32(len(out)-frameBytes))
	binary.LittleEndian.PutUint32(out[4:], crc32.ChecksumIEEE(out[frameBytes:]))
	return out, err
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

// fixedBytes is the size of an entry's kind, permissions and stamp.
const fixedBytes = 1 + 2 + 8

// decodeEntries copies no text. It leaves room for the files that later snapshots add.
func decodeEntries(encoded string) ([]entry, error) {
	d := decoder{rest: encoded}
	count := d.number()
	if count > uint64(len(encoded)/fixedBytes) {
		return nil, errDamaged
	}
	entries := make([]entry, count, count+count/16)
	for i := range entries {
		e := &entries[i]
		e.path, e.file.blob, e.index = d.text(), d.text(), d.text()
		fixed := d.take(fixedBytes)
		if d.failed || kind(fixed[0]) >= kinds || i > 0 && e.path <= entries[i-1].path {
			return nil, errDamaged
		}
		e.file.kind, e.file.perm = kind(fixed[0]), binary.LittleEndian.Uint16([]byte(fixed[1:3]))&0o777
		e.stamp = binary.LittleEndian.Uint64([]byte(fixed[3:]))
	}
	return entries, nil
}

type decoder struct {
	rest   string
	failed bool
}

func (d *decoder) number() uint64 {
	number, size := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen64)]))
	d.rest, d.failed = d.rest[max(size, 0):], d.failed || size <= 0
	return number
}

func (d *decoder) take(size uint64) (text string) {
	if d.failed = d.failed || size > uint64(len(d.rest)); !d.failed {
		text, d.rest = d.rest[:size], d.rest[size:]
	}
	return text
}

func (d *decoder) text() string { return d.take(d.number()) }
