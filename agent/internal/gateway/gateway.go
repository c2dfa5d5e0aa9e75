// Package gateway serves one controller's link. It owns nothing: sessions belong to their holders and the registry, so
// a gateway can be killed at any time.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/logind"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/report"
	"orca-ctl.invalid/orca-ctl/agent/internal/wsl"
	"orca-ctl.invalid/orca-ctl/agent/internal/wsl/keeper"
	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/wire"
)

type gateway struct {
	// agent is this program's path.
	agent     string
	registry  registry.Registry
	planner   launch.Planner
	publisher *publisher
	sshAgent  sshAgent
	reporter  report.Reporter
	// registryID is Hello's Registry.
	registryID string
}

// Serve is the `serve` command. It returns when the link ends.
func Serve(agent string, reg registry.Registry, pipe io.ReadWriteCloser) error {
	id, refusal := reg.Open()
	l, err := link.Greet(pipe, wire.Hello{
		Version:      wire.Version,
		Build:        build.Version,
		Capabilities: wire.Capabilities(),
		Warning:      cmp.Or(logind.Warning(), keeper.Warning),
		Registry:     id,
		Error:        wire.ErrorOf(refusal),
	}, link.Wide)
	if err != nil || refusal != nil {
		return errors.Join(err, refusal)
	}
	g := &gateway{agent: agent, registry: reg, planner: launch.Planner{Agent: agent}}
	g.registryID, g.reporter.Registry, g.reporter.Journal = id, reg, report.ThroughHolder(agent)
	ctx, cancel := context.WithCancel(context.Background())
	g.publisher = newPublisher(ctx, g)
	g.offerSSHAgent()
	var calls sync.WaitGroup
	calls.Go(func() { g.removeExpired(ctx) })
	for {
		conn, err := l.Accept()
		if err != nil {
			break
		}
		// Without its program or folder it can start nothing. The next link makes them again.
		if g.deleted() {
			l.Close()
			break
		}
		calls.Go(func() { g.serve(ctx, conn) })
	}
	cancel()
	calls.Wait()
	return nil
}

func (g *gateway) serve(ctx context.Context, conn *wire.Conn) {
	defer conn.Close()
	g.sshAgent.repairLinks()
	var call wire.Call
	var reply *wire.Reply
	frame, err := conn.Read()
	if err == nil {
		err = frame.Decode(wire.TypeCall, &call)
	}
	if err == nil {
		err = call.Check()
	}
	if err == nil {
		err = wsl.Translate(&call)
	}
	if err == nil {
		reply, err = g.answer(ctx, conn, frame, call)
	}
	if wire.CodeOf(err) == wire.CodeSessionNotFound {
		reply, err = g.answerLost(call, err)
	}
	if err != nil {
		reply = &wire.Reply{Error: wire.ErrorOf(registry.StorageError(err))}
	}
	// If the holder died, send no reply, so that the caller retries with the same id.
	if reply != nil && !errors.Is(err, holder.ErrDied) {
		_ = conn.Send(wire.TypeReply, reply)
	}
}

// answer returns the reply to a call, or nil if it has already answered on the stream.
func (g *gateway) answer(ctx context.Context, conn *wire.Conn, frame wire.Frame, call wire.Call) (*wire.Reply, error) {
	if handle, own := handlers[call.Op]; own {
		return handle(g, ctx, conn, call)
	}
	if holder.Serves(call.Op) {
		return nil, g.forwardToHolder(ctx, conn, frame, call)
	}
	return nil, wire.Errorf(wire.CodeUnsupported, "the agent on this host (%s) does not know the operation %q", build.Version, call.Op)
}

// forwardToHolder connects a stream to the session's holder.
func (g *gateway) forwardToHolder(ctx context.Context, conn *wire.Conn, frame wire.Frame, call wire.Call) error {
	folder, err := g.registry.Folder(call.Session)
	if err != nil {
		return err
	}
	held, err := holder.Reach(ctx, g.agent, folder, call)
	if err != nil {
		return err
	}
	_ = held.Write(frame.Type, frame.Payload)
	link.Splice(conn, held)
	return nil
}

func (g *gateway) ask(ctx context.Context, folder registry.Folder, call holder.Call) (*wire.Reply, error) {
	if call.Op == wire.OpRemove {
		g.keepSetupOutcome(folder)
		defer folder.Sweep(ctx)
	}
	return holder.Ask(ctx, g.agent, folder, call)
}
