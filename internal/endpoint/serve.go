package endpoint

import (
	"context"
	"net"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// acceptPause lets descriptors come free after an accept has failed.
const acceptPause = 50 * time.Millisecond

// Serve runs handle for each connection, and closes the connection when it
// returns. When ctx ends, it closes them all and waits for the handlers.
func Serve(ctx context.Context, listener net.Listener, handle func(context.Context, *wire.Conn)) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for ctx.Err() == nil {
		socket, err := listener.Accept()
		if err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(acceptPause):
			}
			continue
		}
		handlers.Go(func() {
			defer socket.Close()
			defer context.AfterFunc(ctx, func() { socket.Close() })()
			handle(ctx, wire.NewConn(socket))
		})
	}
}
