package holder

import (
	"context"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Pause has a session's prompts wait until release is called, or this process ends. A turn that runs goes on.
// Once it returns, the session's record tells of every prompt that has left.
func Pause(ctx context.Context, agent string, folder registry.Folder) (release func(), err error) {
	call := Call{Call: wire.Call{Op: opPause}}
	conn, err := Reach(ctx, agent, folder, call.Call)
	if err != nil {
		return nil, err
	}
	if err = conn.Send(wire.TypeCall, call); err == nil {
		err = conn.Receive(wire.TypeReply, new(wire.Reply))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return func() { conn.Close() }, nil
}

// pause keeps prompts from the provider until its caller goes away.
func (h *holder) pause(ctx context.Context, conn *wire.Conn, _ Call) (wire.Reply, error) {
	_ = h.do(func() error { h.pauses++; return nil })
	defer h.post(func() { h.pauses-- })
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	err := conn.Send(wire.TypeReply, wire.Reply{})
	if err == nil {
		_, err = conn.Read()
	}
	return wire.Reply{}, err
}
