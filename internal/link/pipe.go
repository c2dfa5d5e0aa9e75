package link

import (
	"encoding/binary"
	"io"
	"sync/atomic"
)

// The parts of a yamux frame's header that say whether a body follows.
const (
	muxHeaderSize = 12
	muxTypeAt     = 1
	muxLengthAt   = 8
	muxData       = 0
)

// muxPipe is the pipe as the multiplexer uses it.
type muxPipe struct {
	io.ReadWriteCloser
	// heard notes that bytes arrive. Any byte counts, so a large transfer on a slow link is not taken for silence.
	heard atomic.Bool
	// frame holds a header whose body is the next write. Only yamux's send loop writes.
	frame []byte
	// ending is called once nothing more will be read.
	ending func()
}

func (p *muxPipe) Close() error {
	p.ending()
	return p.ReadWriteCloser.Close()
}

func (p *muxPipe) Read(b []byte) (int, error) {
	n, err := p.ReadWriteCloser.Read(b)
	if n > 0 {
		p.heard.Store(true)
	} else if err != nil {
		p.ending()
	}
	return n, err
}

// Write joins a header to its body, which yamux writes separately. A keystroke is then one SSH packet instead of two,
// and wakes each hop once.
func (p *muxPipe) Write(b []byte) (int, error) {
	if len(p.frame) > 0 {
		frame := append(p.frame, b...)
		p.frame = frame[:0]
		_, err := p.ReadWriteCloser.Write(frame)
		return len(b), err
	}
	if len(b) == muxHeaderSize && b[muxTypeAt] == muxData && binary.BigEndian.Uint32(b[muxLengthAt:]) > 0 {
		p.frame = append(p.frame, b...)
		return len(b), nil
	}
	return p.ReadWriteCloser.Write(b)
}

type byteWise struct{ io.ReadWriteCloser }

func (p byteWise) Read(b []byte) (int, error) { return p.ReadWriteCloser.Read(b[:min(len(b), 1)]) }
