package pace

import (
	"testing"
	"time"
)

// flood sends for ten seconds of simulated time over a link with an endless
// buffer. Of the last five it gives the share of the link that was used, and the longest wait in the buffer.
func flood(rate float64, rtt, firstTrip time.Duration) (used float64, queued time.Duration) {
	type ack struct {
		total uint64
		at    time.Time
	}
	var w Window
	start := time.Unix(1, 0)
	now, free, half := start, start, start.Add(5*time.Second)
	w.Sent(0, now)
	acks, total, carried := []ack{{0, now.Add(firstTrip)}}, uint64(0), 0
	for now.Before(half.Add(5 * time.Second)) {
		for n := min(w.Room(), 64<<10); n > 0; n = min(w.Room(), 64<<10) {
			if free.Before(now) {
				free = now
			}
			if now.After(half) {
				queued, carried = max(queued, free.Sub(now)), carried+n
			}
			free, total = free.Add(time.Duration(float64(n)/rate*float64(time.Second))), total+uint64(n)
			w.Sent(n, now)
			acks = append(acks, ack{total, free.Add(rtt)})
		}
		now = acks[0].at
		w.Acked(acks[0].total, now)
		acks = acks[1:]
	}
	return float64(carried) / 5 / rate, queued
}

func TestAFloodFillsTheLinkButNotItsBuffers(t *testing.T) {
	for _, link := range []struct {
		rate float64
		rtt  time.Duration
	}{
		{125e3, time.Millisecond}, {125e3, 50 * time.Millisecond}, {125e3, 300 * time.Millisecond},
		{1.25e6, 50 * time.Millisecond}, {12.5e6, 100 * time.Millisecond}, {100e6, time.Millisecond},
	} {
		// The second stream began while the path was short.
		for _, first := range []time.Duration{link.rtt, time.Millisecond} {
			used, queued := flood(link.rate, link.rtt, first)
			if used < 0.9 || queued > 120*time.Millisecond+link.rtt/4 {
				t.Errorf("%.0f bytes/s at %v, first %v: used %.2f of the link, and queued for %v", link.rate, link.rtt, first, used, queued)
			}
		}
	}
}

func TestALateAcknowledgementOfAnEchoKeepsTheWindow(t *testing.T) {
	var w Window
	now := time.Unix(1, 0)
	w.Sent(0, now)
	w.Acked(0, now.Add(time.Millisecond))
	w.Sent(1, now)
	w.Acked(1, now.Add(time.Second))
	if w.Size() != initialWindow {
		t.Errorf("a window of %d bytes", w.Size())
	}
}

func TestAKeyBehindAFloodTakesLessThanTwoRoundTrips(t *testing.T) {
	const rtt = 50 * time.Millisecond
	if _, queued := flood(1.25e6, rtt, rtt+7*time.Millisecond); queued >= rtt {
		t.Errorf("it waits for %v", queued)
	}
}
