package move

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/internal/private"
	"orca-ctl.invalid/orca-ctl/wire"
)

// eventBatch is how many bytes of events go into one commit.
const eventBatch = 4 << 20

// Receiver takes one pass into an Arrival, whose lock its caller holds.
type Receiver struct {
	// Staged is what earlier passes have left.
	Staged      wire.Staged
	dir         string
	folder      registry.Folder
	journal     *journal.Journal
	checkpoints OpenStore

	conn         *wire.Conn
	events       []byte
	taken, acked uint64
}

// NewReceiver opens an Arrival for a pass. The caller must close it.
func NewReceiver(arrival registry.Arrival, checkpoints OpenStore) (r *Receiver, err error) {
	r = &Receiver{dir: arrival.Files(), folder: arrival.Staged(), checkpoints: checkpoints}
	if err := errors.Join(private.MkdirAll(r.dir), private.MkdirAll(string(arrival.Staged())), os.Chtimes(string(arrival), time.Time{}, time.Now())); err != nil {
		return nil, err
	}
	// Until this pass has ended, the session is not complete.
	if err := os.RemoveAll(filepath.Join(r.dir, recordFile)); err != nil {
		return nil, err
	}
	if r.Staged.Files, err = listStaged(r.dir); err != nil {
		return nil, err
	}
	if r.Staged.Checkpoint, err = r.lastCheckpoint(); err == nil {
		r.journal, err = openJournal(arrival)
	}
	if err != nil {
		return nil, errors.Join(err, arrival.Clear())
	}
	r.Staged.Events = r.journal.Last()
	return r, nil
}

func openJournal(arrival registry.Arrival) (*journal.Journal, error) {
	folder := arrival.Staged()
	if err := journal.Create(folder.Journal()); err != nil {
		return nil, err
	}
	staged, err := journal.Open(folder.Journal(), folder.ID())
	if err != nil && staged != nil {
		staged.Close()
	}
	return staged, err
}

func listStaged(dir string) (files []wire.StagedFile, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		size := sizeOf(file.Name())
		files = append(files, wire.StagedFile{Path: name, Size: size, Sum: sum(file, size)})
		return nil
	})
	return files, err
}

// Close releases the journal.
func (r *Receiver) Close() { r.journal.Close() }

// Receive takes the frames of a pass, and deletes the files that it no longer has.
func (r *Receiver) Receive(ctx context.Context, conn *wire.Conn) error {
	r.conn = conn
	sent := map[string]bool{}
	for {
		frame, err := r.read()
		if err != nil {
			return err
		}
		if frame.Type == wire.TypeEvents {
			r.events = append(r.events, frame.Payload...)
		}
		if len(r.events) >= eventBatch || len(r.events) > 0 && frame.Type != wire.TypeEvents {
			if err := r.journal.Extend(r.events); err != nil {
				return err
			}
			r.events = r.events[:0]
		}
		if frame.Type == wire.TypeEvents {
			continue
		}
		var entry wire.Entry
		if err := frame.Decode(wire.TypeEntry, &entry); err != nil {
			return err
		}
		if entry.End {
			break
		}
		if sent[entry.Path] = true; len(sent) > 2*maxFiles {
			return wire.Errorf(wire.CodeTooLarge, "the source sent more than %d files", maxFiles)
		}
		if entry.Path == checkpointsFile {
			err = r.receiveCheckpoints(ctx, entry)
		} else {
			err = r.receiveFile(entry)
		}
		if err != nil {
			return err
		}
	}
	for _, file := range r.Staged.Files {
		if !sent[file.Path] {
			_ = os.Remove(filepath.Join(r.dir, file.Path))
		}
	}
	return nil
}

func (r *Receiver) read() (wire.Frame, error) {
	frame, err := r.conn.Read()
	if frame.Type == wire.TypeEvents || frame.Type == wire.TypeData {
		r.taken += uint64(len(frame.Payload))
	}
	if r.taken-r.acked >= pace.AckEvery {
		r.acked = r.taken
		_ = r.conn.Send(wire.TypeControl, wire.Control{Ack: &wire.Ack{Bytes: r.acked}})
	}
	return frame, err
}

// receiveFile makes only regular files, so no link can lead a later one out of the folder.
// It does not sync them: the next pass compares their content, and Install copies them.
func (r *Receiver) receiveFile(entry wire.Entry) error {
	name, err := filepath.Localize(entry.Path)
	path := filepath.Join(r.dir, name)
	if err != nil || entry.Offset < 0 || entry.Offset > min(entry.Size, sizeOf(path)) {
		return wire.Errorf(wire.CodeBadFrame, "the source sent a file that has no place here: %.200q", entry.Path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = file.Truncate(entry.Offset)
	for at := entry.Offset; err == nil && at < entry.Size; {
		var frame wire.Frame
		if frame, err = r.read(); err != nil {
			break
		}
		if frame.Type != wire.TypeData || int64(len(frame.Payload)) > entry.Size-at {
			err = wire.Errorf(wire.CodeBadFrame, "the source broke off within %.200q", entry.Path)
			break
		}
		_, err = file.WriteAt(frame.Payload, at)
		at += int64(len(frame.Payload))
	}
	return errors.Join(err, file.Close())
}
