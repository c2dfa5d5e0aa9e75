//go:build unix

package terminal

import (
	"encoding/binary"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

const testTimeout = 30 * time.Second

func open(t *testing.T, dir string) *Terminal {
	t.Helper()
	term, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(term.Close)
	return term
}

func fresh(t *testing.T) *Terminal { return open(t, filepath.Join(t.TempDir(), "terminal")) }

// run starts a shell script as a holder would. The channel is closed once the run has finished.
func run(t *testing.T, term *Terminal, setup wire.TerminalSetup, script string) <-chan struct{} {
	t.Helper()
	tty, err := term.Begin(setup)
	if err != nil {
		t.Fatal(err)
	}
	defer tty.Close()
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		_ = cmd.Wait()
		term.Finish()
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		<-finished
	})
	return finished
}

func await(t *testing.T, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(testTimeout):
		t.Fatal("waited in vain")
	}
}

// shows waits until the screen holds text, and returns the screen.
func shows(t *testing.T, term *Terminal, text string) string {
	t.Helper()
	for deadline := time.After(testTimeout); ; {
		changed, shown := term.Changed(), strings.Join(term.Screen(), "\n")
		if strings.Contains(shown, text) {
			return shown
		}
		select {
		case <-changed:
		case <-deadline:
			t.Fatalf("no %q on the screen:\n%s", text, shown)
		}
	}
}

func press(t *testing.T, term *Terminal, keys string) {
	t.Helper()
	if err := term.Type([]byte(keys)); err != nil {
		t.Fatal(err)
	}
}

// guest is a viewer that reads only when it is told to.
type guest struct {
	t      *testing.T
	conn   *wire.Conn
	served chan error
	opened wire.Opened
	paints []wire.Paint
	ack    wire.Ack
	output strings.Builder
}

func attach(t *testing.T, term *Terminal, attach wire.Attach) *guest {
	t.Helper()
	near, far := net.Pipe()
	_ = near.SetDeadline(time.Now().Add(testTimeout))
	g := &guest{t: t, conn: wire.NewConn(near), served: make(chan error, 1)}
	go func() {
		defer far.Close()
		g.served <- term.Serve(t.Context(), wire.NewConn(far), attach)
	}()
	var first wire.Control
	if err := g.conn.Receive(wire.TypeControl, &first); err != nil {
		t.Fatal(err)
	}
	g.opened = *first.Opened
	return g
}

// read takes output until it holds text, and returns all so far.
func (g *guest) read(text string) string {
	g.t.Helper()
	for from := 0; !strings.Contains(g.output.String()[from:], text); {
		from = max(g.output.Len()-len(text), 0)
		frame, err := g.conn.Read()
		if err != nil {
			g.t.Fatalf("%v before %q, after %q", err, text, g.output.String()[max(from-200, 0):])
		}
		var control wire.Control
		if frame.Type == wire.TypeOutput {
			g.output.Write(frame.Payload[8:])
			g.ack = wire.Ack{Bytes: uint64(g.output.Len()), Offset: binary.BigEndian.Uint64(frame.Payload)}
			_ = g.conn.Send(wire.TypeControl, wire.Control{Ack: &g.ack})
		} else if frame.Decode(wire.TypeControl, &control) == nil && control.Paint != nil {
			g.paints = append(g.paints, *control.Paint)
		}
	}
	return g.output.String()
}

// press returns once the holder has dealt with the keys.
func (g *guest) press(keys string) {
	_ = g.conn.Write(wire.TypeInput, []byte(keys))
	_ = g.conn.Send(wire.TypeControl, wire.Control{})
}

func (g *guest) leave() {
	g.conn.Close()
	<-g.served //nolint:errcheck // Leaving is the error.
}
