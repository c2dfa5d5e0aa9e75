package terminal

import (
	"context"
	"encoding/binary"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/screen"
	"orca-ctl.invalid/orca-ctl/wire"
)

// feed sends a viewer the history from its offset on, as fast as the viewer acknowledges it.
type feed struct {
	*viewer
	offset uint64
	// joined is the history's end when the stream began. Everything before it is replay.
	joined uint64
	filter screen.Filter
	buffer []byte
	// painted is the size that the last Paint announced, if it announced one.
	painted wire.Size

	// goal is where the history ended at the time since. Together they measure how far behind the viewer is.
	goal    uint64
	since   time.Time
	skipped time.Time
	// gatherUntil is when the next frame of heavy output is sent, whether or not it is full.
	gatherUntil time.Time
}

// repaint is a full redraw of the screen that is ready to be sent.
type repaint struct {
	wire.Paint
	output []byte
}

// start resumes from an offset if it can, and otherwise returns the first repaint. Terminal.mu is held.
func (f *feed) start(resume *uint64) *repaint {
	if resume == nil {
		f.offset = f.joined
		return f.paint(true)
	}
	if f.offset = *resume; f.offset < f.t.record.Start || f.offset > f.joined {
		return f.paint(true)
	}
	return nil
}

// paint moves the viewer to the history's end. Terminal.mu is held.
func (f *feed) paint(history bool) *repaint {
	t := f.t
	shown, end := t.currentScreen(), t.end()
	p := &repaint{output: shown.Paint(f.size, screen.Parts{History: history, Settings: t.pty != nil})}
	p.Skipped = end - min(f.offset, end)
	if f.readOnly && f.size == (wire.Size{}) {
		p.Size, f.painted = shown.Size(), shown.Size()
	}
	// An unfinished sequence has left no trace on the screen, so it is sent from its start.
	if unfinished := uint64(shown.Unfinished()); unfinished < recentOutput && t.pty != nil {
		end -= unfinished
	}
	f.offset, f.goal, f.filter = end, 0, screen.Filter{}
	t.answerFor(f.viewer)
	return p
}

func (f *feed) run(ctx context.Context, fresh *repaint) error {
	t := f.t
	for {
		if err := f.announce(fresh); err != nil {
			return err
		}
		changed, now := t.Changed(), time.Now()
		t.mu.Lock()
		end, room, finished := t.end(), f.window.Room(), t.pty == nil
		if fresh = nil; room > 0 && (f.shouldSkip(end, now) || f.resized()) {
			fresh = f.skip(now)
		}
		t.mu.Unlock()

		var gathered <-chan time.Time
		var err error
		switch behind := end - min(f.offset, end); {
		case fresh != nil:
			continue
		case behind == 0 && finished:
			return nil
		case behind == 0 && !now.Before(f.gatherUntil):
		case room == 0:
			changed = nil
		case behind < uint64(min(room, maxOutputFrame)) && now.Before(f.gatherUntil):
			changed, gathered = nil, time.After(f.gatherUntil.Sub(now))
		default:
			if fresh, err = f.forward(int(min(behind, uint64(room), maxOutputFrame)), now); err != nil {
				return err
			}
			continue
		}
		select {
		case <-changed:
		case <-gathered:
		case <-f.wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// shouldSkip reports whether the viewer is too far behind to be shown everything. Terminal.mu is held.
func (f *feed) shouldSkip(end uint64, now time.Time) bool {
	if f.offset >= f.goal {
		f.goal, f.since = end, now
	}
	if f.interrupted {
		f.interrupted, f.hurryUntil = false, now.Add(hurryTime)
	}
	behind := end - min(f.offset, end)
	if now.Before(f.hurryUntil) && now.Sub(f.skipped) > skipPause && behind > uint64(f.window.Size()) {
		return true
	}
	return behind > maxLag && now.Sub(f.since) > maxDelay
}

// resized reports whether the terminal no longer has the size that the viewer was told. Terminal.mu is held.
func (f *feed) resized() bool {
	return f.painted != (wire.Size{}) && f.t.pty != nil && f.painted != f.t.screen.Size()
}

// skip returns a fresh screen, with the lines above it if the link is fast. Terminal.mu is held.
func (f *feed) skip(now time.Time) *repaint {
	f.skipped = now
	return f.paint(f.window.Size() >= fastWindow)
}

// announce sends what must precede more output: the acknowledgement of the viewer's input, and a repaint.
func (f *feed) announce(fresh *repaint) error {
	if f.typedDue.Swap(false) {
		typed := f.inputCounter.written.Load()
		f.typedAcked.Store(typed)
		if err := f.conn.Send(wire.TypeControl, wire.Control{Typed: typed}); err != nil {
			return err
		}
	}
	if fresh == nil {
		return nil
	}
	if err := f.conn.Send(wire.TypeControl, wire.Control{Paint: &fresh.Paint}); err != nil {
		return err
	}
	return f.send(fresh.output)
}

// forward sends up to size bytes of the history, or gives a fresh screen if they are no longer kept.
func (f *feed) forward(size int, now time.Time) (*repaint, error) {
	t, replay := f.t, f.offset < f.joined
	if replay {
		size = int(min(uint64(size), f.joined-f.offset))
	}
	if cap(f.buffer) < size {
		f.buffer = make([]byte, min(2*size, maxOutputFrame))
	}
	n, at := t.ReadAt(f.buffer[:size], f.offset)
	if n == 0 || at != f.offset {
		t.mu.Lock()
		defer t.mu.Unlock()
		return f.skip(now), nil
	}
	output := f.filter.Apply(f.buffer[:n], replay, func(effect screen.Effect) bool {
		return !effect.Query || t.claim(f.viewer, at+uint64(effect.End))
	})
	f.offset += uint64(n)
	f.gatherUntil = now.Add(min(time.Duration(n/floodFrame)*floodPause, maxPause))
	return nil, f.send(output)
}

func (f *feed) send(output []byte) error {
	f.t.mu.Lock()
	f.window.Sent(len(output), time.Now())
	f.position = f.offset
	f.t.mu.Unlock()
	var offset [8]byte
	binary.BigEndian.PutUint64(offset[:], f.offset-uint64(f.filter.Withheld()))
	return f.conn.Write(wire.TypeOutput, offset[:], output)
}
