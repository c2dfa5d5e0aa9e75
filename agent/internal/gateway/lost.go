package gateway

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/wire"
)

// lostGrace is how long a lost session's processes have after SIGTERM, and again after SIGKILL.
const lostGrace = 2 * time.Second

// deleted reports whether the gateway's program or the folder of its sessions has gone.
func (g *gateway) deleted() bool {
	_, programErr := os.Stat(g.agent)
	_, folderErr := os.Stat(g.registry.Sessions())
	return errors.Is(errors.Join(programErr, folderErr), fs.ErrNotExist)
}

// answerLost answers a call on a session that has no record. If its process still runs, it can be stopped or forgotten,
// but nothing else: its holder's socket has gone too. Otherwise it returns notFound.
func (g *gateway) answerLost(call wire.Call, notFound error) (*wire.Reply, error) {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return nil, notFound
	}
	run, lost := g.registry.Lost()[folder]
	if !lost {
		return nil, notFound
	}
	defer g.publisher.refresh(folder)
	session := folder.JudgeLost(g.publisher.published(folder), run)
	switch {
	case call.Op == wire.OpStop:
		// The holder ends too: it has adopted the run's orphans, and has nothing left to write to.
		proc.Family{Root: run.Process, Session: true}.End(lostGrace)
		proc.Family{Root: run.Holder}.End(lostGrace)
		if run.Process.Gone() {
			session.Verdict, session.Stopped, session.Evidence = wire.Exited, true, "stopped; its files had been deleted"
			return &wire.Reply{Session: &session}, nil
		}
	case call.Op == wire.OpRemove && call.Force:
		return &wire.Reply{Session: &session}, folder.ForgetLost(call.ID, session.Name)
	}
	return nil, wire.Remedy{Action: wire.ActionStopAndAdopt, Session: session.Name}.Errorf(wire.CodeUnverifiable, "%s is unverifiable: %s", session.Name, session.Evidence)
}
