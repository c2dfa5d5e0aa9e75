package ops

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// shellCommandOwner marks the sessions of shell commands, so that a later one can remove any that were left behind.
	shellCommandOwner = "orca-ctl shell command"
	// leftoverAge is how long such a session stays after its exit, in case its caller has only lost the link.
	leftoverAge = 10 * time.Minute
	// shellCleanupTimeout is how long stopping and removing may take once the caller has given up.
	shellCleanupTimeout = 3 * time.Second
	// stopRetryPause is the time between tries to stop a command while there is no link.
	stopRetryPause = time.Second
)

// ShellCommand is a command line to run in a session's folder, on its host. The session itself sees nothing of it.
type ShellCommand struct {
	Beside wire.Session
	// Text is for the user's shell; on Windows, for PowerShell.
	Text string
	// ID makes it run at most once.
	ID   string
	Size wire.Size
	// Output gets what it writes, as plain text.
	Output func(text string)
	// Stop ends it when closed.
	Stop <-chan struct{}
}

// RunShellCommand runs a command as a terminal session, follows that through any outage, and removes it.
// It gives the session as it last stood, or nil if the start failed or its outcome is unknown.
// If ctx ends first, the command is stopped and removed too.
func (c *Client) RunShellCommand(ctx context.Context, command ShellCommand) (*wire.Session, error) {
	// A start that is under way when ctx ends must still be answered, or its session could not be removed.
	cleanup, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shellCleanupTimeout, cancel) })()

	start := wire.Start{
		Provider: wire.ProviderTerminal, Command: shellArgv(command.Beside.Cwd, command.Text), Cwd: command.Beside.Cwd,
		Title: plain.Brief("!"+command.Text, 60), Owner: shellCommandOwner,
	}
	// Nobody can press a key for a pager.
	launch := Launch{ID: command.ID, Size: command.Size, Env: []string{"PAGER=cat", "GIT_PAGER=cat"}}
	reply, err := c.startSession(cleanup, command.Beside.Host, start, launch)
	if err != nil {
		return nil, err
	}
	session, err := c.followShellCommand(ctx, *reply.Session, command)
	if session.Verdict != wire.Exited {
		stopped, stopErr := c.Stop(cleanup, On(session))
		if stopErr != nil {
			return &session, cmp.Or(err, stopErr)
		}
		session = *stopped.Session
	}
	_, removeErr := c.Remove(cleanup, On(session))
	return &session, cmp.Or(err, removeErr)
}

func shellArgv(folder, text string) []string {
	if !strings.HasPrefix(folder, "/") {
		return []string{"powershell.exe", "-NoLogo", "-NoProfile", "-Command", text}
	}
	return []string{"/bin/sh", "-c", `exec "${SHELL:-/bin/sh}" -c "$1"`, "sh", text}
}

// followShellCommand passes the output on until the command has exited, and stops it when asked.
func (c *Client) followShellCommand(ctx context.Context, session wire.Session, command ShellCommand) (wire.Session, error) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	following, stopFollowing := context.WithCancel(ctx)
	defer stopFollowing()
	helpers.Go(func() { c.removeLeftovers(ctx, session) })
	helpers.Go(func() {
		select {
		case <-command.Stop:
			// The rest of a flood of output is not worth waiting for.
			defer stopFollowing()
			c.stopWhenReachable(following, session)
		case <-following.Done():
		}
	})
	err := c.FollowOutput(following, session, func(event wire.Event) {
		if event.Kind == wire.KindGap {
			event.Text = "\n[some output is missing here]\n"
		}
		command.Output(event.Text)
	})
	if err != nil && following.Err() == nil {
		return session, err
	}
	return c.Await(ctx, session, "exit")
}

func (c *Client) stopWhenReachable(ctx context.Context, session wire.Session) {
	for {
		if _, err := c.Stop(ctx, On(session)); err == nil {
			return
		}
		select {
		case <-time.After(stopRetryPause):
		case <-ctx.Done():
			return
		}
	}
}

// removeLeftovers removes the sessions of earlier commands whose callers were killed or cut off.
func (c *Client) removeLeftovers(ctx context.Context, beside wire.Session) {
	host, err := c.Connect(ctx, beside.Host, shellCleanupTimeout)
	if err != nil {
		return
	}
	for _, session := range host.Sessions {
		if session.Owner == shellCommandOwner && session.Verdict == wire.Exited && beside.Created.Sub(session.Updated) > leftoverAge {
			_, _ = c.Remove(ctx, On(session))
		}
	}
}
