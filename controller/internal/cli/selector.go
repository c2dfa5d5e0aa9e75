package cli

import (
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/wire"
)

const selectorHelp = "a `selector`: path:DIR, id:ID, branch:NAME or name:NAME (default: the current folder)"

// selected resolves a selector on the command's host.
func (a *app) selected(ctx context.Context, selector string) (wire.Workspace, error) {
	return a.site(a.host, "").Select(ctx, selector)
}

// workspaces lists those on the command's host that fit.
func (a *app) workspaces(ctx context.Context, fits func(wire.Workspace) bool) ([]wire.Workspace, error) {
	all, err := a.site(a.host, "").Workspaces(ctx)
	return slices.DeleteFunc(all.Worktrees, func(w wire.Workspace) bool { return !fits(w) }), err
}

func (a *app) showWorkspaces(result any, all ...wire.Workspace) error {
	return a.show(result, func() {
		var rows [][]cell
		for _, w := range all {
			kind := string(w.Kind)
			if w.State != "" {
				kind += " (" + string(w.State) + ")"
			}
			rows = append(rows, cells(w.DisplayName, kind, w.Branch, w.Path))
		}
		a.table([]string{"NAME", "KIND", "BRANCH", "PATH"}, rows)
	})
}
