// Package client is how commands and views talk to the background controller,
// which it starts when there is none.
//
// A client holds its own cursors and command ids. So a lost link, a killed gateway and a killed controller are all
// handled the same way: the client retries.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/appimage"
	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/remedy"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/private"
	"orca-ctl.invalid/orca-ctl/wire"
)

// controllerTimeout bounds the wait for a controller to start or to stop.
const controllerTimeout = 10 * time.Second

// errBroken says that a connection ended before its answer.
var errBroken = wire.Errorf(wire.CodeHostUnreachable, "the connection was lost; try again")

// Client makes requests. Its methods are safe for concurrent use, and a copy
// may be given other callbacks.
type Client struct {
	// Program is the orca-ctl that a controller is started from.
	Program string
	Config  *config.Config
	Origin  hosts.Origin
	// Ask answers a dial's questions. While it is nil, nothing asks.
	Ask func(context.Context, hosts.Question) (string, error)
	// Progress, if set, is called for each step of a dial.
	Progress func(host, step string)
	// Warn, if set, is called with the controller's warnings for the user.
	Warn func(string)
	// LocalIsIncidental keeps a call to `local` from making that a known host, for work in which the user has not chosen it.
	LocalIsIncidental bool

	// guard, if set, limits all requests to a grant.
	guard *guard
}

// New makes the client of a user with this environment, in the current folder. If config.toml is invalid, it returns
// the error and also a client with the last valid settings.
func New(program string, env []string) (c *Client, err error) {
	program, env = appimage.Program(program, env), appimage.Clean(env)
	c = &Client{Origin: hosts.Origin{Env: env}}
	if c.Program, err = filepath.Abs(program); err != nil {
		return nil, err
	}
	paths, err := config.FindPaths(c.getenv)
	if err != nil {
		return nil, err
	}
	var configErr error
	c.Config, configErr = config.LoadOrLast(paths)
	origin := &c.Origin
	origin.Local, origin.Cache = paths.Local, filepath.Join(paths.State, "cache")
	origin.Dir, _ = os.Getwd() // The error is ignored: only `local` needs the folder, and a deleted one must not stop other hosts.
	if origin.SSHConfig = c.getenv("ORCA_CTL_SSH_CONFIG"); origin.SSHConfig != "" && origin.SSHConfig != "none" {
		origin.SSHConfig, err = filepath.Abs(origin.SSHConfig)
	}
	return c, cmp.Or(err, configErr)
}

func (c *Client) getenv(name string) string { return environ.Get(c.Origin.Env, name) }

// Quiet returns a copy that neither asks nor reports, for use while a view owns the terminal.
func (c *Client) Quiet() *Client {
	return &Client{Program: c.Program, Config: c.Config, Origin: c.Origin, LocalIsIncidental: c.LocalIsIncidental, guard: c.guard}
}

// exchange is one request's connection.
type exchange struct {
	*wire.Conn
	client *Client
	// bound is set once the call has left for a host.
	bound *api.Target
}

// request sends a request on a new connection, which is closed when ctx ends.
func (c *Client) request(ctx context.Context, request api.Request) (*exchange, error) {
	if err := c.authorize(ctx, &request); err != nil {
		return nil, err
	}
	conn, err := c.controller(ctx, request)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	c.addCallerEnvironment(request)
	request.Origin, request.Settings, request.CanAsk = c.Origin, c.Config.Settings(), c.Ask != nil
	request.Incidental = c.LocalIsIncidental && request.Target.Host == hosts.Local
	if err := conn.Send(api.TypeRequest, request); err != nil {
		conn.Close()
		return nil, streamError(ctx, err)
	}
	return &exchange{Conn: conn, client: c}, nil
}

// receive handles notices until another frame arrives, and decodes that into message.
func (x *exchange) receive(ctx context.Context, want wire.Type, message any) error {
	for {
		frame, err := x.Read()
		if err != nil {
			return streamError(ctx, err)
		}
		if frame.Type != api.TypeNotice {
			return remedy.Spell(x.client.decode(frame, want, message), cmp.Or(x.bound, new(api.Target)).Host)
		}
		var notice api.Notice
		if err := frame.Decode(api.TypeNotice, &notice); err != nil {
			return err
		}
		switch {
		case notice.Bound != nil:
			x.bound = notice.Bound
		case notice.Question != nil:
			text, err := x.client.Ask(ctx, *notice.Question)
			if err := x.Send(api.TypeAnswer, api.Answer{Text: text, Cancelled: err != nil}); err != nil {
				return streamError(ctx, err)
			}
		case notice.Warning != "":
			if x.client.Warn != nil {
				x.client.Warn(notice.Warning)
			}
		case x.client.Progress != nil:
			x.client.Progress(notice.Host, notice.Step)
		}
	}
}

// ask makes a request that has one answer.
func (c *Client) ask(ctx context.Context, request api.Request, want wire.Type, message any) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	x, err := c.request(ctx, request)
	if err != nil {
		return err
	}
	return x.receive(ctx, want, message)
}

// streamError converts the error of a failed read or write to one for the caller.
func streamError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, coded := errors.AsType[*wire.Error](err); coded {
		return err
	}
	return errBroken
}

// controller connects to a controller that is no older than this program, and not too restricted for the request.
func (c *Client) controller(ctx context.Context, request api.Request) (*wire.Conn, error) {
	paths := c.Config.Paths
	ctx, cancel := context.WithTimeoutCause(ctx, controllerTimeout,
		fmt.Errorf("the background controller does not answer; see %s", paths.Endpoint().Log()))
	defer cancel()
	if err := private.MkdirAll(paths.State); err != nil {
		return nil, fmt.Errorf("make the state folder (ORCA_CTL_HOME names another): %w", err)
	}
	for replaced := false; ; replaced = true {
		var hello api.Hello
		conn, err := paths.Endpoint().Reach(ctx, []string{c.Program, "controller", paths.State}, &hello)
		if hello.Warning != "" && c.Warn != nil {
			c.Warn(hello.Warning)
		}
		switch {
		case err != nil:
			return nil, err
		case hello.Error != nil:
			conn.Close()
			return nil, hello.Error
		case replaced || !hello.Built.Before(api.Built(c.Program)) && !tooRestricted(hello.Limits, request):
			return conn, nil
		}
		stopController(ctx, conn)
	}
}

// stopController shuts down the controller behind conn, which stops listening before it closes conn.
func stopController(ctx context.Context, conn *wire.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if conn.Send(api.TypeRequest, api.Request{Op: api.OpShutdown}) == nil {
		_, _ = conn.Read()
	}
}

// Shutdown ends the background controller, and reports whether there was one.
func (c *Client) Shutdown(ctx context.Context) (bool, error) {
	if err := c.authorize(ctx, &api.Request{Op: api.OpShutdown}); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, controllerTimeout, errors.New("the background controller does not end"))
	defer cancel()
	endpoint := c.Config.Paths.Endpoint()
	conn, err := endpoint.Dial(ctx, new(api.Hello))
	if err != nil {
		return false, context.Cause(ctx)
	}
	stopController(ctx, conn)
	return true, endpoint.AwaitVacant(ctx)
}
