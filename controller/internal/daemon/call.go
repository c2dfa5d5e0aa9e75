package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/route"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/wire"
)

// call passes a client's call to the one host that it is for.
func (f *fleet) call(c *caller) error {
	call := *c.Call
	target, err := f.parse(c)
	if err != nil {
		return err
	}
	named := target.Host != ""
	if !named {
		session, err := f.search(c, target.Session)
		if mayBeRepeatedRemoval(c, target, session, err) {
			if gone := f.removedBefore(c); gone != nil {
				session, err = gone, nil
			}
		}
		if err != nil {
			return err
		}
		if target.Host = session.Host; namedByBranch(session, target.Session) {
			target.Session = session.ID
		}
	}
	// A start resolves the name again, so that it never runs on a host that the name used to point to.
	r, release, err := f.bind(c, target.Host, named, call.Op == wire.OpStart)
	if err != nil {
		return err
	}
	defer release()
	conn, err := r.awaitLink(c, target.Host)
	if err != nil {
		return r.forget(c, target, err)
	}
	var session *wire.Session
	if target.Session != "" {
		if session, err = conn.sessionFor(c, target); err != nil {
			return err
		}
		if session.LastKnown != nil {
			return r.forget(c, target, wire.Errorf(wire.CodeUnverifiable, "%s is unverifiable: %s; drop it with `orca-ctl rm --forget`", session.Name, session.Evidence))
		}
		call.Session, target.Session = session.ID, session.ID
	}
	if call.Op == wire.OpStart || call.Op == wire.OpResume {
		if err := conn.route(c, target.Host, session, call); err != nil {
			return err
		}
	}
	// Do not send the command if the client has already given up.
	if err := errors.Join(c.ctx.Err(), c.Send(api.TypeNotice, api.Notice{Bound: &target})); err != nil {
		return err
	}
	if call.Op.Streams() {
		return conn.stream(c, target.Host, call)
	}
	crash.At(crash.CallBound)
	reply, err := conn.command(c.ctx, call)
	if err != nil {
		return err
	}
	if call.Op == wire.OpUninstall {
		f.abandon(r)
	}
	return c.reply(target.Host, reply)
}

func (c *caller) reply(host string, reply wire.Reply) error {
	if reply.Session != nil {
		reply.Session.Host = host
	}
	return c.Send(wire.TypeReply, reply)
}

// route puts the routing decision into a start or resume.
func (conn *connection) route(c *caller, host string, resumed *wire.Session, call wire.Call) error {
	if conn.hello.Warning != "" {
		_ = c.Send(api.TypeNotice, api.Notice{Warning: host + ": " + conn.hello.Warning})
	}
	preference := c.Preference
	preference.NoChat = preference.NoChat || !slices.Contains(conn.capabilities, wire.CapChat)
	return route.Launch(preference, host, call, resumed, func(asked wire.Call) (wire.Reply, error) {
		if asked.Probe != nil {
			_ = c.Send(api.TypeNotice, api.Notice{Host: host, Step: "starting " + asked.Probe.Provider})
		}
		return conn.ask(c.ctx, asked)
	})
}

// command makes a call that has one reply. If the link is lost before the reply, it records the command as unsettled.
func (conn *connection) command(ctx context.Context, call wire.Call) (wire.Reply, error) {
	reply, err := conn.ask(ctx, call)
	if err == nil {
		err = checkReply(call, reply)
	}
	if !call.Op.Changes() {
		return reply, err
	}
	crash.At(crash.CallAnswered)
	r := conn.remote
	r.fleet.mu.Lock()
	_, unsettled := r.Unsettled[call.ID]
	r.fleet.mu.Unlock()
	switch {
	case errors.Is(err, errLinkLost) && call.Move == nil: // The session itself shows a move that is open.
		r.updateAndSave(func() {
			r.Unsettled[call.ID] = api.Unsettled{ID: call.ID, Op: call.Op, Session: call.Session, Time: time.Now().UTC()}
		})
	case unsettled:
		r.updateAndSave(func() { delete(r.Unsettled, call.ID) })
	}
	if err == nil && (call.Op == wire.OpStart || call.Op == wire.OpRemove) {
		// The next command may name this session, so wait for the list to show the change. The reply cannot update the
		// list itself, because only the watch stream is ordered.
		_ = conn.syncUntil(ctx, func() bool {
			_, listed := r.Sessions[reply.Session.ID]
			return listed == (call.Op == wire.OpStart)
		})
	}
	return reply, err
}

// checkReply refuses a reply that is incomplete or unsafe to pass on.
func checkReply(call wire.Call, reply wire.Reply) error {
	if err := call.CheckReply(&reply); err != nil {
		return err
	}
	return sanitizeReply(reply)
}

// stream forwards a call's first reply, and then copies frames in both directions without decoding them.
func (conn *connection) stream(c *caller, host string, call wire.Call) error {
	release, err := conn.link.Quota.Take(call.Op)
	if err != nil {
		return err
	}
	defer release()
	stream, err := conn.open(call)
	if err != nil {
		return err
	}
	defer stream.Close()
	var reply wire.Reply
	stop := closeOnCancel(c.ctx, call, stream)
	err = linkError(stream.Receive(wire.TypeReply, &reply))
	if stop(); err != nil {
		return err
	}
	if err := checkReply(call, reply); err != nil {
		return err
	}
	if err := c.reply(host, reply); err != nil {
		return err
	}
	link.Splice(c, stream)
	return nil
}

// closeOnCancel closes the stream when ctx ends, so that calls cannot pile up on a host that does not answer them.
func closeOnCancel(ctx context.Context, call wire.Call, stream *wire.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		var grace time.Duration
		if call.Op.Changes() {
			grace = replyGrace
		}
		time.AfterFunc(grace, func() { stream.Close() })
	})
}
