package gateway

import (
	"context"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/ledger"
	"orca-ctl.invalid/orca-ctl/agent/internal/upkeep"
	"orca-ctl.invalid/orca-ctl/wire"
)

// holderExitTimeout is how long an uninstall waits for a holder to exit.
const holderExitTimeout = 2 * time.Second

// removeExpired removes expired sessions and old agents. It also has the rewinds finished that a crash has left.
func (g *gateway) removeExpired(ctx context.Context) {
	records, _ := g.registry.Records()
	for _, record := range records {
		if record.Rewinding {
			g.finishRewind(ctx, record)
		}
		if upkeep.Expired(record, time.Now()) {
			_, _ = g.remove(ctx, wire.Call{Op: wire.OpRemove, Session: record.Session.ID, ID: "expired-" + record.Session.ID})
		}
	}
	g.registry.Sweep()
	g.registry.SweepArrivals(time.Now())
	_ = ledger.Tidy(g.registry, time.Now()) // What it leaves undone still counts.
	upkeep.RemoveOldAgents(g.agent, g.registry)
}

// uninstall removes all that orca-ctl has put on the host.
func (g *gateway) uninstall(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	folders, err := g.registry.Folders()
	if err != nil {
		return nil, err
	}
	if running, _ := g.notExited(func(wire.Session) bool { return true }); len(running) > 0 && !call.Force {
		return nil, wire.Remedy{Action: wire.ActionForceClean}.Errorf(wire.CodeSessionLive, "the host still has %s; stop them first", withVerdicts(running))
	}
	var stopping sync.WaitGroup
	for _, folder := range folders {
		stopping.Go(func() {
			if session, _ := judge(folder); session.Verdict == wire.Live {
				_, _ = g.stop(ctx, wire.Call{Op: wire.OpStop, Session: folder.ID(), ID: "uninstall-" + time.Now().String()})
				_, _ = g.ask(ctx, folder, holder.Call{Call: wire.Call{Op: holder.OpAwaitExit}})
			}
			ctx, cancel := context.WithTimeout(ctx, holderExitTimeout)
			defer cancel()
			_ = folder.Holder().AwaitVacant(ctx)
		})
	}
	stopping.Wait()
	for _, folder := range folders {
		if session, _ := judge(folder); session.Verdict == wire.Live {
			return nil, wire.Errorf(wire.CodeSessionLive, "%s could not be stopped (%s), so nothing was removed", session.Name, session.Evidence)
		}
	}
	return &wire.Reply{}, upkeep.Uninstall(g.agent, g.registry)
}
