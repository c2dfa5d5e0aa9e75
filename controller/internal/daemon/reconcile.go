package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/capability"
	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// snapshotPatience bounds a gateway that keeps its heartbeat and says nothing else.
	snapshotPatience = 30 * time.Second
	// unsettledLife is how long a command that never reached its host is still mentioned.
	unsettledLife = 24 * time.Hour
)

// connection is one link to a peer, and the stream of its publications.
type connection struct {
	peer    *peer
	link    *link.Link
	hello   wire.Hello
	updates *wire.Conn
	// understood is what this controller tells the host that it can show.
	understood []wire.Capability
	// seq is the number of the last update.
	seq       uint64
	published published

	// asked and answered are Sync tokens. The fleet's mutex guards them.
	asked, answered uint64
}

// join greets the gateway, and makes its snapshot the peer's.
func (p *peer) join(ctx context.Context, pipe io.ReadWriteCloser) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, snapshotPatience)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { pipe.Close() })
	l, hello, err := link.Join(pipe, link.Wide)
	if err != nil {
		return nil, lostWhileJoining(err)
	}
	p.fleet.mu.Lock()
	c := &connection{peer: p, link: l, hello: hello, understood: p.understood}
	p.fleet.mu.Unlock()
	var snapshot wire.Update
	if c.updates, err = c.open(wire.Call{Op: wire.OpWatch}); err == nil {
		err = c.published.receive(c, &snapshot)
	}
	if err == nil && !snapshot.Snapshot {
		err = errors.New("it began with no snapshot")
	}
	if !keep() && err == nil {
		err = ctx.Err()
	}
	if err != nil {
		l.Close()
		return nil, lostWhileJoining(err)
	}
	var unsettled []api.Unsettled
	p.remember(func() {
		c.apply(snapshot)
		p.boundStrays()
		p.conn, p.dialling, p.failure, p.restarts = c, nil, nil, 0
		p.fleet.adopt(p)
		unsettled = slices.Collect(maps.Values(p.Unsettled))
	})
	p.fleet.tasks.Go(func() { c.settle(unsettled) })
	return c, nil
}

func lostWhileJoining(err error) error {
	if _, refused := errors.AsType[*wire.Error](err); refused {
		return err
	}
	return wire.Errorf(wire.CodeHostUnreachable, "the agent on the host did not answer (%v); try again", err)
}

// replace makes way for a snapshot. Only the registry that listed a session can show it to be gone.
func (p *peer) replace(registry string) {
	for id, session := range p.Sessions {
		if p.Registry != registry && session.Verdict != wire.Exited {
			p.Strays[id] = stray{Session: session, Registry: p.Registry, Time: p.Time}
		}
	}
	maps.DeleteFunc(p.Strays, func(_ string, s stray) bool { return s.Registry == registry })
	clear(p.Sessions)
	p.Registry = registry
}

func (c *connection) apply(update wire.Update) {
	p := c.peer
	for i, session := range update.Sessions {
		// A host that has lost a running session's files knows only its id and process.
		known := cmp.Or(p.Sessions[session.ID].Name, p.Strays[session.ID].Session.Name)
		if session.Name == session.ID && session.PID != 0 && known != "" {
			update.Sessions[i].Name, update.Sessions[i].Tab.Title = known, known
		}
	}
	if c.seq = update.Seq; update.Snapshot {
		p.replace(c.hello.Registry)
	}
	for _, session := range update.Sessions {
		p.Sessions[session.ID] = session
		delete(p.Strays, session.ID)
	}
	for _, id := range update.Removed {
		delete(p.Sessions, id)
	}
	p.Time, c.answered = time.Now(), max(c.answered, update.Synced)
}

