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
	target, named := split(c.Target), true
	if target.Host == "" {
		session, err := f.search(c, target.Session)
		if call.Op == wire.OpRemove && wire.CodeOf(err) == wire.CodeSessionNotFound {
			session, err = f.removedBefore(c, err)
		}
		if err != nil {
			return err
		}
		target.Host, named = session.Host, false
	}
	// Nothing may start on a host that the name no longer means.
	p, release, err := f.bind(c, target.Host, named, call.Op == wire.OpStart)
	if err != nil {
		return err
	}
	defer release()
	conn, err := p.reach(c, target.Host)
	if err != nil {
		return p.forget(c, target, err)
	}
	var session *wire.Session
	if target.Session != "" {
		if session, err = conn.sessionFor(c, target); err != nil {
			return err
		}
		if session.LastKnown != nil {
			return p.forget(c, target, wire.Errorf(wire.CodeUnverifiable, "%s is unverifiable: %s; drop it with `orca-ctl rm --forget`", session.Name, session.Evidence))
		}
		call.Session, target.Session = session.ID, session.ID
	}
	if call.Op == wire.OpStart || call.Op == wire.OpResume {
		if err := conn.route(c, target.Host, session, call); err != nil {
			return err
		}
	}
	// A client that has given up must not have its command sent behind its back.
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
		f.abandon(p)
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
	preference.NoChat = preference.NoChat || !slices.Contains(conn.understood, wire.CapChat)
	return route.Launch(preference, host, call, resumed, func(asked wire.Call) (wire.Reply, error) {
		if asked.Probe != nil {
			_ = c.Send(api.TypeNotice, api.Notice{Host: host, Step: "starting " + asked.Probe.Provider})
		}
		return conn.ask(c.ctx, asked)
	})
}

// command makes a call that has one reply, and notes a command that gets none.
func (conn *connection) command(ctx context.Context, call wire.Call) (wire.Reply, error) {
	reply, err := conn.ask(ctx, call)
	if err == nil {
		err = checkReply(call, reply)
	}
	if !call.Op.Changes() {
		return reply, err
	}
	crash.At(crash.CallAnswered)
	p := conn.peer
	p.fleet.mu.Lock()
	_, unsettled := p.Unsettled[call.ID]
	p.fleet.mu.Unlock()
	switch {
	case errors.Is(err, errLinkLost):
		p.remember(func() {
			p.Unsettled[call.ID] = api.Unsettled{ID: call.ID, Op: call.Op, Session: call.Session, Time: time.Now().UTC()}
		})
	case unsettled:
		p.remember(func() { delete(p.Unsettled, call.ID) })
	}
	if err == nil && (call.Op == wire.OpStart || call.Op == wire.OpRemove) {
		// The next command may name the session. Only publications change the list, since only they are in order.
		_ = conn.syncUntil(ctx, func() bool {
			_, listed := p.Sessions[reply.Session.ID]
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
	return vetReply(reply)
}

// stream passes on a call's first reply, and then frames in both directions, undecoded.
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
	stop := whileWanted(c.ctx, call, stream)
	err = unanswered(stream.Receive(wire.TypeReply, &reply))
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

// whileWanted closes a stream that nobody waits for, so that a host cannot pile up calls by not answering them.
func whileWanted(ctx context.Context, call wire.Call, stream *wire.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		var grace time.Duration
		if call.Op.Changes() {
			grace = replyGrace
		}
		time.AfterFunc(grace, func() { stream.Close() })
	})
}
