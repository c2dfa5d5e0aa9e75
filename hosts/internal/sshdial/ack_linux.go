package sshdial

import (
	"io"
	"net"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// ackingReader sends a TCP ACK for all that has been read before it waits for more. sshd holds a small packet back
// until its previous one is acknowledged, and Linux delays that ACK by 40 ms.
func ackingReader(conn *net.TCPConn) io.Reader {
	socket, err := conn.SyscallConn()
	if err != nil {
		return conn
	}
	return acking{conn, socket}
}

type acking struct {
	conn   io.Reader
	socket syscall.RawConn
}

func (a acking) Read(p []byte) (int, error) {
	runtime.Gosched() // Let the last read be forwarded first.
	// The kernel turns the option off again by itself.
	_ = a.socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1)
	})
	return a.conn.Read(p)
}
