package pipe

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// Child is a program on this machine, as a pipe.
type Child struct {
	Process
	input, Output *os.File
	kill          context.CancelFunc
	Exited        chan struct{}
	State         *os.ProcessState
}

// StartChild runs a program until Close. edit may adjust the command.
func StartChild(sh shell.Shell, edit func(*spawn.Cmd), path string, args ...string) (*Child, error) {
	// Pipes of our own, because those of exec.Cmd lose unread output when the program exits.
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	if err != nil {
		input.Close()
		return nil, err
	}
	defer stdout.Close()

	ctx, kill := context.WithCancel(context.Background())
	c := &Child{input: input, Output: output, kill: kill, Exited: make(chan struct{})}
	c.Stdin, c.Stdout = input, bufio.NewReader(output)
	c.Wait = func() (string, error) {
		<-c.Exited
		return c.State.String(), nil
	}
	cmd := sh.Command(ctx, path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &c.Stderr
	cmd.WaitDelay = stderrGrace
	if edit != nil {
		edit(cmd)
	}
	if err := cmd.Start(); err != nil {
		c.Close()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		c.State = cmd.ProcessState
		close(c.Exited)
	}()
	return c, nil
}

// OutputUntilExit reads the program's output. At EOF it waits a moment for the exit, since a reader that closes at once
// would kill the program before it has printed its error.
type OutputUntilExit struct{ *Child }

func (l OutputUntilExit) Read(p []byte) (int, error) {
	n, err := l.Stdout.Read(p)
	if err == io.EOF {
		select {
		case <-l.Exited:
		case <-time.After(exitGrace):
		}
	}
	return n, err
}

func (c *Child) Close() error {
	c.kill()
	c.input.Close()
	c.Output.Close()
	return nil
}

// SingleChild is the part of a carrier that runs one program at a time.
type SingleChild struct {
	mu      sync.Mutex
	running *Child
	closed  bool
}

// Replace ends the running program, and starts the next.
func (l *SingleChild) Replace(start func() (*Child, error)) (run *Child, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, net.ErrClosed
	}
	if l.running != nil {
		l.running.Close()
	}
	l.running, err = start()
	return l.running, err
}

// IsOpen reports whether Close has not been called.
func (l *SingleChild) IsOpen() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.closed
}

func (l *SingleChild) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.running != nil {
		l.running.Close()
	}
	return nil
}

func (*SingleChild) Put(*attempt.Attempt, string, []byte) error {
	return errors.ErrUnsupported // SFTP would take a second login.
}
