// Package ops holds everything that a user can have orca-ctl do, each as one
// function with a typed request and result. The commands, the views and the Go
// client all call these, and build no call to a host themselves.
//
// An operation that changes something takes an id, and has one effect however often it is repeated with that id. An
// operation with several steps derives each step's id from its own. An operation that fails part of the way returns
// what it has made together with the error.
package ops

import (
	"context"
	"fmt"
	"sync"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Client runs operations for one user. Its methods are safe for concurrent use.
type Client struct {
	*client.Client

	// Trust decides whether a repository's set-up command may run, now and from
	// now on. It is asked once for each wording of the command. Nil refuses.
	Trust func(repo, command string) bool
	// SetupOutput, if set, shows a set-up command's terminal session until that has exited.
	SetupOutput func(context.Context, wire.Session) error
}

// New makes the client of a user with this environment, in the current folder.
// If config.toml has a mistake, it returns the error together with a client that has the last good settings.
func New(program string, env []string) (*Client, error) {
	transport, err := client.New(program, env)
	if transport == nil {
		return nil, err
	}
	return &Client{Client: transport}, err
}

// Copy returns a client whose callbacks can be changed without changing c's.
func (c *Client) Copy() *Client {
	copied := *c
	copied.Client = new(*c.Client)
	return &copied
}

// Quiet returns a copy that neither asks nor reports, for use while a view owns the terminal.
func (c *Client) Quiet() *Client { return &Client{Client: c.Client.Quiet()} }

func (c *Client) warn(format string, args ...any) {
	if c.Warn != nil {
		c.Warn(fmt.Sprintf(format, args...))
	}
}

// warningOnce returns a copy that gives each warning once, for work that it does for several sessions.
func (c *Client) warningOnce() *Client {
	var given sync.Map
	each := c.Copy()
	each.Warn = func(text string) {
		if _, before := given.LoadOrStore(text, true); !before {
			c.warn("%s", text)
		}
	}
	return each
}

func (c *Client) progress(subject, step string) {
	if c.Progress != nil {
		c.Progress(subject, step)
	}
}

// Command names the session that an operation changes, and the id under which it does so at most once.
type Command struct {
	Session api.Target
	// ID is made up if it is empty.
	ID string
}

// On is a new command to exactly this session.
func On(session wire.Session) Command { return Command{Session: api.Of(session)} }

// Change is an operation that needs nothing but a Command, such as (*Client).Stop.
type Change func(*Client, context.Context, Command) (*Result, error)

// Result is what an operation on a session gives. Scripts depend on its JSON fields.
type Result struct {
	Session  *wire.Session  `json:"session,omitempty"`
	Delivery *wire.Delivery `json:"delivery,omitempty"`
	// Worktree is the one that was made for the session.
	Worktree *wire.Workspace `json:"worktree,omitempty"`
	// Replayed says that the command's id had taken effect before.
	Replayed bool `json:"replayed,omitempty"`
	// Text is what the provider said in the turn that was waited for.
	Text string `json:"text,omitempty"`
}

func resultOf(reply wire.Reply, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	return &Result{Session: reply.Session, Delivery: reply.Delivery, Replayed: reply.Replayed}, nil
}

// change sends one command to a session.
func (c *Client) change(ctx context.Context, command Command, call wire.Call) (*Result, error) {
	call.ID = command.ID
	return resultOf(c.Do(ctx, command.Session, call))
}

// Label is how a user can name a session: HOST/NAME.
func Label(session *wire.Session) string { return session.Host + "/" + session.Name }
