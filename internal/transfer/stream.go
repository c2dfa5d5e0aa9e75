package transfer

import (
	"io"

	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Writer sends bytes to a Reader as data frames, paced by its acknowledgements. The bytes come in sections.
type Writer struct {
	conn *wire.Conn
	pace *pace.Sender
	gone chan struct{}
}

// NewWriter reads acknowledgements from conn until that is closed, so nothing else may read from it.
func NewWriter(conn *wire.Conn) *Writer {
	w := &Writer{conn: conn, pace: pace.NewSender(), gone: make(chan struct{})}
	go func() {
		defer close(w.gone)
		for {
			var control wire.Control
			if conn.Receive(wire.TypeControl, &control) != nil {
				return
			}
			if control.Ack != nil {
				w.pace.Acked(control.Ack.Bytes)
			}
		}
	}()
	return w
}

func (w *Writer) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n := min(w.pace.Await(w.gone), chunkSize, len(p)-written)
		if n == 0 {
			return written, io.ErrClosedPipe
		}
		w.pace.Sent(n)
		if err := w.conn.Write(wire.TypeData, p[written:written+n]); err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// EndSection makes the Reader return io.EOF once it has read all that was written so far.
func (w *Writer) EndSection() error { return w.conn.Write(wire.TypeData) }

// Wait returns when the stream has ended.
func (w *Writer) Wait() { <-w.gone }

// Reader receives what a Writer sends. It returns io.EOF at the end of a section, and io.ErrUnexpectedEOF if the stream
// ends sooner.
type Reader struct {
	conn         *wire.Conn
	unread       []byte
	ended        bool
	taken, acked uint64
}

// NewReader starts with the first section.
func NewReader(conn *wire.Conn) *Reader { return &Reader{conn: conn} }

func (r *Reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && !r.ended {
		frame, err := r.conn.Read()
		if err != nil {
			return 0, io.ErrUnexpectedEOF
		}
		if frame.Type != wire.TypeData {
			return 0, frame.Decode(wire.TypeData, nil)
		}
		r.unread, r.ended = frame.Payload, len(frame.Payload) == 0
		if r.taken += uint64(len(r.unread)); r.taken-r.acked >= pace.AckEvery {
			r.acked = r.taken
			// This fails once the other side has closed, while its last frames may be unread.
			_ = r.conn.Send(wire.TypeControl, wire.Control{Ack: &wire.Ack{Bytes: r.acked}})
		}
	}
	if r.ended {
		return 0, io.EOF
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// NextSection skips what is left of this section.
func (r *Reader) NextSection() error {
	_, err := io.Copy(io.Discard, r)
	r.ended = false
	return err
}
