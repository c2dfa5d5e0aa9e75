package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

type forwardResult struct {
	Address string `json:"address"`
	Port    uint16 `json:"port"`
}

func (a *app) forward() *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "forward SESSION|HOST [LOCAL:]PORT",
		Short: "Bring a port of a host's loopback to this machine's",
		Long: `Bring a port of a host's loopback to this machine's, until Ctrl-C. It works where sshd forbids forwarding, and
goes on after a reconnect. A LOCAL port of 0 takes any free one.`,
		Example:           "  orca-ctl forward fix-login 3000\n  orca-ctl forward gpu1 8080:8888",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.complete(aSession | aHost),
	}, func(ctx context.Context, args []string) error {
		near, far, _ := strings.Cut(args[1], ":")
		local, localErr := strconv.ParseUint(near, 10, 16)
		port, portErr := strconv.ParseUint(cmp.Or(far, near), 10, 16)
		if localErr != nil || portErr != nil || port == 0 {
			return wire.Errorf(wire.CodeUsage, "%q is not a port; give PORT or LOCAL:PORT, up to 65535", args[1])
		}
		target, err := a.target(ctx, args[0])
		if err != nil {
			return err
		}
		host, err := a.reachHost(ctx, target.Host)
		if err != nil {
			return err
		}
		// The host itself would refuse only once something connects.
		if why := permit.Read(a.client.Config.Paths.State).HostRefusal(&host); why != "" {
			return wire.Errorf(wire.CodeForbidden, "%s", why)
		}
		listener, err := listenLoopback(uint16(local))
		if err != nil {
			return err
		}
		result := forwardResult{Address: listener.Addr().String(), Port: uint16(port)}
		if err := a.done(result, "http://%s leads to port %d on %s. Ctrl-C ends it.", result.Address, port, target.Host); err != nil {
			return err
		}
		serveForward(ctx, a.client.Client.Quiet(), listener, target.Host, uint16(port), a.warn)
		return nil
	})
}

func listenLoopback(port uint16) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if err != nil {
		return nil, fmt.Errorf("%w; free the port, or choose another with LOCAL:PORT", err)
	}
	return listener, nil
}

// serveForward gives each connection a stream of its own, so a reconnect needs no setting up. It ends with ctx.
func serveForward(ctx context.Context, c *client.Client, listener *net.TCPListener, host string, port uint16, complain func(string)) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var bridges sync.WaitGroup
	defer bridges.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A watch keeps the controller, and with it the login, between connections.
	bridges.Go(func() {
		for found, err := range c.Watch(ctx, host) {
			if err != nil && ctx.Err() == nil {
				complain(err.Error())
			} else if err == nil && found[0].Contact == api.Refused {
				complain(found[0].Reason)
			}
		}
	})
	for {
		socket, err := listener.AcceptTCP()
		if err != nil {
			if !errors.Is(err, net.ErrClosed) {
				complain(err.Error())
			}
			return
		}
		bridges.Go(func() {
			defer socket.Close()
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			conn, err := c.OpenNow(ctx, api.Target{Host: host}, wire.Call{Op: wire.OpForward, Port: port})
			if err == nil {
				transfer.Bridge(conn, socket)
			} else if ctx.Err() == nil {
				_ = socket.SetLinger(0) // A refusal must not look like an empty answer.
				complain(err.Error())
			}
		})
	}
}
