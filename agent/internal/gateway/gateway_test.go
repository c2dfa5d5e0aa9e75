//go:build unix

package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/endpoint"
	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/wire"
)

// served is a gateway in this process, and the controller's end of its link.
type served struct {
	t        *testing.T
	link     *link.Link
	registry registry.Registry
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serveInProcess(t *testing.T) *served {
	t.Helper()
	t.Setenv("SSH_AUTH_SOCK", "")
	dir, err := os.MkdirTemp("", "g") //nolint:usetesting // A socket's path must be short.
	noError(t, err)
	s := &served{t: t, registry: registry.Registry(dir)}
	near, far := net.Pipe()
	var gateway sync.WaitGroup
	// No test starts a holder, so any file will do as the program.
	gateway.Go(func() { _ = Serve(os.DevNull, s.registry, far) })
	_, err = io.ReadFull(near, make([]byte, len(wire.Marker)))
	noError(t, err)
	s.link, _, err = link.Join(near, link.Wide)
	noError(t, err)
	t.Cleanup(func() {
		s.link.Close()
		gateway.Wait()
		_ = os.RemoveAll(dir)
	})
	return s
}

func (s *served) ask(call wire.Call) (reply wire.Reply, err error) {
	conn, err := s.link.Open()
	noError(s.t, err)
	defer conn.Close()
	noError(s.t, conn.Send(wire.TypeCall, call))
	err = conn.Receive(wire.TypeReply, &reply)
	return reply, err
}

// sessionHeldBy makes a session whose holder offers these capabilities, and gives each call to answer.
func (s *served) sessionHeldBy(capabilities []wire.Capability, answer func(*wire.Conn, wire.Call)) string {
	folder, err := s.registry.Create(new(registry.Record), "test")
	noError(s.t, err)
	listener, err := net.Listen("unix", string(folder.Holder())+".sock")
	noError(s.t, err)
	var holder sync.WaitGroup
	holder.Go(func() {
		endpoint.Serve(s.t.Context(), listener, func(_ context.Context, conn *wire.Conn) {
			var call wire.Call
			_ = conn.Send(wire.TypeHello, wire.Hello{Version: wire.Version, Capabilities: capabilities})
			if conn.Receive(wire.TypeCall, &call) == nil {
				answer(conn, call)
			}
		})
	})
	s.t.Cleanup(holder.Wait)
	return folder.ID()
}

func TestOnlyWhatAHolderCanServeReachesIt(t *testing.T) {
	s := serveInProcess(t)
	reached := make(chan wire.Op, 10)
	session := s.sessionHeldBy([]wire.Capability{wire.CapSessions, wire.CapChat}, func(conn *wire.Conn, call wire.Call) {
		reached <- call.Op
		_ = conn.Send(wire.TypeReply, wire.Reply{Replayed: true})
	})
	for _, c := range []struct {
		call wire.Call
		code wire.Code
	}{
		{wire.Call{Op: "of-a-later-version"}, wire.CodeUnsupported},
		{wire.Call{Op: "settle"}, wire.CodeUnsupported},
		{wire.Call{Op: wire.OpScreen}, wire.CodeUnsupported},
		{wire.Call{Op: wire.OpPrompt, ID: "no payload"}, wire.CodeUsage},
		{wire.Call{Op: wire.OpInterrupt}, wire.CodeUsage},
		{wire.Call{Op: wire.OpInterrupt, ID: strings.Repeat("x", wire.MaxID+1)}, wire.CodeTooLarge},
	} {
		c.call.Session = session
		if _, err := s.ask(c.call); wire.CodeOf(err) != c.code {
			t.Errorf("%.60v: got %v, want %s", c.call, err, c.code)
		}
	}
	reply, err := s.ask(wire.Call{Op: wire.OpInterrupt, ID: "i", Session: session})
	if err != nil || !reply.Replayed || len(reached) != 1 {
		t.Errorf("%d calls reached the holder, and the last gave %+v, %v", len(reached), reply, err)
	}
}

func TestAHolderThatDiesGivesNoRefusal(t *testing.T) {
	s := serveInProcess(t)
	session := s.sessionHeldBy(wire.Capabilities(), func(*wire.Conn, wire.Call) {})
	for _, op := range []wire.Op{wire.OpInterrupt, wire.OpStop} {
		_, err := s.ask(wire.Call{Op: op, ID: "id", Session: session})
		if _, refused := errors.AsType[*wire.Error](err); err == nil || refused {
			t.Errorf("%s may have taken effect, and gave %v", op, err)
		}
	}
}

func TestARefusedStartClaimsNothing(t *testing.T) {
	s := serveInProcess(t)
	start := &wire.Start{Name: "a", Provider: wire.ProviderTerminal, Cwd: string(s.registry) + "/missing"}
	if _, err := s.ask(wire.Call{Op: wire.OpStart, ID: "id", Start: start, Launch: &wire.Launch{Inherit: []string{}}}); err == nil {
		t.Fatal("a session started in a missing folder")
	}
	reply, err := s.ask(wire.Call{Op: wire.OpOutcome, ID: "id"})
	if folders, _ := s.registry.Folders(); err != nil || reply.Replayed || len(folders) > 0 {
		t.Errorf("the id has the outcome %+v, %v, and the sessions are %v", reply, err, folders)
	}
}

func TestACallNamesASessionByItsIDAlone(t *testing.T) {
	s := serveInProcess(t)
	for _, session := range []string{"", "0123456789abcdef", "a-name"} {
		if _, err := s.ask(wire.Call{Op: wire.OpInterrupt, ID: "id", Session: session}); wire.CodeOf(err) != wire.CodeSessionNotFound {
			t.Errorf("%q: %v", session, err)
		}
	}
}
