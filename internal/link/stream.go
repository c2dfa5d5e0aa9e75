package link

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"orca-ctl.invalid/orca-ctl/wire"
)

// streams are those of a link that have not been closed.
type streams struct {
	mu    sync.Mutex
	open  map[*stream]bool
	ended bool
}

func (all *streams) add(opened *yamux.Stream, err error) (*wire.Conn, error) {
	if err != nil {
		return nil, err
	}
	s := &stream{Stream: opened, all: all}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open == nil {
		all.open = map[*stream]bool{}
	}
	if all.open[s] = true; all.ended {
		s.expire()
	}
	return wire.NewConn(s), nil
}

// end ends all reads and writes that wait. Left to yamux, each would spin for as long as the pipe takes to close.
func (all *streams) end() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.ended = true
	for s := range all.open {
		s.expire()
	}
}

func (all *streams) hasEnded() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.ended
}

// stream makes Close end a waiting Read, as it does on a socket. yamux's own
// Close only says that this side has no more to write.
type stream struct {
	*yamux.Stream
	all *streams
}

func (s *stream) expire() { _ = s.SetDeadline(time.Unix(1, 0)) }

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	if !errors.Is(err, yamux.ErrTimeout) || !s.all.hasEnded() {
		return n, err
	}
	// The link's last bytes may have come together with its end.
	if n, _ = s.Stream.Read(p); n > 0 {
		return n, nil
	}
	<-s.Session().CloseChan() // A caller tells from Link.Done whether its stream or the whole link has ended.
	return 0, io.EOF
}

func (s *stream) Close() error {
	s.all.mu.Lock()
	delete(s.all.open, s)
	s.all.mu.Unlock()
	s.expire()
	return s.Stream.Close()
}
