package terminal

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/escape"
	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// viewer is one stream of one viewer.
type viewer struct {
	t            *Terminal
	conn         *wire.Conn
	readOnly     bool
	inputCounter *inputCounter
	stop         context.CancelCauseFunc
	// wake tells the feed that the window has room, or that there is something to send.
	wake chan struct{}
	// typedDue is set when an acknowledgement of input should be sent, and typedSoon while a timer is about to set it.
	typedSoon, typedDue atomic.Bool
	typedAcked          atomic.Uint64

	// Terminal.mu guards the rest.
	size   wire.Size
	window pace.Window
	// position is the offset just past what has been sent.
	position uint64
	left     bool
	// queryTimerSet is true while a timer runs for the viewer's queries.
	queryTimerSet bool
	// stalled is set once queries were answered in the viewer's place, until it next acknowledges output. Its
	// terminal's own answers are dropped until mutedUntil.
	stalled    bool
	mutedUntil time.Time
	// interrupted is set if the viewer was behind when the user interrupted the program. It then skips ahead, from when
	// its window next has room until hurryUntil.
	interrupted bool
	hurryUntil  time.Time
}

// Serve runs one viewer on conn. It returns nil once no run is in progress and the viewer has been sent all the output.
// It returns an error when the viewer has gone. It goes on reading conn until the caller closes that.
func (t *Terminal) Serve(ctx context.Context, conn *wire.Conn, attach wire.Attach) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	v := &viewer{t: t, conn: conn, readOnly: attach.ReadOnly, size: attach.Size, stop: stop, wake: make(chan struct{}, 1)}

	t.mu.Lock()
	t.join(v, attach.Viewer)
	opened := wire.Opened{Received: v.inputCounter.received, ReadOnly: v.readOnly}
	v.window.Sent(0, time.Now())
	f := &feed{viewer: v, joined: t.end()}
	// Queries go to this viewer from here on, so take its first screen before the lock is released.
	first := f.start(attach.Resume)
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.leave(v); err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()

	go func() { stop(v.listen()) }()
	if err := conn.Send(wire.TypeControl, wire.Control{Opened: &opened}); err != nil {
		return err
	}
	return f.run(ctx, first)
}

func (v *viewer) listen() error {
	for {
		frame, err := v.conn.Read()
		if err != nil {
			return err
		}
		switch frame.Type {
		case wire.TypeInput:
			err = v.typed(frame.Payload)
		case wire.TypeControl:
			var control wire.Control
			if err = frame.Decode(wire.TypeControl, &control); err == nil {
				v.handleControl(control)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (v *viewer) handleControl(control wire.Control) {
	t := v.t
	t.mu.Lock()
	defer t.mu.Unlock()
	if control.Resize != nil {
		v.size = *control.Resize
		t.promote(v)
	}
	if ack := control.Ack; ack != nil {
		now := time.Now()
		v.window.Acked(ack.Bytes, now)
		t.forget(v, ack.Offset)
		if v.stalled {
			v.stalled, v.mutedUntil = false, now.Add(queryTimeout)
		}
		v.wakeFeed()
	}
}

// interrupts are Ctrl-C, Ctrl-Z and Ctrl-\, and Ctrl-C under the kitty protocol and modifyOtherKeys.
var interrupts = [...]string{"\x03", "\x1a", "\x1c", "\x1b[99;5u", "\x1b[27;5;99~"}

func (v *viewer) typed(input []byte) error {
	t := v.t
	t.mu.Lock()
	defer t.mu.Unlock()
	if v.readOnly || v.left || t.pty == nil {
		return nil
	}
	count, keys := uint64(len(input)), escape.Typed(input)
	if len(keys) > 0 {
		t.promote(v)
	}
	if slices.Contains(interrupts[:], string(keys)) {
		v.interrupted = v.interrupted || t.end() > v.position+floodFrame
	} else if len(keys) > 0 {
		v.hurryUntil = time.Time{}
	}
	if v.stalled || time.Now().Before(v.mutedUntil) {
		input = escape.WithoutReports(input)
	}
	err := t.pty.input.add(input, func() { v.ackInput(count) })
	if err == nil {
		v.inputCounter.received += count
	}
	if wire.CodeOf(err) == wire.CodeSessionExited {
		return nil // Keep the stream open: the viewer still has to get the last output.
	}
	return err
}

// ackInput schedules the acknowledgement that the PTY has taken more of the viewer's input.
func (v *viewer) ackInput(count uint64) {
	sendAck := func() {
		v.typedDue.Store(true)
		v.wakeFeed()
	}
	if v.inputCounter.written.Add(count)-v.typedAcked.Load() >= typedBatch {
		sendAck()
	} else if !v.typedSoon.Swap(true) {
		time.AfterFunc(typedDelay, func() {
			v.typedSoon.Store(false)
			sendAck()
		})
	}
}

func (v *viewer) wakeFeed() {
	select {
	case v.wake <- struct{}{}:
	default:
	}
}
