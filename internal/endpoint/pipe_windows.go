package endpoint

import (
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/private"
)

const pipeBuffer = 64 << 10

type pipeAddr string

func (pipeAddr) Network() string  { return "pipe" }
func (a pipeAddr) String() string { return string(a) }

// pipeConn is an overlapped handle, which gives its file deadlines and a Close that interrupts.
type pipeConn struct{ *os.File }

func (c pipeConn) LocalAddr() net.Addr  { return pipeAddr(c.Name()) }
func (c pipeConn) RemoteAddr() net.Addr { return pipeAddr(c.Name()) }

// createPipe makes an instance that only this user, on this machine, can open.
func createPipe(name string, flags uint32) (windows.Handle, error) {
	security, err := private.Attributes()
	if err != nil {
		return 0, err
	}
	pipe, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(name), flags|windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_OVERLAPPED,
		windows.PIPE_TYPE_BYTE|windows.PIPE_REJECT_REMOTE_CLIENTS, windows.PIPE_UNLIMITED_INSTANCES, pipeBuffer, pipeBuffer, 0, security)
	if err != nil {
		return 0, &os.PathError{Op: "create", Path: name, Err: err}
	}
	return pipe, nil
}

// openPipe retries while every instance is busy and retry reports true. The server may learn who its client is, but
// cannot act as that user.
func openPipe(name string, retry func() bool) (windows.Handle, error) {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return 0, err
	}
	for {
		pipe, err := windows.CreateFile(wide, windows.GENERIC_READ|windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING,
			windows.FILE_FLAG_OVERLAPPED|windows.SECURITY_SQOS_PRESENT|windows.SECURITY_IDENTIFICATION, 0)
		if err == nil {
			return pipe, nil
		}
		if !errors.Is(err, windows.ERROR_PIPE_BUSY) || !retry() {
			return 0, &os.PathError{Op: "open", Path: name, Err: err}
		}
		time.Sleep(pollInterval)
	}
}

// DialPipe connects to another program's named pipe.
func DialPipe(name string, timeout time.Duration) (net.Conn, error) {
	deadline := time.Now().Add(timeout)
	pipe, err := openPipe(name, func() bool { return time.Now().Before(deadline) })
	if err != nil {
		return nil, err
	}
	return pipeConn{os.NewFile(uintptr(pipe), name)}, nil
}

// dialOwnPipe refuses a pipe of another user, who may take a name once its server has gone.
func dialOwnPipe(name string, retry func() bool) (net.Conn, error) {
	pipe, err := openPipe(name, retry)
	if err != nil {
		return nil, err
	}
	if err := checkOwner(pipe); err != nil {
		windows.CloseHandle(pipe)
		return nil, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return pipeConn{os.NewFile(uintptr(pipe), name)}, nil
}

func checkOwner(pipe windows.Handle) error {
	user, err := private.User()
	if err != nil {
		return err
	}
	security, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := security.Owner()
	if err == nil && (owner == nil || !owner.Equals(user)) {
		return errors.New("it belongs to another user")
	}
	return err
}

// pipeListener always keeps one instance, so that the name stays ours.
type pipeListener struct {
	name string
	// closing is an event that interrupts Accept.
	closing windows.Handle
	close   sync.Once

	mu   sync.Mutex
	next windows.Handle // zero once closed
}

func listenPipe(name string, first windows.Handle) (net.Listener, error) {
	closing, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return nil, err
	}
	return &pipeListener{name: name, closing: closing, next: first}, nil
}

func (l *pipeListener) Addr() net.Addr { return pipeAddr(l.name) }

func (l *pipeListener) Accept() (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next == 0 {
		return nil, net.ErrClosed
	}
	if err := l.awaitClient(); err != nil {
		return nil, err
	}
	next, err := createPipe(l.name, 0)
	if err != nil {
		return nil, err
	}
	conn := pipeConn{os.NewFile(uintptr(l.next), l.name)}
	l.next = next
	return conn, nil
}

func (l *pipeListener) awaitClient() error {
	connected, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(connected)
	wait := &windows.Overlapped{HEvent: connected}
	var pinner runtime.Pinner // The kernel writes to it after the call has returned.
	pinner.Pin(wait)
	defer pinner.Unpin()
	switch err := windows.ConnectNamedPipe(l.next, wait); {
	case errors.Is(err, windows.ERROR_PIPE_CONNECTED), errors.Is(err, windows.ERROR_NO_DATA):
		return nil // A client connected before this call, and may have disconnected again.
	case !errors.Is(err, windows.ERROR_IO_PENDING):
		return err
	}
	if first, _ := windows.WaitForMultipleObjects([]windows.Handle{connected, l.closing}, false, windows.INFINITE); first != windows.WAIT_OBJECT_0 {
		_ = windows.CancelIoEx(l.next, wait)
	}
	return windows.GetOverlappedResult(l.next, wait, new(uint32), true)
}

func (l *pipeListener) Close() (err error) {
	l.close.Do(func() {
		_ = windows.SetEvent(l.closing)
		l.mu.Lock()
		defer l.mu.Unlock()
		err = errors.Join(windows.CloseHandle(l.next), windows.CloseHandle(l.closing))
		l.next = 0
	})
	return err
}
