package checkpoint

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// An export is exportStart, three numbers of eight bytes (the length of the log that it builds on, that part's
// checksum, and the length of the records that follow), those records, and a git pack.
const (
	exportStart = "orca-ctl checkpoints export 1\n"
	// maxExportedLog is above the log of a million files.
	maxExportedLog = 512 << 20
)

type exportHeader struct {
	Start            [len(exportStart)]byte
	Base, Sum, Added uint64
}

// Export writes the snapshots for Import, and returns the id of the last, or "" if there is none.
//
// haves are commits that the receiver's repository will have at the import, and what they hold is left out. Unknown ones
// are passed over. If after is set, it is what an earlier Export returned, and only what is newer is written.
func (s *Store) Export(ctx context.Context, out io.Writer, haves []string, after ID) (last ID, err error) {
	log, err := s.readLog()
	if err != nil {
		return "", err
	}
	sent := 0
	if after != "" {
		if sent, err = log.count(after); err != nil {
			return "", err
		}
	}
	base := log.text[:log.size(sent)]
	records := strings.TrimPrefix(log.text[len(base):log.size(len(log.records))], logStart)
	header := exportHeader{[len(exportStart)]byte([]byte(exportStart)), uint64(len(base)), uint64(crc32.ChecksumIEEE([]byte(base))), uint64(len(records))}
	if err := binary.Write(out, binary.LittleEndian, header); err != nil || records == "" {
		return after, err
	}
	revisions, err := s.exportRevisions(ctx, log, sent, haves)
	if err != nil {
		return "", err
	}
	if _, err := io.WriteString(out, records); err != nil {
		return "", err
	}
	err = s.all().Pipe(ctx, strings.NewReader(revisions), out, "pack-objects", "--quiet", "--stdout", "--revs", "--missing=allow-any", "--delta-base-offset")
	return log.records[len(log.records)-1].ID, err
}

// exportRevisions lists, for `git pack-objects --revs`, what the records from number sent on need.
func (s *Store) exportRevisions(ctx context.Context, log *history, sent int, haves []string) (string, error) {
	wanted := map[string]bool{}
	haves = slices.DeleteFunc(slices.Clone(haves), func(commit string) bool { return !validHead(Head{Commit: commit}, s.format()) })
	for i, record := range log.records {
		if i < sent {
			haves = append(haves, record.Head.Commit)
			continue
		}
		entries, err := decodeEntries(record.entries)
		if err != nil {
			return "", err
		}
		wanted[record.Head.Commit] = true
		for _, e := range entries {
			for _, blob := range e.blobs() {
				wanted[hexID(blob)] = true
			}
		}
	}
	delete(wanted, "")
	objects, _, err := partition(ctx, s.all(), slices.Sorted(maps.Keys(wanted)))
	if err != nil {
		return "", err
	}
	slices.Sort(haves)
	haves, _, err = partition(ctx, s.all(), slices.DeleteFunc(slices.Compact(haves), func(commit string) bool { return commit == "" }))
	for _, commit := range haves {
		objects = append(objects, "^"+commit, "^"+commit+"^{tree}")
	}
	return terminated(objects, "\n"), err
}

// Import reads what Export wrote, up to the end of in. The workspace must exist, and have the export's haves. Snapshots
// keep their ids. Those of the store that the export does not build on are dropped, so an import can be repeated.
//
// The data is not trusted: only objects and records come in, and no restore writes outside the workspace or into a
// git folder. The workspace and its repository are not changed.
func (s *Store) Import(ctx context.Context, in io.Reader) error {
	var header exportHeader
	if err := binary.Read(in, binary.LittleEndian, &header); err != nil {
		return fmt.Errorf("read the checkpoints: %w", err)
	}
	if string(header.Start[:]) != exportStart || header.Added > maxExportedLog {
		return badImport("they are in an unknown format")
	}
	if header.Added == 0 {
		return nil
	}
	records, err := io.ReadAll(exactReader{&io.LimitedReader{R: in, N: int64(header.Added)}})
	if err != nil {
		return fmt.Errorf("read the checkpoints: %w", err)
	}
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := s.create(ctx); err != nil {
		return registry.StorageError(err)
	}
	log, err := s.readLog()
	if err != nil {
		return err
	}
	if header.Base > uint64(len(log.text)) || uint64(crc32.ChecksumIEEE([]byte(log.text[:header.Base]))) != header.Sum {
		return badImport("they build on others that are not here")
	}
	blobs, head, err := s.checkRecords(records)
	if err != nil {
		return err
	}
	if err := s.own().Pipe(ctx, in, nil, "index-pack", "--stdin", fmt.Sprint("--max-input-size=", s.limits.store+s.limits.pinned)); err != nil {
		return registry.StorageError(err)
	}
	var known string
	for _, record := range log.records {
		if uint64(record.end) <= header.Base {
			known = record.Head.Commit
		}
	}
	if err := cmp.Or(s.keep(ctx, known, head, blobs), registry.SyncDir(s.path("objects", "pack"))); err != nil {
		return registry.StorageError(err)
	}
	return s.appendLog(int(header.Base), records)
}

func badImport(format string, args ...any) error {
	return wire.Errorf(wire.CodeBadFrame, "the checkpoints are refused: "+format, args...)
}

// checkRecords returns the blobs and the last commit that imported records refer to.
func (s *Store) checkRecords(records []byte) (blobs []string, head string, err error) {
	log, err := parseLog(append([]byte(logStart), records...))
	if err != nil || log.size(len(log.records)) != len(log.text) {
		return nil, "", badImport("they are damaged")
	}
	format := s.format()
	for _, record := range log.records {
		entries, err := decodeEntries(record.entries)
		if head = record.Head.Commit; err != nil || !validHead(record.Head, format) {
			return nil, "", badImport("they are damaged, or of a repository with another hash function")
		}
		for _, e := range entries {
			if !fs.ValidPath(strings.ToValidUTF8(e.path, "_")) || e.path == "." {
				return nil, "", badImport("the path %q leaves the workspace", e.path)
			}
			for _, blob := range e.blobs() {
				if blobs = append(blobs, blob); len(blob) != format.size {
					return nil, "", badImport("they are damaged, or of a repository with another hash function")
				}
			}
		}
	}
	return blobs, head, nil
}

// validHead reports whether git would take a head's parts for a branch and a commit, and for nothing else.
func validHead(head Head, format objectFormat) bool {
	return (head.Branch == "" || strings.HasPrefix(head.Branch, "refs/heads/") && !strings.Contains(head.Branch, "..")) &&
		(head.Commit == "" || len(head.Commit) == 2*format.size && strings.Trim(head.Commit, "0123456789abcdef") == "")
}
