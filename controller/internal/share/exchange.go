package share

import (
	"context"
	"errors"
	"maps"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/capability"
	"orca-ctl.invalid/orca-ctl/controller/internal/route"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/wire"
)

// exchange is one call of a device, and the stream that it came on.
type exchange struct {
	*device
	downstream *wire.Conn
	call       wire.Call
	// ctx closes every stream that is opened to the gateway for this call.
	ctx    context.Context
	cancel context.CancelFunc
}

func (x *exchange) answer() error {
	// The stream counts on the device's own link, and on the gateway's, which all devices share.
	for _, quota := range []*link.Quota{&x.quota, &x.gateway.Quota} {
		release, err := quota.Take(x.call.Op)
		if err != nil {
			return err
		}
		defer release()
	}
	session, err := x.targetSession()
	if err != nil {
		return err
	}
	if x.needsTextView(session) {
		if done, err := x.answerAsText(session); done {
			return err
		}
	}
	if err := x.prepare(session); err != nil {
		return err
	}
	upstream, err := x.open(x.call)
	if err != nil {
		return err
	}
	return x.relay(upstream, func() error { return x.forwardReplies(upstream) })
}

// targetSession looks up the call's session if the answer depends on it, and returns nil otherwise.
func (x *exchange) targetSession() (*wire.Session, error) {
	call := x.call
	id := call.Session
	if call.Op == wire.OpStart && call.Start.Fork != "" {
		id = call.Start.Fork
	}
	if id == "" || call.Op != wire.OpResume && x.understands(wire.CapChat) {
		return nil, nil
	}
	reply, err := x.ask(wire.Call{Op: wire.OpShow, Session: id})
	if call.Op != wire.OpResume && wire.CodeOf(err) == wire.CodeSessionNotFound {
		return nil, nil // A repeated removal must still get its recorded outcome.
	}
	return reply.Session, err
}

// prepare replaces the call's launch with this machine's own environment, settings and routing decision.
func (x *exchange) prepare(session *wire.Session) error {
	call := &x.call
	if x.Scope != Control {
		call.Launch = nil
	}
	if call.Launch == nil && call.Place == nil {
		return nil
	}
	config, err := x.options.Config()
	if err != nil {
		return err
	}
	asked := call.Launch
	call.Launch = config.Launch(hosts.Local)
	call.Launch.Inherit = x.options.Env
	if asked == nil {
		return nil
	}
	call.Launch.Env, call.Launch.Terminal.Term, call.Launch.Terminal.Size = asked.Env, asked.Terminal.Term, asked.Terminal.Size
	if !x.limited() {
		programs := map[string]wire.Program{}
		maps.Copy(programs, asked.Programs)
		maps.Copy(programs, call.Launch.Programs)
		call.Launch.Programs = programs
	}
	if call.Op == wire.OpProviders {
		call.Launch.Cwd = asked.Cwd
	}
	if call.Op != wire.OpStart && call.Op != wire.OpResume {
		return nil
	}
	if call.Op == wire.OpStart {
		session = nil
	}
	// A device may ask for a terminal where this machine would chat, and never the other way round.
	preference := config.Preference(asked.Want)
	preference.Off = preference.Off || asked.Plain
	preference.TerminalView = preference.TerminalView || route.CodeOf(asked.Reason) == route.Default
	preference.NoChat = !x.understands(wire.CapChat)
	return route.Launch(preference, "the paired host", *call, session, x.ask)
}

// open starts a stream to the gateway.
func (x *exchange) open(call wire.Call) (*wire.Conn, error) {
	if needed := call.Missing(x.offered); needed != "" {
		return nil, capability.Missing(build.Version, needed)
	}
	upstream, err := x.gateway.Open()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(x.ctx, func() { upstream.Close() })
	return upstream, upstream.Send(wire.TypeCall, call)
}

func (x *exchange) ask(call wire.Call) (reply wire.Reply, err error) {
	upstream, err := x.open(call)
	if err != nil {
		return reply, err
	}
	defer upstream.Close()
	err = upstream.Receive(wire.TypeReply, &reply)
	return reply, err
}

// relay runs respond, which sends the device its answer, while it checks the device's frames and forwards them to
// upstream, if that is not nil. It returns when either side has ended.
func (x *exchange) relay(upstream *wire.Conn, respond func() error) error {
	readErr := make(chan error, 1)
	go func() {
		defer close(readErr)
		defer x.cancel()
		defer x.recoverPanic()
		readErr <- x.forwardRequests(upstream)
	}()
	err := respond()
	select {
	case refusal := <-readErr:
		if _, coded := errors.AsType[*wire.Error](refusal); coded {
			return refusal
		}
	default:
	}
	return err
}

func (x *exchange) forwardRequests(upstream *wire.Conn) error {
	for buffer := []byte(nil); ; {
		frame, err := x.downstream.ReadInto(buffer)
		if _, coded := errors.AsType[*wire.Error](err); err != nil && !coded {
			// Closing unblocks a write to a device that has gone.
			x.downstream.Close()
		}
		if buffer = link.Reuse(frame); err == nil {
			frame, err = checkFrame(x.call, frame)
		}
		if err != nil {
			return err
		}
		if upstream != nil {
			// Ignore the error: a write fails once upstream has closed, but its last frames may still be unread.
			_ = upstream.Write(frame.Type, frame.Payload)
		}
	}
}

// forwardReplies sends the gateway's frames to the device. Only replies and updates are decoded.
func (x *exchange) forwardReplies(upstream *wire.Conn) error {
	var published uint64
	for buffer := []byte(nil); ; {
		frame, err := upstream.ReadInto(buffer)
		if err != nil {
			return errBroken
		}
		switch buffer = link.Reuse(frame); frame.Type {
		case wire.TypeReply:
			var reply wire.Reply
			if err = frame.Decode(wire.TypeReply, &reply); err == nil {
				err = x.reply(reply)
			}
		case wire.TypeUpdate:
			var update wire.Update
			if err = frame.Decode(wire.TypeUpdate, &update); err == nil && x.filter(&update) {
				published++
				update.Seq = published
				err = x.downstream.Send(wire.TypeUpdate, update)
			}
		default:
			err = x.downstream.Write(frame.Type, frame.Payload)
		}
		if err != nil {
			return err
		}
	}
}

func (x *exchange) reply(reply wire.Reply) error {
	if reply.Session != nil {
		if !x.sees(reply.Session.ID) {
			return errNotShared
		}
		reply.Session = new(x.shown(*reply.Session))
	}
	return x.downstream.Send(wire.TypeReply, reply)
}

// filter leaves in an update what the device may see, and reports whether it is still worth sending.
func (x *exchange) filter(update *wire.Update) bool {
	update.Sessions = slices.DeleteFunc(update.Sessions, func(s wire.Session) bool { return !x.sees(s.ID) })
	update.Removed = slices.DeleteFunc(update.Removed, func(id string) bool { return !x.sees(id) })
	for i, session := range update.Sessions {
		update.Sessions[i] = x.shown(session)
	}
	return update.Snapshot || update.Synced > 0 || len(update.Sessions)+len(update.Removed) > 0
}

// shown is a session as the device sees it.
func (x *exchange) shown(session wire.Session) wire.Session {
	session = x.redact(session)
	if !slices.Contains(x.offered, wire.CapQueue) {
		session.OnLimit = ""
	}
	if x.needsTextView(&session) {
		session.Route, session.Reason = wire.Terminal, string(route.NoChat)+": "+readOnlyNotice
	}
	return session
}
