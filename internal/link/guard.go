package link

import (
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxStreams is far above the viewers and commands that one host has at once.
	maxStreams = 1024
	// maxPings is five minutes of heartbeats. yamux keeps a goroutine for each that is not answered.
	maxPings = 150

	muxPing        = 2
	muxFlagsAt     = 2
	muxSYN, muxACK = 1, 2
)

// ErrBusy is the refusal of a stream past the limit.
var ErrBusy = wire.Errorf(wire.CodeTooLarge, "%d calls and views are open on this host, which is the limit; end some", maxStreams)

var errMisbehaving = errors.New("the other side opens streams, or sends heartbeats without reading the answers")

// guard wraps the controller's end of a pipe. It fails the link where a misbehaving host could make yamux use unbounded
// memory.
type guard struct {
	io.ReadWriteCloser
	in, out headers
	// pendingPings counts the host's pings that have not been answered yet.
	pendingPings atomic.Int64
}

func (g *guard) Read(b []byte) (int, error) {
	n, err := g.ReadWriteCloser.Read(b)
	misbehaving := false
	g.in.scan(b[:n], func(kind byte, flags uint16) {
		misbehaving = misbehaving || flags&muxSYN != 0 && (kind != muxPing || g.pendingPings.Add(1) > maxPings)
	})
	if misbehaving {
		return 0, errMisbehaving
	}
	return n, err
}

func (g *guard) Write(b []byte) (int, error) {
	g.out.scan(b, func(kind byte, flags uint16) {
		if kind == muxPing && flags&muxACK != 0 {
			g.pendingPings.Add(-1)
		}
	})
	return g.ReadWriteCloser.Write(b)
}

// headers finds yamux's headers in one direction of a pipe.
type headers struct {
	header [muxHeaderSize]byte
	filled int
	// body is the number of bytes left in the current frame.
	body int64
}

func (h *headers) scan(b []byte, found func(kind byte, flags uint16)) {
	for len(b) > 0 {
		skipped := min(h.body, int64(len(b)))
		n := copy(h.header[h.filled:], b[skipped:])
		b, h.body, h.filled = b[skipped+int64(n):], h.body-skipped, h.filled+n
		if h.filled < muxHeaderSize {
			return
		}
		if h.filled = 0; h.header[muxTypeAt] == muxData {
			h.body = int64(binary.BigEndian.Uint32(h.header[muxLengthAt:]))
		}
		found(h.header[muxTypeAt], binary.BigEndian.Uint16(h.header[muxFlagsAt:]))
	}
}
