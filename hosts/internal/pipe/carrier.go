package pipe

import (
	"io"
	"net"
	"sync/atomic"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
)

// Carrier runs commands, over SSH or here. Close ends them all at once.
type Carrier interface {
	io.Closer
	Start(a *attempt.Attempt, words []string) (*Process, error)
	// Put writes content into an existing file, beside a running command.
	Put(a *attempt.Attempt, path string, content []byte) error
}

// Link is a gateway's stream.
type Link struct {
	Gateway *Process
	Carrier io.Closer
	closed  atomic.Bool
}

func (l *Link) Read(p []byte) (int, error) {
	n, err := l.Gateway.Stdout.Read(p)
	if l.closed.Load() {
		return 0, net.ErrClosed
	}
	return n, err
}

func (l *Link) Write(p []byte) (int, error) {
	if l.closed.Load() {
		return 0, net.ErrClosed
	}
	return l.Gateway.Stdin.Write(p)
}

func (l *Link) Close() error {
	if !l.closed.Swap(true) {
		l.Carrier.Close()
	}
	return nil
}
