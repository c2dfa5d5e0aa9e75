package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/route"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Start is a session to start.
type Start struct {
	Host string
	// Session is completed from config.toml.
	Session wire.Start
	Launch  Launch
	// Worktree, if set, is made from the repository at Session.Cwd and set up, and the session runs in it.
	Worktree *wire.Worktree
	// Push first sends the clone that holds the current folder. Session.Cwd, if set, is where it goes, and the Worktree gets its work.
	Push bool
	// Wait is nil to return once the session runs.
	Wait *Wait
}

// Start starts a session through the routing decision. A failure has a result if a session or worktree was made.
func (c *Client) Start(ctx context.Context, start Start) (*Result, error) {
	start.Launch.tryNow = start.Wait != nil
	result, err := c.launch(ctx, start)
	if err != nil {
		return result, err
	}
	session := result.Session
	c.warnOfFallback(session)
	if route.CodeOf(session.Reason) == route.Off && start.Session.Options != (wire.Options{}) {
		c.warn("with structured = false the provider gets no options from orca-ctl")
	}
	if start.Wait == nil && result.Delivery != nil {
		c.warnOfHold(session, "")
	}
	switch err := result.undelivered(); {
	case err != nil || start.Wait == nil:
		return result, err
	case result.Delivery != nil:
		return result, c.awaitTurn(ctx, result, *start.Wait, false)
	case session.Route == wire.Terminal:
		return result, c.awaitCommand(ctx, result, *start.Wait)
	}
	return result, nil
}

func (c *Client) launch(ctx context.Context, start Start) (*Result, error) {
	if start.Push {
		return c.pushAndStart(ctx, start)
	}
	if start.Worktree == nil {
		return resultOf(c.startSession(ctx, start.Host, start.Session, start.Launch))
	}
	reply, made, err := c.Site(start.Host, start.Session.Cwd).startIn(ctx, *start.Worktree, start.Session, start.Launch)
	if made == nil {
		return nil, err
	}
	return &Result{Session: reply.Session, Delivery: reply.Delivery, Replayed: reply.Replayed, Worktree: &made.Workspace}, err
}

// Fallback reports whether a session is a terminal although nobody chose that.
func Fallback(session *wire.Session) bool { return !route.Chosen(session.Reason) }

func (c *Client) warnOfFallback(session *wire.Session) {
	if Fallback(session) {
		c.warn("%s is a terminal on that host, since %s cannot be supervised there: %s", Label(session), session.Provider, session.Reason)
	}
}

// StartAll is Start on every host that start.Host stands for: a list, a pattern or a group.
func (c *Client) StartAll(ctx context.Context, start Start) ([]Outcome, error) {
	names, err := c.Expand(ctx, start.Host)
	if err != nil {
		return nil, err
	}
	// With one id for all, two names for one machine start one session.
	start.Launch.ID = cmp.Or(start.Launch.ID, client.NewID())
	if start.Wait != nil {
		start.Wait = &Wait{Timeout: start.Wait.Timeout} // The hosts' output would be mixed up.
	}
	each := c.Copy()
	each.Progress = nil
	outcomes := make([]Outcome, len(names))
	c.forEach(outcomes, "starting", func(i int, o *Outcome) error {
		start := start
		start.Host, o.Host = names[i], names[i]
		result, err := each.Start(ctx, start)
		if result != nil {
			o.Result = *result
		}
		return err
	})
	return outcomes, nil
}

// Fork starts a session from a copy of another's conversation, on that one's host.
// Its worktree, if it has one, starts with the other's files.
func (c *Client) Fork(ctx context.Context, parent string, start Start) (*Result, error) {
	found, err := c.Find(ctx, parent)
	if err != nil {
		return nil, err
	}
	start.Host, start.Session.Fork, start.Session.Provider = found.Host, found.ID, found.Provider
	if start.Worktree != nil {
		start.Session.Cwd = found.Cwd
		start.Worktree = &wire.Worktree{Branch: start.Worktree.Branch, Fork: &wire.ForkFiles{Session: found.ID, At: start.Session.At}}
	}
	return c.Start(ctx, start)
}

// Adoptable lists a host's conversations that belong to no session, newest first.
func (c *Client) Adoptable(ctx context.Context, host string) ([]wire.Conversation, error) {
	all, err := c.conversations(ctx, host)
	return append([]wire.Conversation{}, slices.DeleteFunc(all, func(found wire.Conversation) bool { return found.Session != "" })...), err
}

// Adopt starts a session that continues a conversation begun outside orca-ctl, named by its id or the start of that.
func (c *Client) Adopt(ctx context.Context, conversation string, start Start) (*Result, error) {
	all, err := c.conversations(ctx, start.Host)
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(all, func(one wire.Conversation) bool { return !strings.HasPrefix(one.ID, strings.ToLower(conversation)) })
	switch {
	case len(found) == 0 || conversation == "":
		return nil, wire.Errorf(wire.CodeSessionNotFound, "%s has no conversation %q; `orca-ctl adopt %s` lists those it has", start.Host, conversation, plain.Quote(start.Host))
	case len(found) > 1:
		return nil, wire.Errorf(wire.CodeAmbiguous, "%d conversations start with %q; give more of the id", len(found), conversation)
	}
	start.Session.Adopt, start.Session.Provider = found[0].ID, found[0].Provider
	return c.Start(ctx, start)
}

// Shell starts the user's login shell in a session's folder, as a session of its own.
func (c *Client) Shell(ctx context.Context, beside string, launch Launch) (*Result, error) {
	found, err := c.Find(ctx, beside)
	if err != nil {
		return nil, err
	}
	shell := wire.Start{Provider: wire.ProviderTerminal, Cwd: found.Cwd, Title: "shell of " + found.Name}
	return c.Start(ctx, Start{Host: found.Host, Session: shell, Launch: launch})
}

// Login starts a provider's own login in a terminal session.
func (c *Client) Login(ctx context.Context, host, provider string, launch Launch) (*Result, error) {
	launch.Want = wire.Terminal
	return c.Start(ctx, Start{Host: host, Session: wire.Start{Provider: provider, Login: true}, Launch: launch})
}
