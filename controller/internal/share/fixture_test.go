//go:build unix

package share

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent"
	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/testenv/executable"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// TestMain lets the test program be the real agent too.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(agent.Main(os.Args[1:]))
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine is a serving host whose claude is the scripted stand-in.
type machine struct {
	*Host
	t     *testing.T
	home  string
	owner *client
}

func newMachine(t *testing.T, env ...string) *machine {
	t.Parallel()
	m := &machine{t: t, home: t.TempDir()}
	check(t, executable.Write(filepath.Join(m.home, "claude"), standin.Script, 0o700))
	env = append(env, "HOME="+m.home, "PATH="+m.home+":/bin", "SHELL=/bin/sh")
	m.Host = New(Options{
		Printer: func(w io.Writer) func(wire.Event) { return transcript.NewPrinter(w, false).Print },
		Connect: func(context.Context) (io.ReadWriteCloser, error) { return startGateway(m.home, env) },
		Config: func() (*config.Config, error) {
			return config.Load(config.Paths{File: filepath.Join(m.home, "config.toml")})
		},
		Env: env, Log: slog.New(slog.DiscardHandler),
	})
	t.Cleanup(m.Close)
	m.owner = m.device(Grant{Device: "desk", Scope: Control})
	return m
}

func startGateway(home string, env []string) (io.ReadWriteCloser, error) {
	self, _ := os.Executable()
	cmd := exec.Command(self, "serve", filepath.Join(home, "state"))
	cmd.Env = env
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _, _ = cmd.Process.Wait() }()
	_, err := io.CopyN(io.Discard, out, int64(len(wire.Marker)))
	return transfer.Pipes{From: out, To: in}, err
}

// start starts a session, which is removed when the test ends.
func (m *machine) start(c *client, start wire.Start) wire.Session {
	m.t.Helper()
	session := *c.ok(wire.Call{Op: wire.OpStart, ID: "start-" + start.Name, Start: &start, Launch: &wire.Launch{}}).Session
	m.t.Cleanup(func() {
		m.owner.ok(wire.Call{Op: wire.OpStop, ID: "last-stop", Session: session.ID})
		m.owner.ok(wire.Call{Op: wire.OpRemove, ID: "rm-" + session.ID, Session: session.ID})
	})
	return session
}

func (m *machine) chat(name string) wire.Session {
	return m.start(m.owner, wire.Start{Name: name, Provider: "claude"})
}

// client speaks the wire itself, and so can send what orca-ctl never would.
type client struct {
	*link.Link
	t   *testing.T
	has []wire.Capability
}

func (m *machine) device(grant Grant, has ...wire.Capability) *client {
	downstream, upstream := net.Pipe()
	served := make(chan error)
	go func() { served <- m.Serve(context.Background(), upstream, grant) }()
	_, err := io.CopyN(io.Discard, downstream, int64(len(wire.Marker)))
	check(m.t, err)
	l, _, err := link.Join(downstream, link.Wide)
	check(m.t, err)
	m.t.Cleanup(func() {
		l.Close()
		check(m.t, <-served)
	})
	return &client{Link: l, t: m.t, has: has}
}

func (c *client) open(call wire.Call) *wire.Conn {
	c.t.Helper()
	call.Caller.Capabilities = c.has
	conn, err := c.Open()
	check(c.t, err)
	check(c.t, conn.Send(wire.TypeCall, call))
	return conn
}

func (c *client) ask(call wire.Call) (reply wire.Reply, err error) {
	conn := c.open(call)
	defer conn.Close()
	err = conn.Receive(wire.TypeReply, &reply)
	return reply, err
}

func (c *client) ok(call wire.Call) wire.Reply {
	c.t.Helper()
	reply, err := c.ask(call)
	check(c.t, err)
	return reply
}

func (c *client) refused(code wire.Code, call wire.Call) {
	c.t.Helper()
	if _, err := c.ask(call); wire.CodeOf(err) != code {
		c.t.Errorf("%s: want %s, got %v", call.Op, code, err)
	}
}

func (c *client) events(session string) (events []wire.Event) {
	c.t.Helper()
	conn := c.open(wire.Call{Op: wire.OpRead, Session: session, Read: &wire.Read{}})
	defer conn.Close()
	check(c.t, conn.Receive(wire.TypeReply, new(wire.Reply)))
	for {
		frame, err := conn.Read()
		check(c.t, err)
		if frame.Type != wire.TypeEvents {
			check(c.t, frame.Decode(wire.TypeReply, new(wire.Reply)))
			return events
		}
		for line := range strings.Lines(string(frame.Payload)) {
			events = append(events, wire.Event{})
			check(c.t, json.Unmarshal([]byte(line), &events[len(events)-1]))
		}
	}
}

// view is an attached terminal.
type view struct {
	*wire.Conn
	opened wire.Opened
	output string
}

func (c *client) attach(session string, size wire.Size) *view {
	c.t.Helper()
	v := &view{Conn: c.open(wire.Call{Op: wire.OpAttach, Session: session, Attach: &wire.Attach{Size: size}})}
	c.t.Cleanup(func() { v.Close() })
	var control wire.Control
	check(c.t, errors.Join(v.Receive(wire.TypeReply, new(wire.Reply)), v.Receive(wire.TypeControl, &control)))
	v.opened = *control.Opened
	check(c.t, v.Send(wire.TypeControl, wire.Control{Ack: &wire.Ack{}}))
	return v
}

// until reads on until the output has text, or the stream is refused.
func (v *view) until(text string) error {
	for !strings.Contains(v.output, text) {
		frame, err := v.Read()
		switch {
		case err != nil:
			return err
		case frame.Type == wire.TypeOutput:
			v.output += string(frame.Payload[8:])
		case frame.Type == wire.TypeReply:
			return errors.Join(frame.Decode(wire.TypeReply, new(wire.Reply)), io.EOF)
		}
	}
	return nil
}
