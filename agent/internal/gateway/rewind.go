package gateway

import (
	"context"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// gitVariables decide which git runs and which settings it reads.
var gitVariables = []string{"PATH", "HOME", "USERPROFILE", "XDG_CONFIG_HOME", "GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"}

// rewind has the holder do it, with the git of the user's shell.
func (g *gateway) rewind(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return nil, err
	}
	// The conversation can go back without git, so the holder decides whether it is missing.
	in, _ := g.git(ctx, call, "")
	var env []string
	for _, name := range gitVariables {
		if value := environ.Get(in.Program.Env, name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return g.ask(ctx, folder, holder.Call{Call: call, GitEnv: env})
}

// finishRewind starts a holder, which finishes the rewind that it finds before it answers.
func (g *gateway) finishRewind(ctx context.Context, record *registry.Record) {
	if folder, err := g.registry.Folder(record.Session.ID); err == nil {
		_, _ = g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: holder.OpAwaitExit}})
	}
}
