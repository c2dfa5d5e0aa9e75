package sshdial

import (
	"io"
	"net"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/internal/rawio"
)

// ackingReader sends a TCP ACK for all that has been read before it waits for more. sshd holds a small packet back
// until its previous one is acknowledged, and Linux delays that ACK by 40 ms.
func ackingReader(conn *net.TCPConn) io.Reader {
	socket, err := conn.SyscallConn()
	if err != nil {
		return conn
	}
	return acking{rawio.Stream(conn), socket}
}

type acking struct {
	conn   io.Reader
	socket syscall.RawConn
}

func (a acking) Read(p []byte) (int, error) {
	runtime.Gosched() // Let the last read be forwarded first.
	// The kernel turns the option off again by itself. Package rawio says why the call is a raw one.
	_ = a.socket.Control(func(fd uintptr) {
		on := int32(1)
		_, _, _ = unix.RawSyscall6(unix.SYS_SETSOCKOPT, fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, uintptr(unsafe.Pointer(&on)), unsafe.Sizeof(on), 0)
	})
	return a.conn.Read(p)
}
