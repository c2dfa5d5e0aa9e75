package ops

import (
	"context"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Workspaces is a host's workspaces.
type Workspaces struct {
	Worktrees []wire.Workspace `json:"worktrees"`
	// Leftovers are the worktrees that can be removed, but have no checkout to work in.
	Leftovers []wire.Workspace `json:"leftovers,omitempty"`
}

// Workspaces lists all that the host knows of.
func (s Site) Workspaces(ctx context.Context) (Workspaces, error) { return s.list(ctx, nil) }

func (s Site) list(ctx context.Context, also *wire.Place) (Workspaces, error) {
	reply, err := s.client.Do(ctx, api.Target{Host: s.Host}, wire.Call{Op: wire.OpWorkspaces, Place: also})
	return Workspaces{Worktrees: append([]wire.Workspace{}, reply.Workspaces...), Leftovers: reply.Leftovers}, err
}

// AddRepo lists the repository at a path from now on, or makes a plain folder a workspace.
func (s Site) AddRepo(ctx context.Context, path string) (wire.Workspace, error) {
	reply, err := s.call(ctx, wire.Call{Op: wire.OpAddRepo, Place: &wire.Place{Path: path}})
	if err != nil {
		return wire.Workspace{}, err
	}
	return reply.Workspaces[0], nil
}

// Repos lists the host's repositories and folders that were added, or have sessions.
func (s Site) Repos(ctx context.Context) ([]wire.Workspace, error) {
	all, err := s.Workspaces(ctx)
	return slices.DeleteFunc(all.Worktrees, func(w wire.Workspace) bool { return w.Path != w.Repo }), err
}

// SelectRepo returns the repository of the workspace that a selector names.
func (s Site) SelectRepo(ctx context.Context, selector string) (wire.Workspace, error) {
	found, err := s.Select(ctx, selector)
	if err != nil || found.Path == found.Repo {
		return found, err
	}
	return s.Select(ctx, "path:"+found.Repo)
}

// Worktrees lists the workspaces of the selected repository or, with no
// selector, all that the host knows of and those of the current folder's.
func (s Site) Worktrees(ctx context.Context, selector string) (Workspaces, error) {
	repo, err := s.Select(ctx, selector)
	if err != nil && selector != "" {
		return Workspaces{}, err
	}
	all, err := s.list(ctx, &wire.Place{Path: repo.Repo})
	other := func(w wire.Workspace) bool { return selector != "" && w.Repo != repo.Repo }
	return Workspaces{Worktrees: slices.DeleteFunc(all.Worktrees, other), Leftovers: slices.DeleteFunc(all.Leftovers, other)}, err
}

// parseSelector returns a selector's kind, which is id, path, branch or name, and its value.
func parseSelector(selector string) (kind, value string) {
	switch kind, value, _ := strings.Cut(selector, ":"); kind {
	case "active", "current":
		return "path", ""
	case "id", "path", "branch", "name":
		return kind, value
	}
	return "path", selector
}

// Select resolves a selector: `id:ID`, `path:DIR`, `branch:NAME`, `name:NAME`, a bare path, or nothing for the current folder.
func (s Site) Select(ctx context.Context, selector string) (wire.Workspace, error) {
	kind, value := parseSelector(selector)
	if kind == "branch" || kind == "name" {
		all, err := s.Workspaces(ctx)
		if err != nil {
			return wire.Workspace{}, err
		}
		found, err := s.only(all.Worktrees, selector)
		return found, s.workspaceElsewhere(ctx, selector, err)
	}
	reply, err := s.call(ctx, wire.Call{Op: wire.OpResolve, Place: &wire.Place{Path: value}})
	if err != nil {
		return wire.Workspace{}, err
	}
	// An id names one workspace, and not whichever now holds its path.
	if found := reply.Workspaces[0]; kind != "id" || found.ID == value {
		return found, nil
	}
	return wire.Workspace{}, wire.Errorf(wire.CodeSelectorNotFound, "%s has no workspace with the id %s; `orca-ctl worktree list --host %s` shows them", s.Host, value, plain.Quote(s.Host))
}

// only returns the one workspace that matches a selector by branch, name or id.
func (s Site) only(all []wire.Workspace, selector string) (wire.Workspace, error) {
	kind, value := parseSelector(selector)
	found := slices.DeleteFunc(all, func(w wire.Workspace) bool {
		fits := kind == "branch" && w.Branch == strings.TrimPrefix(value, "refs/heads/") || kind == "name" && w.DisplayName == value || kind == "id" && w.ID == value
		return !fits
	})
	switch {
	case len(found) == 0:
		return wire.Workspace{}, wire.Errorf(wire.CodeSelectorNotFound, "no workspace on %s fits %s; `orca-ctl worktree list --host %s` shows them", s.Host, selector, plain.Quote(s.Host))
	case len(found) > 1:
		return wire.Workspace{}, wire.Errorf(wire.CodeAmbiguous, "%d workspaces on %s fit %s; use path:DIR", len(found), s.Host, selector)
	}
	return found[0], nil
}

// Occupied is a workspace with its sessions.
type Occupied struct {
	wire.Workspace
	Sessions []wire.Session `json:"sessions"`
}

// Occupy pairs each workspace with its sessions, except those that have exited and whose tabs are closed.
func Occupy(workspaces []wire.Workspace, sessions []wire.Session) []Occupied {
	within := map[string][]wire.Session{}
	for _, session := range sessions {
		if session.Workspace != nil && (!session.Tab.Closed || session.Verdict != wire.Exited) {
			within[session.Workspace.ID] = append(within[session.Workspace.ID], session)
		}
	}
	all := []Occupied{}
	for _, w := range workspaces {
		all = append(all, Occupied{Workspace: w, Sessions: append([]wire.Session{}, within[w.ID]...)})
	}
	return all
}
