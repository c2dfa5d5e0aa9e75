package termview

import (
	"bytes"
	"context"
	"encoding/binary"
	"sync"

	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// stream is one connection to the session's holder.
type stream struct {
	*view
	conn *wire.Conn
	// opened ends the wait for this stream.
	opened func()
	wake   chan struct{}
	// sending keeps frames in the order in which they were made.
	sending sync.Mutex

	// view.mu guards the rest.
	size wire.Size
	// got is what is on the terminal, and acked how much of that has been acknowledged.
	got, acked wire.Ack
	// ackDue asks for an acknowledgement now, and ackSoon says that it is about to.
	ackDue, ackSoon bool
	// paint is set while the next output is a whole screen.
	paint *wire.Paint
}

// receive shows the stream until the session exits. It returns nothing if the stream breaks.
func (s *stream) receive() (ended *wire.Session, err error) {
	for frame := (wire.Frame{}); err == nil; {
		var broken error
		frame, broken = s.conn.ReadInto(frame.Payload)
		if wire.CodeOf(broken) == wire.CodeTooLarge {
			return nil, broken
		}
		if broken != nil {
			return nil, nil
		}
		switch frame.Type {
		case wire.TypeOutput:
			s.locked(func() { err = s.output(frame.Payload) })
		case wire.TypeControl:
			var control wire.Control
			if err = frame.Decode(wire.TypeControl, &control); err == nil {
				s.locked(func() { s.control(control) })
			}
		case wire.TypeReply:
			var reply wire.Reply
			err := frame.Decode(wire.TypeReply, &reply)
			return reply.Session, err
		}
	}
	return nil, err
}

func (s *stream) control(control wire.Control) {
	if control.Paint != nil {
		s.paint = control.Paint
		return
	}
	if control.Opened != nil {
		s.opened()
		s.stream, s.outage, s.ackDue = s, false, true
		s.keys.resync(control.Opened.Received)
		if control.Opened.ReadOnly && !s.ReadOnly {
			s.ReadOnly = true
			s.flashNote(s.readOnlyNote())
		}
	}
	s.keys.progress(control.Typed)
	if s.keys.detaching && !s.keys.waiting() {
		s.end(errDetached)
	} else if !s.keys.overdue && s.keys.dropped > 0 {
		s.flashNote(s.keys.report())
		s.unseen = true
	}
	s.wakeSender()
}

func (s *stream) output(payload []byte) (err error) {
	const offsetSize = 8
	if len(payload) < offsetSize {
		return wire.Errorf(wire.CodeBadFrame, "garbled frame: terminal output without its offset; attach again")
	}
	offset, output := binary.BigEndian.Uint64(payload), payload[offsetSize:]
	if s.paint == nil {
		err = s.display.pass(offset, output)
	} else {
		var message string
		if s.paint.Skipped > 0 {
			message = "skipped " + amount(s.paint.Skipped) + " of output to catch up"
			s.flashNote(message)
		}
		s.paint, err = nil, s.display.paint(offset, output, message)
	}
	s.got = wire.Ack{Bytes: s.got.Bytes + uint64(len(output)), Offset: offset}
	if s.got.Bytes-s.acked.Bytes >= pace.AckEvery {
		s.ackDue = true
		s.wakeSender()
	} else if !s.ackSoon {
		s.ackSoon = true
		s.after(ackDelay, func() {
			s.ackSoon, s.ackDue = false, s.ackDue || s.got != s.acked
			s.wakeSender()
		})
	}
	return err
}

// wakeSender makes the stream, if there is one, send what is due.
func (s *stream) wakeSender() {
	if s == nil {
		return
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// sendWhenWoken does the writing that may block, so that the detach key never waits for the link.
func (s *stream) sendWhenWoken(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
			s.sending.Lock()
			for s.send() {
			}
			s.sending.Unlock()
		}
	}
}

// sendNow spares a key the way through another goroutine.
func (s *stream) sendNow() {
	if !s.sending.TryLock() {
		s.wakeSender()
		return
	}
	defer s.sending.Unlock()
	s.send()
}

// send writes what is due, and reports whether there may be more.
func (s *stream) send() bool {
	var control wire.Control
	var input []byte
	s.locked(func() {
		if s.stream != s {
			return
		}
		if s.size != s.display.size {
			s.size, control.Resize = s.display.size, new(s.display.size)
		}
		input = s.keys.next()
		// The holder must know that a query has arrived by the time its answer does.
		if s.ackDue || (s.got != s.acked && bytes.IndexByte(input, 0x1b) >= 0) {
			s.ackDue, s.acked, control.Ack = false, s.got, new(s.got)
		}
	})
	if control != (wire.Control{}) && s.conn.Send(wire.TypeControl, control) != nil {
		return false
	}
	return len(input) > 0 && s.conn.Write(wire.TypeInput, input) == nil
}
