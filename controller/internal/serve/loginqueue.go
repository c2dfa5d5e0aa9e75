package serve

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

var errTooMuch = errors.New("too many bytes before login")

// loginQueue holds the connections that have not logged in yet. When full it never refuses a new one, since a flood
// could then lock the devices out. It drops the connection that is least likely to be a device's.
type loginQueue struct {
	mu      sync.Mutex
	waiting []*clientConn // oldest first
}

// clientConn is an incoming connection. Its time and bytes may be limited until it is admitted.
type clientConn struct {
	net.Conn
	source netip.Prefix
	// timer is nil for a connection without those limits.
	timer    *time.Timer
	received atomic.Int64
	admitted atomic.Bool
	// key is the fingerprint of the key that it has proved to hold. It is set before any handler runs.
	key string
	// linked says that it has asked for its one channel.
	linked atomic.Bool
}

func (l *loginQueue) enterLimited(conn net.Conn) *clientConn {
	v := l.enter(conn)
	v.timer = time.AfterFunc(loginTimeout, func() { conn.Close() })
	return v
}

func (l *loginQueue) enter(conn net.Conn) *clientConn {
	v := &clientConn{Conn: conn, source: sourceOf(conn.RemoteAddr())}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) == maxWaiting {
		at := l.leastLikely()
		l.waiting[at].Close()
		l.waiting = slices.Delete(l.waiting, at, at+1)
	}
	l.waiting = append(l.waiting, v)
	return v
}

// leastLikely returns the index of the oldest connection in the largest group. Connections are grouped by source, and
// by whether they have sent anything.
func (l *loginQueue) leastLikely() int {
	type group struct {
		source netip.Prefix
		silent bool
	}
	groups, sizes := make([]group, len(l.waiting)), map[group]int{}
	for i, v := range l.waiting {
		groups[i] = group{v.source, v.received.Load() == 0}
		sizes[groups[i]]++
	}
	least := 0
	for i, g := range groups {
		if sizes[g] > sizes[groups[least]] {
			least = i
		}
	}
	return least
}

// sourceOf counts an IPv6 network as one source, since one machine has all of its addresses.
func sourceOf(address net.Addr) netip.Prefix {
	parsed, _ := netip.ParseAddrPort(address.String())
	ip := parsed.Addr().Unmap()
	source, _ := ip.Prefix(min(ip.BitLen(), 64))
	return source
}

// leave removes the connection from the queue, and lifts its login limits.
func (l *loginQueue) leave(v *clientConn) {
	v.admitted.Store(true)
	if v.timer != nil {
		v.timer.Stop()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = slices.DeleteFunc(l.waiting, func(other *clientConn) bool { return other == v })
}

func (v *clientConn) Read(p []byte) (int, error) {
	n, err := v.Conn.Read(p)
	if !v.admitted.Load() && v.received.Add(int64(n)) > loginBytes && v.timer != nil {
		v.Close()
		return 0, errTooMuch
	}
	return n, err
}

// SetDeadline does nothing. The SSH server would clear the deadline before every read and write.
func (*clientConn) SetDeadline(time.Time) error { return nil }
