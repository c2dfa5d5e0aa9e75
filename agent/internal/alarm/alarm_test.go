package alarm

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestSetRingsAtItsTimeUnlessCancelled(t *testing.T) {
	at, rang := time.Now().Add(50*time.Millisecond), make(chan string, 3)
	ctx, cancel := context.WithCancel(t.Context())
	Set(ctx, at.Add(time.Hour), func() { rang <- "cancelled" })
	cancel()
	Set(t.Context(), at, func() { rang <- "set" })
	if got := <-rang; got != "set" || time.Now().Round(0).Before(at) {
		t.Errorf("the %s alarm rang at %v, for %v", got, time.Now(), at)
	}
	Set(t.Context(), at.Add(-time.Hour), func() { rang <- "past" })
	if got := <-rang; got != "past" {
		t.Errorf("the %s alarm rang", got)
	}
}

func TestStepwiseRingsSoonAfterASuspension(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var suspended atomic.Int64
		var rang atomic.Bool
		now := func() time.Time { return time.Now().Add(time.Duration(suspended.Load())) }
		go stepwise(t.Context(), now().Add(5*time.Hour), now, func() { rang.Store(true) })
		time.Sleep(time.Hour + time.Second)
		if rang.Load() {
			t.Fatal("it rang early")
		}
		suspended.Store(int64(8 * time.Hour))
		time.Sleep(checkInterval)
		if !rang.Load() {
			t.Fatal("it waits out the time that the machine slept")
		}
	})
}
