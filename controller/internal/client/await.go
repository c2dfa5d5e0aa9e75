package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/remedy"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// exitDetailsTimeout allows for a holder that must be started first, or that has to kill a process tree.
const exitDetailsTimeout = 10 * time.Second

var errSurveyOver = errors.New("the survey's time is up")

// Survey asks the named hosts, or all known ones, for their sessions. It returns when all have answered or failed, or
// the time is up. seen, if set, is called with each intermediate state.
func (c *Client) Survey(ctx context.Context, names []string, timeout time.Duration, seen func([]api.Host)) ([]api.Host, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The timeout starts at the controller's first view, so there is always something to show.
	clock := time.AfterFunc(api.Forever, func() { cancel(errSurveyOver) })
	defer clock.Stop()
	watcher := *c
	if len(names) == 0 {
		watcher.Ask = nil // Listing all hosts must not stop for one host's password.
	} else if c.Ask != nil {
		watcher.Ask = func(ctx context.Context, question hosts.Question) (string, error) {
			clock.Stop()
			defer clock.Reset(timeout)
			return c.Ask(ctx, question)
		}
	}
	var last []api.Host
	first := true
	for found, err := range watcher.Watch(ctx, names...) {
		if errors.Is(err, errSurveyOver) {
			break
		}
		if err != nil {
			return nil, err
		}
		if found = withFailures(found, last); first {
			clock.Reset(timeout)
			first = false
		}
		if last = found; !slices.ContainsFunc(found, func(host api.Host) bool { return host.Contact == api.Connecting }) {
			break
		}
		if seen != nil {
			seen(found)
		}
	}
	return last, nil
}

// withFailures keeps a host marked as failed while it is dialled again. Otherwise a survey of two hosts that are down
// might never see both failed at once.
func withFailures(now, before []api.Host) []api.Host {
	failed := map[string]api.Host{}
	for _, host := range before {
		if host.Contact == api.Unreachable {
			failed[host.Name] = host
		}
	}
	now = slices.Clone(now)
	for i, host := range now {
		if last, found := failed[host.Name]; found && host.Contact == api.Connecting {
			now[i] = last
		}
	}
	return now
}

// ExitPending reports whether a session's process is known to be gone, but its holder has not yet recorded how it
// ended.
func ExitPending(s wire.Session) bool {
	return s.Verdict == wire.Exited && s.ExitCode == nil && !s.Stopped && !s.Lost
}

// AwaitExitDetails returns the session once it is no longer ExitPending, or after a timeout.
func (c *Client) AwaitExitDetails(ctx context.Context, session wire.Session) wire.Session {
	if !ExitPending(session) {
		return session
	}
	ctx, cancel := context.WithTimeout(ctx, exitDetailsTimeout)
	defer cancel()
	for status, err := range c.WatchSession(ctx, session) {
		if err == nil && status.Host.Contact == api.Connected && !ExitPending(status.Session) {
			return status.Session
		}
	}
	return session
}

// Idle reports whether a session is live, has a holder, and is neither working nor waiting for input.
func Idle(s wire.Session) bool {
	return s.Verdict == wire.Live && s.HolderPID != 0 && !s.InTurn && s.Activity != wire.Starting && s.Activity != wire.NeedsInput
}

var conditions = map[string]func(wire.Session) bool{
	"idle":  Idle,
	"input": func(s wire.Session) bool { return s.Verdict == wire.Live && s.Activity == wire.NeedsInput },
	"hold":  func(s wire.Session) bool { return s.Verdict == wire.Live && s.Hold != nil },
	"exit":  func(s wire.Session) bool { return s.Verdict == wire.Exited },
}

// stateConditions lets a condition be named by the state that `ps` prints.
var stateConditions = map[string]string{string(wire.NeedsInput): "input", string(wire.Exited): "exit"}

// Condition parses a comma-separated list of conditions, and returns a predicate that is true if any of them holds.
func Condition(names string) (func(wire.Session) bool, error) {
	all := strings.Split(names, ",")
	for i, name := range all {
		all[i] = cmp.Or(stateConditions[name], name)
	}
	if at := slices.IndexFunc(all, func(name string) bool { return conditions[name] == nil }); at >= 0 {
		return nil, wire.Errorf(wire.CodeUsage, "cannot wait for %q; use idle, input, hold or exit", all[at])
	}
	return func(s wire.Session) bool {
		return slices.ContainsFunc(all, func(name string) bool { return conditions[name](s) })
	}, nil
}

// Await waits until a session meets a Condition, through any outage.
// With an error it gives the session as it last stood.
func (c *Client) Await(ctx context.Context, session wire.Session, condition string) (wire.Session, error) {
	met, err := Condition(condition)
	if err != nil {
		return session, err
	}
	warnedID, warnedHold := "", ""
	for status, err := range c.WatchSession(ctx, session) {
		if err != nil {
			return session, err
		}
		switch session = status.Session; {
		case met(session):
			if explained := c.AwaitExitDetails(ctx, session); met(explained) {
				session = explained
			}
			return session, nil
		case session.Verdict == wire.Exited:
			return session, remedy.Spell(fmt.Errorf("%w (%s)", session.ExitedError(), session.Evidence), session.Host)
		case status.Host.Contact == api.Refused:
			return session, wire.Errorf(status.Host.Code, "%s", status.Host.Reason)
		case c.Warn != nil && len(session.Pending) > 0 && session.Pending[0].ID != warnedID:
			warnedID = session.Pending[0].ID
			c.Warn(fmt.Sprintf("%s waits for an answer to %s: %s", session.Name, warnedID, session.Pending[0].Summary))
		case c.Warn != nil && inbox.HoldAdvice(&session) != warnedHold:
			if warnedHold = inbox.HoldAdvice(&session); warnedHold != "" {
				c.Warn(session.Name + " is " + warnedHold)
			}
		}
	}
	return session, context.Cause(ctx)
}
