package carry

import (
	"bufio"
	"compress/flate"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The data of a carry has three sections: one of the verdicts on Want.Keep, the pack, and the files. The last is
// compressed, and has for each file one of the marks and then chunks, each behind its length, up to an empty one.
const (
	verdictKept     = "kept"
	verdictDiverged = "diverged"

	markGone    = 0
	markPresent = 1

	chunkSize = 32 << 10
)

// Send offers the workspace that holds dir, and then sends what the target wants of it.
func (h Host) Send(ctx context.Context, conn *wire.Conn, dir string, request *wire.Carry) error {
	s := &source{Host: h, request: request}
	err := s.describe(ctx, dir)
	if s.files != nil && s.files.Root != nil {
		defer s.files.Close()
	}
	if err == nil && !s.offer.Home {
		err = h.noteSent(s.path, &s.offer)
	}
	if err == nil {
		err = conn.Send(wire.TypeReply, wire.Reply{Offer: &s.offer, Warnings: s.warnings})
	}
	var answer wire.Reply
	if err != nil || conn.Receive(wire.TypeReply, &answer) != nil || answer.Want == nil {
		return err
	}
	out := transfer.NewWriter(conn)
	if err := s.send(ctx, out, answer.Want); err != nil {
		return err
	}
	out.Wait()
	return nil
}

func (s *source) send(ctx context.Context, out *transfer.Writer, want *wire.Want) error {
	if err := s.checkWant(want); err != nil {
		return err
	}
	verdict := verdictKept
	if slices.ContainsFunc(want.Keep, func(commit string) bool { return !isAncestor(ctx, s.git, commit, s.offer.Snapshot.Head) }) {
		verdict = verdictDiverged
	}
	revisions, err := s.revisions(ctx, want)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, verdict)
	if err = errors.Join(err, out.EndSection()); err != nil || verdict != verdictKept {
		return err
	}
	if len(want.Objects) > 0 {
		for _, commit := range want.Shallow {
			revisions = slices.Insert(revisions, 0, "--shallow "+commit)
		}
		if err := s.git.Pipe(ctx, terminated(revisions, "\n"), out, "pack-objects", "--revs", "--thin", "--stdout", "--delta-base-offset", "--quiet"); err != nil {
			return err
		}
	}
	if err := out.EndSection(); err != nil {
		return err
	}
	if err := s.sendFiles(out, want.Files); err != nil {
		return err
	}
	return out.EndSection()
}

// checkWant keeps a target from asking for anything that was not offered.
func (s *source) checkWant(want *wire.Want) error {
	offered := map[string]bool{}
	for _, object := range objectsOf(s.offer.Snapshot) {
		offered[object] = true
	}
	if slices.ContainsFunc(want.Objects, func(object string) bool { return !offered[object] }) ||
		slices.ContainsFunc(want.Files, func(i int) bool { return i < 0 || i >= len(s.offer.Snapshot.Paths) }) ||
		!validObjects(s.offer.Format, slices.Concat(want.Keep, want.Have, want.Shallow)...) {
		return wire.Errorf(wire.CodeBadFrame, "the other host asked for something that was not offered; nothing was sent")
	}
	return nil
}

// objectsOf lists the commits and staged blobs that a snapshot needs.
func objectsOf(snapshot wire.Snapshot) []string {
	objects := slices.Clone(snapshot.Merging)
	if snapshot.Head != "" {
		objects = append(objects, snapshot.Head)
	}
	for _, state := range snapshot.Paths {
		for _, entry := range state.Index {
			objects = append(objects, entry.Object)
		}
	}
	slices.Sort(objects)
	return slices.Compact(objects)
}

// revisions returns what to pack, as git's arguments.
func (s *source) revisions(ctx context.Context, want *wire.Want) ([]string, error) {
	shared, err := present(ctx, s.git, want.Have)
	if err != nil {
		return nil, err
	}
	revisions := slices.Clone(want.Objects)
	for _, commit := range shared {
		revisions = append(revisions, "^"+commit)
	}
	if s.partial && len(want.Objects) > 0 {
		objects, err := filter(ctx, s.git, terminated(revisions, "\n"), "rev-list", "--objects", "--quiet", "--missing=print", "--stdin")
		if err != nil || strings.HasPrefix(objects, "?") {
			return nil, wire.Errorf(wire.CodeUnsupported, "%s is a partial clone, and lacks part of the history that the other host needs; clone the repository there with git first", s.path)
		}
	}
	return revisions, nil
}

// sendFiles sends each file as it is now, which in a running session may not be as it was offered.
func (s *source) sendFiles(out io.Writer, positions []int) error {
	if len(positions) == 0 {
		return nil
	}
	frames := bufio.NewWriterSize(out, chunkSize)
	compressor, _ := flate.NewWriter(frames, flate.BestSpeed)
	chunk := make([]byte, 4+chunkSize)
	clear(s.files.folders)
	for _, i := range positions {
		content, err := s.files.open(string(s.offer.Snapshot.Paths[i].Path))
		if err == nil {
			err = writeChunks(compressor, content, chunk)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(compressor.Close(), frames.Flush())
}

// writeChunks writes one file, and closes it. A nil one is gone.
func writeChunks(out io.Writer, content io.ReadCloser, buffer []byte) error {
	if content == nil {
		_, err := out.Write([]byte{markGone})
		return err
	}
	defer content.Close()
	if _, err := out.Write([]byte{markPresent}); err != nil {
		return err
	}
	for {
		n, err := content.Read(buffer[4:])
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		binary.BigEndian.PutUint32(buffer, uint32(n))
		if _, err := out.Write(buffer[:4+n]); err != nil || n == 0 {
			return err
		}
	}
}

// readChunks copies the content of one file that is present.
func readChunks(out io.Writer, in io.Reader) error {
	for {
		var length [4]byte
		if _, err := io.ReadFull(in, length[:]); err != nil {
			return err
		}
		size := binary.BigEndian.Uint32(length[:])
		if _, err := io.CopyN(out, in, int64(size)); err != nil || size == 0 {
			return err
		}
	}
}
