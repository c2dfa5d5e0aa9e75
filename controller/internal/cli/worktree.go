package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

type worktreeResult struct {
	Worktree wire.Workspace `json:"worktree"`
}

func worktreeCommand(a *app) *cobra.Command {
	var selector string
	showOne := func(ctx context.Context, _ []string) error {
		found, err := a.client.OnHost(a.host).Select(ctx, selector)
		if err != nil {
			return err
		}
		return showWorkspaces(a.console, worktreeResult{found}, found)
	}
	current := onHost(a, &cobra.Command{
		Use: "current", Short: "Show the workspace that holds the current folder", Example: "  orca-ctl worktree current --json",
	}, showOne)
	show := onHost(a, &cobra.Command{
		Use: "show", Short: "Show a workspace", Example: "  orca-ctl worktree show --worktree path:app/src --host gpu1",
	}, showOne)
	show.Flags().StringVar(&selector, "worktree", "", selectorHelp)
	list := onHost(a, &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List a host's workspaces", Example: "  orca-ctl worktree list --host gpu1",
	}, func(ctx context.Context, _ []string) error {
		all, err := a.client.OnHost(a.host).Worktrees(ctx, selector)
		if err != nil {
			return err
		}
		return showWorkspaces(a.console, all, slices.Concat(all.Worktrees, all.Leftovers)...)
	})
	list.Flags().StringVar(&selector, "repo", "", "only those of this repository, as a `selector`")
	return parent("worktree", "Make, list and remove worktrees", worktreeCreateCommand(a), list, worktreePsCommand(a), worktreeRemoveCommand(a), current, show)
}

func addTrust(a *app, command *cobra.Command) {
	command.Flags().BoolVar(&a.trust, "trust", false, "allow the repository's set-up command, now and for as long as it stays the same")
}

type createdResult struct {
	Worktree *wire.Workspace `json:"worktree,omitempty"`
	Setup    *wire.Session   `json:"setup,omitempty"`
	Replayed bool            `json:"replayed,omitempty"`
}

// agentFlags are the flags of `worktree create` that mean nothing without an agent.
var agentFlags = []string{"provider", "prompt", "attach", "image", "model", "effort", "permissions", "on-limit", "terminal", "structured"}

func worktreeCreateCommand(a *app) *cobra.Command {
	var f startFlags
	var name string
	command := onHost(a, &cobra.Command{
		Use: "create BRANCH", Short: "Make a worktree for a branch, and start an agent in it if you like", Args: cobra.MaximumNArgs(1),
		Long: `Make a worktree beside the repository, in REPO.worktrees/BRANCH. The repository's .orca-ctl.toml may name untracked
files to copy and a set-up command. With --provider, --prompt or --attach, an agent is started in it.`,
		Example: "  orca-ctl worktree create fix/login --host gpu1 --repo app\n  orca-ctl worktree create fix/login --prompt 'fix the login test'",
	}, func(ctx context.Context, args []string) error {
		if f.worktree.Branch = cmp.Or(strings.Join(args, ""), f.start.Name); f.worktree.Branch == "" {
			return wire.Errorf(wire.CodeUsage, "name the branch, as in `orca-ctl worktree create fix/login`")
		}
		if len(args) == 0 {
			f.start.Name = "" // As in Orca, it named the worktree.
		}
		if name != "" {
			repo, err := a.client.OnHost(a.host).Select(ctx, name)
			if err != nil {
				return err
			}
			f.start.Cwd = repo.Path
		}
		if slices.ContainsFunc(agentFlags, f.command.Flags().Changed) {
			return startSession(ctx, a, a.host, &f)
		}
		made, err := a.client.Site(a.host, f.start.Cwd).AddWorktree(ctx, a.id, f.worktree)
		if made == nil {
			return err
		}
		result := createdResult{Worktree: &made.Workspace, Setup: made.Setup, Replayed: made.Replayed}
		if err != nil {
			return partial{err, result}
		}
		return a.done(result, "%s", made.Workspace.Path)
	})
	flags := command.Flags()
	flags.StringVar(&name, "repo", "", selectorHelp)
	flags.StringVar(&f.worktree.Path, "path", "", "the worktree's `folder`, if not beside the repository")
	addProviderFlag(command, &f.start)
	addWorktreeFlags(a, command, &f)
	a.addID(command)
	f.add(command)
	return command
}

func addWorktreeFlags(a *app, command *cobra.Command, f *startFlags) {
	command.Flags().StringVar(&f.worktree.Base, "base", "", "start a new branch from this `revision`, not from HEAD")
	addTrust(a, command)
}

func worktreeRemoveCommand(a *app) *cobra.Command {
	var selector string
	var force bool
	command := onHost(a, &cobra.Command{
		Use: "rm BRANCH|SELECTOR", Short: "Remove a worktree, unless work would be lost or a session is in it", Args: cobra.MaximumNArgs(1),
		Long:    "Remove a linked worktree, and the branch that was made for it. A branch with commits of its own is kept, even with --force.",
		Example: "  orca-ctl worktree rm fix/login --host gpu1",
	}, func(ctx context.Context, args []string) error {
		found, err := a.client.OnHost(a.host).RemoveWorktree(ctx, ops.RemoveWorktree{ID: a.id, Selector: cmp.Or(strings.Join(args, ""), selector), Force: force})
		if err != nil {
			return err
		}
		return a.done(worktreeResult{found}, "Removed %s.", found.Path)
	})
	command.Flags().StringVar(&selector, "worktree", "", "the worktree, as a `selector`")
	command.Flags().BoolVar(&force, "force", false, "lose its uncommitted work")
	a.addID(command)
	return command
}

type occupiedResult struct {
	Worktrees []ops.Occupied `json:"worktrees"`
}

func worktreePsCommand(a *app) *cobra.Command {
	return onHost(a, &cobra.Command{
		Use: "ps", Short: "List a host's workspaces with the sessions in them", Example: "  orca-ctl worktree ps --host gpu1",
	}, func(ctx context.Context, _ []string) error {
		all, err := a.client.OnHost(a.host).Worktrees(ctx, "")
		if err != nil {
			return err
		}
		sessions, err := hostSessions(ctx, a)
		if err != nil {
			return err
		}
		result := occupiedResult{Worktrees: ops.Occupy(all.Worktrees, sessions)}
		var rows [][]cell
		for _, w := range result.Worktrees {
			if len(w.Sessions) == 0 {
				rows = append(rows, cells(w.Path, w.Branch, "-", "", ""))
			}
			for _, session := range w.Sessions {
				rows = append(rows, append(cells(w.Path, w.Branch), sessionRow(session, false)[:3]...))
			}
		}
		return a.show(result, func() { a.table([]string{"WORKSPACE", "BRANCH", "SESSION", "VERDICT", "ACTIVITY"}, rows) })
	})
}
