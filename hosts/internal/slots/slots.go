// Package slots bounds how many dials are in a costly phase at once. A slot expires by itself, so that an unresponsive
// host cannot keep others waiting.
package slots

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// Pool is a kind of slot. Pools that are equal share their slots, across the process.
type Pool struct {
	Name string
	Size int
	// Timeout is how long a slot lasts, unless it is kept.
	Timeout time.Duration
}

// Processors bounds starting programs here. A program that outlasts its slot is waiting rather than computing.
func Processors() Pool {
	return Pool{Name: "processors", Size: 4 * runtime.GOMAXPROCS(0), Timeout: 200 * time.Millisecond}
}

type queue struct {
	users int // guarded by queues.mu
	taken chan struct{}
}

var queues struct {
	mu     sync.Mutex
	byPool map[Pool]*queue
}

// Slot is a place in a pool.
type Slot struct {
	timeout time.Duration
	timer   *time.Timer
	free    func()
}

// Take waits for a slot, in order of arrival.
func (p Pool) Take(ctx context.Context) (*Slot, error) {
	q := p.count(1)
	select {
	case q.taken <- struct{}{}:
	case <-ctx.Done():
		p.count(-1)
		return nil, ctx.Err()
	}
	free := sync.OnceFunc(func() {
		<-q.taken
		p.count(-1)
	})
	return &Slot{timeout: p.Timeout, timer: time.AfterFunc(p.Timeout, free), free: free}, nil
}

func (p Pool) count(change int) *queue {
	queues.mu.Lock()
	defer queues.mu.Unlock()
	if queues.byPool == nil {
		queues.byPool = map[Pool]*queue{}
	}
	q := queues.byPool[p]
	if q == nil {
		q = &queue{taken: make(chan struct{}, p.Size)}
		queues.byPool[p] = q
	}
	if q.users += change; q.users == 0 {
		delete(queues.byPool, p)
	}
	return q
}

// Keep stops a slot from expiring, so that it lasts until Free.
func (s *Slot) Keep() { s.timer.Stop() }

// Renew restarts a slot's timeout.
func (s *Slot) Renew() { s.timer.Reset(s.timeout) }

// Free may be called more than once.
func (s *Slot) Free() {
	s.timer.Stop()
	s.free()
}
