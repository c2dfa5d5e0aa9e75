package move

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Pass is what a source has to send.
type Pass struct {
	Folder registry.Folder
	Record *registry.Record
	// Events are the journal's after the last that the target has.
	Events iter.Seq2[[]byte, error]
	// Files are the Paths that List gives.
	Files       map[string]string
	Checkpoints OpenStore
	// Staged is what the target has.
	Staged wire.Staged
}

// Final reports whether a pass with this record is the last: the session is fenced, and nothing of it can change.
func Final(record *registry.Record) bool { return record.Session.Leaving() && !record.Unended() }

// Send makes a pass. The last one is not paced, since the session waits for it.
func Send(ctx context.Context, conn *wire.Conn, pass Pass) error {
	s := &sender{conn: conn, staged: map[string]wire.StagedFile{}, gone: make(chan struct{}), pace: pace.NewSender(), final: Final(pass.Record)}
	for _, file := range pass.Staged.Files {
		s.staged[file.Path] = file
	}
	go s.readAcks()
	for lines, err := range pass.Events {
		if err == nil {
			err = s.write(wire.TypeEvents, lines)
		}
		if err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pass.Files)) {
		// A provider that runs may have deleted it since.
		if err := s.sendFile(name, pass.Files[name]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := s.sendCheckpoints(ctx, pass); err != nil {
		return fmt.Errorf("send the checkpoints: %w", err)
	}
	if s.final {
		record, err := wire.Marshal(pass.Record)
		if err == nil {
			err = s.sendFile(departureFile, pass.Folder.Departure())
		}
		if err == nil {
			err = s.send(recordFile, bytes.NewReader(record), int64(len(record)))
		}
		if err != nil {
			return err
		}
	}
	if err := conn.Send(wire.TypeEntry, wire.Entry{End: true}); err != nil {
		return err
	}
	<-s.gone // To the relay, a stream that ends before the target's reply has broken.
	return nil
}

type sender struct {
	conn   *wire.Conn
	staged map[string]wire.StagedFile
	final  bool
	pace   *pace.Sender
	gone   chan struct{}
}

func (s *sender) readAcks() {
	defer close(s.gone)
	for control := (wire.Control{}); s.conn.Receive(wire.TypeControl, &control) == nil; {
		if control.Ack != nil {
			s.pace.Acked(control.Ack.Bytes)
		}
	}
}

func (s *sender) write(kind wire.Type, payload []byte) error {
	if !s.final && s.pace.Await(s.gone) == 0 {
		return io.ErrClosedPipe
	}
	s.pace.Sent(len(payload))
	return s.conn.Write(kind, payload)
}

func (s *sender) sendFile(name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return s.send(name, file, info.Size())
}

// send leaves out the start of the content if the target has it.
func (s *sender) send(name string, content io.ReaderAt, size int64) error {
	entry := wire.Entry{Path: name, Size: size}
	if staged := s.staged[name]; staged.Size > 0 && staged.Size <= size && sum(content, staged.Size) == staged.Sum {
		entry.Offset = staged.Size
	}
	if err := s.conn.Send(wire.TypeEntry, entry); err != nil {
		return err
	}
	buffer := make([]byte, min(size-entry.Offset, chunkSize))
	for at := entry.Offset; at < size; {
		chunk := buffer[:min(size-at, chunkSize)]
		if n, err := content.ReadAt(chunk, at); n < len(chunk) {
			return fmt.Errorf("read %s: %w", name, err)
		}
		if err := s.write(wire.TypeData, chunk); err != nil {
			return err
		}
		at += int64(len(chunk))
	}
	return nil
}
