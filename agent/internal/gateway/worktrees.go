package gateway

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	repoFileName = ".orca-ctl.toml"
	// maxRepoFile is far more than a list of files and a command need.
	maxRepoFile = 1 << 20
)

// checkout returns the git workspace that holds the call's place, and git in it.
func (g *gateway) checkout(ctx context.Context, call wire.Call) (wire.Workspace, git.Git, error) {
	found, err := g.workspaceOf(call)
	// Adding a session's folder would not make it a checkout.
	if failure := wire.ErrorOf(err); call.Session != "" && failure != nil && failure.Remedy != nil && failure.Remedy.Action == wire.ActionAddRepo {
		err = wire.Errorf(failure.Code, "%v", plainFolder(wire.Workspace{Path: failure.Remedy.Args[0]}))
	}
	if err != nil {
		return found, git.Git{}, err
	}
	if found.Kind == wire.WorkspaceFolder {
		return found, git.Git{}, plainFolder(found)
	}
	in, err := g.git(ctx, call, found.Path)
	if err == nil {
		err = in.Check(ctx)
	}
	return found, in, err
}

func (g *gateway) git(ctx context.Context, call wire.Call, dir string) (git.Git, error) {
	from, err := g.origin(call)
	if err != nil {
		return git.Git{}, err
	}
	program, found := g.planner.Find(ctx, "git", from)
	if !found {
		return git.Git{}, wire.Errorf(wire.CodeGitNotFound, "the host's login shell finds no git; install it there")
	}
	return git.Git{Program: program, Dir: dir}, nil
}

