package pace

import (
	"sync"
	"time"
)

// Sender is a Window for one goroutine that writes while another receives acknowledgements.
type Sender struct {
	acked chan struct{}

	mu     sync.Mutex
	window Window
}

// NewSender makes a sender with nothing in flight.
func NewSender() *Sender { return &Sender{acked: make(chan struct{}, 1)} }

// Await waits until the link has room, and says how much. It gives 0 once done is closed.
func (s *Sender) Await(done <-chan struct{}) int {
	for {
		s.mu.Lock()
		room := s.window.Room()
		s.mu.Unlock()
		if room > 0 {
			return room
		}
		select {
		case <-s.acked:
		case <-done:
			return 0
		}
	}
}

// Sent records a write of n bytes.
func (s *Sender) Sent(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.window.Sent(n, time.Now())
}

// Acked records that the receiver has taken total bytes since the stream began.
func (s *Sender) Acked(total uint64) {
	s.mu.Lock()
	s.window.Acked(total, time.Now())
	s.mu.Unlock()
	select {
	case s.acked <- struct{}{}:
	default:
	}
}
