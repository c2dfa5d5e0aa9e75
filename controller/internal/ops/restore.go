package ops

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxRestoring keeps a host from starting all its providers in the same second.
	maxRestoring = 4
	// restoreTimeout bounds the whole wait for hosts to say how their sessions ended.
	restoreTimeout = time.Minute
)

// Restore selects the sessions to resume after a reboot.
type Restore struct {
	// Hosts holds names, patterns and groups. Empty means all known hosts.
	Hosts []string
	// Launch.Env may hold the variables of several sessions: each gets those that it was started with.
	Launch Launch
}

// Restored is what a Restore did.
type Restored struct {
	Sessions []wire.Session   `json:"sessions"`
	Failed   []RestoreFailure `json:"failed"`
	Hosts    []api.Host       `json:"hosts"`
}

// RestoreFailure is a session that was not restored, and why.
type RestoreFailure struct {
	Session wire.Session `json:"session"`
	Error   *wire.Error  `json:"error"`
}

// Restore resumes every session that was running when its host went down, or whose holder was killed.
// It fails, with a result, if a host did not answer or a session could not be resumed.
func (c *Client) Restore(ctx context.Context, restore Restore) (*Restored, error) {
	found, err := c.List(ctx, List{Hosts: restore.Hosts, Timeout: api.Forever})
	if err != nil {
		return nil, err
	}
	all := Flatten(found, true)
	result := &Restored{Sessions: []wire.Session{}, Failed: []RestoreFailure{}, Hosts: all.Hosts}
	quiet := c.Quiet()
	quiet.Warn = c.Warn
	lost := quiet.lostSessions(ctx, all.Sessions, result)

	failures := make([]error, len(lost))
	var resuming errgroup.Group
	resuming.SetLimit(maxRestoring)
	for i, session := range lost {
		launch := restore.Launch
		launch.Env = slices.DeleteFunc(slices.Clone(launch.Env), func(pair string) bool { return !slices.Contains(session.Env, environ.Name(pair)) })
		resuming.Go(func() error {
			resumed, err := quiet.ResumeRun(ctx, session, launch)
			if failures[i] = err; err == nil {
				lost[i] = *resumed.Session
			}
			return nil
		})
	}
	_ = resuming.Wait()
	for i, session := range lost {
		if failures[i] == nil {
			result.Sessions = append(result.Sessions, session)
		} else {
			result.fail(session, failures[i])
		}
	}
	return result, result.err()
}

// lostSessions picks those that ended without being stopped or exiting. One whose exit is not recorded yet is added to
// the result's failures.
func (c *Client) lostSessions(ctx context.Context, sessions []wire.Session, result *Restored) (lost []wire.Session) {
	ctx, cancel := context.WithTimeout(ctx, restoreTimeout)
	defer cancel()
	for _, session := range sessions {
		switch session = c.AwaitExitDetails(ctx, session); {
		case client.ExitPending(session):
			result.fail(session, wire.Errorf(wire.CodeOutcomeUnknown, "its host has yet to say how it ended; run this again, or `orca-ctl resume` it"))
		case session.Verdict == wire.Exited && session.Lost:
			lost = append(lost, session)
		case session.Verdict == wire.Live && session.HolderPID == 0:
			c.warn("%s has outlived its holder, and is left running; `orca-ctl stop` it, then `orca-ctl resume` it", Label(&session))
		}
	}
	return lost
}

func (r *Restored) fail(session wire.Session, err error) {
	r.Failed = append(r.Failed, RestoreFailure{Session: session, Error: wire.ErrorOf(err)})
}

// err sums up all that was not restored.
func (r *Restored) err() error {
	var problems []string
	var code wire.Code
	for _, host := range r.Hosts {
		if host.Contact != api.Connected {
			problems, code = append(problems, host.Reason), host.Code
		}
	}
	for _, failure := range r.Failed {
		problems, code = append(problems, Label(&failure.Session)+": "+failure.Error.Message), failure.Error.Code
	}
	if len(problems) == 0 {
		return nil
	}
	return wire.Errorf(code, "not everything was restored:\n  %s", strings.Join(problems, "\n  "))
}
