package ops

import (
	"cmp"
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// NewTicket is a ticket that a person writes without an Intake.
type NewTicket struct {
	// ID is the command's, and is made up if it is empty.
	ID          string
	Title, Body string
	// Ready makes it ready for Go, and not a draft.
	Ready bool
}

// ChangedTicket is a ticket after a command.
type ChangedTicket struct {
	Ticket wire.Ticket `json:"ticket"`
	// Replayed says that the command's id had taken effect before.
	Replayed bool `json:"replayed,omitempty"`
}

// NewTicket writes a ticket with the next free id.
func (s Site) NewTicket(ctx context.Context, request NewTicket) (*ChangedTicket, error) {
	ticket := &wire.Ticket{Title: request.Title, Body: request.Body, Status: wire.TicketDraft}
	if request.Ready {
		ticket.Status = wire.TicketReady
	}
	id := cmp.Or(request.ID, client.NewID())
	reply, err := s.call(ctx, wire.Call{Op: wire.OpNewTicket, ID: id, Ticket: ticket})
	if wire.CodeOf(err) == wire.CodeHostUnreachable {
		err = wire.Errorf(wire.CodeOutcomeUnknown, "the ticket may or may not have been made (%v); repeating the command with --id %s is safe", err, plain.Quote(id))
	}
	return changedTicket(reply, err)
}

// FinishTicket marks a ticket as done. Its session and worktree stay as they are.
// With a command id, a repeat leaves alone a ticket that has been opened again.
func (s Site) FinishTicket(ctx context.Context, commandID, ticket string) (*ChangedTicket, error) {
	reply, err := s.call(ctx, wire.Call{Op: wire.OpFinishTicket, ID: commandID, Ticket: &wire.Ticket{ID: ticket}})
	return changedTicket(reply, s.ticketElsewhere(ctx, ticket, err))
}

func changedTicket(reply wire.Reply, err error) (*ChangedTicket, error) {
	if err != nil {
		return nil, err
	}
	return &ChangedTicket{Ticket: reply.Tickets[0], Replayed: reply.Replayed}, nil
}
