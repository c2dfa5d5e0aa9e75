package daemon

import (
	"context"
	"errors"
	"io"
	"sync"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// caller is a client's request, and the connection that it came on.
type caller struct {
	*api.Request
	*wire.Conn
	// ctx ends when the client hangs up.
	ctx    context.Context
	hangUp context.CancelFunc
	frames chan wire.Frame

	// askMu lets only one host prompt the user at a time.
	askMu sync.Mutex
	// refreshed says that all hosts have been asked for this request, and silent names those that did not answer.
	refreshed bool
	silent    []string
}

func newCaller(ctx context.Context, conn *wire.Conn, request *api.Request) *caller {
	c := &caller{Request: request, Conn: conn, frames: make(chan wire.Frame)}
	c.ctx, c.hangUp = context.WithCancel(ctx)
	go func() {
		defer c.hangUp()
		for {
			frame, err := conn.Read()
			if err != nil {
				return
			}
			select {
			case c.frames <- frame:
			case <-c.ctx.Done():
				return
			}
		}
	}()
	return c
}

// Read returns the client's next frame.
func (c *caller) Read() (wire.Frame, error) {
	select {
	case frame := <-c.frames:
		return frame, nil
	case <-c.ctx.Done():
		return wire.Frame{}, io.EOF
	}
}

// Close ends the request. The connection stays open for a last reply.
func (c *caller) Close() error {
	c.hangUp()
	return nil
}

// ask sends a login prompt to the client, and waits for the user's answer.
func (c *caller) ask(ctx context.Context, question hosts.Question) (string, error) {
	c.askMu.Lock()
	defer c.askMu.Unlock()
	if err := c.Send(api.TypeNotice, api.Notice{Question: &question}); err != nil {
		return "", err
	}
	var answer api.Answer
	select {
	case frame := <-c.frames:
		if err := frame.Decode(api.TypeAnswer, &answer); err != nil {
			return "", err
		}
	case <-c.ctx.Done():
		answer.Cancelled = true
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if answer.Cancelled {
		return "", errors.New("the question was not answered")
	}
	return answer.Text, nil
}
