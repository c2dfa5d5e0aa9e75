// Package link carries many streams over the one pipe between a controller
// and a gateway, and ends when the other side has gone silent.
package link

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// Heartbeat is how often each side shows that it is there.
	Heartbeat = 2 * time.Second
	// Silence is how long a side goes on without a byte from the other. Both
	// ends use it, so that what a controller has given up on can no longer
	// reach a gateway that would act on it.
	Silence = 10 * time.Second
	// forever turns off yamux's own timers: only Silence judges a link.
	forever = 100 * 365 * 24 * time.Hour
)

// Window is how many bytes a side holds for each stream whose reader is slow.
type Window uint32

const (
	// Wide lets a paced stream fill a long, fast path.
	Wide Window = pace.Most
	// Narrow is for streams that somebody else's device opens. It is yamux's least.
	Narrow Window = 256 << 10
)

// ErrSilent says that the other side stopped answering.
var ErrSilent = fmt.Errorf("no answer for %v", Silence)

// Link is one side of the pipe.
type Link struct {
	// Quota is for the side that opens streams.
	Quota Quota

	mux    *yamux.Session
	pipe   *muxPipe
	silent atomic.Bool
	// heard is in Unix nanoseconds.
	heard atomic.Int64
	tasks sync.WaitGroup
}

// Greet is the gateway's side: it prints the marker and hello, then serves streams.
func Greet(pipe io.ReadWriteCloser, hello wire.Hello, window Window) (*Link, error) {
	if _, err := io.WriteString(pipe, wire.Marker); err != nil {
		return nil, err
	}
	if err := wire.NewConn(pipe).Send(wire.TypeHello, hello); err != nil {
		return nil, err
	}
	return start(pipe, window, yamux.Server)
}

// Join is the controller's side, on a pipe that is past the marker. It owns
// the pipe, and closes it if it fails.
func Join(pipe io.ReadWriteCloser, window Window) (*Link, wire.Hello, error) {
	var hello wire.Hello
	giveUp := time.AfterFunc(Silence, func() { pipe.Close() })
	// The bytes behind the hello belong to the multiplexer, so none is read ahead.
	err := wire.NewConn(byteWise{pipe}).Receive(wire.TypeHello, &hello)
	giveUp.Stop()
	if err == nil && hello.Error != nil {
		err = hello.Error
	}
	if err != nil {
		pipe.Close()
		return nil, hello, err
	}
	link, err := start(&guard{ReadWriteCloser: pipe}, window, yamux.Client)
	return link, hello, err
}

func start(pipe io.ReadWriteCloser, window Window, side func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error)) (*Link, error) {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = forever
	config.StreamOpenTimeout = 0
	config.AcceptBacklog = maxStreams
	config.MaxStreamWindowSize = uint32(window)
	config.LogOutput = io.Discard
	l := &Link{pipe: &muxPipe{ReadWriteCloser: pipe}}
	var err error
	if l.mux, err = side(l.pipe, config); err != nil {
		return nil, err
	}
	l.tasks.Go(l.watch)
	return l, nil
}

// Open starts a stream. It costs no round trip.
func (l *Link) Open() (*wire.Conn, error) {
	if l.mux.NumStreams() >= maxStreams {
		return nil, ErrBusy
	}
	return framed(l.mux.OpenStream())
}

// Accept waits for the other side to start a stream.
func (l *Link) Accept() (*wire.Conn, error) { return framed(l.mux.AcceptStream()) }

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.mux.CloseChan() }

// Heard is a recent moment at or after which the other side was still there.
func (l *Link) Heard() time.Time { return time.Unix(0, l.heard.Load()) }

// Err says why the link ended.
func (l *Link) Err() error {
	if l.silent.Load() {
		return ErrSilent
	}
	return errors.New("the connection was closed")
}

// Close ends the link and all its streams.
func (l *Link) Close() {
	l.mux.Close()
	l.tasks.Wait()
}

func (l *Link) watch() {
	var unanswered atomic.Int32
	beat := time.NewTicker(Heartbeat)
	defer beat.Stop()
	for peer := (liveness{heard: time.Now(), tick: time.Now()}); ; {
		select {
		case <-l.Done():
			return
		case <-beat.C:
		}
		heard := l.pipe.heard.Swap(false)
		if heard {
			l.heard.Store(peer.tick.UnixNano())
		}
		if !peer.alive(time.Now(), heard) {
			l.silent.Store(true)
			l.mux.Close()
			return
		}
		l.tasks.Go(func() {
			defer unanswered.Add(-1)
			if unanswered.Add(1) > maxPings {
				l.mux.Close()
			}
			_, _ = l.mux.Ping()
		})
	}
}

// liveness judges the other side at each tick of the heartbeat.
type liveness struct {
	// tick is the latest tick, and heard the latest that found new bytes.
	tick, heard time.Time
}

// alive takes the next tick. heard says that bytes have come since the last one.
func (l *liveness) alive(now time.Time, heard bool) bool {
	// After a sleep those bytes are from before it, and the other side has given up on us.
	slept := elapsed(l.tick, now) > Silence
	if l.tick = now; heard {
		l.heard = now
	}
	return !slept && elapsed(l.heard, now) <= Silence-Heartbeat/2
}

// elapsed asks both clocks: the monotonic one stands still while a laptop sleeps.
func elapsed(from, to time.Time) time.Duration {
	return max(to.Sub(from), to.Round(0).Sub(from.Round(0)))
}

// stream makes Close end a waiting Read, as it does on a socket. yamux's own
// Close only says that this side has no more to write.
type stream struct{ *yamux.Stream }

func (s stream) Close() error {
	_ = s.SetDeadline(time.Unix(1, 0))
	return s.Stream.Close()
}

func framed(s *yamux.Stream, err error) (*wire.Conn, error) {
	if err != nil {
		return nil, err
	}
	return wire.NewConn(stream{s}), nil
}
