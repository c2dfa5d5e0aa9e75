package holder

import (
	"context"
	"errors"
	"runtime"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Operations that only programs on the host ask of a holder. A gateway of any
// later build may meet this holder, so they are as fixed as the wire's.
const (
	// OpAwaitExit returns once the end of a process that has gone is written down.
	OpAwaitExit wire.Op = "settle"
	// OpReport carries a Report. That of a prompt gives, as Lines, what the model is to be told with it.
	OpReport wire.Op = "report"
	// OpAddPeer registers Peer.
	OpAddPeer wire.Op = "meet"
	// OpExport gives, as Lines, the conversations that a move must carry. A fenced session's holder also writes its Departure.
	OpExport wire.Op = "export"
	// OpArrive has a session that moves here stay, if it can.
	OpArrive wire.Op = "arrive"
	// OpBranch copies the conversation up to the end of the turn Position, and gives the copy as the one Conversation.
	OpBranch wire.Op = "branch"
	// opPause is answered at once, and has prompts wait for as long as its connection is open.
	opPause wire.Op = "pause"
	// opLoggedIn says that the login of the session's provider has succeeded.
	opLoggedIn wire.Op = "logged_in"
	// opSent journals the Prompt that this session has sent to Peer.
	opSent wire.Op = "sent"
)

// helloTimeout is how long a holder may take to greet before it counts as frozen.
const helloTimeout = 5 * time.Second

// leaveTimeout bounds the wait for a holder without a process to exit, which another caller may keep it from.
const leaveTimeout = 3 * time.Second

// ErrFrozen says that a holder exists and does not answer. It was sent nothing.
var ErrFrozen = wire.Remedy{Action: wire.ActionStop}.Errorf(wire.CodeUnverifiable, "the session's holder does not answer; try again")

// Call is a wire.Call with what a gateway adds to it.
type Call struct {
	wire.Call
	// Plan comes with a start or resume.
	Plan   *launch.Plan         `json:"plan,omitempty"`
	Report *provider.HookReport `json:"report,omitempty"`
	// Peer is the sender of a prompt, or the peer that a start registers.
	Peer *wire.Peer `json:"peer,omitempty"`
	// Quoted is a new comment with the lines that the gateway has read for it.
	Quoted *wire.Comment `json:"quoted,omitempty"`
	// GitEnv comes with a rewind. It holds no secrets, and is stored.
	GitEnv []string `json:"gitEnv,omitempty"`
	// Discard makes a removal free the start's id, if the session never ran.
	Discard bool `json:"discard,omitempty"`
}

// Check is wire.Call.Check, for the host's own operations too.
func (c *Call) Check() error {
	switch {
	case c.Op == OpReport && c.Report == nil, c.Op == OpAddPeer && c.Peer == nil, c.Op == opSent && (c.Peer == nil || c.Prompt == nil):
		return wire.Errorf(wire.CodeUsage, "the %s call lacks its payload", c.Op)
	}
	return c.Call.Check()
}

// Reach connects to a session's holder, which may be of an older build, if
// that can serve the call. If there is none, it starts one from the program agent.
func Reach(ctx context.Context, agent string, folder registry.Folder, call wire.Call) (*wire.Conn, error) {
	record, err := folder.Read()
	// Behind a damaged record, a holder that runs has its own copy, and a new one offers the history.
	if err != nil && wire.CodeOf(err) != wire.CodeJournalDamaged {
		return nil, err
	}
	if err == nil && folder.Foreign(record) {
		return nil, unverifiable(folder.Judge(record))
	}
	conn, hello, err := greet(ctx, agent, folder, call)
	// Another build's holder stays a moment after its last call. It must not get the next run, or refuse what ours could do.
	if err == nil && hello.Build != build.Version && (hello.Error != nil || call.Op == wire.OpResume) && record != nil && folder.Judge(record).Verdict == wire.Exited {
		conn.Close()
		leaving, cancel := context.WithTimeout(ctx, leaveTimeout)
		defer cancel()
		_ = folder.Holder().AwaitVacant(leaving)
		conn, hello, err = greet(ctx, agent, folder, call)
	}
	if err == nil && hello.Error != nil {
		conn.Close()
		return nil, hello.Error
	}
	return conn, err
}

// greet connects to a holder. The greeting has an error if that holder cannot serve the call.
func greet(ctx context.Context, agent string, folder registry.Folder, call wire.Call) (_ *wire.Conn, hello wire.Hello, _ error) {
	timeout := helloTimeout
	if runtime.GOOS == "windows" {
		timeout *= 4 // A virus scanner may look at a new holder's program first.
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ErrFrozen)
	defer cancel()
	conn, err := folder.Holder().Reach(ctx, []string{agent, "hold", string(folder)}, &hello)
	if err != nil {
		if _, removed := folder.Read(); removed != nil {
			err = removed
		}
		return nil, hello, registry.StorageError(err)
	}
	if needed := call.Missing(hello.Capabilities); hello.Error == nil && needed != "" {
		hello.Error = wire.ErrorOf(wire.Errorf(wire.CodeUnsupported, "this session's holder (%s) lacks the capability %q; stop and resume the session to renew it", hello.Build, needed))
	}
	return conn, hello, nil
}

// ErrDied says that a holder ended after it was sent a call, and before it answered.
var ErrDied = errors.New("the holder ended before it answered")

// Ask makes a call that has one reply.
func Ask(ctx context.Context, agent string, folder registry.Folder, call Call) (*wire.Reply, error) {
	held, err := Reach(ctx, agent, folder, call.Call)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	defer context.AfterFunc(ctx, func() { held.Close() })()
	reply := new(wire.Reply)
	if err = held.Send(wire.TypeCall, call); err == nil {
		err = held.Receive(wire.TypeReply, reply)
	}
	if _, refused := errors.AsType[*wire.Error](err); err != nil && !refused {
		return nil, ErrDied
	}
	return reply, err
}

func unverifiable(session wire.Session) error {
	return wire.Remedy{Action: wire.ActionForget, Session: session.Name}.Errorf(wire.CodeUnverifiable, "%s is unverifiable: %s; reach it where it runs", session.Name, session.Evidence)
}
