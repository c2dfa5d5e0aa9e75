package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
)

// objectFormat is a repository's hash function.
type objectFormat struct {
	new  func() hash.Hash
	size int
}

func (s *Store) format() objectFormat {
	if config, _ := os.ReadFile(s.path("config")); strings.Contains(string(config), "sha256") {
		return objectFormat{sha256.New, sha256.Size}
	}
	return objectFormat{sha1.New, sha1.Size}
}

// hash gives an object's binary id.
func (f objectFormat) hash(objectType string, content []byte) string {
	sum := f.new()
	_, _ = fmt.Fprintf(sum, "%s %d\x00", objectType, len(content))
	_, _ = sum.Write(content)
	return string(sum.Sum(nil))
}

// used is the size of the store's own objects.
func (s *Store) used() (total int64) {
	files, _ := os.ReadDir(s.path("objects", "pack"))
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			total += info.Size()
		}
	}
	return total
}

// blobWriter puts blobs into one new pack of the store. It starts git for the first.
type blobWriter struct {
	// store is nil if the blobs are not wanted.
	store  *Store
	format objectFormat
	room   int64
	pipe   *io.PipeWriter
	done   chan error
}

func (s *Store) newBlobWriter() *blobWriter { return &blobWriter{store: s, format: s.format()} }

// write stores a blob, unless the store is full.
func (w *blobWriter) write(ctx context.Context, content []byte) (stored bool, err error) {
	if w.store == nil {
		return true, nil
	}
	if w.pipe == nil {
		w.store.clearFailedImports()
		w.room, w.done = w.store.limits.store-w.store.used(), make(chan error, 1)
		var input *io.PipeReader
		input, w.pipe = io.Pipe()
		go func() {
			// Git would try a delta against the blob before. That is another file, and trying takes most of the time.
			err := w.store.own().Configured("fastimport.unpackLimit=0", "pack.compression=1").Pipe(ctx, input, nil, "fast-import", "--quiet", "--depth=0")
			_ = input.CloseWithError(err)
			w.done <- err
		}()
	}
	if int64(len(content)) > w.room {
		return false, nil
	}
	w.room -= int64(len(content))
	if _, err = fmt.Fprintf(w.pipe, "blob\ndata %d\n", len(content)); err == nil {
		_, err = w.pipe.Write(content)
	}
	return true, err
}

// clearFailedImports removes what `git fast-import` leaves when it fails. A pack's keep file would block every later
// import of the same content. The caller holds the lock.
func (s *Store) clearFailedImports() {
	for _, pattern := range []string{"objects/pack/*.keep", "fast_import_crash_*"} {
		names, _ := fs.Glob(os.DirFS(s.dir), pattern)
		for _, name := range names {
			_ = os.Remove(s.path(name))
		}
	}
}

// close returns once the pack is on disk.
func (w *blobWriter) close() error {
	if w.pipe == nil {
		return nil
	}
	_ = w.pipe.Close()
	return <-w.done
}

// missing is the size of an object that does not exist.
const missing = -1

// objectSizes gives the size of each object, by its id in hex.
func objectSizes(ctx context.Context, in git.Git, ids []string) ([]int64, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := output(ctx, in, terminated(ids, "\n"), "cat-file", "--batch-check=%(objectsize)", "--buffer")
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, 0, len(ids))
	for line := range strings.SplitSeq(out, "\n") {
		size, err := strconv.ParseInt(line, 10, 64)
		if err != nil {
			size = missing
		}
		sizes = append(sizes, size)
	}
	if len(sizes) != len(ids) {
		return nil, fmt.Errorf("git gave %d sizes for %d objects", len(sizes), len(ids))
	}
	return sizes, nil
}

// partition splits objects into those that git has and those that it lacks.
func partition(ctx context.Context, in git.Git, ids []string) (present, lacking []string, err error) {
	sizes, err := objectSizes(ctx, in, ids)
	for i, size := range sizes {
		if size == missing {
			lacking = append(lacking, ids[i])
		} else {
			present = append(present, ids[i])
		}
	}
	return present, lacking, err
}

// readBlobs passes the content of each entry's file to use, or nil if the blob is gone.
func (s *Store) readBlobs(ctx context.Context, entries []entry, use func(entry, io.Reader) error) error {
	if len(entries) == 0 {
		return nil
	}
	var ids strings.Builder
	for _, e := range entries {
		ids.WriteString(hexID(e.file.blob) + "\n")
	}
	return pipeFrom(func(out io.Writer) error {
		return s.all().Pipe(ctx, strings.NewReader(ids.String()), out, "cat-file", "--batch=%(objectsize)", "--buffer")
	}, func(in io.Reader) error {
		blobs := bufio.NewReaderSize(in, 64<<10)
		for _, e := range entries {
			line, err := blobs.ReadString('\n')
			if err != nil {
				return err
			}
			size, gone := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
			if gone != nil {
				err = use(e, nil)
			} else {
				content := &io.LimitedReader{R: blobs, N: size}
				if err = use(e, exactReader{content}); err == nil {
					_, err = blobs.Discard(int(content.N) + 1)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// exactReader fails if its source ends before the limit.
type exactReader struct{ limited *io.LimitedReader }

func (r exactReader) Read(p []byte) (int, error) {
	n, err := r.limited.Read(p)
	if errors.Is(err, io.EOF) && r.limited.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// pipeFrom connects a producer to a consumer. If the producer fails first, the consumer reads its error.
func pipeFrom(produce func(io.Writer) error, consume func(io.Reader) error) error {
	reader, writer := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(writer)
		_ = writer.CloseWithError(err)
		produced <- err
	}()
	err := consume(reader)
	_ = reader.Close()
	return cmp.Or(err, <-produced)
}
