package terminal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const segmentSuffix = ".out"

// segment is a file of output, named after the offset of its first byte.
type segment struct{ start, end uint64 }

// history is a terminal's output by offset: the newest in memory, and up to a
// cap in unsynced files. What is trimmed, or could not be written, is a gap.
type history struct {
	dir string

	mu       sync.Mutex
	segments []segment
	file     *os.File // the last segment, while it is being written
	limit    uint64
	recent   []byte // ends at end
	stored   uint64 // everything before it is on disk, or could not be written
	end      uint64
}

func (h *history) load() error {
	entries, err := os.ReadDir(h.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		name, isSegment := strings.CutSuffix(entry.Name(), segmentSuffix)
		start, err := strconv.ParseUint(name, 16, 64)
		if !isSegment || err != nil {
			continue
		}
		if info, err := entry.Info(); err == nil {
			h.end = start + uint64(info.Size())
			h.segments = append(h.segments, segment{start, h.end})
		}
	}
	h.stored = h.end
	return nil
}

func (h *history) path(s segment) string {
	return filepath.Join(h.dir, fmt.Sprintf("%016x%s", s.start, segmentSuffix))
}

// advance moves the end forward to offset, which leaves a gap.
func (h *history) advance(offset uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if offset > h.end {
		h.closeFile()
		h.recent, h.stored, h.end = nil, offset, offset
	}
}

func (h *history) setLimit(limit uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.limit = limit
}

// append takes at most readSize bytes. They reach the disk at the next flush, or with a full batch.
func (h *history) append(p []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.recent)+len(p) > 2*recentOutput {
		h.recent = h.recent[:copy(h.recent, h.recent[len(h.recent)-recentOutput:])]
	}
	h.recent = append(h.recent, p...)
	h.end += uint64(len(p))
	if h.end-h.stored >= diskBatch {
		h.store()
	}
}

func (h *history) flush() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.store()
}

func (h *history) store() {
	size := max(h.limit/segmentsKept, 1)
	for h.stored < h.end {
		if h.file == nil && !h.openFile(size) {
			break
		}
		last := &h.segments[len(h.segments)-1]
		rest := h.recent[uint64(len(h.recent))-(h.end-h.stored):]
		n, err := h.file.Write(rest[:min(uint64(len(rest)), size-(last.end-last.start))])
		last.end += uint64(n)
		h.stored = last.end
		if err != nil || last.end-last.start >= size {
			h.closeFile()
		}
		if err != nil {
			break
		}
	}
	h.stored = h.end
}

// openFile makes room for a segment of the given size, and starts it.
func (h *history) openFile(size uint64) bool {
	total := size
	for i, s := range slices.Backward(h.segments) {
		if total += s.end - s.start; total > h.limit || len(h.segments)-i >= maxSegments {
			_ = os.Remove(h.path(s))
			h.segments[i].end = s.start
		}
	}
	h.segments = slices.DeleteFunc(h.segments, func(s segment) bool { return s.start == s.end })
	next := segment{h.stored, h.stored}
	file, err := os.OpenFile(h.path(next), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return false
	}
	h.file, h.segments = file, append(h.segments, next)
	return true
}

func (h *history) closeFile() {
	if h.file == nil {
		return
	}
	h.file.Close()
	h.file = nil
	if last := h.segments[len(h.segments)-1]; last.start == last.end {
		_ = os.Remove(h.path(last))
		h.segments = h.segments[:len(h.segments)-1]
	}
}

func (h *history) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.store()
	h.closeFile()
}

func (h *history) span() (first, end uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	first = h.end - uint64(len(h.recent))
	if len(h.segments) > 0 {
		first = min(first, h.segments[0].start)
	}
	return first, h.end
}

func (h *history) readAt(p []byte, offset uint64) (n int, at uint64) {
	for {
		h.mu.Lock()
		inMemory := h.end - uint64(len(h.recent))
		i := slices.IndexFunc(h.segments, func(s segment) bool { return s.end > offset })
		if i < 0 || max(offset, h.segments[i].start) >= inMemory {
			defer h.mu.Unlock()
			if at = max(offset, inMemory); at < h.end {
				n = copy(p, h.recent[at-inMemory:])
			}
			return n, at
		}
		s := h.segments[i]
		h.mu.Unlock()

		// The disk is read without the lock, so that no reader holds up the program.
		at = max(offset, s.start)
		if file, err := os.Open(h.path(s)); err == nil {
			n, _ = file.ReadAt(p[:min(uint64(len(p)), s.end-at)], int64(at-s.start))
			file.Close()
		}
		if n > 0 || len(p) == 0 {
			return n, at
		}
		offset = s.end
	}
}
