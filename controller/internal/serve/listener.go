package serve

import "net"

// Listener bounds the connections that have not logged in, as the SSH server does: see loginQueue.
type Listener struct {
	net.Listener
	queue loginQueue
}

// Accept returns a connection that may be dropped for newer ones, until it is passed to Release.
func (l *Listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.queue.enter(conn), nil
}

// Release stops counting a connection from Accept, which has logged in or ended.
func (l *Listener) Release(conn net.Conn) { l.queue.leave(conn.(*clientConn)) }
