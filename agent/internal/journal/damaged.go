package journal

import (
	"bufio"
	"bytes"
	"os"
	"sort"
	"strconv"
	"sync"

	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// eventStart begins every event and nothing else, since JSON escapes the quotes of a text.
var eventStart = []byte(`{"seq":`)

// recoveryIndex locates the intact events in a damaged file. They are found by scanning for their bytes and checksums,
// without relying on bbolt's pages.
type recoveryIndex struct {
	// openEnded is set if the journal's last number is not a real event's, but stands for any that may have followed.
	openEnded bool

	mu        sync.Mutex
	locations []location
	// upTo is the journal's last number at the time of the scan.
	upTo uint64
}

type location struct {
	seq    uint64
	offset int64
	size   int
}

// firstAfter returns the index of the first location after the event seq.
func (r *recoveryIndex) firstAfter(seq uint64) int {
	return sort.Search(len(r.locations), func(i int) bool { return r.locations[i].seq > seq })
}

// markDamaged switches a journal that is being opened to readDamaged only. It is known to have had events up to seen.
func (j *Journal) markDamaged(how error, seen uint64) error {
	err, r := j.damaged(how), &j.recovered
	j.broken.Store(&err)
	if r.locations = scanEvents(j.path); len(r.locations) > 0 {
		seen = max(seen, r.locations[len(r.locations)-1].seq)
	}
	r.openEnded, r.upTo = true, seen+1
	j.last.Store(r.upTo)
	return err
}

// readDamaged is Read for a damaged part of the file.
func (j *Journal) readDamaged(after, until uint64, size int, damage error) (lines []byte, last uint64, err error) {
	r := &j.recovered
	r.mu.Lock()
	defer r.mu.Unlock()
	if after >= r.upTo {
		r.upTo = j.Last()
		r.locations = scanEvents(j.path)
		r.locations = r.locations[:r.firstAfter(r.upTo)] // A commit may be under way.
	}
	file, _ := os.Open(j.path)
	defer file.Close()
	read := func(p location) []byte {
		value := make([]byte, p.size)
		_, _ = file.ReadAt(value, p.offset)
		if line, intact := boltfile.Unseal(seqKey(p.seq), value); intact {
			return line
		}
		return nil
	}
	next := r.firstAfter(after)
	last = after
	for _, p := range r.locations[next:] {
		switch line := read(p); {
		case p.seq <= last:
		case last > after && (line == nil || p.seq > min(last+1, until) || len(lines) >= size):
			return lines, last, nil
		case line == nil:
		case p.seq > last+1:
			return j.gap(after, p.seq-1, line, "lost: "+damage.Error()), p.seq - 1, nil
		default:
			lines, last = append(lines, line...), p.seq
		}
	}
	if last > after {
		return lines, last, nil
	}
	var before []byte
	if next > 0 {
		before = read(r.locations[next-1])
	}
	return j.gap(after, r.upTo, before, "lost: "+damage.Error()), r.upTo, nil
}

// scanEvents finds the intact events of a file, in order. Some appear twice, because free pages hold old copies.
func scanEvents(path string) (locations []location) {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var offset int64
	scanner := bufio.NewScanner(file)
	scanner.Buffer(make([]byte, 1<<20), 2*wire.MaxFrame)
	scanner.Split(func(data []byte, atEOF bool) (used int, _ []byte, _ error) {
		for {
			start := bytes.Index(data[used:], eventStart)
			if start < 0 {
				used = max(used, len(data)-len(eventStart))
				break
			}
			used += start
			rest := data[used:]
			size := bytes.IndexByte(rest, '\n') + 1 + boltfile.SealSize
			if size > boltfile.SealSize && size <= len(rest) {
				number, _, _ := bytes.Cut(rest[len(eventStart):size], []byte(","))
				seq, _ := strconv.ParseUint(string(number), 10, 64)
				if _, intact := boltfile.Unseal(seqKey(seq), rest[:size]); intact {
					locations = append(locations, location{seq, offset + int64(used), size})
					used += size - 1
				}
			} else if !atEOF && len(rest) < wire.MaxFrame {
				break
			}
			used++
		}
		offset += int64(used)
		return used, nil, nil
	})
	scanner.Scan()
	// The agent links this sort already, and another would add to its size.
	sort.SliceStable(locations, func(a, b int) bool { return locations[a].seq < locations[b].seq })
	return locations
}
