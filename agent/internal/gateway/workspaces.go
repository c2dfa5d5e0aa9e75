package gateway

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxCompletions is more than a person scrolls through.
const maxCompletions = 200

// origin returns the call's launch, with relative paths below its session's folder if it has a session.
func (g *gateway) origin(call wire.Call) (*wire.Launch, error) {
	from := new(wire.Launch)
	if call.Launch != nil {
		*from = *call.Launch
	}
	if call.Session == "" {
		return from, nil
	}
	record, err := g.record(call.Session)
	if err == nil {
		from.Dir = record.Session.Cwd
	}
	return from, err
}

func (g *gateway) record(session string) (*registry.Record, error) {
	folder, err := g.registry.Folder(session)
	if err != nil {
		return nil, err
	}
	return folder.Read()
}

// path resolves the call's place, which need not exist.
func (g *gateway) path(call wire.Call) (string, error) {
	from, err := g.origin(call)
	if err != nil {
		return "", err
	}
	if path := launch.Path(call.Place.Path, from); path != "" {
		return path, nil
	}
	return "", launch.ErrDirDeleted
}

// folder resolves the call's place, which may be a workspace's id, to a folder that exists.
func (g *gateway) folder(call wire.Call) (string, error) {
	from, err := g.origin(call)
	if err != nil {
		return "", err
	}
	path := call.Place.Path
	if inID, ok := workspace.PathOf(path); ok && !filepath.IsAbs(path) {
		path = inID
	}
	return launch.Folder(path, from)
}

// enclosing returns the workspace that holds a folder.
func (g *gateway) enclosing(dir string) (wire.Workspace, error) {
	repos, err := g.registry.Repos()
	found, ok := workspace.Resolve(dir, repos.Paths)
	if !ok && err == nil {
		err = wire.Remedy{Action: wire.ActionAddRepo, Args: []string{dir}}.Errorf(wire.CodeSelectorNotFound, "%s is in no workspace; name a folder of a git checkout", dir)
	}
	if !ok {
		return found, err
	}
	return found, nil
}

// workspaceOf returns the workspace that holds the call's place.
func (g *gateway) workspaceOf(call wire.Call) (wire.Workspace, error) {
	if call.Session != "" && call.Place.Path == "" {
		return g.sessionWorkspace(call)
	}
	dir, err := g.folder(call)
	if wire.CodeOf(err) == wire.CodeFolderNotFound {
		path, _ := g.path(call)
		err = wire.Errorf(wire.CodeSelectorNotFound, "the host has no folder %s", cmp.Or(call.Place.Path, path))
	}
	if err != nil {
		return wire.Workspace{}, err
	}
	return g.enclosing(dir)
}

// sessionWorkspace returns the workspace of the call's session, whose worktree may have been moved or removed.
func (g *gateway) sessionWorkspace(call wire.Call) (wire.Workspace, error) {
	record, err := g.record(call.Session)
	if err != nil {
		return wire.Workspace{}, err
	}
	session := record.Session
	began := cmp.Or(session.Workspace, new(wire.Workspace))
	dir, err := g.folder(call)
	if err == nil && (began.Path == began.Repo || git.Hosted(workspace.GitDir(began.Path), session.ID)) {
		return g.enclosing(dir)
	}
	for _, link := range workspace.Links(began.Repo) {
		if link.Intact() && link.Path != began.Path && git.Hosted(link.GitDir, session.ID) && !workspace.Within(began.Path, link.Path) {
			return g.enclosing(link.Path)
		}
	}
	switch {
	case began.Path != began.Repo && workspace.GitDir(began.Path) == "":
		return wire.Workspace{}, wire.Errorf(wire.CodeSelectorNotFound, "the worktree of %s, %s, has been removed; its commits that were merged or kept on a branch are in %s", session.Name, began.Path, began.Repo)
	case err == nil:
		return g.enclosing(dir)
	case isFolder(began.Path):
		return g.enclosing(began.Path) // Only a folder inside it is gone.
	}
	return wire.Workspace{}, wire.Errorf(wire.CodeSelectorNotFound, "the folder of %s, %s, is no longer on the host", session.Name, session.Cwd)
}

func (g *gateway) resolve(call wire.Call) (*wire.Reply, error) {
	found, err := g.workspaceOf(call)
	return &wire.Reply{Workspaces: []wire.Workspace{found}}, err
}

// addRepo makes a folder, or the repository that it is in, a listed workspace.
func (g *gateway) addRepo(call wire.Call) (*wire.Reply, error) {
	dir, err := g.folder(call)
	if err != nil {
		return nil, err
	}
	if found, inGit := workspace.Resolve(dir, nil); inGit {
		dir = found.Repo
	}
	if err := g.listRepo(dir, call.Trust); err != nil {
		return nil, err
	}
	found, err := g.enclosing(dir)
	return &wire.Reply{Workspaces: []wire.Workspace{found}}, err
}

// listRepo adds a repository or folder to the list, with the set-up that its user trusts if that is given.
func (g *gateway) listRepo(path, trust string) error {
	if repos, err := g.registry.Repos(); err == nil && slices.Contains(repos.Paths, path) && trust == "" {
		return nil
	}
	return g.registry.EditRepos(func(repos *registry.Repos) {
		repos.Paths = slices.Compact(slices.Sorted(slices.Values(append(repos.Paths, path))))
		if repos.Trusted == nil {
			repos.Trusted = map[string]string{}
		}
		if trust != "" {
			repos.Trusted[path] = trust
		}
	})
}

// workspaces lists the worktrees of every repository that was added, or that a session runs in.
func (g *gateway) workspaces(call wire.Call) (*wire.Reply, error) {
	repos, err := g.registry.Repos()
	if err != nil {
		return nil, err
	}
	records, err := g.registry.Records()
	paths := slices.Clone(repos.Paths)
	for _, record := range records {
		if record.Session.Workspace != nil {
			paths = append(paths, record.Session.Workspace.Repo)
		}
	}
	if call.Place != nil {
		paths = append(paths, call.Place.Path)
	}
	slices.Sort(paths)
	reply, worktrees := new(wire.Reply), g.worktrees(git.Git{})
	for _, path := range slices.Compact(paths) {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if repo, ok := workspace.Resolve(path, repos.Paths); ok && repo.Path == path {
			for _, found := range workspace.Worktrees(repo) {
				if found.Path != found.Repo {
					found.State = worktrees.State(found.Path)
				}
				reply.Workspaces = append(reply.Workspaces, found)
			}
			reply.Leftovers = append(reply.Leftovers, worktrees.Leftovers(path)...)
		}
	}
	return reply, err
}

// complete lists the completions of a path, as a shell would. A folder ends with a slash.
func (g *gateway) complete(call wire.Call) (*wire.Reply, error) {
	typed, start := filepath.Split(call.Place.Path)
	call.Place = &wire.Place{Path: typed}
	dir, err := g.path(call)
	if err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(dir)
	reply := new(wire.Reply)
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(strings.ToLower(name), strings.ToLower(start)) || start == "" && name[0] == '.' {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			name += "/"
		}
		if reply.Lines = append(reply.Lines, typed+name); len(reply.Lines) == maxCompletions {
			break
		}
	}
	return reply, nil
}
