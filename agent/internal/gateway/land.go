package gateway

import (
	"context"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (g *gateway) planLanding(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	landing, err := g.landing(ctx, call)
	if err != nil {
		return nil, err
	}
	plan, err := landing.Plan(ctx)
	return &wire.Reply{LandPlan: plan}, err
}

func (g *gateway) land(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	// A lost link must not leave a landing half done. A repeat waits for the lock, and then finds the receipt.
	ctx = context.WithoutCancel(ctx)
	record, err := g.record(call.Session)
	if err != nil {
		return nil, err
	}
	repo := record.Session.Cwd
	if in := record.Session.Workspace; in != nil {
		repo = in.Repo
	}
	lock, err := g.registry.LockLanding(repo)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	folder, _ := g.registry.Folder(call.Session)
	claim := landingClaim(call)
	if landed, err := folder.Landing(claim); landed != nil || err != nil {
		return &wire.Reply{Landed: landed, Replayed: true}, err
	}
	defer g.pausePrompts(ctx, call)()
	landing, err := g.landing(ctx, call)
	if err != nil {
		return nil, err
	}
	landed, err := landing.Run(ctx)
	if err != nil {
		return nil, holder.MaskError(err, landing.Git.Program.Env, record.Session.Env)
	}
	crash.At(crash.LandDelivered)
	warnings := landing.Warnings
	if sessions := g.runningIn(landing.Updated); len(sessions) > 0 {
		warnings = append(warnings, fmt.Sprintf("the files of %s have changed under %s", landing.Updated, withVerdicts(sessions)))
	}
	if err := folder.NoteLanding(claim, landed); err != nil {
		warnings = append(warnings, "the landing's id could not be recorded: "+err.Error())
	}
	return &wire.Reply{Landed: &landed, Warnings: warnings}, nil
}

// pausePrompts keeps the chats in the call's worktree from beginning a turn, until release is called.
// A holder that is too old for that, or does not answer, is passed over.
func (g *gateway) pausePrompts(ctx context.Context, call wire.Call) (release func()) {
	var releases []func()
	found, _ := g.workspaceOf(call)
	for _, session := range g.runningIn(found.Path) {
		if folder, err := g.registry.Folder(session.ID); err == nil && session.Route == wire.Structured {
			if release, err := holder.Pause(ctx, g.agent, folder); err == nil {
				releases = append(releases, release)
			}
		}
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}

// landingClaim leaves out what may differ when the same command is repeated.
func landingClaim(call wire.Call) registry.Claim {
	payload := *call.Land
	if payload.Proposed {
		payload.Message = ""
	}
	payload.Have, call.Land = "", &payload
	return registry.Claim{ID: call.ID, Hash: registry.Hash(call)}
}

// landing prepares the landing of the call's session. It refuses while any session in that worktree is in a turn.
func (g *gateway) landing(ctx context.Context, call wire.Call) (*git.Landing, error) {
	record, err := g.record(call.Session)
	if err != nil {
		return nil, err
	}
	found, in, err := g.checkout(ctx, call)
	if err != nil {
		return nil, err
	}
	if found.Kind == wire.WorkspaceBare {
		return nil, wire.Errorf(wire.CodeUnsupported, "%s is a bare repository, and has no work to land", found.Path)
	}
	for _, session := range g.runningIn(found.Path) {
		if session.AtWork() {
			return nil, wire.Remedy{Action: wire.ActionInterrupt, Session: session.Name}.Errorf(wire.CodeSessionLive, "%s is in a turn in %s; wait for that to end", session.Name, found.Path)
		}
	}
	if call.Op == wire.OpLand && strings.TrimSpace(call.Land.Message) == "" {
		return nil, wire.Errorf(wire.CodeUsage, "the message is empty, so nothing was landed; give it some text")
	}
	in.Program.Env, _ = g.sessionEnvironment(ctx, call, record)
	landing := &git.Landing{Git: in, Land: *call.Land, StartCommit: record.Commit}
	if began := record.Session.Workspace; began != nil {
		landing.StartBranch = began.Branch
	}
	if record.Session.Route == wire.Structured {
		landing.HandOver = wire.Remedy{Action: wire.ActionHandToAgent, Session: record.Session.Name}
		if !record.Unended() {
			landing.HandOver.Action = wire.ActionResumeAndHand
		}
	}
	return landing, nil
}

// runningIn lists the sessions in the worktree at path that are not proved to have exited.
func (g *gateway) runningIn(path string) []wire.Session {
	if path == "" {
		return nil
	}
	sessions, _ := g.notExited(func(session wire.Session) bool {
		return session.Workspace != nil && session.Workspace.Path == path || git.Hosted(workspace.GitDir(path), session.ID) && !isFolder(session.Cwd)
	})
	return sessions
}

// sessionEnvironment returns the environment at a prompt in the session's folder, with the variables that the user gave
// the session. Only a holder with a process has their values; complete says that none is missing.
func (g *gateway) sessionEnvironment(ctx context.Context, call wire.Call, record *registry.Record) (env []string, complete bool) {
	var from wire.Launch
	if call.Launch != nil {
		from = *call.Launch
	}
	from.Cwd, from.Env = record.Session.Cwd, nil
	if len(record.Session.Env) > 0 {
		folder, _ := g.registry.Folder(record.Session.ID)
		if reply, err := g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: holder.OpGivenEnv}}); err == nil {
			from.Env = reply.Lines
		}
	}
	return g.planner.Environment(&from), len(from.Env) == len(record.Session.Env)
}

// noteFetched records that the caller's clone has a commit of the session's worktree.
func (g *gateway) noteFetched(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	found, in, err := g.checkout(ctx, call)
	if err != nil {
		return nil, err
	}
	lock, err := g.registry.LockLanding(found.Repo)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	return &wire.Reply{}, in.NoteFetched(ctx, call.Target)
}
