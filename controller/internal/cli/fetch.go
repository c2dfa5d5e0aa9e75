package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

type fetchResult struct {
	Branch string `json:"branch"`
}

func (a *app) fetch() *cobra.Command {
	var local string
	command := a.command(&cobra.Command{
		Use:               "fetch SESSION",
		Short:             "Fetch a session's branch into the clone that you are in",
		Long:              "Fetch the branch of a session's worktree into the clone that you are in, over the existing link. A branch here is only ever fast-forwarded.",
		Example:           "  orca-ctl fetch fix-login\n  orca-ctl fetch fix-login --as review/login",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(aSession),
	}, func(ctx context.Context, args []string) error {
		if output, err := a.git(ctx, "rev-parse", "--git-dir"); err != nil {
			return fmt.Errorf("fetch needs git, and a clone to run in: %s", cmp.Or(output, err.Error()))
		}
		session, err := a.client.Find(ctx, args[0])
		if err != nil {
			return err
		}
		reply, err := a.client.Do(ctx, api.Of(session), wire.Call{Op: wire.OpResolve, Place: new(wire.Place)})
		if err != nil {
			return err
		}
		workspace := reply.Workspaces[0]
		if local = cmp.Or(local, workspace.Branch); workspace.Kind == wire.WorkspaceFolder || local == "" {
			return wire.Errorf(wire.CodeUnsupported, "%s has no branch checked out; if it is a git worktree, name one for here with --as", workspace.Path)
		}
		// git-remote-ext takes the words of a command with % and spaces escaped.
		escape := strings.NewReplacer("%", "%%", " ", "% ").Replace
		remote := fmt.Sprintf("ext::%s upload-pack %s %s", escape(a.client.Program), escape(session.Host), escape(session.ID))
		if output, err := a.git(ctx, "-c", "protocol.ext.allow=user", "fetch", "--no-tags", "--no-recurse-submodules", remote, "HEAD:refs/heads/"+local); err != nil {
			return fmt.Errorf("git fetch (%w) %s\nIf %s is checked out here or has diverged, name another branch with --as", err, output, local)
		}
		return a.done(fetchResult{Branch: local}, "Fetched %s. Its uncommitted changes are not in it: `orca-ctl diff` shows all.", local)
	})
	command.Flags().StringVar(&local, "as", "", "the `branch` here, if not the same name")
	return command
}

// git runs this machine's git in the current folder.
func (a *app) git(ctx context.Context, args ...string) (string, error) {
	git := spawn.Command(ctx, "git", args...)
	git.Env = a.environ()
	output, err := git.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// uploadPack is what `fetch` has git run.
func (a *app) uploadPack() *cobra.Command {
	return a.command(&cobra.Command{Use: "upload-pack HOST ID", Hidden: true, Args: cobra.ExactArgs(2)}, func(ctx context.Context, args []string) error {
		conn, err := a.client.Quiet().OpenNow(ctx, api.Target{Host: args[0], Session: args[1]}, wire.Call{Op: wire.OpUploadPack, Place: new(wire.Place)})
		if err == nil {
			transfer.Bridge(conn, transfer.Pipes{From: os.Stdin, To: os.Stdout})
		}
		return err
	})
}
