package search

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start searches that many sessions for "needle". Their holders are scripted: each runs script behind its first reply.
func start(t *testing.T, sessions int, script func(id string, conn *wire.Conn)) (caller *wire.Conn, ended chan error) {
	reg := registry.Registry(t.TempDir())
	check(t, os.Mkdir(reg.Sessions(), 0o700))
	for i := range sessions {
		check(t, os.WriteFile(filepath.Join(reg.Sessions(), fmt.Sprintf("%016x.json", i)), nil, 0o600))
	}
	reach := func(_ context.Context, folder registry.Folder) (*wire.Conn, error) {
		near, far := net.Pipe()
		go func() {
			conn := wire.NewConn(far)
			defer conn.Close()
			if conn.Receive(wire.TypeCall, new(wire.Call)) == nil && conn.Send(wire.TypeReply, wire.Reply{}) == nil {
				script(folder.ID(), conn)
			}
		}()
		return wire.NewConn(near), nil
	}
	near, far := net.Pipe()
	caller, ended = wire.NewConn(near), make(chan error, 1)
	go func() { ended <- Serve(t.Context(), wire.NewConn(far), wire.Search{Text: "needle"}, reg, reach) }()
	check(t, caller.Receive(wire.TypeReply, new(wire.Reply)))
	return caller, ended
}

func sendMatch(conn *wire.Conn) error {
	return conn.Write(wire.TypeEvents, []byte(`{"kind":"prompt","text":"needle"}`+"\n"))
}

func TestFewSessionsAreReadAtOnceAndASilentOneIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sessions, silent = 1000, "0000000000000007"
		var reached atomic.Int32
		release := make(chan struct{})
		caller, ended := start(t, sessions, func(id string, conn *wire.Conn) {
			reached.Add(1)
			<-release
			if _ = sendMatch(conn); id == silent {
				_, _ = conn.Read()
			}
			_ = conn.Send(wire.TypeReply, wire.Reply{})
		})
		if synctest.Wait(); int(reached.Load()) != workers {
			t.Errorf("%d holders were reached at once", reached.Load())
		}
		close(release)
		var all wire.Found
		for received := uint64(0); ; {
			frame, err := caller.Read()
			if check(t, err); frame.Type == wire.TypeReply {
				break
			}
			var found wire.Found
			check(t, frame.Decode(wire.TypeFound, &found))
			all.Matches, all.Unsearched = append(all.Matches, found.Matches...), append(all.Unsearched, found.Unsearched...)
			received += uint64(len(frame.Payload))
			check(t, caller.Send(wire.TypeControl, wire.Control{Ack: &wire.Ack{Bytes: received}}))
		}
		check(t, <-ended)
		if len(all.Matches) != sessions || len(all.Unsearched) != 1 || all.Unsearched[0].Session != silent || !strings.Contains(all.Unsearched[0].Reason, "stopped answering") {
			t.Errorf("%d matches, and unsearched: %+v", len(all.Matches), all.Unsearched)
		}
	})
}

func TestSearchWaitsForItsCallerAndEndsWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int32
		caller, ended := start(t, 1, func(_ string, conn *wire.Conn) {
			for sendMatch(conn) == nil {
				sent.Add(1)
			}
		})
		// The first match comes while the history still goes on.
		check(t, caller.Receive(wire.TypeFound, new(wire.Found)))
		if synctest.Wait(); sent.Load() > 4*maxWaiting {
			t.Errorf("%d matches were read for a caller that takes none", sent.Load())
		}
		caller.Close()
		if err := <-ended; !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("the search ended with %v", err)
		}
	})
}
