// Package share serves this machine's sessions to paired devices. To a device it is a gateway. Behind it is the real
// one, which gets only what the device's grant allows: each call is decoded, authorized and encoded again, and each
// later frame must have a rule. A browser's client is judged by the same rules, through Grant.
package share

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"

	"orca-ctl.invalid/orca-ctl/controller/internal/capability"
	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// MaxStreams bounds one connection's open streams. A panel has about two for each tab.
	MaxStreams = 512
	// MaxGuestFrame bounds a frame from a device without control. An answer is the largest that it sends.
	MaxGuestFrame = 1 << 20
)

// errBroken ends a stream without a reply, so that the device asks again.
var errBroken = errors.New("the stream to the gateway broke")

// Options say what a Host serves.
type Options struct {
	// Connect starts a gateway on this machine.
	Connect func(context.Context) (io.ReadWriteCloser, error)
	// Config gives config.toml as it is now.
	Config func() (*config.Config, error)
	// Env is the environment of the sessions that devices start.
	Env []string
	// Printer returns a function that writes a chat's events as text, for a device that cannot show chats.
	Printer func(io.Writer) func(wire.Event)
	Log     *slog.Logger
}

// Host is this machine as its paired devices see it. They share one gateway.
type Host struct {
	options Options

	mu      sync.Mutex
	gateway *gateway
}

type gateway struct {
	*link.Link
	hello wire.Hello
}

// New makes a Host, which starts nothing until it serves.
func New(options Options) *Host { return &Host{options: options} }

// Close ends the gateway, and with it every Serve.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.gateway != nil {
		h.gateway.Close()
	}
}

func (h *Host) connect(ctx context.Context) (*gateway, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.gateway != nil {
		select {
		case <-h.gateway.Done():
			h.gateway.Close()
		default:
			return h.gateway, nil
		}
	}
	pipe, err := h.options.Connect(ctx)
	if err != nil {
		return nil, err
	}
	l, hello, err := link.Join(pipe, link.Narrow)
	if err != nil {
		return nil, err
	}
	h.gateway = &gateway{Link: l, hello: hello}
	return h.gateway, nil
}

// Serve greets a device on pipe, and serves it until the link, the gateway or ctx ends.
func (h *Host) Serve(ctx context.Context, pipe io.ReadWriteCloser, grant Grant) error {
	defer pipe.Close()
	defer context.AfterFunc(ctx, func() { pipe.Close() })()
	hello := wire.Hello{Version: wire.Version, Build: build.Version}
	g, refusal := h.connect(ctx)
	if hello.Error = wire.ErrorOf(refusal); refusal == nil {
		hello.Registry, hello.Warning = g.hello.Registry, g.hello.Warning
		hello.Capabilities = capability.Own(h.options.Env)
	}
	l, err := link.Greet(pipe, hello, link.Narrow)
	if err != nil {
		return err
	}
	var streams sync.WaitGroup
	defer streams.Wait()
	defer l.Close()
	if refusal != nil {
		return refusal
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	streams.Go(func() {
		select {
		case <-g.Done():
			pipe.Close()
		case <-ctx.Done():
		}
	})
	d := &device{Host: h, Grant: grant, gateway: g, offered: hello.Capabilities, quota: link.Quota{Streams: MaxStreams}}
	for room := make(chan struct{}, MaxStreams); ; {
		conn, err := l.Accept()
		if err != nil {
			return nil
		}
		select {
		case room <- struct{}{}:
			streams.Go(func() {
				defer func() { <-room }()
				d.serve(ctx, conn)
			})
		default:
			refuse(conn, wire.Errorf(wire.CodeTooLarge, "this device has %d streams open, which is the limit; close some views", MaxStreams))
			conn.Close()
		}
	}
}

// device is one connection of a paired device.
type device struct {
	*Host
	Grant
	gateway *gateway
	offered []wire.Capability
	quota   link.Quota
}

// serve answers one stream.
func (d *device) serve(ctx context.Context, conn *wire.Conn) {
	defer conn.Close()
	defer d.recoverPanic()
	if d.Scope != Control {
		conn.Limit(MaxGuestFrame)
	}
	x := &exchange{device: d, downstream: conn}
	err := conn.Receive(wire.TypeCall, &x.call)
	if err == nil {
		err = x.authorize()
	}
	if err == nil {
		x.ctx, x.cancel = context.WithCancel(ctx)
		defer x.cancel()
		err = x.answer()
	}
	refuse(conn, err)
}

// recoverPanic keeps a panic to the stream that met it.
func (d *device) recoverPanic() {
	if cause := recover(); cause != nil {
		d.options.Log.Error("a stream failed", "device", d.Device, "panic", cause, "stack", string(debug.Stack()))
	}
}

// refuse sends the device a coded error. After any other failure the outcome is unknown, so it sends nothing.
func refuse(conn *wire.Conn, err error) {
	if _, coded := errors.AsType[*wire.Error](err); coded {
		_ = conn.Send(wire.TypeReply, wire.Reply{Error: wire.ErrorOf(err)})
	}
}

// authorize refuses a call that the device may not make, and marks an allowed one with the device's name.
func (x *exchange) authorize() error {
	call := &x.call
	if err := x.allows(*call); err != nil {
		x.options.Log.Warn("refused", "device", x.Device, "op", call.Op, "session", call.Session)
		return err
	}
	if needed := call.Missing(x.offered); needed != "" {
		return capability.Missing(build.Version, needed)
	}
	if needed := call.Op.Capability(); !x.understands(needed) {
		return wire.Errorf(wire.CodeUnsupported, "this client lacks the capability %q; upgrade orca-ctl on it", needed)
	}
	if err := x.confine(call); err != nil {
		return err
	}
	return call.Check()
}

func (x *exchange) understands(c wire.Capability) bool {
	listed := x.call.Caller.Capabilities
	return len(listed) == 0 || slices.Contains(listed, c)
}
