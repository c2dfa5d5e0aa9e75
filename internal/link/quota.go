package link

import (
	"cmp"
	"sync"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Quota keeps streams that stay open from using up a link, so that a command such as stop
// always finds room. Together they may take seven eighths of it. Forwarded connections, which
// other programs open at will, may take half, so that they leave room for views and copies too.
type Quota struct {
	// Streams is the limit of all the link's streams. Zero means that of a Link.
	Streams int

	mu             sync.Mutex
	open, forwards int
}

// Take counts a stream until release is called, or refuses it. A call with one reply is not counted.
func (q *Quota) Take(op wire.Op) (release func(), err error) {
	if !op.Streams() {
		return func() {}, nil
	}
	limit, forward := cmp.Or(q.Streams, maxStreams), 0
	if op == wire.OpForward {
		forward = 1
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.forwards+forward > limit/2:
		return nil, wire.Errorf(wire.CodeTooLarge, "%d forwarded connections are open on this host, which is the limit; close some", q.forwards)
	case q.open >= limit-limit/8:
		return nil, wire.Errorf(wire.CodeTooLarge, "%d views, copies and forwarded connections are open on this host, which is the limit; end some", q.open)
	}
	q.open, q.forwards = q.open+1, q.forwards+forward
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.open, q.forwards = q.open-1, q.forwards-forward
	}, nil
}
