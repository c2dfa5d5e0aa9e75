// Package endpoint reaches a background process through a private local
// socket or named pipe, and starts it if there is none. At most one serves an endpoint.
//
// Whoever starts it takes the endpoint's lock, listens, and hands both to the
// new process. So callers can connect at once, and never race to start a second.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// pollInterval is the pause between attempts while another process is starting or exiting.
	pollInterval = 5 * time.Millisecond
	// maxStarts limits the attempts to start a program that dies before it sends its greeting.
	maxStarts = 3
	// maxLog is the size past which a log starts afresh.
	maxLog = 1 << 20
)

// Endpoint is the base path of a socket, a lock and a log, which each add an extension.
type Endpoint string

// Log is the file that takes the background process's standard error.
func (e Endpoint) Log() string { return string(e) + ".log" }

func (e Endpoint) lock() string { return string(e) + ".lock" }

// Reach connects and reads the greeting into hello. If nobody serves the
// endpoint, it first runs argv, detached; that process must call Inherit.
func (e Endpoint) Reach(ctx context.Context, argv []string, hello any) (*wire.Conn, error) {
	for starts := 0; ; {
		conn, err := e.Dial(ctx, hello)
		if err == nil || wire.CodeOf(err) == wire.CodeBadFrame {
			return conn, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if starts == maxStarts {
			return nil, fmt.Errorf("%s ends as soon as it starts (%w); see %s", argv[0], err, e.Log())
		}
		switch err := e.start(argv); {
		case errors.Is(err, lockfile.ErrHeld):
			time.Sleep(pollInterval)
		case err != nil:
			return nil, err
		default:
			starts++
		}
	}
}

// Dial connects to the process that serves the endpoint now, and reads its greeting.
func (e Endpoint) Dial(ctx context.Context, hello any) (*wire.Conn, error) {
	socket, err := e.connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := wire.NewConn(socket)
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err = conn.Receive(wire.TypeHello, hello)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Served reports whether a process serves the endpoint.
func (e Endpoint) Served() bool { return lockfile.Held(e.lock()) }

// AwaitVacant waits until no process serves the endpoint.
func (e Endpoint) AwaitVacant(ctx context.Context) error {
	for e.Served() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		time.Sleep(pollInterval)
	}
	return nil
}

func (e Endpoint) start(argv []string) error {
	lock, err := lockfile.Try(e.lock())
	if err != nil {
		return err
	}
	defer lock.Close()
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(e.Log()); err == nil && info.Size() > maxLog {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(e.Log(), flags, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	// The process outlives this one, so it gets neither our working folder nor our environment, which may hold secrets.
	cmd := spawn.Command(context.Background(), argv[0], argv[1:]...)
	cmd.Mode, cmd.Dir, cmd.Env, cmd.Stderr = spawn.Detached, "/", []string{}, log
	if err := e.detach(lock, cmd); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

func startedByHand(err error) error {
	return fmt.Errorf("this command is started by orca-ctl, not by hand: %w", err)
}
