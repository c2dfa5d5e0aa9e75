// Package fuzzing bounds the time that one input of a fuzz target may take.
//
// It is test support, with no compatibility promise.
package fuzzing

import (
	"flag"
	"testing"
	"time"
)

// Bound fails the input of t if it takes longer than limit. It does so only under `go test -fuzz`, since no test is timed.
func Bound(t *testing.T, limit time.Duration) {
	if flag.Lookup("test.fuzzworker").Value.String() != "true" {
		return
	}
	start := time.Now()
	t.Cleanup(func() {
		if took := time.Since(start); took > limit {
			t.Errorf("the input took %v, and may take %v", took, limit)
		}
	})
}
