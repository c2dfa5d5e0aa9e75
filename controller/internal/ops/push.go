package ops

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Push asks for the clone that holds the current folder to be sent to a host.
type Push struct {
	Host string
	// Dir is where it goes. If that is empty, the host finds the repository by its history, or makes it in the home.
	Dir string
	// ID, if set, makes it take effect at most once.
	ID string
}

// ParsePush reads HOST or HOST:DIR.
func ParsePush(word string) (Push, error) {
	host, dir, hasDir := splitRemote(word)
	// In wsl:DISTRO and in a URL, the colon is part of the host's name.
	if !hasDir || host+":" == hosts.WSL || strings.HasPrefix(word, "ssh://") {
		host, dir = word, ""
	}
	if host == "" {
		return Push{}, wire.Errorf(wire.CodeUsage, "%q names no host before its colon", word)
	}
	return Push{Host: host, Dir: dir}, nil
}

// Push sends a clone's branch and its staged, unstaged and new files. It overwrites no work on the host.
func (c *Client) Push(ctx context.Context, push Push) (*Carried, error) {
	return c.carryClone(ctx, push, "")
}

// Clone returns the top of the checkout that holds the current folder, or "" if there is none to push.
func (c *Client) Clone() string {
	for dir := c.Origin.Dir; dir != "" && dir != filepath.Dir(dir) && dir != environ.Home(c.Origin.Env); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

// carryClone reads the clone through `local`. If worktree is a branch, the work goes into a linked worktree on that.
func (c *Client) carryClone(ctx context.Context, push Push, worktree string) (*Carried, error) {
	c = c.Copy()
	c.LocalIsIncidental = push.Host != hosts.Local
	return c.Carry(ctx, Carry{From: api.Target{Host: hosts.Local}, FromDir: ".", Host: push.Host, Dir: push.Dir, Worktree: worktree, ID: push.ID})
}

// pushAndStart starts a session on what it has pushed.
func (c *Client) pushAndStart(ctx context.Context, start Start) (*Result, error) {
	if err := (&wire.Call{ID: start.Launch.ID, Start: &start.Session}).Check(); err != nil {
		return nil, err
	}
	var branch string
	if start.Worktree != nil {
		if branch = start.Worktree.Branch; branch == "" || start.Worktree.Base != "" {
			return nil, wire.Errorf(wire.CodeUsage, "a pushed worktree needs a branch, and takes no base, since it starts from your clone as it is")
		}
	}
	pushed, err := c.carryClone(ctx, Push{Host: start.Host, Dir: start.Session.Cwd, ID: start.Launch.ID}, branch)
	if err != nil {
		return nil, err
	}
	start.Session.Cwd = pushed.Folder
	if start.Worktree == nil {
		return resultOf(c.startSession(ctx, start.Host, start.Session, start.Launch))
	}
	var reply wire.Reply
	if err = pushed.SetUp(ctx); err == nil {
		reply, err = c.afterSetup(pushed.Path).startSession(ctx, start.Host, start.Session, start.Launch)
	}
	return &Result{Session: reply.Session, Delivery: reply.Delivery, Replayed: reply.Replayed, Worktree: &pushed.Workspace}, err
}
