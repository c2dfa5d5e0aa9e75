package paired

import (
	"context"
	"errors"
	"io"
	"net"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshdial"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ListenOnRelay has the SSH host called name listen on its loopback, on the first free port of those that start at first.
func ListenOnRelay(a *attempt.Attempt, name string, s *sshdial.Server, first uint16) (net.Listener, error) {
	relay, err := s.DialRelay(a)
	if err != nil {
		return nil, err
	}
	defer a.Guard(relay)()
	a.Await("the relay to listen", attempt.ConnectTimeout)
	held := false
	for offset := range pairing.RelayPorts {
		address := relayAddress(first, offset)
		listener, err := relay.SSH.Listen("tcp", address)
		if err == nil {
			return newRelayListener(name, relay, listener), nil
		}
		// Connecting makes the relay write to a stale listener's link, and so discover that it is dead.
		if conn, err := relay.SSH.Dial("tcp", address); err == nil {
			held = true
			conn.Close()
		}
	}
	defer relay.Close()
	switch {
	case !relay.CloseIfSilent(a.Ctx):
		return nil, attempt.Unreachable("the connection ended after the login")
	case held:
		return nil, wire.Errorf(wire.CodeHostUnreachable, "ports %d to %d are all taken there; ClientAliveInterval makes its sshd free stale ones sooner", first, int(first)+pairing.RelayPorts-1)
	}
	return nil, errNoForwarding
}

type relayListener struct {
	net.Listener
	from  relayAddr
	relay *sshdial.Client
	stop  context.CancelFunc
}

func newRelayListener(name string, relay *sshdial.Client, listener net.Listener) *relayListener {
	ctx, stop := context.WithCancel(context.Background())
	go relay.Watch(ctx, relayKeepalive, attempt.KeepaliveTimeout, func() { relay.Close() })
	return &relayListener{listener, relayAddr(name), relay, stop}
}

func (l *relayListener) Accept() (net.Conn, error) {
	channel, err := l.Listener.Accept()
	if err != nil {
		return nil, net.ErrClosed
	}
	return relayedConn{sshdial.WithImmediateClose(channel), l.from}, nil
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

// relayedConn reports its relay as the remote address, since the relay does not pass on the device's.
type relayedConn struct {
	net.Conn
	from relayAddr
}

func (c relayedConn) RemoteAddr() net.Addr { return c.from }

type relayAddr string

func (relayAddr) Network() string { return "relay" }

func (a relayAddr) String() string { return "relay:" + string(a) }
