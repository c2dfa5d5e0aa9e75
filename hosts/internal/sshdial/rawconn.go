package sshdial

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// RawConn is the stream under an SSH connection. Close never blocks, and unblocks Read and Write.
type RawConn struct {
	io.Reader
	io.Writer
	close       func()
	proxy       *proxy // may be nil
	onFirstRead func() // if set, called once the first read has ended
	once        sync.Once
	broken      atomic.Bool // the stream failed before we closed it
	closed      atomic.Bool
	reads       atomic.Uint64
}

// NewRawConn makes a stream that close ends.
func NewRawConn(r io.Reader, w io.Writer, close func()) *RawConn {
	return &RawConn{Reader: r, Writer: w, close: close}
}

// ClosedHere reports whether this side closed the stream before it had failed.
func (r *RawConn) ClosedHere() bool { return r.closed.Load() && !r.broken.Load() }

func (r *RawConn) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.reads.Add(1) == 1 && r.onFirstRead != nil {
		r.onFirstRead()
	}
	return r.note(n, err)
}

func (r *RawConn) Write(p []byte) (int, error) { return r.note(r.Writer.Write(p)) }

func (r *RawConn) note(n int, err error) (int, error) {
	if err != nil && !r.closed.Load() {
		r.broken.Store(true)
	}
	return n, err
}

func (r *RawConn) Close() error {
	r.closed.Store(true)
	r.once.Do(r.close)
	return nil
}

// lost closes the stream and explains its end.
func (r *RawConn) lost(step string, err error) error {
	r.Close()
	if r.proxy != nil {
		return r.proxy.explain()
	}
	why := plain.Brief(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), attempt.MaxQuoted)
	if errors.Is(err, io.EOF) {
		why = "closed by the other end"
	}
	return attempt.Unreachable("the connection ended while %s (%s)", step, why)
}

// The SSH library wants a net.Conn, but uses neither its deadlines nor, with our callbacks, its addresses.

func (*RawConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*RawConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*RawConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*RawConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*RawConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
