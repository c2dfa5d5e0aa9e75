//go:build !linux

package alarm

import (
	"context"
	"time"
)

// Set calls ring, from another goroutine, once the wall clock has reached at, unless ctx ends first.
func Set(ctx context.Context, at time.Time, ring func()) { Stepwise(ctx, at, ring) }
