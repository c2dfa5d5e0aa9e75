// Package transfer moves files, folders and TCP connections over a stream.
//
// The receiver of a download does not trust its sender: nothing lands outside the
// one name that it chose. No file is touched until all of its new content has arrived.
package transfer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

const chunkSize = 32 << 10

// Totals counts what a copy moved.
type Totals struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Content is the name of a folder whose content is copied without the folder itself.
const Content = "."

// NameOf returns the name under which a path is copied into a folder. As in scp, it is Content if the path ends in . or
// ..
func NameOf(path string) string {
	if name := filepath.Base(path); name != ".." {
		return name
	}
	return Content
}

// Send copies the file or folder at path, and returns once the receiver has written it all.
// A link at path is followed; links inside a folder are copied as links.
func Send(conn *wire.Conn, path string) (Totals, error) {
	top, err := filepath.EvalSymlinks(path)
	if err != nil {
		return Totals{}, err
	}
	s := &sender{conn: conn, name: NameOf(path), pace: pace.NewSender(), answered: make(chan struct{})}
	go s.readLoop()
	err = filepath.WalkDir(top, func(path string, file fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		below, _ := filepath.Rel(top, path)
		return s.send(path, filepath.ToSlash(below), file)
	})
	if err == nil {
		err = conn.Send(wire.TypeEntry, wire.Entry{End: true})
	}
	// After a failed write to the stream, the receiver's error says more than ours.
	if _, own := errors.AsType[*fs.PathError](err); !own && wire.CodeOf(err) != wire.CodeUnsupported {
		<-s.answered
		err = s.answer
	}
	return s.totals, err
}

type sender struct {
	conn   *wire.Conn
	name   string
	totals Totals
	pace   *pace.Sender
	// answered is closed once answer holds the receiver's final reply.
	answered chan struct{}
	answer   error
}

func (s *sender) readLoop() {
	defer close(s.answered)
	for {
		frame, err := s.conn.Read()
		var control wire.Control
		switch {
		case err != nil:
			s.answer = errInterrupted
			return
		case frame.Type != wire.TypeControl:
			s.answer = frame.Decode(wire.TypeReply, new(wire.Reply))
			return
		case frame.Decode(wire.TypeControl, &control) == nil && control.Ack != nil:
			s.pace.Acked(control.Ack.Bytes)
		}
	}
}

func (s *sender) send(path, below string, file fs.DirEntry) error {
	info, err := file.Info()
	if err != nil {
		return err
	}
	entry := wire.Entry{Path: below, Folder: info.IsDir(), Mode: uint32(info.Mode().Perm())}
	if below == "." {
		entry.Name = s.name
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		if entry.Link, err = os.Readlink(path); err != nil {
			return err
		}
	case info.Mode().IsRegular():
		entry.Size = info.Size()
	case !entry.Folder && below == ".":
		return wire.Errorf(wire.CodeUnsupported, "%s is neither a file nor a folder", path)
	case !entry.Folder:
		return nil // Sockets and devices mean nothing elsewhere.
	}
	if !utf8.ValidString(entry.Name + entry.Path + entry.Link) {
		return wire.Errorf(wire.CodeUnsupported, "the name or target of %q is not UTF-8 text; rename it, or copy an archive", path)
	}
	if info.Mode().IsRegular() {
		return s.sendFile(path, entry)
	}
	return s.conn.Send(wire.TypeEntry, entry)
}

func (s *sender) sendFile(path string, entry wire.Entry) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := s.conn.Send(wire.TypeEntry, entry); err != nil {
		return err
	}
	buffer := make([]byte, min(entry.Size, 2*chunkSize))
	for left := entry.Size; left > 0; {
		n := min(s.pace.Await(s.answered), int(min(left, int64(len(buffer)))))
		if n == 0 {
			return errInterrupted
		}
		s.pace.Sent(n)
		if _, err := io.ReadFull(file, buffer[:n]); err != nil {
			return &fs.PathError{Op: "read all of", Path: path, Err: err}
		}
		if err := s.conn.Write(wire.TypeData, buffer[:n]); err != nil {
			return err
		}
		left -= int64(n)
	}
	s.totals.Files++
	s.totals.Bytes += entry.Size
	return nil
}
