package termview

import (
	"bytes"
	"fmt"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/escape"
)

// keys accounts for the user's input. It is sent once or not at all.
type keys struct {
	queue []byte
	// sent counts the bytes that have left, and taken those that the PTY has.
	sent, taken uint64
	// dropped counts the bytes that will never arrive, until the user is told.
	dropped uint64
	// since is when input last began to wait, or made progress.
	since time.Time
	// overdue says that it has waited too long. Further keys would only come later still, so they are dropped.
	overdue bool
	timing  bool
	// detaching says that the view ends once nothing waits.
	detaching bool
}

func (k *keys) waiting() bool { return len(k.queue) > 0 || k.taken < k.sent }

// next takes from the queue what may be sent now.
func (k *keys) next() []byte {
	n := min(len(k.queue), inputFrame, inputWindow-int(min(k.sent-k.taken, inputWindow)))
	input := k.queue[:n]
	if k.queue, k.sent = k.queue[n:], k.sent+uint64(n); len(k.queue) == 0 {
		k.queue = nil
	}
	return input
}

func (k *keys) progress(taken uint64) {
	if taken = min(taken, k.sent); taken > k.taken {
		k.taken, k.since, k.overdue = taken, time.Now(), false
	}
}

// abandon drops what has not left, so that it cannot arrive late.
func (k *keys) abandon() {
	k.dropped += uint64(len(k.queue))
	k.queue = nil
}

// resync learns how much of what was sent the host has received. The rest is lost.
func (k *keys) resync(received uint64) {
	k.dropped += k.sent - min(max(received, k.taken), k.sent)
	k.sent, k.taken, k.overdue = received, received, false
}

// report gives, once, a note about what was dropped.
func (k *keys) report() string {
	if k.dropped == 0 {
		return ""
	}
	defer func() { k.dropped = 0 }()
	return amount(k.dropped) + " of your typing did not reach the session"
}

func (k *keys) exitNote() string {
	if k.abandon(); k.dropped == 0 && k.taken < k.sent && (k.overdue || k.detaching) {
		return "the last " + amount(k.sent-k.taken) + " of your typing may not have reached the session"
	}
	return k.report()
}

func amount(bytes uint64) string {
	switch {
	case bytes == 1:
		return "1 byte"
	case bytes < 1e4:
		return fmt.Sprintf("%d bytes", bytes)
	case bytes < 1e7:
		return fmt.Sprintf("%d kB", bytes/1e3)
	}
	return fmt.Sprintf("%d MB", bytes/1e6)
}

// typed takes one read of the user's terminal.
func (v *view) typed(input []byte, detach bool) {
	var direct *stream
	v.locked(func() {
		k, unopened := &v.keys, v.display.shown == nil && v.stream == nil
		if unopened && bytes.IndexByte(input, 'C'&0x1f) >= 0 {
			v.end(errDetached)
			return
		}
		v.unseen = v.unseen && len(escape.Typed(input)) == 0
		switch {
		case len(input) == 0:
		case v.ReadOnly:
			if len(escape.Typed(input)) > 0 {
				v.flashNote(v.readOnlyNote())
			}
		case v.outage || (v.stream == nil && !unopened) || k.overdue || len(k.queue) > maxPaste:
			k.dropped += uint64(len(escape.Typed(input)))
		default:
			v.enqueue(input)
			if k.sent-k.taken+uint64(len(k.queue)) <= fewKeys {
				direct = v.stream
			} else {
				v.stream.wakeSender()
			}
		}
		if detach {
			v.detach()
		}
	})
	if direct != nil {
		direct.sendNow()
	}
}

func (v *view) enqueue(input []byte) {
	k := &v.keys
	if !k.waiting() {
		k.since = time.Now()
	}
	if k.queue = append(k.queue, input...); !k.timing {
		k.timing = true
		v.after(keyTimeout, v.checkKeys)
	}
}

func (v *view) checkKeys() {
	k := &v.keys
	left := keyTimeout - time.Since(k.since)
	if k.timing = k.waiting() && left > 0; k.timing {
		v.after(left, v.checkKeys)
	} else {
		k.overdue = k.waiting()
	}
}

// detach ends the view, after a short wait for keys that are on their way.
func (v *view) detach() {
	if v.keys.detaching = true; !v.keys.waiting() || v.keys.overdue || v.outage {
		v.end(errDetached)
		return
	}
	v.after(detachTimeout, func() { v.end(errDetached) })
}
