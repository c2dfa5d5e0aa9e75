// Package pace keeps a bulk stream from filling a slow link's buffers, where
// keys and answers would wait behind it. The receiver acknowledges bytes end to
// end, and the sender keeps about one round trip's worth in flight.
package pace

import (
	"cmp"
	"time"
)

const (
	// AckEvery is how many bytes a receiver may take before it must acknowledge them.
	AckEvery = 2 << 10
	// MaxWindow is as much as OpenSSH keeps in flight on a channel. More would only wait in a queue.
	MaxWindow = 2 << 20

	// minWindow is 65 ms of a 1 Mbit/s link.
	minWindow = 8 << 10
	// initialWindow lets a full redraw go out without waiting.
	initialWindow = 32 << 10
	// slack is the queueing that is tolerated on a short path, and absorbs a busy machine's jitter.
	slack = 30 * time.Millisecond
	// maxSamples bounds the memory that many small writes take.
	maxSamples = 64
)

// Window is the sender's side. The zero value is ready to use. It is not safe for concurrent use.
type Window struct {
	sent, acked uint64
	size        int
	minRTT      time.Duration
	samples     []sample
}

// sample is a write that waits for its acknowledgement.
type sample struct {
	end      uint64
	inFlight int
	at       time.Time
}

// Size is how many bytes may be in flight.
func (w *Window) Size() int { return cmp.Or(w.size, initialWindow) }

// Room is how many bytes the next write may have. It is at most a quarter of
// the window, so that acknowledgements return while the link is still busy.
func (w *Window) Room() int {
	if free := w.Size() - int(w.sent-w.acked); free >= AckEvery {
		return min(free, w.Size()/4)
	}
	return 0
}

// Sent records a write of n bytes. A first write of none, which the receiver
// acknowledges at once, measures the round trip of the empty link.
func (w *Window) Sent(n int, now time.Time) {
	w.sent += uint64(n)
	if len(w.samples) < maxSamples {
		w.samples = append(w.samples, sample{w.sent, int(w.sent - w.acked), now})
	}
}

// Acked records that the receiver has taken total bytes since the stream began.
func (w *Window) Acked(total uint64, now time.Time) {
	total = min(max(total, w.acked), w.sent)
	immediate := total-w.acked >= AckEvery
	w.acked = total
	var newest sample
	for len(w.samples) > 0 && w.samples[0].end <= total {
		newest, w.samples = w.samples[0], w.samples[1:]
	}
	if newest.at.IsZero() {
		return
	}
	rtt := max(now.Sub(newest.at), time.Microsecond)
	// If even the smallest window takes too long, the path itself has become slower.
	slower := immediate && w.size == minWindow && newest.inFlight <= minWindow && rtt > w.allowed()
	if w.minRTT == 0 || rtt < w.minRTT || slower {
		w.minRTT = rtt
	}
	if !immediate {
		return // The receiver may have delayed this acknowledgement, so it does not measure the link.
	}
	// What was in flight took trip to arrive; scale it to the time allowed.
	allowed := w.allowed()
	fits := int(float64(newest.inFlight) * min(float64(allowed)/float64(rtt), 2))
	if rtt <= allowed {
		fits = max(fits, w.Size())
	}
	w.size = min(max(fits, minWindow), MaxWindow)
}

func (w *Window) allowed() time.Duration { return w.minRTT + max(w.minRTT/3, slack) }
