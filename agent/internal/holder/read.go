package holder

import (
	"cmp"
	"io"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// readSize is about how much goes into one frame of events. Each hop reuses its buffer for frames of this size.
	readSize = 120 << 10
	// Each hop pays by the frame. So a paired device lets events gather for followerPause
	// per other device that follows, and a crowd costs the host about what a few would.
	followerPause    = 4 * time.Millisecond
	maxFollowerPause = 250 * time.Millisecond
)

// reader sends one caller the session's history, at that caller's own pace.
// Terminal output is not in the journal: it is merged in by the offset that each event's cursor has.
type reader struct {
	*holder
	conn *wire.Conn
	at   journal.Position
	// chat leaves out what earlier runs drew in a terminal: their turns are in the journal.
	chat bool
	// device says that it follows for a paired device.
	device bool
	// pacer is nil for a caller that acknowledges nothing; gone is closed when the caller has.
	pacer *pace.Sender
	gone  chan struct{}
}

func (h *holder) read(conn *wire.Conn, read wire.Read, caller wire.Caller) error {
	view, end := h.snapshot()
	if h.journal == nil {
		return view.damage
	}
	r := &reader{holder: h, conn: conn, chat: view.record.Session.Route == wire.Structured, gone: make(chan struct{})}
	if read.Paced {
		r.pacer = pace.NewSender()
	}
	go r.listen()
	if until, ours := h.parseCursor(read.Until); ours && until.Seq <= end.Seq {
		end, read.Follow = journal.Position{Seq: until.Seq, Offset: min(until.Offset, end.Offset)}, false
	}
	foreign, err := r.seek(read, view, end)
	if err != nil {
		return err
	}
	if err := conn.Send(wire.TypeReply, wire.Reply{Session: h.session(), After: r.cursor()}); err != nil {
		return err
	}
	if foreign {
		if err := r.sendSynthetic(wire.Event{Kind: wire.KindGap, Reason: "the cursor is not one of this session's, so what it missed is not known"}); err != nil {
			return err
		}
	}
	if !read.Follow {
		return r.sendUpTo(end)
	}
	if r.device = caller.Device != ""; r.device {
		h.followers.Add(1)
		defer h.followers.Add(-1)
	}
	return r.follow()
}

// listen reads acknowledgements until the connection ends.
func (r *reader) listen() {
	defer close(r.gone)
	for control := (wire.Control{}); r.conn.Receive(wire.TypeControl, &control) == nil; {
		if r.pacer != nil && control.Ack != nil {
			r.pacer.Acked(control.Ack.Bytes)
		}
	}
}

// room waits until the link can take more, and says about how much. For a caller that has gone, the next write fails.
func (r *reader) room() int {
	if r.pacer == nil {
		return readSize
	}
	return min(readSize, cmp.Or(r.pacer.Await(r.gone), readSize))
}

func (r *reader) send(lines []byte) error {
	if r.pacer != nil {
		r.pacer.Sent(len(lines))
	}
	return r.conn.Write(wire.TypeEvents, lines)
}

func (r *reader) follow() error {
	for {
		changed, output := r.changed.Next(), r.terminal.Changed()
		view, end := r.snapshot()
		before := r.at
		if err := r.sendUpTo(end); err != nil || !view.running && view.record.Session.Move == nil {
			return err
		}
		if view.damage != nil {
			return view.damage
		}
		if r.device && r.at != before {
			time.Sleep(min(time.Duration(r.followers.Load()-1)*followerPause, maxFollowerPause))
		}
		select {
		case <-changed:
		case <-output:
		case <-r.gone:
			return io.ErrClosedPipe
		}
	}
}

// seek finds where to begin, and reports whether the caller's cursor was a foreign one.
func (r *reader) seek(read wire.Read, view view, end journal.Position) (foreign bool, err error) {
	if read.After != "" {
		after, ours := r.parseCursor(read.After)
		if foreign = !ours || after.Seq > r.journal.Last(); !foreign {
			r.at = after
		}
	}
	if read.Tail == nil {
		return foreign, nil
	}
	var tail journal.Position
	if view.record.Session.Route == wire.Terminal {
		tail, err = r.lastLines(*read.Tail, end)
	} else {
		tail, err = r.position(end.Seq - min(*read.Tail, end.Seq))
	}
	r.at = journal.Position{Seq: max(r.at.Seq, tail.Seq), Offset: max(r.at.Offset, tail.Offset)}
	return foreign, err
}

func (r *reader) sendUpTo(end journal.Position) error {
	if r.chat {
		r.at.Offset = max(r.at.Offset, end.Offset)
	}
	for buffer := []byte(nil); r.at.Seq < end.Seq; {
		until := end.Seq
		if r.at.Offset < end.Offset {
			next, err := r.position(r.at.Seq + 1)
			if err == nil {
				err = r.sendOutput(next.Offset, true)
			}
			if err != nil {
				return err
			}
			until = next.Seq
		}
		lines, last, damage := r.journal.ReadInto(buffer, r.at.Seq, until, r.room())
		if r.at.Seq, buffer = last, lines; len(lines) > 0 {
			if err := r.send(lines); err != nil {
				return err
			}
		}
		if damage != nil {
			return damage
		}
	}
	return r.sendOutput(end.Offset, false)
}

// sendSynthetic sends an event that is not in the journal. It has the number of the last one that is.
func (r *reader) sendSynthetic(event wire.Event) error {
	event.Seq, event.Cursor, event.Time = r.at.Seq, r.cursor(), now()
	line, err := wire.Marshal(event)
	if err != nil {
		return err
	}
	return r.send(append(line, '\n'))
}

func (r *reader) cursor() wire.Cursor { return r.at.Cursor(r.folder.ID()) }
