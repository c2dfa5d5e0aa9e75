package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

// DiffRequest asks what a session has changed.
type DiffRequest struct {
	Session api.Target
	// Base is the revision to compare with. Empty means the default.
	Base string
	// Summary leaves the patch out.
	Summary bool
}

// Diff returns what differs in a session's worktree from its base, committed or not.
func (c *Client) Diff(ctx context.Context, request DiffRequest) (wire.Diff, error) {
	reply, err := c.Do(ctx, request.Session, wire.Call{Op: wire.OpDiff, Base: request.Base, Summary: request.Summary})
	if err != nil {
		return wire.Diff{}, err
	}
	diff := *reply.Diff
	if request.Summary { // An older host sends the patch anyway.
		diff.Patch, diff.TooLarge = nil, false
	}
	return diff, nil
}

// FetchRequest asks for a session's branch in the clone that holds the current folder.
type FetchRequest struct {
	Session string
	// Branch is the local branch's name. Empty means the same name as on the host.
	Branch string
	// Env is the environment of this machine's git.
	Env []string
}

// Fetched is the outcome of a fetch.
type Fetched struct {
	Branch string `json:"branch"`
	// Uncommitted says that the worktree has changes which the branch lacks.
	Uncommitted bool `json:"uncommitted,omitempty"`
}

// Fetch fetches a session's branch over the existing link. It only fast-forwards.
func (c *Client) Fetch(ctx context.Context, request FetchRequest) (Fetched, error) {
	git := func(args ...string) (string, error) {
		cmd := spawn.Command(ctx, "git", args...)
		cmd.Env = request.Env
		output, err := cmd.CombinedOutput()
		return strings.TrimSpace(string(output)), err
	}
	if output, err := git("rev-parse", "--git-dir"); err != nil {
		return Fetched{}, fmt.Errorf("fetch needs git, and a clone to run in: %s", cmp.Or(output, err.Error()))
	}
	session, err := c.Find(ctx, request.Session)
	if err != nil {
		return Fetched{}, err
	}
	reply, err := c.Do(ctx, api.Of(session), wire.Call{Op: wire.OpResolve, Place: new(wire.Place)})
	if err != nil {
		return Fetched{}, err
	}
	workspace := reply.Workspaces[0]
	branch := cmp.Or(request.Branch, workspace.Branch)
	if workspace.Kind == wire.WorkspaceFolder || branch == "" {
		return Fetched{}, wire.Errorf(wire.CodeUnsupported, "%s has no branch checked out; if it is a git worktree, name one for here with --as", workspace.Path)
	}
	// git-remote-ext takes the words of a command with % and spaces escaped.
	escape := strings.NewReplacer("%", "%%", " ", "% ").Replace
	remote := fmt.Sprintf("ext::%s upload-pack %s %s", escape(c.Program), escape(session.Host), escape(session.ID))
	if output, err := git("-c", "protocol.ext.allow=user", "fetch", "--no-tags", "--no-recurse-submodules", remote, "HEAD:refs/heads/"+branch); err != nil {
		return Fetched{}, fmt.Errorf("git fetch (%w) %s\nIf %s is checked out here or has diverged, name another branch with --as", err, output, branch)
	}
	// Ignore the error: the branch has been fetched either way.
	left, _ := c.Diff(ctx, DiffRequest{Session: api.Of(session), Base: "HEAD", Summary: true})
	return Fetched{Branch: branch, Uncommitted: len(left.Files) > 0}, nil
}

// UploadPack joins the git that Fetch runs to the git of a session's workspace.
func (c *Client) UploadPack(ctx context.Context, session api.Target, git transfer.Pipes) error {
	conn, err := c.Quiet().OpenNow(ctx, session, wire.Call{Op: wire.OpUploadPack, Place: new(wire.Place)})
	if err == nil {
		transfer.Bridge(conn, git)
	}
	return err
}
