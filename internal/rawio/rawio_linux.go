//go:build !race

package rawio

import (
	"io"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

// Only the monitor preempts a goroutine that never blocks, so one that only made raw calls could starve the others. An
// ordinary call is therefore made after every maxRawBytes, with each call counted as at least minCallBytes.
const (
	maxRawBytes  = 1 << 20
	minCallBytes = 1 << 10
)

type stream struct {
	io.ReadWriteCloser
	raw           syscall.RawConn
	read, written int
}

// Stream wraps a socket, or a file that does not block. One goroutine may read while another writes.
func Stream(s io.ReadWriteCloser) io.ReadWriteCloser {
	if conn, is := s.(syscall.Conn); is {
		if raw, err := conn.SyscallConn(); err == nil {
			return &stream{ReadWriteCloser: s, raw: raw}
		}
	}
	return s
}

// Terminal opens a terminal a second time, as a Stream, since the shell shares the first
// descriptor and needs it to block. It gives nil if that is not allowed, as after su.
func Terminal(tty *os.File) io.ReadWriteCloser {
	file, err := os.OpenFile("/proc/self/fd/"+strconv.Itoa(int(tty.Fd())), os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	if file.SetDeadline(time.Time{}) != nil { // The runtime's poller does not support this file.
		file.Close()
		return nil
	}
	return Stream(file)
}

func (s *stream) Read(p []byte) (n int, err error) {
	var errno syscall.Errno
	// Fall back to an ordinary read, which also gives the right error for a stream that is closed or past its deadline.
	if len(p) == 0 || s.read > maxRawBytes || s.raw.Read(func(fd uintptr) bool {
		n, errno = call(syscall.SYS_READ, fd, p)
		return errno != syscall.EAGAIN
	}) != nil {
		s.read = 0
		return s.ReadWriteCloser.Read(p)
	}
	switch s.read += max(n, minCallBytes); {
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

func (s *stream) Write(p []byte) (n int, err error) {
	if s.written += max(len(p), minCallBytes); len(p) > 0 && s.written <= maxRawBytes {
		_ = s.raw.Write(func(fd uintptr) bool {
			for n < len(p) {
				more, errno := call(syscall.SYS_WRITE, fd, p[n:])
				if n += more; more == 0 {
					return errno != syscall.EAGAIN
				}
			}
			return true
		})
		if n == len(p) {
			return n, nil
		}
	}
	// If the raw write failed, this ordinary one fails too, and reports the error.
	s.written = 0
	rest, err := s.ReadWriteCloser.Write(p[n:])
	return n + rest, err
}

// Write is one write to a descriptor that does not block.
func Write(fd int, p []byte) (int, error) {
	n, errno := call(syscall.SYS_WRITE, uintptr(fd), p)
	if errno != 0 {
		return 0, errno
	}
	return n, nil
}

func call(trap, fd uintptr, p []byte) (int, syscall.Errno) {
	for {
		switch n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p))); errno {
		case 0:
			return int(n), 0
		case syscall.EINTR:
		default:
			return 0, errno
		}
	}
}

// OneThread runs all goroutines on one thread, so that passing a keystroke between them wakes no other thread.
func OneThread() { runtime.GOMAXPROCS(1) }

// AllThreads undoes OneThread.
func AllThreads() { runtime.SetDefaultGOMAXPROCS() }
