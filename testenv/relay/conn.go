//go:build unix

package relay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxPacket = 64 << 10
	inFlight  = 1024 // Packets each way. Past that the sender is held up.
	spin      = 200 * time.Microsecond
)

type conn struct {
	relay  *Relay
	ctx    context.Context
	cancel context.CancelFunc
	silent [2]atomic.Bool
	ends   []net.Conn // Guarded by relay.mu.
}

// A packet is data, or else the error that ended the stream.
type packet struct {
	data []byte
	err  error
	due  time.Time
}

// applyFaults is called with relay.mu held.
func (c *conn) applyFaults(f faults) {
	for d, silent := range f.silent {
		if silent {
			c.silent[d].Store(true)
		}
	}
	if f.cut || c.ctx.Err() != nil {
		c.cancel()
		for _, end := range c.ends {
			if tcp, ok := end.(*net.TCPConn); ok {
				_ = tcp.SetLinger(0)
			}
			end.Close()
		}
	}
}

func (c *conn) reset() {
	c.relay.mu.Lock()
	defer c.relay.mu.Unlock()
	c.applyFaults(faults{cut: true})
}

func (c *conn) serve(client net.Conn, rtt time.Duration) {
	defer func() {
		c.relay.mu.Lock()
		defer c.relay.mu.Unlock()
		delete(c.relay.conns, c)
		c.cancel()
	}()
	if c.silent[toHost].Load() {
		<-c.ctx.Done()
	}
	if !c.sleepUntil(time.Now().Add(rtt)) {
		return
	}
	host, err := c.relay.dial()
	if err != nil {
		c.reset()
		return
	}
	c.relay.mu.Lock()
	c.ends = append(c.ends, host)
	c.applyFaults(faults{}) // A cut may have come during the dial.
	c.relay.mu.Unlock()

	var pumps sync.WaitGroup
	for d, ends := range [2][2]net.Conn{toHost: {client, host}, toClient: {host, client}} {
		queue := make(chan packet, inFlight)
		pumps.Go(func() { c.read(direction(d), ends[0], queue) })
		pumps.Go(func() { c.write(direction(d), ends[1], queue) })
	}
	pumps.Wait()
	if c.silent[toClient].Load() {
		<-c.ctx.Done()
	}
	client.Close()
	host.Close()
}

func (c *conn) read(d direction, from net.Conn, queue chan<- packet) {
	defer close(queue)
	buf := make([]byte, maxPacket)
	for {
		n, err := from.Read(buf)
		ackNow(from)
		if !c.silent[d].Load() {
			for data := range slices.Chunk(bytes.Clone(buf[:n]), c.relay.packetSize()) {
				queue <- packet{data: data, due: c.relay.arrival(d, len(data))}
			}
		}
		if err != nil {
			queue <- packet{err: err, due: c.relay.arrival(d, 0)}
			return
		}
	}
}

// write always drains the queue, so that read cannot be left blocked on it.
func (c *conn) write(d direction, to net.Conn, queue <-chan packet) {
	for p := range queue {
		if !c.sleepUntil(p.due) || c.silent[d].Load() {
			continue
		}
		half, canHalfClose := to.(interface{ CloseWrite() error })
		switch {
		case p.err == nil:
			// If that end is gone, the other direction reports it, in its own time.
			_, _ = to.Write(p.data)
		case errors.Is(p.err, io.EOF) && canHalfClose:
			_ = half.CloseWrite()
		default:
			c.reset()
		}
	}
}

// sleepUntil reports whether the connection still stands. Go's timers are good
// to a millisecond only, so the kernel times the last stretch, and a short
// spin absorbs its late waking.
func (c *conn) sleepUntil(due time.Time) bool {
	if coarse := time.Until(due) - 2*time.Millisecond; coarse > 0 {
		select {
		case <-time.After(coarse):
		case <-c.ctx.Done():
		}
	}
	for left := time.Until(due); left > 0 && c.ctx.Err() == nil; left = time.Until(due) {
		if left > spin {
			_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(int64(left-spin))))
		}
	}
	return c.ctx.Err() == nil
}
