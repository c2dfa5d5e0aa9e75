package checkpoint

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
)

const (
	// keptCommits is how many commits behind a new HEAD are copied, if the store lacks them.
	keptCommits = 200
	// A store with maxSmallPacks packs below smallPack bytes joins them, which also stores versions of a file as deltas.
	maxSmallPacks = 24
	smallPack     = 4 << 20
	// scratchAge is the age from which a temporary file is taken to be a crash's.
	scratchAge = time.Hour
)

// keep makes the store independent of the repository for a new HEAD, which was at the commit known before, and for blobs.
func (s *Store) keep(ctx context.Context, known, head string, blobs []string) error {
	if !s.isRepo() {
		return nil
	}
	linked, err := s.pin()
	if err != nil || linked {
		return err
	}
	wanted := hexAll(blobs)
	if head != "" && head != known {
		revisions := head + "\n"
		if known != "" {
			revisions += "^" + known + "\n"
		}
		out, err := output(ctx, s.all(), revisions, "rev-list", "--objects", "--ignore-missing", "--missing=allow-any", "--max-count="+strconv.Itoa(keptCommits), "--stdin")
		if err != nil {
			return err
		}
		for line := range strings.Lines(out) {
			wanted = append(wanted, strings.TrimSpace(line[:min(len(line), len(head))]))
		}
	}
	return s.copyObjects(ctx, wanted)
}

// copyObjects copies those of the objects that only the repository has, as far as the limits allow.
func (s *Store) copyObjects(ctx context.Context, wanted []string) error {
	slices.Sort(wanted)
	_, lacking, err := partition(ctx, s.kept(), slices.Compact(wanted))
	if err != nil {
		return err
	}
	sizes, err := objectSizes(ctx, s.all(), lacking)
	if err != nil || len(sizes) == 0 {
		return err
	}
	var ids []string
	room := s.limits.store - s.used()
	for i, size := range sizes {
		if size != missing && size <= min(room, s.limits.file) {
			ids, room = append(ids, lacking[i]), room-size
		}
	}
	if len(ids) > 0 {
		_, err = output(ctx, s.all(), terminated(ids, "\n"), "pack-objects", "--quiet", "--window=0", "--delta-base-offset", s.path("objects", "pack", "pack"))
	}
	return err
}

// pin links the repository's objects into the store, the first time that it is called. It reports whether it has just
// linked them all. Links are made only once, so a repository that is repacked again and again is held once.
func (s *Store) pin() (linked bool, err error) {
	if _, err := os.Stat(s.path("pinned")); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	scratch, remove, err := s.scratch()
	if err != nil {
		return false, err
	}
	defer remove()
	objects := s.repoPath("objects")
	// Another file system or user refuses links. Then what snapshots need is copied.
	complete, err := linkObjects(objects, scratch, s.limits.pinned)
	if err != nil {
		remove()
		return false, errors.Join(os.Mkdir(s.path("pinned"), 0o700), registry.SyncDir(s.dir))
	}
	_, noAlternates := os.Stat(filepath.Join(objects, "info", "alternates"))
	return complete && noAlternates != nil, errors.Join(os.Rename(scratch, s.path("pinned")), registry.SyncDir(s.dir))
}

// linkObjects links loose objects before packs, since `git gc` moves objects that way. complete is false if some vanished meanwhile.
func linkObjects(from, to string, limit int64) (complete bool, err error) {
	folders, err := os.ReadDir(from)
	complete = true
	for _, folder := range folders {
		name := folder.Name()
		if len(name) != 2 && name != "pack" {
			continue
		}
		files, _ := os.ReadDir(filepath.Join(from, name))
		if err := os.Mkdir(filepath.Join(to, name), 0o700); err != nil {
			return false, err
		}
		for _, file := range files {
			if extension := filepath.Ext(file.Name()); strings.Contains(file.Name(), "tmp") || name == "pack" && extension != ".pack" && extension != ".idx" {
				continue
			}
			info, err := file.Info()
			if err == nil {
				limit -= info.Size()
				err = os.Link(filepath.Join(from, name, file.Name()), filepath.Join(to, name, file.Name()))
			}
			switch {
			case errors.Is(err, fs.ErrNotExist):
				complete = false
			case err != nil:
				return false, err
			case limit < 0:
				return false, errors.New("the repository is too large to pin")
			}
		}
	}
	for _, folder := range folders {
		_ = registry.SyncDir(filepath.Join(to, folder.Name()))
	}
	return complete, errors.Join(err, registry.SyncDir(to))
}

// Compact joins the store's small packs if there are many, and removes what crashes have left.
func (s *Store) Compact(ctx context.Context) error {
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	var small []string
	for _, dir := range []string{s.dir, s.path("objects", "pack")} {
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			path := filepath.Join(dir, file.Name())
			switch info, err := file.Info(); {
			case err != nil:
			case strings.HasPrefix(file.Name(), "tmp_") && (dir != s.dir || time.Since(info.ModTime()) > scratchAge):
				_ = os.RemoveAll(path)
			case filepath.Ext(path) == ".pack" && info.Size() < smallPack:
				small = append(small, strings.TrimSuffix(path, ".pack"))
			}
		}
	}
	if len(small) < maxSmallPacks {
		return nil
	}
	return s.joinPacks(ctx, small)
}

// joinPacks replaces packs, given by their paths without an extension, by one.
func (s *Store) joinPacks(ctx context.Context, packs []string) error {
	var ids []string
	for _, pack := range packs {
		index, err := os.ReadFile(pack + ".idx")
		if errors.Is(err, fs.ErrNotExist) {
			continue // A crash came before its index, so no snapshot needs it.
		}
		listed, ok := packedObjects(index, s.format().size)
		if err != nil || !ok {
			return cmp.Or(err, errDamaged)
		}
		ids = append(ids, listed...)
	}
	base := s.path("objects", "pack", "pack")
	name, err := output(ctx, s.own().Configured("pack.packSizeLimit=0"), terminated(ids, "\n"), "pack-objects", "--quiet", "--threads=1", "--delta-base-offset", base)
	if err = errors.Join(err, registry.SyncDir(filepath.Dir(base))); err != nil {
		return registry.StorageError(err)
	}
	for _, pack := range packs {
		if pack != base+"-"+name {
			_, _ = os.Remove(pack+".idx"), os.Remove(pack+".pack")
		}
	}
	return nil
}

// packedObjects lists a pack index of version 2, which has its objects' ids behind a header that ends with their number.
func packedObjects(index []byte, idSize int) (ids []string, ok bool) {
	const headerSize = 8 + 256*4
	if len(index) < headerSize || string(index[:8]) != "\xfftOc\x00\x00\x00\x02" {
		return nil, false
	}
	size := int64(binary.BigEndian.Uint32(index[headerSize-4:])) * int64(idSize)
	if size > int64(len(index)-headerSize) {
		return nil, false
	}
	for id := range slices.Chunk(index[headerSize:headerSize+size], idSize) {
		ids = append(ids, hex.EncodeToString(id))
	}
	return ids, true
}
