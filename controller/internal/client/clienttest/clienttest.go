//go:build unix

// Package clienttest gives unit tests a client whose controller is a script, on a real socket.
package clienttest

import (
	"context"
	"net"
	"os"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/internal/endpoint"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Exchange is one request to the controller. A script that returns without answering has broken the connection.
type Exchange struct {
	api.Request
	conn *wire.Conn
}

// Bind tells the client that its call has left for a host.
func (x Exchange) Bind(target api.Target) {
	_ = x.conn.Send(api.TypeNotice, api.Notice{Bound: &target})
}

// Reply answers the request.
func (x Exchange) Reply(reply wire.Reply) { _ = x.conn.Send(wire.TypeReply, reply) }

// Refuse answers the request with an error.
func (x Exchange) Refuse(code wire.Code) {
	x.Reply(wire.Reply{Error: &wire.Error{Code: code, Message: string(code)}})
}

// Events sends a batch of a read's events.
func (x Exchange) Events(events ...wire.Event) {
	var lines []byte
	for _, event := range events {
		line, _ := wire.Marshal(event)
		lines = append(append(lines, line...), '\n')
	}
	_ = x.conn.Write(wire.TypeEvents, lines)
}

// Control sends a message on a terminal's stream.
func (x Exchange) Control(control wire.Control) { _ = x.conn.Send(wire.TypeControl, control) }

// Hosts answers a watch.
func (x Exchange) Hosts(hosts ...api.Host) { _ = x.conn.Send(api.TypeView, api.View{Hosts: hosts}) }

// New serves script, one request at a time, until the test ends.
func New(t *testing.T, script func(Exchange)) *client.Client {
	t.Helper()
	state, err := os.MkdirTemp("", "orca") //nolint:usetesting // A test's own folder is too long for a socket's path.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(state) })
	settings, err := config.Load(config.Paths{State: state})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", string(settings.Paths.Endpoint())+".sock")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	var turn sync.Mutex
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		endpoint.Serve(t.Context(), listener, func(_ context.Context, conn *wire.Conn) {
			x := Exchange{conn: conn}
			if conn.Send(wire.TypeHello, api.Hello{}) == nil && conn.Receive(api.TypeRequest, &x.Request) == nil {
				turn.Lock()
				defer turn.Unlock()
				script(x)
			}
		})
	})
	return &client.Client{Config: settings}
}

// Log collects what a script has seen, for a test to read afterwards.
type Log struct {
	mu      sync.Mutex
	entries []string
}

// Add notes an entry, and gives the number of those before it.
func (l *Log) Add(entry string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, entry)
	return len(l.entries) - 1
}

// Entries returns all that was noted.
func (l *Log) Entries() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]string{}, l.entries...)
}
