package orca

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
)

// Pushed says where a clone has arrived. Branch is empty if HEAD is detached, and Commit before the first commit.
type Pushed struct {
	Path, Branch, Commit string
}

// Push sends the clone in the current folder to a host: its branch, and its staged, unstaged and new files. With an
// empty dir the host finds the repository by its history, or makes it. It fails with wire.CodeUnsavedWork rather than
// overwrite work there, and with wire.CodeSessionLive rather than move a branch under a session.
func (c *Client) Push(ctx context.Context, host, dir string) (Pushed, error) {
	pushed, err := c.ops.Push(ctx, ops.Push{Host: host, Dir: dir, ID: c.id})
	if err != nil {
		return Pushed{}, err
	}
	return Pushed{Path: pushed.Path, Branch: pushed.Branch, Commit: pushed.Commit}, nil
}
