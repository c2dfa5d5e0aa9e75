package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/ticket"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// handoffTimeout is how long an Intake's launch waits for its Orchestrator.
	handoffTimeout = 2 * time.Second
	// maxTicketSummary is the length of a ticket's line in the inbox.
	maxTicketSummary = 400
)

// ticketHome returns the workspace whose tickets serve the call's place.
func (g *gateway) ticketHome(call wire.Call) (wire.Workspace, ticket.Folder, error) {
	found, err := g.workspaceOf(call)
	if dir, missing := g.folder(call); missing == nil && wire.CodeOf(err) == wire.CodeSelectorNotFound {
		found, err = wire.Workspace{Path: dir}, nil
	}
	if err != nil {
		return found, "", err
	}
	folder, err := ticket.Of(found)
	if err == nil && found.Tickets != found.Path {
		found, err = g.enclosing(found.Tickets)
	}
	return found, folder, err
}

func (g *gateway) initTickets(call wire.Call) (*wire.Reply, error) {
	// A plain folder becomes a workspace by this.
	found, err := g.workspaceOf(call)
	if wire.CodeOf(err) == wire.CodeSelectorNotFound {
		if _, err = g.addRepo(call); err == nil {
			found, err = g.workspaceOf(call)
		}
	}
	if err != nil {
		return nil, err
	}
	if found.Kind == wire.WorkspaceBare {
		return nil, wire.Errorf(wire.CodeUnsupported, "%s is a bare repository, and has no files; run this in one of its worktrees", found.Path)
	}
	if err := ticket.Init(cmp.Or(found.Tickets, found.Path)); err != nil {
		return nil, err
	}
	if err := g.listRepo(found.Repo, ""); err != nil {
		return nil, err
	}
	// The sessions that are in the workspace have tickets from now on.
	if err := g.publisher.refreshAll(); err != nil {
		return nil, err
	}
	return g.tickets(call)
}

// tickets lists the tickets, or gives, makes or changes the one that the call names.
func (g *gateway) tickets(call wire.Call) (*wire.Reply, error) {
	home, folder, err := g.ticketHome(call)
	if err != nil {
		return nil, err
	}
	reply := &wire.Reply{Workspaces: []wire.Workspace{home}, Tickets: make([]wire.Ticket, 1)}
	switch {
	case call.Op == wire.OpStartTicket:
		reply.Tickets[0], err = folder.MarkStarted(call.Ticket.ID, call.Ticket.Branch, call.Ticket.Session)
	case call.Op == wire.OpNewTicket:
		reply.Tickets[0], reply.Replayed, err = folder.Create(call.ID, *call.Ticket)
	case call.Op == wire.OpFinishTicket:
		reply.Tickets[0], reply.Replayed, err = folder.MarkDone(call.ID, call.Ticket.ID)
	case call.Ticket != nil:
		reply.Tickets[0], err = folder.Get(call.Ticket.ID)
	default:
		reply.Tickets, err = folder.List()
	}
	return reply, err
}

// readyTickets returns the inbox items of a workspace's tickets.
func readyTickets(folder ticket.Folder) (items []wire.Item) {
	tickets, _ := folder.List()
	for _, t := range tickets {
		if t.Status != wire.TicketReady || len(t.Mistakes) > 0 {
			continue
		}
		advice := cmp.Or(t.Advice, "none yet")
		if t.Provider != "" {
			advice += " (" + t.Provider + ")"
		}
		summary := t.ID + " " + plain.Brief(t.Title, maxTicketSummary/2) + ". Routing: " + advice
		items = append(items, wire.Item{ID: t.ID, Kind: wire.ItemTicket, Summary: plain.Brief(summary, maxTicketSummary), Time: t.Updated})
	}
	return items
}

// introduce registers a new Intake with its Orchestrator. It gives the peer to
// register in the other direction, or why there is none.
func (g *gateway) introduce(ctx context.Context, intake registry.Folder, handoff *wire.Handoff) (*wire.Peer, error) {
	own, err := intake.Read()
	if err != nil {
		return nil, err
	}
	records, _ := g.registry.Records()
	at := slices.IndexFunc(records, func(r *registry.Record) bool {
		return r.Session.Name == handoff.Orchestrator && r.Orchestrates(own.Session.Workspace)
	})
	if at < 0 {
		return nil, wire.Errorf(wire.CodeSessionNotFound, "the workspace has no Orchestrator")
	}
	orchestrator := records[at].Session
	folder, _ := g.registry.Folder(orchestrator.ID)
	ctx, cancel := context.WithTimeoutCause(ctx, handoffTimeout, holder.ErrFrozen)
	defer cancel()
	call := holder.Call{Call: wire.Call{Op: holder.OpAddPeer, ID: "meet-" + own.Session.ID}, Peer: &wire.Peer{ID: own.Session.ID, Name: own.Session.Name}}
	if _, err := g.ask(ctx, folder, call); err != nil {
		return nil, err
	}
	return &wire.Peer{ID: orchestrator.ID, Name: orchestrator.Name}, nil
}
