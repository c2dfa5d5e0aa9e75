package holder

import (
	"context"

	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/wire"
)

// commandHandler serves a command: an operation that takes effect once for each id. It has apply or ask.
type commandHandler struct {
	// apply makes the command take effect. It runs in the loop.
	apply func(*holder, Call) error
	// ask is apply for a command that the provider may refuse. The channel closes once that has answered.
	ask func(*holder, Call) (chan struct{}, error)
	// await, if set, waits outside the loop for what the caller expects to hear of.
	await func(*holder, context.Context, admission) error
	// reply, if set, adds to the reply of a command that has succeeded, now or before.
	reply func(*holder, *wire.Reply) error
}

var commands = map[wire.Op]commandHandler{
	wire.OpStart:      {apply: (*holder).launch, await: (*holder).awaitReady},
	wire.OpResume:     {apply: (*holder).launch, await: (*holder).awaitReady},
	wire.OpStop:       {apply: (*holder).stopCommand, await: (*holder).awaitStopped},
	wire.OpPrompt:     {apply: (*holder).send},
	wire.OpResend:     {apply: (*holder).resend},
	wire.OpWithdraw:   {apply: (*holder).withdraw},
	wire.OpEditPrompt: {apply: (*holder).editPrompt},
	wire.OpMovePrompt: {apply: (*holder).movePrompt},
	wire.OpHold:       {apply: (*holder).holdQueue},
	wire.OpRelease:    {apply: (*holder).releaseQueue},
	wire.OpRetry:      {apply: (*holder).retry},
	wire.OpAnswer:     {apply: (*holder).answer},
	wire.OpSet:        {ask: (*holder).set},
	wire.OpStopTask:   {ask: (*holder).stopTask},
	wire.OpInterrupt:  {apply: (*holder).interrupt},
	wire.OpType:       {apply: (*holder).typeKeys},
	wire.OpTab:        {apply: (*holder).editTab},
	wire.OpRewind:     {apply: (*holder).beginRewind, await: (*holder).awaitRewound},
	OpAddPeer:         {apply: (*holder).registerPeer},
	opSent:            {apply: (*holder).recordSent},

	wire.OpAddComment:    {apply: (*holder).addComment, reply: (*holder).listComments},
	wire.OpEditComment:   {apply: (*holder).editComment, reply: (*holder).listComments},
	wire.OpDeleteComment: {apply: (*holder).deleteComment, reply: (*holder).listComments},
	wire.OpSendComments:  {apply: (*holder).sendComments},
}

// handlers has the operations that are not admitted by id. Each gives the call's last reply; a stream sends its first itself.
var handlers = map[wire.Op]func(*holder, context.Context, *wire.Conn, Call) (wire.Reply, error){
	wire.OpRead: func(h *holder, _ context.Context, conn *wire.Conn, call Call) (wire.Reply, error) {
		if err := h.read(conn, *call.Read, call.Caller); err != nil || !call.Read.Follow {
			return wire.Reply{}, err
		}
		return wire.Reply{Session: h.session()}, nil // It tells a follower whether the session has moved.
	},
	wire.OpAttach: func(h *holder, ctx context.Context, conn *wire.Conn, call Call) (wire.Reply, error) {
		return h.attach(ctx, conn, *call.Attach)
	},
	wire.OpTurns: (*holder).listTurns,
	wire.OpScreen: func(h *holder, _ context.Context, _ *wire.Conn, _ Call) (wire.Reply, error) {
		return wire.Reply{Session: h.session(), Lines: h.terminal.Screen()}, nil
	},
	wire.OpOutcome: func(h *holder, _ context.Context, _ *wire.Conn, call Call) (wire.Reply, error) {
		return h.committedOutcome(call.ID)
	},
	wire.OpComments: func(h *holder, _ context.Context, _ *wire.Conn, _ Call) (reply wire.Reply, err error) {
		reply.Session = h.session()
		err = h.listComments(&reply)
		return reply, err
	},
	// A removal's id is kept by the registry, since the journal goes.
	wire.OpRemove: func(h *holder, _ context.Context, _ *wire.Conn, call Call) (wire.Reply, error) {
		return wire.Reply{Session: h.session()}, h.do(func() error { return h.remove(call) })
	},
	OpGivenEnv:     (*holder).givenEnv,
	wire.OpMoveOut: (*holder).moveOut,
	wire.OpMoveEnd: func(h *holder, _ context.Context, _ *wire.Conn, call Call) (wire.Reply, error) {
		err := h.do(func() error { return h.endMove(call.Move) })
		return wire.Reply{Session: h.session()}, err
	},
	OpExport: func(h *holder, _ context.Context, _ *wire.Conn, _ Call) (reply wire.Reply, err error) {
		err = h.do(func() (err error) { reply.Lines, err = h.export(); return err })
		return reply, err
	},
	opPause:     (*holder).pause,
	OpArrive:    (*holder).arrive,
	OpBranch:    (*holder).branchForFork,
	OpAwaitExit: func(*holder, context.Context, *wire.Conn, Call) (wire.Reply, error) { return wire.Reply{}, nil },
	opLoggedIn: func(h *holder, _ context.Context, _ *wire.Conn, _ Call) (wire.Reply, error) {
		return wire.Reply{}, h.do(func() error { h.loggedIn(); return nil })
	},
	OpReport: func(h *holder, _ context.Context, _ *wire.Conn, call Call) (reply wire.Reply, err error) {
		err = h.do(func() error { reply.Lines = h.report(*call.Report); return nil })
		return reply, err
	},
}

// Serves reports whether op is one of the wire's operations that a holder of this build serves.
func Serves(op wire.Op) bool {
	_, isCommand := commands[op]
	return op.Capability() != "" && (isCommand || handlers[op] != nil)
}

func unsupported(op wire.Op) error {
	return wire.Errorf(wire.CodeUnsupported, "this session's holder (%s) cannot %s; stop and resume the session to renew it", build.Version, op)
}
