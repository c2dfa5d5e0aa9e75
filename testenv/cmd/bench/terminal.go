//go:build unix

package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"

	"orca-ctl.invalid/orca-ctl/internal/screen"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	cols, rows = 100, 30
	// hangTimeout ends a program that would otherwise hang the run.
	hangTimeout = 4 * time.Minute
)

// A terminal is a program on a real PTY.
type terminal struct {
	cmd     *exec.Cmd
	pty     *os.File
	started time.Time
	// heard is when the last output came, before any time was spent on it here.
	heard  time.Time
	screen *screen.Screen
	buffer []byte
	close  func()
}

// supervise has a started program killed if it outlasts the run or hangTimeout.
// The function that it returns hangs up on the program, and waits for it.
func (b *bench) supervise(cmd *exec.Cmd, hangUp func() error) func() {
	ctx, cancel := context.WithTimeout(b.ctx, hangTimeout)
	context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
	end := sync.OnceFunc(func() {
		_, _ = hangUp(), cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		cancel()
	})
	b.atEnd(end)
	return end
}

func (b *bench) open(cmd *exec.Cmd) *terminal {
	t := &terminal{cmd: cmd, screen: screen.NewShallow(wire.Size{Cols: cols, Rows: rows}), buffer: make([]byte, 64<<10)}
	t.started = time.Now()
	t.pty = must(pty.StartWithSize(cmd, &pty.Winsize{Cols: cols, Rows: rows}))
	t.close = b.supervise(cmd, t.pty.Close)
	return t
}

// until reads until done accepts the output of this call, and answers the
// program's queries as a real terminal would.
func (t *terminal) until(done func(output []byte) bool) (output []byte) {
	for !done(output) {
		n, err := t.pty.Read(t.buffer)
		t.heard = time.Now()
		verify(err == nil, "%s ended early, after %q", t.cmd, output[max(0, len(output)-500):])
		output = append(output, t.buffer[:n]...)
		t.screen.Write(t.buffer[:n], func(effect screen.Effect) {
			if effect.Query {
				_, _ = t.pty.WriteString(t.screen.Answer(effect.Token))
			}
		})
	}
	return output
}

func (t *terminal) await(text string) *terminal {
	t.until(func(output []byte) bool { return bytes.Contains(output, []byte(text)) })
	return t
}

// exchange types keys, and reads until text arrives. It only counts and
// searches, so that the terminal is never what limits the speed.
func (t *terminal) exchange(keys, text string) (took time.Duration, received int) {
	start := time.Now()
	must(t.pty.WriteString(keys))
	for kept := 0; ; {
		n, err := t.pty.Read(t.buffer[kept:])
		verify(err == nil, "%s ended before it showed %q", t.cmd, text)
		received += n
		seen := t.buffer[:kept+n]
		if bytes.Contains(seen, []byte(text)) {
			return time.Since(start), received
		}
		kept = copy(t.buffer, seen[max(0, len(seen)-len(text)):])
	}
}

// firstScreen is the time from starting a program until its terminal has text.
func (b *bench) firstScreen(cmd *exec.Cmd, text string) time.Duration {
	t := b.open(cmd)
	defer t.close()
	return t.await(text).heard.Sub(t.started)
}
