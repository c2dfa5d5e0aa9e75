package checkpoint

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// defaultContext is git's number of unchanged lines around a change.
const defaultContext = 3

// Comparison names two snapshots. To compare with the present, Take it first.
type Comparison struct {
	From, To ID
	// Summary leaves the patch out.
	Summary bool
	// Paths, if not empty, are the only files to compare.
	Paths []string
	// Context, if not zero, is the number of unchanged lines around each change.
	Context int
}

// Diff compares the files of two snapshots. The warnings name the changed files that it cannot show. Base is the commit that from had checked out.
func (s *Store) Diff(ctx context.Context, with Comparison) (diff *wire.Diff, warnings []string, err error) {
	_, before, after, err := s.readPair(with.From, with.To)
	if err != nil {
		return nil, nil, err
	}
	change := compareFiles(before, after, with.Paths)
	var old, now []entry
	for _, pair := range change.files {
		old, now = append(old, pair.from), append(now, pair.to)
	}
	diff = &wire.Diff{Files: []wire.FileDiff{}}
	if len(change.files) > 0 {
		if diff, err = s.diffEntries(ctx, old, now, with); err != nil {
			return nil, nil, err
		}
	}
	diff.Base = before.Head.Commit
	return diff, change.leftOut.describe("not in the diff", s.limits), nil
}

func (s *Store) readPair(from, to ID) (log *history, before, after *snapshot, err error) {
	if log, err = s.readLog(); err != nil {
		return nil, nil, nil, err
	}
	if before, err = log.snapshot(from); err != nil {
		return nil, nil, nil, err
	}
	after, err = log.snapshot(to)
	return log, before, after, err
}

type entryPair struct{ from, to entry }

// fileChanges is how the files of two snapshots differ.
type fileChanges struct {
	// files have content on one side at least, and were left out on neither.
	files []entryPair
	// leftOut has the paths that may differ, but that one side lacks.
	leftOut omissions
	// repos are the nested repositories of either side, and newRepos those that only the first has.
	repos, newRepos map[string]bool
}

// compareFiles compares the files at the paths, or all if there are none.
func compareFiles(from, to *snapshot, paths []string) fileChanges {
	wanted := map[string]bool{}
	for _, path := range paths {
		wanted[path] = true
	}
	c := fileChanges{leftOut: omissions{}, repos: map[string]bool{}, newRepos: map[string]bool{}}
	skipped := map[string]bool{}
	for a, b := range pairs(from.entries, to.entries) {
		if a.file.kind == nestedRepo || b.file.kind == nestedRepo {
			c.repos[a.path] = true
			if b.file.kind != nestedRepo {
				c.newRepos[a.path] = true
			}
		}
		switch {
		case len(wanted) > 0 && !wanted[a.path] && a.file.kind != skippedRepo && b.file.kind != skippedRepo:
		case a.file.kind.leftOut() || b.file.kind.leftOut():
			skipped[a.path] = true
			if a.file == b.file && a.stamp == b.stamp {
				break
			}
			if !a.file.kind.leftOut() {
				a = b
			}
			c.leftOut.add(a)
		case a.file != b.file && (a.file.kind.hasContent() || b.file.kind.hasContent()) && !below(a.path, skipped):
			c.files = append(c.files, entryPair{a, b})
		}
	}
	return c
}

// diffEntries has git compare two trees that hold only the files that differ.
func (s *Store) diffEntries(ctx context.Context, old, now []entry, with Comparison) (*wire.Diff, error) {
	scratch, remove, err := s.scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	trees := newTreeWriter(s.format())
	from, to := trees.write(old, ""), trees.write(now, "")
	in := s.all(s.path("objects")).With("GIT_OBJECT_DIRECTORY=" + scratch)
	if err := in.Configured("core.fsync=none").Pipe(ctx, trees.pack(), nil, "index-pack", "--stdin"); err != nil {
		return nil, registry.StorageError(err)
	}
	return in.DiffTrees(ctx, hexID(from), hexID(to), with.Summary, cmp.Or(with.Context, defaultContext))
}

// treeWriter builds a pack of git trees.
type treeWriter struct {
	format  objectFormat
	written map[string]bool
	objects bytes.Buffer
	deflate *zlib.Writer
}

func newTreeWriter(format objectFormat) *treeWriter {
	deflate, _ := zlib.NewWriterLevel(nil, zlib.NoCompression)
	return &treeWriter{format: format, written: map[string]bool{}, deflate: deflate}
}

// write returns the id of the tree of the sorted entries, whose paths all begin with dir.
func (w *treeWriter) write(entries []entry, dir string) string {
	var tree []byte
	for len(entries) > 0 {
		e, count := entries[0], 1
		name, _, nested := strings.Cut(e.path[len(dir):], "/")
		switch {
		case !e.file.kind.hasContent():
		case nested:
			inner := dir + name + "/"
			for count < len(entries) && strings.HasPrefix(entries[count].path, inner) {
				count++
			}
			tree = fmt.Appendf(tree, "40000 %s\x00%s", name, w.write(entries[:count], inner))
		case e.file.kind == symlink:
			tree = fmt.Appendf(tree, "120000 %s\x00%s", name, e.file.blob)
		case e.file.perm&0o100 != 0:
			tree = fmt.Appendf(tree, "100755 %s\x00%s", name, e.file.blob)
		default:
			tree = fmt.Appendf(tree, "100644 %s\x00%s", name, e.file.blob)
		}
		entries = entries[count:]
	}
	id := w.format.hash("tree", tree)
	if !w.written[id] {
		w.written[id] = true
		// An object begins with a varint: the low four bits of its size, its type in three bits, and the rest of the size.
		const treeType = 2
		size := uint64(len(tree))
		w.objects.Write(binary.AppendUvarint(nil, size>>4<<7|treeType<<4|size&15))
		w.deflate.Reset(&w.objects)
		_, _ = w.deflate.Write(tree)
		_ = w.deflate.Close()
	}
	return id
}

func (w *treeWriter) pack() io.Reader {
	pack := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(w.written))), w.objects.Bytes()...)
	sum := w.format.new()
	_, _ = sum.Write(pack)
	return bytes.NewReader(sum.Sum(pack))
}
