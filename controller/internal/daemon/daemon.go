// Package daemon is the background controller. It keeps one link to each host in use, reconnects and reconciles, routes
// new sessions, and passes its clients' calls on. Killing it loses nothing: hosts hold the sessions' state, and clients
// hold their cursors.
package daemon

import (
	"context"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/internal/endpoint"
	"orca-ctl.invalid/orca-ctl/internal/limits"
	"orca-ctl.invalid/orca-ctl/wire"
)

// idleTimeout is how long the controller keeps its links after its last client has gone.
const idleTimeout = 15 * time.Minute

type daemon struct {
	*fleet
	hello api.Hello
	quit  context.CancelFunc

	clientsMu sync.Mutex
	clients   int
	idle      *time.Timer
	// warning is shown to the first client only.
	warning string
}

// Main is the `controller` command, which a client starts.
func Main(paths config.Paths) error {
	listener, err := endpoint.Inherit()
	if err != nil {
		return err
	}
	ctx, quit := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer quit()
	store, content, warning, refusal := openStore(filepath.Join(paths.State, "state.db"))
	program, _ := os.Executable()
	d := &daemon{quit: quit, warning: warning, hello: api.Hello{PID: os.Getpid(), Built: api.Built(program), Error: wire.ErrorOf(refusal), Limits: limits.Inherited()}}
	d.idle = time.AfterFunc(idleTimeout, quit)
	if refusal == nil {
		d.fleet = newFleet(ctx, store, content)
		d.tasks.Go(func() { d.quitOnceLost(quit) })
		defer d.close()
	}
	endpoint.Serve(ctx, listener, d.serve)
	return nil
}

func (d *daemon) serve(ctx context.Context, conn *wire.Conn) {
	hello := d.clientConnected()
	defer d.clientDisconnected()
	if conn.Send(wire.TypeHello, hello) != nil {
		return
	}
	var request api.Request
	err := conn.Receive(api.TypeRequest, &request)
	if hello.Error != nil || err == nil && request.Op == api.OpShutdown {
		d.quit()
		return
	}
	if err == nil {
		caller := newCaller(ctx, conn, &request)
		defer caller.Close()
		err = d.answer(caller)
	}
	// Send no reply when the link or this controller is ending: a client that gets none retries.
	if err != nil && err != errLinkLost && ctx.Err() == nil { //nolint:errorlint // It is never wrapped.
		_ = conn.Send(wire.TypeReply, wire.Reply{Error: wire.ErrorOf(err)})
	}
}

func (d *daemon) answer(c *caller) error {
	var reply wire.Reply
	var err error
	switch c.Op {
	case api.OpCall:
		return d.call(c)
	case api.OpWatch:
		return d.watch(c)
	case api.OpGather:
		return d.gather(c)
	case api.OpHosts:
		err = d.sendCached(c)
	case api.OpFind:
		reply.Session, err = d.find(c)
	case api.OpIdentify:
		reply.Session, err = d.identify(c)
	case api.OpFocus:
		d.focus(c.Target)
	case api.OpAddHosts:
		err = d.add(c)
	case api.OpDropHost:
		err = d.drop(c.Target.Host)
	default:
		err = wire.Errorf(wire.CodeUnsupported, "the background controller cannot %s; run `orca-ctl shutdown` and try again", c.Op)
	}
	if err != nil {
		return err
	}
	return c.Send(wire.TypeReply, reply)
}

func (d *daemon) clientConnected() api.Hello {
	d.clientsMu.Lock()
	defer d.clientsMu.Unlock()
	d.clients++
	d.idle.Stop()
	hello := d.hello
	if hello.Warning, d.warning = d.warning, ""; hello.Warning != "" {
		log.Print(hello.Warning)
	}
	return hello
}

func (d *daemon) clientDisconnected() {
	d.clientsMu.Lock()
	defer d.clientsMu.Unlock()
	if d.clients--; d.clients == 0 {
		d.idle.Reset(idleTimeout)
	}
}
