package ops

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ForwardRequest asks for a port of a host's loopback to be brought to this machine's.
type ForwardRequest struct {
	// Target names a session or a host.
	Target string
	// LocalPort may be 0, which takes any free port.
	LocalPort, Port uint16
}

// PortForward is a listening port on this machine that leads to Port on Host.
type PortForward struct {
	Host     string
	Port     uint16
	client   *Client
	listener *net.TCPListener
}

// Forward connects to the host and starts listening. The caller must call Serve.
func (c *Client) Forward(ctx context.Context, request ForwardRequest) (*PortForward, error) {
	target, err := c.sessionOrHost(ctx, request.Target)
	if err != nil {
		return nil, err
	}
	host, err := c.Connect(ctx, target.Host, api.Forever)
	if err != nil {
		return nil, err
	}
	// The host itself would refuse only once something connects.
	if why := permit.Read(c.Config.Paths.State).HostRefusal(host); why != "" {
		return nil, wire.Errorf(wire.CodeForbidden, "%s", why)
	}
	return c.ListenForward(target.Host, request.LocalPort, request.Port)
}

// ListenForward is like Forward, but does not check the host first.
func (c *Client) ListenForward(host string, localPort, port uint16) (*PortForward, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(localPort)})
	if err != nil {
		return nil, fmt.Errorf("%w; free the port, or choose another with LOCAL:PORT", err)
	}
	return &PortForward{Host: host, Port: port, client: c.Quiet(), listener: listener}, nil
}

// Address is where the forward listens.
func (f *PortForward) Address() string { return f.listener.Addr().String() }

// Serve gives each connection a stream of its own, so a reconnect needs no setting up. It ends with ctx.
func (f *PortForward) Serve(ctx context.Context, warn func(string)) {
	defer context.AfterFunc(ctx, func() { f.listener.Close() })()
	var bridges sync.WaitGroup
	defer bridges.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A watch keeps the controller, and with it the login, between connections.
	bridges.Go(func() {
		for found, err := range f.client.Watch(ctx, f.Host) {
			if err != nil && ctx.Err() == nil {
				warn(err.Error())
			} else if err == nil && found[0].Contact == api.Refused {
				warn(found[0].Reason)
			}
		}
	})
	// A flood of connections past the limit is reported once.
	var atLimit atomic.Bool
	for {
		socket, err := f.listener.AcceptTCP()
		if err != nil {
			if !errors.Is(err, net.ErrClosed) {
				warn(err.Error())
			}
			return
		}
		bridges.Go(func() {
			defer socket.Close() // Close only after the warning is out, since whoever sees the refusal may look for it.
			err := f.bridge(ctx, socket)
			tooMany := wire.CodeOf(err) == wire.CodeTooLarge
			if repeated := atLimit.Swap(tooMany) && tooMany; err != nil && !repeated && ctx.Err() == nil {
				warn(err.Error())
			}
		})
	}
}

func (f *PortForward) bridge(ctx context.Context, socket *net.TCPConn) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := f.client.OpenNow(ctx, api.Target{Host: f.Host}, wire.Call{Op: wire.OpForward, Port: f.Port})
	if err != nil {
		_ = socket.SetLinger(0) // A refusal must not look like an empty answer.
		return err
	}
	transfer.Bridge(conn, socket)
	return nil
}
