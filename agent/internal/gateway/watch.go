package gateway

import (
	"maps"

	"orca-ctl.invalid/orca-ctl/wire"
)

// serve sends a snapshot, and then changes until the caller hangs up.
func (p *publisher) serve(conn *wire.Conn) error {
	p.begin.Do(p.watchRecords)
	syncs, done := make(chan uint64), make(chan struct{})
	defer close(done)
	go func() {
		defer close(syncs)
		for request := (wire.Sync{}); conn.Receive(wire.TypeSync, &request) == nil; {
			select {
			case syncs <- request.Token:
			case <-done:
			}
		}
	}()
	if err := p.refreshAll(); err != nil {
		return err
	}
	var sent map[string]*wire.Session
	for next := (wire.Update{Seq: 1, Snapshot: true}); ; {
		changed := p.changed.Next()
		sent = p.changes(sent, &next)
		if next.Snapshot || next.Synced > 0 || len(next.Sessions)+len(next.Removed) > 0 {
			if err := conn.Send(wire.TypeUpdate, next); err != nil {
				return err
			}
			next = wire.Update{Seq: next.Seq + 1}
		}
		select {
		case <-changed:
		case token, open := <-syncs:
			if !open {
				return nil
			}
			p.gateway.sshAgent.repairLinks()
			if err := p.refreshAll(); err != nil {
				return err
			}
			next.Synced = token
		}
	}
}

// changes puts the differences from sent into update, and returns the new value of sent.
func (p *publisher) changes(sent map[string]*wire.Session, update *wire.Update) map[string]*wire.Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, session := range p.sessions {
		if sent[id] != session {
			update.Sessions = append(update.Sessions, *session)
		}
	}
	for id := range sent {
		if p.sessions[id] == nil {
			update.Removed = append(update.Removed, id)
		}
	}
	return maps.Clone(p.sessions)
}
