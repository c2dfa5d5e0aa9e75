package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/wire"
)

type repoResult struct {
	Repo wire.Workspace `json:"repo"`
}

type reposResult struct {
	Repos []wire.Workspace `json:"repos"`
}

func repoCommand(a *app) *cobra.Command {
	var selector string
	add := onHost(a, &cobra.Command{
		Use: "add --path DIR", Short: "List a repository, or make a plain folder a workspace", Example: "  orca-ctl repo add --path ~/notes",
	}, func(ctx context.Context, _ []string) error {
		added, err := a.client.OnHost(a.host).AddRepo(ctx, selector)
		if err != nil {
			return err
		}
		return showWorkspaces(a.console, repoResult{added}, added)
	})
	add.Flags().StringVar(&selector, "path", "", "the `folder` on the host")
	_ = add.MarkFlagRequired("path")
	list := onHost(a, &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the repositories and folders that were added, or have sessions", Example: "  orca-ctl repo list --host gpu1",
	}, func(ctx context.Context, _ []string) error {
		repos, err := a.client.OnHost(a.host).Repos(ctx)
		if err != nil {
			return err
		}
		return showWorkspaces(a.console, reposResult{repos}, repos...)
	})
	show := onHost(a, &cobra.Command{
		Use: "show", Short: "Show the repository of a workspace", Example: "  orca-ctl repo show --repo path:.",
	}, func(ctx context.Context, _ []string) error {
		found, err := a.client.OnHost(a.host).SelectRepo(ctx, selector)
		if err != nil {
			return err
		}
		return showWorkspaces(a.console, repoResult{found}, found)
	})
	show.Flags().StringVar(&selector, "repo", "", selectorHelp)
	return parent("repo", "List and add a host's repositories and folders", add, list, show)
}