// reconcile applies the host's publications until the link ends, and says why it did. The next link begins with a snapshot.
func (c *connection) reconcile() error {
	defer c.link.Close()
	defer context.AfterFunc(c.peer.ctx, c.link.Close)()
	for {
		var update wire.Update
		if err := c.published.receive(c, &update); err != nil {
			if _, said := errors.AsType[*wire.Error](err); !said {
				err = c.link.Err()
			}
			return wire.Errorf(wire.CodeHostUnreachable, "the link was lost: %v", err)
		}
		switch {
		case update.Seq <= c.seq:
			// What comes late must not undo what came after it.
		case update.Seq > c.seq+1 && !update.Snapshot:
			return wire.Errorf(wire.CodeHostUnreachable, "changes %d to %d of the host's sessions were missed", c.seq+1, update.Seq-1)
		case len(update.Sessions)+len(update.Removed) == 0 && !update.Snapshot:
			c.peer.update(func() { c.apply(update) })
		default:
			c.peer.remember(func() { c.apply(update) })
		}
	}
}

// heard is the last moment at which the host is known to have had nothing more to say.
func (c *connection) heard() time.Time {
	if last := c.link.Heard(); last.After(c.peer.Time) {
		return last
	}
	return c.peer.Time
}

func (c *connection) lost() bool {
	select {
	case <-c.link.Done():
		return true
	default:
		return false
	}
}

// sync has the host look at its processes now, and returns once the answer is applied.
func (c *connection) sync(ctx context.Context) error {
	return c.syncUntil(ctx, func() bool { return false })
}

// syncUntil is sync, which ends early once known holds. That is called under the fleet's mutex.
func (c *connection) syncUntil(ctx context.Context, known func() bool) error {
	f := c.peer.fleet
	f.mu.Lock()
	if known() {
		f.mu.Unlock()
		return nil
	}
	c.asked++
	token := c.asked
	f.mu.Unlock()
	// A silent link can block a write until it is given up.
	f.tasks.Go(func() { _ = c.updates.Send(wire.TypeSync, wire.Sync{Token: token}) })
	for {
		changed := f.changed.Next()
		f.mu.Lock()
		answered := c.answered >= token || known()
		f.mu.Unlock()
		if answered {
			return nil
		}
		select {
		case <-changed:
		case <-c.link.Done():
			return errLinkLost
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// settle asks the host what became of the commands that got no reply. None is ever sent again from here.
func (c *connection) settle(commands []api.Unsettled) {
	p := c.peer
	for _, command := range commands {
		reply, err := c.ask(p.ctx, wire.Call{Op: wire.OpOutcome, Session: command.Session, ID: command.ID})
		if errors.Is(err, errLinkLost) {
			return
		}
		p.remember(func() {
			if _, still := p.Unsettled[command.ID]; !still {
				return
			}
			command.Absent = err == nil && !reply.Replayed
			p.Unsettled[command.ID] = command
			if reply.Replayed || wire.CodeOf(err) == wire.CodeSessionNotFound || time.Since(command.Time) > unsettledLife {
				delete(p.Unsettled, command.ID)
			}
		})
	}
}

// open starts a stream with a call.
func (c *connection) open(call wire.Call) (*wire.Conn, error) {
	if call.Op.Capability() == "" {
		return nil, wire.Errorf(wire.CodeUnsupported, "the running controller does not know the operation %q; upgrade orca-ctl", call.Op)
	}
	if needed := call.Missing(c.hello.Capabilities); needed != "" {
		return nil, capability.Missing(c.hello.Build, needed)
	}
	call.Caller.Capabilities = c.understood
	stream, err := c.link.Open()
	if err != nil {
		return nil, unanswered(err)
	}
	if err := stream.Send(wire.TypeCall, call); err != nil {
		stream.Close()
		return nil, unanswered(err)
	}
	return stream, nil
}

// ask makes a call that has one reply.
func (c *connection) ask(ctx context.Context, call wire.Call) (reply wire.Reply, err error) {
	stream, err := c.open(call)
	if err != nil {
		return reply, err
	}
	defer stream.Close()
	defer whileWanted(ctx, call, stream)()
	err = stream.Receive(wire.TypeReply, &reply)
	return reply, unanswered(err)
}

// unanswered tells a host's refusal from a stream that broke.
func unanswered(err error) error {
	if _, refused := errors.AsType[*wire.Error](err); err == nil || refused {
		return err
	}
	return errLinkLost
}
