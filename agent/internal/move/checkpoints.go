package move

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// OpenStore gives the checkpoints in a session's folder. It needs git, so it is called only where there are any.
type OpenStore func(registry.Folder) (*checkpoint.Store, error)

func hasCheckpoints(folder registry.Folder) bool {
	_, err := os.Stat(folder.Checkpoints())
	return !errors.Is(err, fs.ErrNotExist)
}

// sendCheckpoints sends those that the target lacks, without what its repository has.
func (s *sender) sendCheckpoints(ctx context.Context, pass Pass) error {
	if !hasCheckpoints(pass.Folder) {
		return nil
	}
	store, err := pass.Checkpoints(pass.Folder)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(string(pass.Folder), checkpointsFile+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	last, err := store.Export(ctx, file, []string{pass.Staged.Commit}, checkpoint.ID(pass.Staged.Checkpoint))
	if err != nil || string(last) == pass.Staged.Checkpoint {
		return err
	}
	return s.send(checkpointsFile, file, sizeOf(file.Name()))
}

// lastCheckpoint is the id of the newest that has been staged, if any.
func (r *Receiver) lastCheckpoint() (string, error) {
	if !hasCheckpoints(r.folder) {
		return "", nil
	}
	store, err := r.checkpoints(r.folder)
	if err != nil {
		return "", err
	}
	last, err := store.Last()
	return string(last), err
}

// receiveCheckpoints adds those of a pass to the staged ones.
func (r *Receiver) receiveCheckpoints(ctx context.Context, entry wire.Entry) error {
	path := filepath.Join(r.dir, checkpointsFile)
	defer os.Remove(path)
	if err := r.receiveFile(entry); err != nil {
		return err
	}
	store, err := r.checkpoints(r.folder)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return store.Import(ctx, bufio.NewReader(file))
}
