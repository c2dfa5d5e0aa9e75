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
	// snapshotTimeout bounds the wait for a gateway that sends heartbeats but no snapshot.
	snapshotTimeout = 30 * time.Second
	// unsettledTTL is how long a command that never reached its host is still listed.
	unsettledTTL = 24 * time.Hour
)

// connection is one link to a remote, with the stream of its session updates.
type connection struct {
	remote  *remote
	link    *link.Link
	hello   wire.Hello
	updates *wire.Conn
	// capabilities is what this controller tells the host that it supports.
	capabilities []wire.Capability
	// seq is the number of the last update.
	seq       uint64
	published published

	// asked and answered are Sync tokens. The fleet's mutex guards them.
	asked, answered uint64
}

// join does the handshake with the gateway, and replaces the cached sessions with its snapshot.
func (r *remote) join(ctx context.Context, pipe io.ReadWriteCloser) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { pipe.Close() })
	l, hello, err := link.Join(pipe, link.Wide)
	if err != nil {
		return nil, handshakeError(err)
	}
	r.fleet.mu.Lock()
	c := &connection{remote: r, link: l, hello: hello, capabilities: r.capabilities}
	r.fleet.mu.Unlock()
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
		return nil, handshakeError(err)
	}
	var unsettled []api.Unsettled
	r.updateAndSave(func() {
		c.apply(snapshot)
		r.trimOrphans()
		r.conn, r.dialling, r.failure, r.restarts = c, nil, nil, 0
		r.fleet.registerNames(r)
		unsettled = slices.Collect(maps.Values(r.Unsettled))
	})
	r.fleet.tasks.Go(func() { c.checkOutcomes(unsettled) })
	return c, nil
}

func handshakeError(err error) error {
	if _, refused := errors.AsType[*wire.Error](err); refused {
		return err
	}
	return wire.Errorf(wire.CodeHostUnreachable, "the agent on the host did not answer (%v); try again", err)
}

// resetSessions clears the cached sessions before a snapshot. Only the registry that listed a session can prove it
// gone, so the sessions of any other that have not exited become orphans.
func (r *remote) resetSessions(registry string) {
	for id, session := range r.Sessions {
		if r.Registry != registry && session.Verdict != wire.Exited {
			r.Orphans[id] = orphan{Session: session, Registry: r.Registry, Time: r.Time}
		}
	}
	maps.DeleteFunc(r.Orphans, func(_ string, s orphan) bool { return s.Registry == registry })
	clear(r.Sessions)
	r.Registry = registry
}

func (c *connection) apply(update wire.Update) {
	r := c.remote
	for i, session := range update.Sessions {
		// A host that has lost a running session's files knows only its id and process.
		known := cmp.Or(r.Sessions[session.ID].Name, r.Orphans[session.ID].Session.Name)
		if session.Name == session.ID && session.PID != 0 && known != "" {
			update.Sessions[i].Name, update.Sessions[i].Tab.Title = known, known
		}
	}
	if c.seq = update.Seq; update.Snapshot {
		r.resetSessions(c.hello.Registry)
	}
	for _, session := range update.Sessions {
		r.Sessions[session.ID] = session
		delete(r.Orphans, session.ID)
	}
	for _, id := range update.Removed {
		delete(r.Sessions, id)
	}
	r.Time, c.answered = time.Now(), max(c.answered, update.Synced)
}

// reconcile applies the host's updates until the link ends, and returns the reason. The next link begins with a
// snapshot.
func (c *connection) reconcile() error {
	defer c.link.Close()
	defer context.AfterFunc(c.remote.ctx, c.link.Close)()
	for {
		var update wire.Update
		if err := c.published.receive(c, &update); err != nil {
			if _, coded := errors.AsType[*wire.Error](err); !coded {
				err = c.link.Err()
			}
			return wire.Errorf(wire.CodeHostUnreachable, "the link was lost: %v", err)
		}
		switch {
		case update.Seq <= c.seq:
			// An old update must not overwrite a newer one.
		case update.Seq > c.seq+1 && !update.Snapshot:
			return wire.Errorf(wire.CodeHostUnreachable, "changes %d to %d of the host's sessions were missed", c.seq+1, update.Seq-1)
		case len(update.Sessions)+len(update.Removed) == 0 && !update.Snapshot:
			c.remote.update(func() { c.apply(update) })
		default:
			c.remote.updateAndSave(func() { c.apply(update) })
		}
	}
}

// lastContact is the latest time at which the cached sessions are known to have been current.
func (c *connection) lastContact() time.Time {
	if last := c.link.LastHeard(); last.After(c.remote.Time) {
		return last
	}
	return c.remote.Time
}

func (c *connection) lost() bool {
	select {
	case <-c.link.Done():
		return true
	default:
		return false
	}
}

// sync makes the host check its processes now, and returns once the resulting update is applied.
func (c *connection) sync(ctx context.Context) error {
	return c.syncUntil(ctx, func() bool { return false })
}

// syncUntil is like sync, but returns early once known reports true. known is called under the fleet's mutex.
func (c *connection) syncUntil(ctx context.Context, known func() bool) error {
	f := c.remote.fleet
	f.mu.Lock()
	if known() {
		f.mu.Unlock()
		return nil
	}
	c.asked++
	token := c.asked
	f.mu.Unlock()
	// On a dead link the write can block until the link times out.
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

// checkOutcomes asks the host what became of the commands that got no reply. It never sends one again.
func (c *connection) checkOutcomes(commands []api.Unsettled) {
	r := c.remote
	for _, command := range commands {
		reply, err := c.ask(r.ctx, wire.Call{Op: wire.OpOutcome, Session: command.Session, ID: command.ID})
		if errors.Is(err, errLinkLost) {
			return
		}
		r.updateAndSave(func() {
			if _, still := r.Unsettled[command.ID]; !still {
				return
			}
			command.Absent = err == nil && !reply.Replayed
			r.Unsettled[command.ID] = command
			if reply.Replayed || wire.CodeOf(err) == wire.CodeSessionNotFound || time.Since(command.Time) > unsettledTTL {
				delete(r.Unsettled, command.ID)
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
	call.Caller.Capabilities = c.capabilities
	stream, err := c.link.Open()
	if err != nil {
		return nil, linkError(err)
	}
	if err := stream.Send(wire.TypeCall, call); err != nil {
		stream.Close()
		return nil, linkError(err)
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
	defer closeOnCancel(ctx, call, stream)()
	err = stream.Receive(wire.TypeReply, &reply)
	return reply, linkError(err)
}

// linkError returns a host's refusal unchanged, and errLinkLost for any other error.
func linkError(err error) error {
	if _, refused := errors.AsType[*wire.Error](err); err == nil || refused {
		return err
	}
	return errLinkLost
}
