package link

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// lossy drops what is written to it, and its close, once lost is set. Its close lasts until closable is closed.
type lossy struct {
	net.Conn
	lost     *atomic.Bool
	closable chan struct{}
}

func (l lossy) Write(p []byte) (int, error) {
	if l.lost.Load() {
		return len(p), nil
	}
	return l.Conn.Write(p)
}

func (l lossy) Close() error {
	<-l.closable
	return l.SetDeadline(time.Unix(1, 0))
}

func TestBothEndsOutlastIdlenessAndGiveUpOnSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lost atomic.Bool
		closable := make(chan struct{})
		near, far := net.Pipe()
		greeted := make(chan *Link)
		go func() {
			gateway, _ := Greet(lossy{far, &lost, closable}, wire.Hello{Build: "far"}, Wide)
			greeted <- gateway
		}()
		_, _ = io.CopyN(io.Discard, near, int64(len(wire.Marker)))
		controller, hello, err := Join(lossy{near, &lost, closable}, Wide)
		if err != nil || hello.Build != "far" {
			t.Fatalf("joined with %+v, %v", hello, err)
		}
		gateway := <-greeted
		defer gateway.Close()
		defer controller.Close()

		time.Sleep(100*SilenceTimeout + Heartbeat/4)
		stream, err := controller.Open()
		if err != nil {
			t.Fatalf("an idle link ended: %v", err)
		}

		lost.Store(true)
		since := time.Now()
		if _, err := stream.Read(); !errors.Is(err, io.EOF) {
			t.Errorf("a stream of a link that is closing gave %v", err)
		}
		close(closable)
		for _, end := range []*Link{controller, gateway} {
			<-end.Done()
			if waited := time.Since(since); !errors.Is(end.Err(), ErrSilent) || waited < SilenceTimeout-Heartbeat || waited > SilenceTimeout+Heartbeat || end.LastHeard().After(since) {
				t.Errorf("ended after %v with %v, last heard at %v", waited, end.Err(), end.LastHeard().Sub(since))
			}
		}
	})
}

func TestJoinGivesUpOnAGatewayThatNeverGreets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		since := time.Now()
		if _, _, err := Join(near, Wide); err == nil || time.Since(since) != SilenceTimeout {
			t.Errorf("got %v after %v", err, time.Since(since))
		}
	})
}

func TestFirstTickAfterASleepEndsTheLink(t *testing.T) {
	for sleep, alive := range map[time.Duration]bool{0: true, SilenceTimeout / 2: true, SilenceTimeout: false, time.Hour: false} {
		closed := time.Unix(1e9, 0)
		other := liveness{tick: closed, heard: closed}
		// Bytes came between the last tick and the closing of the lid.
		if got := other.alive(closed.Add(Heartbeat+sleep), true); got != alive {
			t.Errorf("after a sleep of %v, alive is %v", sleep, got)
		}
	}
}
