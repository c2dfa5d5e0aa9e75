package hosts

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/internal/rawio"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// child is a program on this machine, as a pipe.
type child struct {
	process
	input, output *os.File
	kill          context.CancelFunc
	exited        chan struct{}
	state         *os.ProcessState
}

// startChild runs a program until Close. edit may adjust the command.
func startChild(sh shell.Shell, edit func(*spawn.Cmd), path string, args ...string) (*child, error) {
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
	c := &child{input: input, output: output, kill: kill, exited: make(chan struct{})}
	c.stdin, c.stdout = rawio.Stream(input), bufio.NewReader(rawio.Stream(output))
	c.wait = func() (string, error) {
		<-c.exited
		return c.state.String(), nil
	}
	cmd := sh.Command(ctx, path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &c.stderr
	cmd.WaitDelay = lastWordsGrace
	if edit != nil {
		edit(cmd)
	}
	if err := cmd.Start(); err != nil {
		c.Close()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // The state says it all.
		c.state = cmd.ProcessState
		close(c.exited)
	}()
	return c, nil
}

// lastWords reads the program's output. At its end it waits a moment for the exit, since
// a reader that closes at once would kill the program before it has said what went wrong.
type lastWords struct{ *child }

func (l lastWords) Read(p []byte) (int, error) {
	n, err := l.stdout.Read(p)
	if err == io.EOF {
		select {
		case <-l.exited:
		case <-time.After(exitGrace):
		}
	}
	return n, err
}

func (c *child) Close() error {
	c.kill()
	c.input.Close()
	c.output.Close()
	return nil
}

// latest is the part of a carrier that runs one program at a time.
type latest struct {
	mu      sync.Mutex
	running *child
	closed  bool
}

func (l *latest) replace(start func() (*child, error)) (run *child, err error) {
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

func (l *latest) isOpen() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.closed
}

func (l *latest) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.running != nil {
		l.running.Close()
	}
	return nil
}

func (*latest) put(*attempt, string, []byte) error {
	return errors.ErrUnsupported // SFTP would take a second login.
}
