package cli

import (
	"context"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

const selectorHelp = "a `selector`: path:DIR, id:ID, branch:NAME or name:NAME (default: the current folder)"

// selected resolves a selector: `id:ID`, `path:DIR`, `branch:NAME`, `name:NAME`, a bare path, or nothing for the current folder.
func (a *app) selected(ctx context.Context, selector string) (wire.Workspace, error) {
	kind, value, _ := strings.Cut(selector, ":")
	switch kind {
	case "active", "current":
		selector = ""
	case "id", "path":
		selector = value
	case "branch", "name":
		return a.selectedByName(ctx, selector, func(w wire.Workspace) bool {
			return kind == "branch" && w.Branch == strings.TrimPrefix(value, "refs/heads/") || kind == "name" && w.DisplayName == value
		})
	}
	reply, err := a.hostCall(ctx, wire.Call{Op: wire.OpResolve, Place: &wire.Place{Path: selector}})
	if err != nil {
		return wire.Workspace{}, err
	}
	// An id names one workspace, and not whichever now holds its path.
	if found := reply.Workspaces[0]; kind != "id" || found.ID == value {
		return found, nil
	}
	return wire.Workspace{}, wire.Errorf(wire.CodeSelectorNotFound, "%s has no workspace with the id %s; `orca-ctl worktree list` shows them", a.host, value)
}

func (a *app) selectedByName(ctx context.Context, selector string, fits func(wire.Workspace) bool) (wire.Workspace, error) {
	found, err := a.workspaces(ctx, fits)
	switch {
	case err != nil:
		return wire.Workspace{}, err
	case len(found) == 0:
		return wire.Workspace{}, wire.Errorf(wire.CodeSelectorNotFound, "no workspace on %s fits %s; `orca-ctl worktree list` shows them", a.host, selector)
	case len(found) > 1:
		return wire.Workspace{}, wire.Errorf(wire.CodeAmbiguous, "%d workspaces on %s fit %s; use path:DIR", len(found), a.host, selector)
	}
	return found[0], nil
}

// workspaces lists those on the command's host that fit.
func (a *app) workspaces(ctx context.Context, fits func(wire.Workspace) bool) ([]wire.Workspace, error) {
	reply, err := a.hostCall(ctx, wire.Call{Op: wire.OpWorkspaces})
	found := []wire.Workspace{}
	for _, workspace := range reply.Workspaces {
		if fits(workspace) {
			found = append(found, workspace)
		}
	}
	return found, err
}

func (a *app) showWorkspaces(result any, all ...wire.Workspace) error {
	return a.show(result, func() {
		var rows [][]cell
		for _, w := range all {
			rows = append(rows, cells(w.DisplayName, string(w.Kind), w.Branch, w.Path))
		}
		a.table([]string{"NAME", "KIND", "BRANCH", "PATH"}, rows)
	})
}
