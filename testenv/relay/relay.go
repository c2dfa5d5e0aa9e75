//go:build unix

// Package relay is a TCP relay on loopback that plays a bad link. It needs no
// privileges, and never delivers a byte that follows one it dropped.
//
// It is test support, with no compatibility promise.
package relay

import (
	"context"
	"net"
	"sync"
	"time"
)

type direction int

const (
	toHost direction = iota
	toClient
)

// faults is the state of the link. Its zero value is a healthy one.
type faults struct {
	cut    bool
	silent [2]bool
	rtt    time.Duration
	rate   int
}

// A Relay passes each connection to Addr on to its upstream.
type Relay struct {
	listener net.Listener
	dial     func() (net.Conn, error)
	workers  sync.WaitGroup

	mu       sync.Mutex
	faults   faults
	busy     [2]time.Time // When each direction has sent all it took, under a limit.
	conns    map[*conn]bool
	accepted int
}

// New listens on a free port and calls dial for each connection.
func New(dial func() (net.Conn, error)) (*Relay, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: l, dial: dial, conns: map[*conn]bool{}}
	r.workers.Go(r.accept)
	return r, nil
}

// Addr is where clients connect.
func (r *Relay) Addr() *net.TCPAddr { return r.listener.Addr().(*net.TCPAddr) }

// Accepted counts the connections so far, those that met a fault included.
func (r *Relay) Accepted() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.accepted
}

// Open counts the connections that stand, and that no silence has touched.
func (r *Relay) Open() (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.conns {
		if c.ctx.Err() == nil && !c.silent[toClient].Load() {
			n++
		}
	}
	return n
}

// Cut resets every connection at both ends, and each new one until Heal.
func (r *Relay) Cut() { r.change(func(f *faults) { f.cut = true }) }

// Silence drops everything in both directions, closes included, and tells
// neither end. A connection that it touched stays silent after Heal, as when a
// router has forgotten it; Cut ends it.
func (r *Relay) Silence() { r.change(func(f *faults) { f.silent = [2]bool{true, true} }) }

// SilenceReplies is Silence from host to client only: a request still takes
// effect, and its acknowledgement is lost.
func (r *Relay) SilenceReplies() { r.change(func(f *faults) { f.silent[toClient] = true }) }

// Delay adds a round trip time, half in each direction. A new connection pays
// one round trip first, as TCP's handshake would.
func (r *Relay) Delay(rtt time.Duration) { r.change(func(f *faults) { f.rtt = rtt }) }

// Limit caps each direction, over all connections together. Zero lifts the cap.
func (r *Relay) Limit(bytesPerSecond int) { r.change(func(f *faults) { f.rate = bytesPerSecond }) }

// Heal ends every fault, the delay and the limit too.
func (r *Relay) Heal() { r.change(func(f *faults) { *f = faults{} }) }

// Close resets all connections and frees the port.
func (r *Relay) Close() {
	r.listener.Close()
	r.Cut()
	r.workers.Wait()
}

func (r *Relay) change(edit func(*faults)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.faults)
	for c := range r.conns {
		c.applyFaults(r.faults)
	}
}

func (r *Relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		c := &conn{relay: r}
		c.ctx, c.cancel = context.WithCancel(context.Background())
		r.mu.Lock()
		r.accepted++
		r.conns[c] = true
		c.ends = []net.Conn{client}
		c.applyFaults(r.faults)
		rtt := r.faults.rtt
		r.mu.Unlock()
		r.workers.Go(func() { c.serve(client, rtt) })
	}
}

// arrival says when n bytes that were just read reach the other end.
func (r *Relay) arrival(d direction, n int) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	sent := time.Now()
	if r.faults.rate > 0 {
		if r.busy[d].After(sent) {
			sent = r.busy[d]
		}
		sent = sent.Add(time.Duration(n) * time.Second / time.Duration(r.faults.rate))
		r.busy[d] = sent
	}
	return sent.Add(r.faults.rtt / 2)
}

// packetSize keeps a slow link trickling, in steps of about 5 ms.
func (r *Relay) packetSize() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.faults.rate == 0 {
		return maxPacket
	}
	return max(1, r.faults.rate/200)
}
