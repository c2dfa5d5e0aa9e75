// The race detector makes sync.Pool drop items, which would count as allocation here.

//go:build !race

package markdown

import (
	"fmt"
	"runtime"
	"testing"
)

func allocated(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestDrawingIsLinear(t *testing.T) {
	for _, replies := range []map[string]func(int) string{pastLimits, withinLimits} {
		for name, reply := range replies {
			cost := func(n int) float64 {
				text := reply(n)
				return allocated(func() { Render(text, 80) }) / float64(len(text))
			}
			// Each byte costs the same in a reply of four times the size, but for the steps in which slices grow.
			if small, large := cost(1000), cost(4000); large > 2*small || large > 1000 {
				t.Errorf("%s: %.0f bytes are allocated for each byte of a small reply, and %.0f in a large one", name, small, large)
			}
		}
	}
}

func TestEachFrameOfAStreamCostsTheSame(t *testing.T) {
	for name, start := range map[string]string{"open line": "%s", "finished line": "%s\n", "item": "- a\n  %s\n  b", "table": "|a|\n|-|\n|%s|\n"} {
		cost := func(n int) float64 {
			var s Stream
			s.Write(fmt.Sprintf(start, repeat("word ", n)), 80)
			return allocated(func() { s.Peek(80) })
		}
		if small, large := cost(10_000), cost(200_000); large > 2*small {
			t.Errorf("%s: a frame allocates %.0f bytes, and %.0f in a longer reply", name, small, large)
		}
	}
}
