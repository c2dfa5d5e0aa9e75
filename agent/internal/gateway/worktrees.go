package gateway

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	repoFileName = ".orca-ctl.toml"
	// maxRepoFile is far more than a list of files and a command need.
	maxRepoFile = 1 << 20
)

// checkout gives the git workspace that holds the call's place, and git in it.
func (g *gateway) checkout(ctx context.Context, call wire.Call) (wire.Workspace, git.Git, error) {
	found, err := g.workspaceOf(call)
	if err != nil {
		return found, git.Git{}, err
	}
	if found.Kind == wire.WorkspaceFolder {
		return found, git.Git{}, wire.Errorf(wire.CodeUnsupported, "%s is a plain folder; worktrees and diffs need `git init` and a commit there", found.Path)
	}
	in, err := g.git(ctx, call, found.Path)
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

// repoFile gives the config file of the workspace that holds the call's place.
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

func (g *gateway) addWorktree(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	source, in, err := g.checkout(ctx, call)
	if err != nil {
		return nil, err
	}
	want := *call.Worktree
	if want.Path != "" {
		from, _ := g.origin(call)
		if want.Path = launch.Path(want.Path, from); want.Path == "" {
			return nil, launch.ErrDirDeleted
		}
	}
	lock, err := g.registry.LockRepo(source.Repo)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	// A lost link must not leave a worktree half made.
	made, replayed, err := in.Create(context.WithoutCancel(ctx), source, want, registry.Claim{ID: call.ID, Hash: registry.Hash(call)})
	if err != nil {
		return nil, err
	}
	dir, _ := g.folder(call)
	if made.Folder = filepath.Join(made.Workspace.Path, strings.TrimPrefix(dir, source.Path)); !isFolder(made.Folder) {
		made.Folder = made.Workspace.Path
	}
	return &wire.Reply{Made: &made, Replayed: replayed}, g.listRepo(source.Repo, "")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (g *gateway) removeWorktree(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	found, in, err := g.checkout(ctx, call)
	if err != nil {
		return nil, err
	}
	lock, err := g.registry.LockRepo(found.Repo)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	running, err := g.unended(func(session wire.Session) bool {
		return strings.HasPrefix(filepath.ToSlash(session.Cwd)+"/", filepath.ToSlash(found.Path)+"/")
	})
	if len(running) > 0 {
		err = wire.Errorf(wire.CodeSessionLive, "%s is in use by %s; stop what is live, and drop what is unverifiable with `orca-ctl rm --forget`", found.Path, strings.Join(running, ", "))
	}
	if err != nil {
		return nil, err
	}
	return &wire.Reply{Workspaces: []wire.Workspace{found}}, in.Remove(context.WithoutCancel(ctx), found, call.Force)
}

// unended names the sessions that fit and are not proved to have exited, with their verdicts.
func (g *gateway) unended(fits func(wire.Session) bool) (names []string, err error) {
	folders, err := g.registry.Folders()
	for _, folder := range folders {
		if session, _ := judge(folder); session.ID != "" && session.Verdict != wire.Exited && fits(session) {
			names = append(names, session.Name+" ("+string(session.Verdict)+")")
		}
	}
	return names, err
}

func (g *gateway) diff(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	record, err := g.record(call.Session)
	if err != nil {
		return nil, err
	}
	call.Place = new(wire.Place)
	found, in, err := g.checkout(ctx, call)
	if err != nil {
		return nil, err
	}
	diff, err := in.Diff(ctx, call.Base, record.Commit)
	return &wire.Reply{Diff: diff, Workspaces: []wire.Workspace{found}}, err
}

// uploadPack lets the git on the user's machine fetch from a workspace.
func (g *gateway) uploadPack(ctx context.Context, conn *wire.Conn, call wire.Call) error {
	_, in, err := g.checkout(ctx, call)
	if err != nil {
		return err
	}
	cmd := in.Command(ctx, "upload-pack", ".")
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
	_ = cmd.Wait() // git tells its peer of any failure.
	return nil
}
