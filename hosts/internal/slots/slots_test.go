package slots

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestSlotRunsOutUnlessKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := Pool{Size: 1, Timeout: time.Second}, time.Now()
		silent, _ := pool.Take(t.Context())
		kept, _ := pool.Take(t.Context())
		if waited := time.Since(began); waited != time.Second {
			t.Errorf("waited %v behind a silent dial", waited)
		}
		kept.Keep()
		silent.Free()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := pool.Take(ctx); err == nil {
			t.Error("took a slot that was kept")
		}
		if kept.Free(); len(queues.byPool) > 0 {
			t.Error("an idle pool is still in memory")
		}
	})
}
