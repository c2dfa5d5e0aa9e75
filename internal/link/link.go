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
	// Heartbeat is how often each side sends a ping.
	Heartbeat = 2 * time.Second
	// SilenceTimeout is how long a side waits without a byte from the other before it ends the link. Both ends use it,
	// so that a command that the controller has given up on can no longer reach a gateway that would act on it.
	SilenceTimeout = 10 * time.Second
	// forever turns off yamux's own timers, so that only SilenceTimeout ends a link.
	forever = 100 * 365 * 24 * time.Hour
)

// Window is how many bytes a side holds for each stream whose reader is slow.
type Window uint32

const (
	// Wide lets a paced stream fill a long, fast path.
	Wide Window = pace.MaxWindow
	// Narrow is for the streams of a paired device. It is yamux's minimum.
	Narrow Window = 256 << 10
)

// ErrSilent says that the other side stopped answering.
var ErrSilent = fmt.Errorf("no answer for %v", SilenceTimeout)

// Link is one side of the pipe.
type Link struct {
	// Quota is for the side that opens streams.
	Quota Quota

	mux     *yamux.Session
	pipe    *muxPipe
	streams streams
	silent  atomic.Bool
	// lastHeard is in Unix nanoseconds.
	lastHeard atomic.Int64
	tasks     sync.WaitGroup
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
	timeout := time.AfterFunc(SilenceTimeout, func() { pipe.Close() })
	// The bytes after the hello belong to the multiplexer, so do not read ahead.
	err := wire.NewConn(byteWise{pipe}).Receive(wire.TypeHello, &hello)
	timeout.Stop()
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
	l := new(Link)
	l.pipe = &muxPipe{ReadWriteCloser: pipe, ending: l.streams.end}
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
	return l.streams.add(l.mux.OpenStream())
}

// Accept waits for the other side to start a stream.
func (l *Link) Accept() (*wire.Conn, error) { return l.streams.add(l.mux.AcceptStream()) }

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.mux.CloseChan() }

// LastHeard returns a recent time at or after which the other side was still alive.
func (l *Link) LastHeard() time.Time { return time.Unix(0, l.lastHeard.Load()) }

// Err says why the link ended.
func (l *Link) Err() error {
	if l.silent.Load() {
		return ErrSilent
	}
	return errors.New("the connection was closed")
}

// Close ends the link and all its streams.
func (l *Link) Close() {
	l.end()
	l.tasks.Wait()
}

func (l *Link) end() {
	l.streams.end()
	l.mux.Close()
}

func (l *Link) watch() {
	var unanswered atomic.Int32
	beat := time.NewTicker(Heartbeat)
	defer beat.Stop()
	for other := (liveness{heard: time.Now(), tick: time.Now()}); ; {
		select {
		case <-l.Done():
			return
		case <-beat.C:
		}
		heard := l.pipe.heard.Swap(false)
		if heard {
			l.lastHeard.Store(other.tick.UnixNano())
		}
		if !other.alive(time.Now(), heard) {
			l.silent.Store(true)
			l.end()
			return
		}
		l.tasks.Go(func() {
			defer unanswered.Add(-1)
			if unanswered.Add(1) > maxPings {
				l.end()
			}
			_, _ = l.mux.Ping()
		})
	}
}

// liveness decides at each heartbeat whether the other side is still there.
type liveness struct {
	// tick is the time of the latest heartbeat, and heard that of the latest one that found new bytes.
	tick, heard time.Time
}

// alive is called at each heartbeat. heard reports whether bytes have arrived since the last one.
func (l *liveness) alive(now time.Time, heard bool) bool {
	// If this machine has slept, those bytes are from before the sleep, and the other side has timed out.
	slept := elapsed(l.tick, now) > SilenceTimeout
	if l.tick = now; heard {
		l.heard = now
	}
	return !slept && elapsed(l.heard, now) <= SilenceTimeout-Heartbeat/2
}

// elapsed checks the wall clock too, because the monotonic one stops while a laptop sleeps.
func elapsed(from, to time.Time) time.Duration {
	return max(to.Sub(from), to.Round(0).Sub(from.Round(0)))
}
