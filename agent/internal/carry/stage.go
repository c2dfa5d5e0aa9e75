package carry

import (
	"bufio"
	"cmp"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// stagingFolder, at the top of a workspace, holds the files that have arrived until all are there.
	stagingFolder = ".orca-ctl-incoming"
	// maxLinkTarget is the longest that any system allows.
	maxLinkTarget = 32 << 10
)

// stage puts the content of the wanted files, and of those that are as staged, into the staging folder. It returns the
// name there of each path, and updates the arrival to what the files really held.
func (t *target) stage(ctx context.Context, in io.Reader, wanted []int) (staged map[string]string, err error) {
	t.clearStaging()
	paths := slices.Clone(t.arrival.Snapshot.Paths)
	t.arrival.Snapshot.Paths, staged = paths, map[string]string{}
	content := bufio.NewReader(flate.NewReader(in))
	for _, i := range wanted {
		mark, err := content.ReadByte()
		if err == nil && mark == markGone {
			paths[i].File, paths[i].Intended = wire.FileState{}, false
			continue
		}
		if err == nil {
			err = t.stageFile(staged, &paths[i], func(out io.Writer) error { return readChunks(out, content) })
		}
		if err != nil {
			return nil, fmt.Errorf("receive %s: %w", paths[i].Path, err)
		}
	}
	var fromIndex []*wire.PathState
	for i, state := range paths {
		if !inIndex(t.offer.Snapshot.Paths[i]) {
			continue
		}
		if here, _ := t.files.state(string(state.Path)); here.Blob != state.File.Blob || here.Link != state.File.Link {
			fromIndex = append(fromIndex, &paths[i])
		}
	}
	return staged, t.stageBlobs(ctx, staged, fromIndex)
}

// stageBlobs takes the content of files from the repository.
func (t *target) stageBlobs(ctx context.Context, staged map[string]string, states []*wire.PathState) error {
	if len(states) == 0 {
		return nil
	}
	var blobs []string
	for _, state := range states {
		blobs = append(blobs, state.File.Blob)
	}
	from, to := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = to.CloseWithError(t.git.In(t.path).Pipe(ctx, terminated(blobs, "\n"), to, "cat-file", "--batch=%(objectsize)"))
	}()
	defer func() {
		_ = from.Close()
		<-done
	}()
	content := bufio.NewReader(from)
	for _, state := range states {
		err := t.stageFile(staged, state, func(out io.Writer) error {
			var size int64
			if _, err := fmt.Fscanln(content, &size); err != nil {
				return err
			}
			_, err := io.CopyN(out, content, size)
			_, end := content.ReadByte()
			return cmp.Or(err, end)
		})
		if err != nil {
			return fmt.Errorf("read the staged %s: %w", state.Path, err)
		}
	}
	return nil
}

func (t *target) stageFile(staged map[string]string, state *wire.PathState, write func(io.Writer) error) error {
	if len(staged) == 0 {
		if err := cmp.Or(t.files.Mkdir(stagingFolder, 0o700), t.files.WriteFile(stagingFolder+"/.gitignore", []byte("*\n"), 0o600)); err != nil {
			return err
		}
		clear(t.files.folders)
	}
	name := stagingFolder + "/" + strconv.Itoa(len(staged))
	file, err := t.files.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	actual, err := t.files.state(name)
	if err != nil {
		return err
	}
	staged[string(state.Path)], state.File.Blob, state.File.Size = name, actual.Blob, actual.Size
	if !state.File.Link {
		return t.files.Chmod(name, fs.FileMode(state.File.Mode))
	}
	if actual.Size > maxLinkTarget {
		return badPath(string(state.Path))
	}
	linkTarget, err := t.files.ReadFile(name)
	if err = cmp.Or(err, t.files.Remove(name)); err != nil {
		return err
	}
	return t.files.Symlink(filepath.FromSlash(string(linkTarget)), name)
}

func (t *target) clearStaging() { _ = t.files.RemoveAll(stagingFolder) }
