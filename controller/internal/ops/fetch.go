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

// localClone is the clone that holds the current folder, with the environment of its git.
type localClone struct{ env []string }

func openLocalClone(ctx context.Context, env []string) (localClone, error) {
	clone := localClone{env}
	if output, err := clone.git(ctx, "rev-parse", "--git-dir"); err != nil {
		return clone, fmt.Errorf("this needs git here, and a clone to run in: %s", cmp.Or(output, err.Error()))
	}
	return clone, nil
}

func (l localClone) git(ctx context.Context, args ...string) (string, error) {
	cmd := spawn.Command(ctx, "git", args...)
	cmd.Env = l.env
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// tip returns the commit of a branch, or "".
func (l localClone) tip(ctx context.Context, branch string) string {
	commit, err := l.git(ctx, "rev-parse", "--verify", "--quiet", "refs/heads/"+branch)
	if err != nil {
		return ""
	}
	return commit
}

// Fetch fetches a session's branch over the existing link. It only fast-forwards.
func (c *Client) Fetch(ctx context.Context, request FetchRequest) (Fetched, error) {
	clone, err := openLocalClone(ctx, request.Env)
	if err != nil {
		return Fetched{}, err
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
	if err := c.fetch(ctx, clone, session, "HEAD", branch); err != nil {
		return Fetched{}, err
	}
	// Ignore the errors: the branch has been fetched either way.
	_ = c.noteFetched(ctx, session, clone.tip(ctx, branch))
	left, _ := c.Diff(ctx, DiffRequest{Session: api.Of(session), Base: "HEAD", Summary: true})
	return Fetched{Branch: branch, Uncommitted: len(left.Files) > 0}, nil
}

// fetch fetches a revision of a session's worktree. It fast-forwards a branch to it, unless branch is empty.
func (c *Client) fetch(ctx context.Context, clone localClone, session wire.Session, revision, branch string) error {
	// git-remote-ext takes the words of a command with % and spaces escaped.
	escape := strings.NewReplacer("%", "%%", " ", "% ").Replace
	remote := fmt.Sprintf("ext::%s upload-pack %s %s", escape(c.Program), escape(session.Host), escape(session.ID))
	refspec, advice := revision, ""
	if branch != "" {
		refspec, advice = revision+":refs/heads/"+branch, fmt.Sprintf("\nIf %s is checked out here or has diverged, name another branch with --as", branch)
	}
	if output, err := clone.git(ctx, "-c", "protocol.ext.allow=user", "fetch", "--no-tags", "--no-recurse-submodules", remote, refspec); err != nil {
		return fmt.Errorf("git fetch (%w) %s%s", err, output, advice)
	}
	return nil
}

// noteFetched tells the host that a commit is saved here, so that the worktree can be removed without force.
func (c *Client) noteFetched(ctx context.Context, session wire.Session, commit string) error {
	_, err := c.Do(ctx, api.Of(session), wire.Call{Op: wire.OpFetched, Place: new(wire.Place), Target: commit})
	return err
}

// UploadPack joins the git that Fetch runs to the git of a session's workspace.
func (c *Client) UploadPack(ctx context.Context, session api.Target, git transfer.Pipes) error {
	conn, err := c.Quiet().OpenNow(ctx, session, wire.Call{Op: wire.OpUploadPack, Place: new(wire.Place)})
	if err == nil {
		transfer.Bridge(conn, git)
	}
	return err
}
