package ops

import (
	"context"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Resume is a session to run again.
type Resume struct {
	Session api.Target
	// Cwd, if set, is the session's folder from now on.
	Cwd    string
	Launch Launch
}

// Resume runs an exited session again, on the same conversation. If the launch
// demands the other route of a live, idle session, that session is stopped first.
func (c *Client) Resume(ctx context.Context, resume Resume) (*Result, error) {
	session, err := c.Show(ctx, resume.Session)
	if err != nil {
		return nil, err
	}
	if want := resume.Launch.Want; session.Verdict == wire.Live && want != "" && want != session.Route {
		if err := c.stopForRouteChange(ctx, session, resume.Launch); err != nil {
			return nil, err
		}
	}
	return c.resume(ctx, session, resume.Cwd, resume.Launch)
}

// ResumeRun resumes the run of a session that its Fence names. All callers that resume the same run get the same
// process.
func (c *Client) ResumeRun(ctx context.Context, ended wire.Session, launch Launch) (*Result, error) {
	launch.ID = resumeID(ended)
	return c.resume(ctx, ended, "", launch)
}

func (c *Client) resume(ctx context.Context, session wire.Session, cwd string, launch Launch) (*Result, error) {
	call := wire.Call{Op: wire.OpResume}
	if cwd != "" {
		call.Place = &wire.Place{Path: cwd}
	}
	result, err := resultOf(c.withLaunch(ctx, api.Of(session), call, launch))
	if err == nil {
		c.warnOfFallback(result.Session)
		c.warnOfUnknownPrompts(result.Session)
	}
	return result, err
}

// stopForRouteChange stops a live session, unless the resume that is to follow is bound to fail or a turn would be cut short.
func (c *Client) stopForRouteChange(ctx context.Context, session wire.Session, launch Launch) error {
	if launch.ID != "" {
		if before, err := c.Do(ctx, api.Of(session), wire.Call{Op: wire.OpOutcome, ID: launch.ID}); err != nil || before.Replayed {
			return err
		}
	}
	switch missing := environ.Missing(launch.Env, session.Env); {
	case session.Provider == wire.ProviderTerminal || !c.Config.Structured && launch.Want == wire.Structured:
		return nil // The resume is refused, and says why.
	case len(missing) > 0:
		return wire.Errorf(wire.CodeEnvMissing, "%s was started with variables whose values are never stored; give them again: --env %s", Label(&session), strings.Join(missing, " --env "))
	case session.Hold != nil && session.InTurn:
		return wire.Errorf(wire.CodeSessionLive, "%s has work that is %s; wait for it, or stop it first", Label(&session), inbox.HoldText(&session))
	case !client.Idle(session):
		return wire.Errorf(wire.CodeSessionLive, "%s is not idle but %s; wait for it, or stop it first", Label(&session), session.Activity)
	case len(session.Background) > 0:
		return wire.Errorf(wire.CodeSessionLive, "%s has background tasks, which would end; wait for them, or stop it first", Label(&session))
	case launch.Want == wire.Structured:
		if _, err := c.Catalog(ctx, session.Host, session.Provider); err != nil {
			return err
		}
	}
	_, err := c.Stop(ctx, On(session))
	return err
}

func (c *Client) warnOfUnknownPrompts(session *wire.Session) {
	for _, prompt := range session.Queue {
		if prompt.State == wire.StateUnknown {
			c.warn("it is unknown whether %q reached %s, and it has not been sent again; to do so, run `orca-ctl queue resend %s %s`",
				prompt.Summary, Label(session), plain.Quote(Label(session)), plain.Quote(prompt.ID))
		}
	}
}
