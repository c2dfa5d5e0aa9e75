// Package alarm waits for a time on the wall clock. Go's own timers follow a
// clock that stands still while the machine is suspended, and so would ring late.
package alarm

import (
	"context"
	"time"
)

// checkInterval is how late Stepwise can ring after a suspension.
const checkInterval = 10 * time.Second

// Stepwise is Set built on Go's timers. It reads the clock every checkInterval.
func Stepwise(ctx context.Context, at time.Time, ring func()) { go stepwise(ctx, at, time.Now, ring) }

func stepwise(ctx context.Context, at time.Time, now func() time.Time, ring func()) {
	for at = at.Round(0); now().Before(at); {
		select {
		case <-time.After(min(at.Sub(now()), checkInterval)):
		case <-ctx.Done():
			return
		}
	}
	ring()
}
