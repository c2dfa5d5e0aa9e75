package gateway

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// forkedFile, among a worktree's git files, names the session whose files the worktree has been given.
const forkedFile = "orca-ctl.forked"

// branchAt gives a fork that starts at a turn its own copy of the conversation up to there.
func (g *gateway) branchAt(ctx context.Context, record *registry.Record, start *wire.Start) error {
	if start.At == nil {
		return nil
	}
	parent, err := g.registry.Folder(start.Fork)
	if err != nil {
		return err
	}
	reply, err := g.ask(ctx, parent, holder.Call{Call: wire.Call{Op: holder.OpBranch, Position: *start.At}})
	if err != nil {
		return err
	}
	id := reply.Conversations[0].ID
	if record.Session.Conversation, record.Source = id, nil; id != "" {
		record.Source = &registry.Source{Conversation: id}
	}
	return nil
}

// forkSource is the snapshot that a fork's worktree starts with. A nil one copies nothing.
type forkSource struct {
	session  string
	store    *checkpoint.Store
	snapshot *checkpoint.Snapshot
}

// forkFiles finds or takes the snapshot that a worktree asks for, and makes its commit the worktree's base.
func (g *gateway) forkFiles(ctx context.Context, call wire.Call, source wire.Workspace, want *wire.Worktree) (*forkSource, error) {
	if want.Fork == nil {
		return nil, nil
	}
	call.Session = want.Fork.Session
	parent, err := g.record(call.Session)
	if err != nil {
		return nil, err
	}
	in, err := g.git(ctx, call, source.Path)
	if err != nil {
		return nil, err
	}
	if checkpoint.Root(&parent.Session, environ.Home(in.Program.Env)) != source.Path {
		return nil, wire.Errorf(wire.CodeUnsupported, "the files of %s are not those of the worktree %s; fork it without a worktree", parent.Session.Name, source.Path)
	}
	files := &forkSource{session: parent.Session.ID}
	if files.store, err = g.checkpoints(ctx, call); err != nil {
		return nil, err
	}
	if at := want.Fork.At; at == nil {
		files.snapshot, err = files.store.Take(ctx, nil)
	} else {
		files.snapshot, err = g.snapshotAt(ctx, call.Session, files.store, *at)
	}
	if err != nil {
		return nil, err
	}
	// A commit that the repository has lost since comes back with the files.
	if want.Base = in.Commit(ctx, files.snapshot.Head.Commit); want.Base == "" {
		want.Base = "HEAD"
	}
	return files, nil
}

// snapshotAt is the snapshot of a turn's end, or for 0 of the first turn's start.
func (g *gateway) snapshotAt(ctx context.Context, session string, store *checkpoint.Store, number int) (*checkpoint.Snapshot, error) {
	folder, err := g.registry.Folder(session)
	if err != nil {
		return nil, err
	}
	listed, err := g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: wire.OpTurns, Session: session}})
	if err != nil {
		return nil, err
	}
	turn, err := wire.FindTurn(listed.Turns, max(number, 1))
	if err != nil {
		return nil, err
	}
	id := turn.End
	if number == 0 {
		id = turn.Start
	}
	if id == "" {
		return nil, turn.NoCheckpointError()
	}
	return store.Describe(checkpoint.ID(id))
}

// copyTo gives a new worktree the files, once. It never overwrites a worktree that another command has made.
func (f *forkSource) copyTo(ctx context.Context, made *wire.Made) error {
	if f == nil {
		return nil
	}
	marker := filepath.Join(workspace.GitDir(made.Workspace.Path), forkedFile)
	switch from, _ := os.ReadFile(marker); {
	case string(from) == f.session:
		return nil
	case made.Reused:
		return wire.Errorf(wire.CodeNameInUse, "the branch %s is checked out in %s; a fork needs a new one", made.Workspace.Branch, made.Workspace.Path)
	}
	restored, err := f.store.RestoreInto(ctx, f.snapshot.ID, made.Workspace.Path)
	if err != nil {
		return err
	}
	made.Warnings = append(made.Warnings, restored.Notes...)
	return cmp.Or(os.WriteFile(marker, []byte(f.session), 0o600), disk.Flush(marker))
}
