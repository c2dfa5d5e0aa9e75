//go:build unix

package terminal

import (
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/wire"
)

// maxDrain bounds the last output of a run whose background children go on writing.
const maxDrain = 1 << 20

// pseudoTerminal is one run's PTY.
type pseudoTerminal struct {
	master *os.File
	raw    syscall.RawConn
	// held keeps the program's side open, so that reading goes on if the program closes and reopens it.
	held    *os.File
	input   input
	reading sync.WaitGroup
}

func openPTY(size wire.Size) (p *pseudoTerminal, tty *os.File, err error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	p = &pseudoTerminal{}
	p.input.pty = p
	if p.master, err = duplicate(blocking, true); err == nil {
		p.held, err = duplicate(tty, false)
	}
	if err == nil {
		p.raw, err = p.master.SyscallConn()
	}
	if err == nil {
		err = expectUTF8(int(tty.Fd()))
	}
	if err != nil {
		p.close()
		tty.Close()
		return nil, nil, err
	}
	p.resize(size)
	return p, tty, nil
}

// duplicate returns a second handle. If it is pollable, a deadline or Close ends a waiting Read.
func duplicate(file *os.File, pollable bool) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, pollable); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// expectUTF8 makes Backspace erase a whole character.
func expectUTF8(fd int) error {
	termios, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return err
	}
	termios.Iflag |= unix.IUTF8
	return unix.IoctlSetTermios(fd, setTermios, termios)
}

func (p *pseudoTerminal) resize(size wire.Size) {
	_ = p.raw.Control(func(fd uintptr) {
		_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: size.Cols, Row: size.Rows})
	})
}

// start passes all output to onOutput, until finish or close.
func (p *pseudoTerminal) start(onOutput func([]byte)) {
	p.reading.Go(func() {
		for buffer := make([]byte, readSize); ; {
			n, err := p.master.Read(buffer)
			if err != nil {
				return
			}
			onOutput(buffer[:n])
		}
	})
}

// finish passes the output that has been written so far to onOutput, and closes the PTY.
func (p *pseudoTerminal) finish(onOutput func([]byte)) {
	if p.master.SetReadDeadline(time.Unix(1, 0)) != nil {
		p.close()
	}
	p.reading.Wait()
	buffer := make([]byte, readSize)
	for total := 0; total < maxDrain; {
		n := p.try(unix.Read, buffer)
		if n == 0 {
			break
		}
		onOutput(buffer[:n])
		total += n
	}
	p.close()
}

// tryWrite writes what the PTY takes without waiting.
func (p *pseudoTerminal) tryWrite(keys []byte) int { return p.try(unix.Write, keys) }

func (p *pseudoTerminal) try(call func(int, []byte) (int, error), data []byte) (n int) {
	_ = p.raw.Control(func(fd uintptr) {
		for err := error(unix.EINTR); err == unix.EINTR; { //nolint:errorlint // A system call's error is never wrapped.
			n, err = call(int(fd), data)
		}
	})
	return max(n, 0)
}

func (p *pseudoTerminal) close() {
	p.input.close()
	p.master.Close()
	p.held.Close()
	p.input.writing.Wait()
}
