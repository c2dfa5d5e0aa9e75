package hosts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ListenAsRelay has an SSH host listen on its loopback, on the first free port
// of those that start at first. ctx bounds connecting only. Once the link is
// lost or silent, Accept fails with [net.ErrClosed].
func (h *Host) ListenAsRelay(ctx context.Context, d Dialog, first uint16) (net.Listener, error) {
	a := newAttempt(ctx, d)
	defer a.end()
	listener, err := h.listenAsRelay(a, first)
	if err != nil {
		return nil, fmt.Errorf("relay %s: %w", h.name, a.explain(err))
	}
	return listener, nil
}

func (h *Host) listenAsRelay(a *attempt, first uint16) (net.Listener, error) {
	relay, err := h.dialRelay(a)
	if err != nil {
		return nil, err
	}
	defer a.guard(relay)()
	a.await("the relay to listen", connectTimeout)
	held := false
	for offset := range pairing.RelayPorts {
		address := relayAddress(first, offset)
		listener, err := relay.ssh.Listen("tcp", address)
		if err == nil {
			return newRelayListener(h.name, relay, listener), nil
		}
		// A call makes the relay write to the link behind a stale listener, and so find it dead.
		if conn, err := relay.ssh.Dial("tcp", address); err == nil {
			held = true
			conn.Close()
		}
	}
	defer relay.Close()
	switch {
	case !relay.answers(a.ctx):
		return nil, unreachable("the connection ended after the login")
	case held:
		return nil, wire.Errorf(wire.CodeHostUnreachable, "ports %d to %d are all taken there; ClientAliveInterval makes its sshd free stale ones sooner", first, int(first)+pairing.RelayPorts-1)
	}
	return nil, errNoForwarding
}

type relayListener struct {
	net.Listener
	from  relayAddr
	relay *client
	stop  context.CancelFunc
}

func newRelayListener(name string, relay *client, listener net.Listener) *relayListener {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for beat := time.Tick(relayBeat); ; {
			select {
			case <-beat:
			case <-ctx.Done():
				return
			}
			if !relay.answers(ctx) {
				return
			}
		}
	}()
	return &relayListener{listener, relayAddr(name), relay, stop}
}

func (l *relayListener) Accept() (net.Conn, error) {
	channel, err := l.Listener.Accept()
	if err != nil {
		return nil, net.ErrClosed
	}
	return relayedConn{closingAtOnce(channel), l.from}, nil
}

// Close ends every connection that came through the relay.
func (l *relayListener) Close() error {
	l.stop()
	err := l.relay.Close()
	// The library's read loop waits for each connection that has arrived to be taken.
	go func() {
		for {
			if _, err := l.Listener.Accept(); errors.Is(err, io.EOF) {
				return
			}
		}
	}()
	return err
}

// relayedConn comes from its relay, which does not tell where the device is.
type relayedConn struct {
	net.Conn
	from relayAddr
}

func (c relayedConn) RemoteAddr() net.Addr { return c.from }

type relayAddr string

func (relayAddr) Network() string { return "relay" }

func (a relayAddr) String() string { return "relay:" + string(a) }
