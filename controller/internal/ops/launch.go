package ops

import (
	"context"
	"io"
	"strconv"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Launch is the caller's part in a start or resume.
type Launch struct {
	// ID is the command id, or empty for a new one.
	ID string
	// Want is the route that the user demanded, if any.
	Want wire.Route
	// Env holds NAME=VALUE pairs.
	Env []string
	// Size is the size for a terminal, if known.
	Size wire.Size
	// tryNow is wire.Call.TryNow, for the first prompt.
	tryNow bool
	// admit, if set, may refuse a start at the last moment. What it returns is closed once the host has answered.
	admit func(context.Context) (io.Closer, error)
}

// startSession starts a session on a host, through the routing decision. What start
// leaves empty comes from config.toml.
func (c *Client) startSession(ctx context.Context, host string, start wire.Start, launch Launch) (wire.Reply, error) {
	if launch.admit != nil {
		admitted, err := launch.admit(ctx)
		if err != nil {
			return wire.Reply{}, err
		}
		defer admitted.Close()
	}
	c.Config.Complete(host, &start)
	return c.withLaunch(ctx, api.Target{Host: host}, wire.Call{Op: wire.OpStart, Start: &start}, launch)
}

// resumeID is the id under which all who resume this run of a session get one process.
func resumeID(session wire.Session) string {
	return "after-run-" + strconv.FormatUint(session.Fence, 10)
}

// Probe asks a host to find and test a provider, and returns what that offers.
func (c *Client) Probe(ctx context.Context, host, provider string) (wire.Proof, error) {
	reply, err := c.withLaunch(ctx, api.Target{Host: host}, wire.Call{Op: wire.OpProbe, Probe: &wire.Probe{Provider: provider}}, Launch{})
	if err != nil {
		return wire.Proof{}, err
	}
	return *reply.Proof, nil
}

// conversations lists the transcripts on a host, newest first.
func (c *Client) conversations(ctx context.Context, host string) ([]wire.Conversation, error) {
	reply, err := c.withLaunch(ctx, api.Target{Host: host}, wire.Call{Op: wire.OpConversations}, Launch{})
	return reply.Conversations, err
}

// inspect has a host check everything that sessions need there.
func (c *Client) inspect(ctx context.Context, host string) ([]wire.Check, error) {
	reply, err := c.withLaunch(ctx, api.Target{Host: host}, wire.Call{Op: wire.OpInspect}, Launch{})
	return reply.Checks, err
}

// withLaunch makes a call that needs the user's settings for the host's providers.
func (c *Client) withLaunch(ctx context.Context, target api.Target, call wire.Call, launch Launch) (wire.Reply, error) {
	call.ID, call.TryNow, call.Launch = launch.ID, launch.tryNow, c.Config.Launch(target.Host)
	call.Launch.Env, call.Launch.Terminal.Term, call.Launch.Terminal.Size = launch.Env, environ.Get(c.Origin.Env, "TERM"), launch.Size
	return c.Call(ctx, api.Request{Target: target, Call: &call, Preference: c.Config.Preference(launch.Want)})
}