// repoFile returns the config file of the workspace that holds the call's place.
func (g *gateway) repoFile(call wire.Call) (*wire.Reply, error) {
	found, err := g.workspaceOf(call)
	if err != nil {
		return nil, err
	}
	repos, err := g.registry.Repos()
	if err != nil {
		return nil, err
	}
	config := &wire.RepoFile{Path: filepath.Join(found.Path, repoFileName), Trusted: repos.Trusted[found.Repo]}
	file, err := os.Open(config.Path)
	if err == nil {
		defer file.Close()
		config.Text, err = io.ReadAll(io.LimitReader(file, maxRepoFile+1))
	}
	if len(config.Text) > maxRepoFile {
		return nil, wire.Errorf(wire.CodeTooLarge, "%s is over the limit of 1 MiB; move its set-up into a script", config.Path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return &wire.Reply{RepoFile: config, Workspaces: []wire.Workspace{found}}, err
}

// worktrees returns the manager of the host's worktrees. A caller that runs no git command may pass the zero Git.
func (g *gateway) worktrees(in git.Git) git.Worktrees {
	return git.Worktrees{Git: in, Registry: g.registry, CheckUnused: g.checkUnused}
}

func (g *gateway) addWorktree(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	source, in, err := g.checkout(ctx, call)
	if err != nil {
		return nil, err
	}
	want, payload := *call.Worktree, *call.Worktree
	if want.Path != "" {
		from, _ := g.origin(call)
		want.Path = launch.Path(want.Path, from)
	}
	payload.Setup, payload.Commit, call.Worktree = nil, "", &payload
	files, err := g.forkFiles(ctx, call, source, &want)
	if err != nil {
		return nil, err
	}
	// A lost link must not leave a worktree half made.
	created, err := g.worktrees(in).Create(context.WithoutCancel(ctx), source, want, registry.Claim{ID: call.ID, Hash: registry.Hash(call)})
	if err != nil {
		return nil, err
	}
	made := &created.Made
	if err := files.copyTo(context.WithoutCancel(ctx), made); err != nil {
		return nil, err
	}
	dir, _ := g.folder(call)
	if made.Folder = filepath.Join(made.Workspace.Path, strings.TrimPrefix(dir, source.Path)); !isFolder(made.Folder) {
		made.Folder = made.Workspace.Path
	}
	return &wire.Reply{Made: made, Replayed: created.Replayed, Session: created.SetupSession}, g.listRepo(source.Repo, "")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (g *gateway) removeWorktree(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	claim := registry.Claim{ID: call.ID, Hash: registry.Hash(call)}
	found, err := g.removable(call)
	// Look for the receipt second, since the first attempt may be finishing just now.
	if gone, conflict := g.registry.Removal(claim); conflict != nil {
		return nil, conflict
	} else if gone != nil {
		return &wire.Reply{Replayed: true, Workspaces: []wire.Workspace{*gone}}, nil
	}
	if err != nil {
		return nil, err
	}
	in, err := g.git(ctx, call, found.Repo)
	if err != nil {
		return nil, err
	}
	found.State = ""
	warnings, err := g.worktrees(in).Remove(context.WithoutCancel(ctx), found, git.Removal{Claim: claim, Force: call.Force})
	return &wire.Reply{Workspaces: []wire.Workspace{found}, Warnings: warnings}, err
}

// removable returns what a removal's place names: a workspace, or what is left of a worktree at exactly that path.
func (g *gateway) removable(call wire.Call) (wire.Workspace, error) {
	path, err := g.path(call)
	if err != nil {
		return wire.Workspace{}, err
	}
	path = workspace.Canonical(path)
	found, err := g.workspaceOf(call)
	if err == nil && found.Path == path && found.Path != found.Repo {
		return found, nil
	}
	if listed, _ := g.workspaces(wire.Call{}); listed != nil {
		if at := slices.IndexFunc(listed.Leftovers, func(left wire.Workspace) bool { return left.Path == path }); at >= 0 {
			return listed.Leftovers[at], nil
		}
	}
	if unregistered, ok := git.Unregistered(path); ok {
		return unregistered, nil
	}
	if err == nil && found.Kind == wire.WorkspaceFolder {
		err = plainFolder(found)
	}
	return found, err
}

func plainFolder(found wire.Workspace) error {
	return wire.Errorf(wire.CodeUnsupported, "%s is a plain folder; this needs `git init` and a commit there", found.Path)
}

// checkUnused refuses a worktree in which a session may be running. The worktree may have been moved since that began.
func (g *gateway) checkUnused(path, gitDir string) error {
	running, err := g.notExited(func(session wire.Session) bool {
		return workspace.Within(session.Cwd, path) || git.Hosted(gitDir, session.ID) || session.Verdict == wire.Live && git.RunsIn(session.PID, path)
	})
	if len(running) > 0 {
		if running[0].Verdict != wire.Live {
			return wire.Remedy{Action: wire.ActionForget, Session: running[0].Name}.Errorf(wire.CodeSessionLive, "%s is in use by %s; stop it where it runs", path, withVerdicts(running))
		}
		return wire.Remedy{Action: wire.ActionStop, Session: running[0].Name}.Errorf(wire.CodeSessionLive, "%s is in use by %s", path, withVerdicts(running))
	}
	return err
}

// notExited lists the matching sessions that are not proved to have exited.
func (g *gateway) notExited(fits func(wire.Session) bool) (sessions []wire.Session, err error) {
	folders, err := g.registry.Folders()
	for _, folder := range folders {
		if session, _ := judge(folder); session.ID != "" && session.Verdict != wire.Exited && fits(session) {
			sessions = append(sessions, session)
		}
	}
	return sessions, err
}

// withVerdicts names the sessions, each with its verdict.
func withVerdicts(sessions []wire.Session) string {
	var names []string
	for _, session := range sessions {
		names = append(names, session.Name+" ("+string(session.Verdict)+")")
	}
	return strings.Join(names, ", ")
}

// uploadPack lets the git on the user's machine fetch from a workspace.
func (g *gateway) uploadPack(ctx context.Context, conn *wire.Conn, call wire.Call) error {
	_, in, err := g.checkout(ctx, call)
	if err != nil {
		return err
	}
	// A landing names its commit, which no ref has if it is a squash.
	cmd := in.Command(ctx, "-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack", ".")
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = conn.Send(wire.TypeReply, wire.Reply{})
	transfer.Bridge(conn, transfer.Pipes{From: stdout, To: stdin})
	_ = cmd.Wait() // git reports any failure to the fetching side.
	return nil
}
