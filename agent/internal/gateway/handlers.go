package gateway

import (
	"context"

	"orca-ctl.invalid/orca-ctl/agent/internal/upkeep"
	"orca-ctl.invalid/orca-ctl/wire"
)

// handler gives the reply to a call, or nil if it has answered on the stream.
type handler func(*gateway, context.Context, *wire.Conn, wire.Call) (*wire.Reply, error)

// handlers has the operations that a gateway serves itself. It passes all others to the session's holder.
var handlers = map[wire.Op]handler{
	wire.OpWatch:          streamNoContext((*gateway).watchSessions),
	wire.OpShow:           unaryNoContext((*gateway).show),
	wire.OpProbe:          unary((*gateway).probe),
	wire.OpConversations:  unary((*gateway).conversations),
	wire.OpProviders:      unaryNoContext((*gateway).providers),
	wire.OpStart:          unary((*gateway).start),
	wire.OpResume:         unary((*gateway).resume),
	wire.OpRemove:         unary((*gateway).remove),
	wire.OpOutcome:        unary((*gateway).outcome),
	wire.OpStop:           unary((*gateway).stop),
	wire.OpRewind:         unary((*gateway).rewind),
	wire.OpResolve:        unaryNoContext((*gateway).resolve),
	wire.OpAddRepo:        unaryNoContext((*gateway).addRepo),
	wire.OpWorkspaces:     unaryNoContext((*gateway).workspaces),
	wire.OpComplete:       unaryNoContext((*gateway).complete),
	wire.OpCarryOut:       stream((*gateway).carryOut),
	wire.OpCarryIn:        (*gateway).carryIn,
	wire.OpUpload:         streamNoContext((*gateway).upload),
	wire.OpDownload:       streamNoContext((*gateway).download),
	wire.OpForward:        streamNoContext((*gateway).forward),
	wire.OpInspect:        unary((*gateway).inspect),
	wire.OpUninstall:      unary((*gateway).uninstall),
	wire.OpRecap:          unary((*gateway).recap),
	wire.OpUsage:          unary((*gateway).usage),
	wire.OpRepoFile:       unaryNoContext((*gateway).repoFile),
	wire.OpAddWorktree:    unary((*gateway).addWorktree),
	wire.OpRemoveWorktree: unary((*gateway).removeWorktree),
	wire.OpDiff:           unary((*gateway).diff),
	wire.OpAddComment:     unary((*gateway).addComment),
	wire.OpRevert:         unary((*gateway).revert),
	wire.OpUndoRevert:     unary((*gateway).undoRevert),
	wire.OpMarkReviewed:   unary((*gateway).markReviewed),
	wire.OpUploadPack:     stream((*gateway).uploadPack),
	wire.OpPlanLanding:    unary((*gateway).planLanding),
	wire.OpLand:           unary((*gateway).land),
	wire.OpFetched:        unary((*gateway).noteFetched),
	wire.OpPlanRace:       unary((*gateway).planRace),
	wire.OpStanding:       unary((*gateway).standing),
	wire.OpDiscardEntry:   unary((*gateway).discardEntry),
	wire.OpInitTickets:    unaryNoContext((*gateway).initTickets),
	wire.OpTickets:        unaryNoContext((*gateway).tickets),
	wire.OpStartTicket:    unaryNoContext((*gateway).tickets),
	wire.OpNewTicket:      unaryNoContext((*gateway).tickets),
	wire.OpFinishTicket:   unaryNoContext((*gateway).tickets),
	wire.OpMoveOffer:      unary((*gateway).moveOffer),
	wire.OpMoveCheck:      unary((*gateway).moveCheck),
	wire.OpMoveReceive:    stream((*gateway).moveReceive),
	wire.OpMoveSend:       stream((*gateway).moveSend),
	wire.OpMoveSettle:     unary((*gateway).moveSettle),
	wire.OpSearch:         stream((*gateway).search),
}

// unary adapts an operation with one reply.
func unary(f func(*gateway, context.Context, wire.Call) (*wire.Reply, error)) handler {
	return func(g *gateway, ctx context.Context, _ *wire.Conn, call wire.Call) (*wire.Reply, error) {
		return f(g, ctx, call)
	}
}

// unaryNoContext adapts one that has nothing to cancel.
func unaryNoContext(f func(*gateway, wire.Call) (*wire.Reply, error)) handler {
	return func(g *gateway, _ context.Context, _ *wire.Conn, call wire.Call) (*wire.Reply, error) {
		return f(g, call)
	}
}

// stream adapts an operation that writes its own frames.
func stream(f func(*gateway, context.Context, *wire.Conn, wire.Call) error) handler {
	return func(g *gateway, ctx context.Context, conn *wire.Conn, call wire.Call) (*wire.Reply, error) {
		return nil, f(g, ctx, conn, call)
	}
}

// streamNoContext adapts one that ends with its connection.
func streamNoContext(f func(*gateway, *wire.Conn, wire.Call) error) handler {
	return func(g *gateway, _ context.Context, conn *wire.Conn, call wire.Call) (*wire.Reply, error) {
		return nil, f(g, conn, call)
	}
}

func (g *gateway) watchSessions(conn *wire.Conn, _ wire.Call) error { return g.publisher.serve(conn) }

func (g *gateway) show(call wire.Call) (*wire.Reply, error) { return g.publisher.show(call.Session) }

func (g *gateway) probe(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	proof, err := g.planner.Prove(ctx, call.Probe.Provider, call.Launch)
	return &wire.Reply{Proof: proof}, err
}

func (g *gateway) providers(call wire.Call) (*wire.Reply, error) {
	return &wire.Reply{Providers: g.planner.Providers(call.Launch)}, nil
}

func (g *gateway) inspect(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	return &wire.Reply{Checks: upkeep.Checks(ctx, &g.planner, g.registry, call.Launch)}, nil
}
