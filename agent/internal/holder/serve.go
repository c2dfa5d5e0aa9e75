package holder

import (
	"context"
	"errors"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// readyTimeout is how long a start waits to see its provider answer, before it replies `starting`.
	readyTimeout = 20 * time.Second
	// providerTimeout bounds the wait for a provider to take new options.
	providerTimeout = 30 * time.Second
	// endTimeout covers every step of ending a process tree.
	endTimeout = exitTimeout + snapshotResultWait + lastCountTimeout + 4*killTimeout + drainTimeout
)

// serve answers one caller.
func (h *holder) serve(ctx context.Context, conn *wire.Conn) {
	if !h.countCaller(+1) {
		return // No greeting: the caller starts another holder.
	}
	defer h.countCaller(-1)
	hello := wire.Hello{Version: wire.Version, Build: build.Version, Capabilities: wire.Capabilities()}
	if !h.readable {
		hello.Error = wire.ErrorOf(h.refusal)
	}
	if conn.Send(wire.TypeHello, hello) != nil || hello.Error != nil {
		return
	}
	var call Call
	var reply wire.Reply
	err := conn.Receive(wire.TypeCall, &call)
	if err == nil {
		err = call.Check()
	}
	if err == nil && call.Op != wire.OpRead {
		err = h.refusal
	}
	if err == nil {
		reply, err = h.answerCall(ctx, conn, call)
	}
	reply.Error = wire.ErrorOf(err)
	_ = conn.Send(wire.TypeReply, reply)
}

func (h *holder) countCaller(change int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.leaving {
		return false
	}
	if h.callers += change; h.callers == 0 {
		select {
		case h.lastCallerLeft <- struct{}{}:
		default:
		}
	}
	return true
}

// answerCall gives the call's last reply. Streams send their first themselves.
func (h *holder) answerCall(ctx context.Context, conn *wire.Conn, call Call) (wire.Reply, error) {
	if call.Op != wire.OpRead && call.Op != OpReport {
		h.awaitRewind(ctx)
	}
	// A process that has just gone may still have children that are being ended.
	if session := h.session(); session.Verdict == wire.Exited {
		h.await(ctx, endTimeout, ended(session.Fence))
	}
	if handle := handlers[call.Op]; handle != nil {
		return handle(h, ctx, conn, call)
	}
	return h.command(ctx, call)
}

// ended is the condition that the run with this fence is over.
func ended(fence uint64) func(view) bool {
	return func(v view) bool { return !v.running || v.record.Session.Fence > fence }
}

func (h *holder) attach(ctx context.Context, conn *wire.Conn, attach wire.Attach) (wire.Reply, error) {
	session := h.session()
	if session.Route != wire.Terminal {
		return wire.Reply{}, notTerminal(session.Name)
	}
	if session.Verdict == wire.Live && session.HolderPID == 0 {
		return wire.Reply{}, holderLost(session.Name)
	}
	if err := conn.Send(wire.TypeReply, wire.Reply{Session: session}); err != nil {
		return wire.Reply{}, err
	}
	if err := h.terminal.Serve(ctx, conn, attach); err != nil {
		return wire.Reply{}, err
	}
	h.await(ctx, endTimeout, ended(session.Fence))
	now := h.session()
	// A rewind has replaced the process. The viewer of a broken stream attaches again.
	if now.Fence > session.Fence && now.Verdict == wire.Live {
		conn.Close()
	}
	return wire.Reply{Session: now}, nil
}

// outcome says what became of a command, without doing it.
func (h *holder) outcome(id string) (wire.Reply, error) {
	reply := wire.Reply{Session: h.session()}
	if view, _ := h.snapshot(); view.damage != nil {
		return reply, view.damage
	}
	command, found, err := h.journal.Command(id)
	reply.Replayed, reply.Delivery = found, command.Delivery
	if command.Delivery != nil {
		command.Delivery.Replayed = true
	}
	if command.Error != nil {
		return reply, command.Error
	}
	return reply, err
}

// committedOutcome is outcome by way of the loop, so that it agrees with the record and with every event that has been read.
func (h *holder) committedOutcome(id string) (reply wire.Reply, err error) {
	err = h.do(func() (err error) {
		if reply, err = h.outcome(id); h.state.LastRewind != nil && h.state.LastRewind.ID == id {
			reply.Rewound = &h.state.LastRewind.Rewound
		}
		return err
	})
	return reply, err
}

// command admits a command, and waits for what its caller expects to hear of.
func (h *holder) command(ctx context.Context, call Call) (wire.Reply, error) {
	if call.Op == wire.OpPrompt {
		h.awaitMove(ctx)
	}
	var admitted admission
	admit := func() (err error) { admitted, err = h.admit(call); return err }
	err := h.do(admit)
	for ; errors.Is(err, errRewinding) && ctx.Err() == nil; err = h.do(admit) {
		h.awaitRewind(ctx)
	}
	if err != nil {
		return wire.Reply{}, err
	}
	err = admitted.awaitProvider()
	if await := commands[call.Op].await; await != nil && err == nil {
		err = await(h, ctx, admitted)
	}
	if err != nil {
		return wire.Reply{}, err
	}
	if call.Op == wire.OpStop { // It may be unrecorded, and so have no outcome to look up.
		return wire.Reply{Replayed: admitted.replayed, Session: h.session()}, nil
	}
	id := call.ID
	if call.Op == wire.OpWithdraw {
		id = call.Target
	}
	reply, err := h.committedOutcome(id)
	if add := commands[call.Op].reply; add != nil && err == nil {
		err = add(h, &reply)
	}
	if err == nil && (call.Op == wire.OpStart || call.Op == wire.OpResume || call.Op == wire.OpSet) {
		_ = h.do(func() error { reply.Warnings, h.warnings = h.warnings, nil; return nil })
	}
	if reply.Replayed = admitted.replayed; reply.Delivery != nil {
		reply.Delivery.Replayed = admitted.replayed
	}
	return reply, err
}

// awaitReady fails if the run ended before its provider had answered.
func (h *holder) awaitReady(ctx context.Context, admitted admission) error {
	h.await(ctx, readyTimeout, func(v view) bool {
		return ended(admitted.fence)(v) || v.record.Session.Activity != wire.Starting
	})
	return h.do(func() error {
		if s := &h.state; s.Fence == admitted.fence && s.Exit != nil && !s.Ready {
			return wire.Errorf(wire.CodeStartFailed, "%s did not start: %s", h.record.Session.Name, s.Exit.Evidence)
		}
		return nil
	})
}

// awaitStopped fails if the run outlasts every step of ending it.
func (h *holder) awaitStopped(ctx context.Context, admitted admission) error {
	if !h.await(ctx, endTimeout, ended(admitted.fence)) {
		return wire.Errorf(wire.CodeSessionLive, "pid %d has been killed and is still there; it may be stuck in the kernel, or belong to another user", h.session().PID)
	}
	return nil
}

func notTerminal(name string) error {
	return wire.Errorf(wire.CodeUnsupported, "%s is not a terminal session", name)
}

func holderLost(name string) error {
	return wire.Remedy{Action: wire.ActionStopAndResume, Session: name}.Errorf(wire.CodeHolderLost, "the holder of %s was killed, so its process can no longer be spoken to", name)
}
