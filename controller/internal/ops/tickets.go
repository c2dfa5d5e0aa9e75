package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// orchestratorTimeout is how long an Intake's launch waits for its Orchestrator to start.
const orchestratorTimeout = 30 * time.Second

// InitTickets gives the site's workspace a folder of tickets, unless it has one, and is then Tickets.
func (s Site) InitTickets(ctx context.Context) (wire.Workspace, []wire.Ticket, error) {
	return s.tickets(ctx, wire.OpInitTickets)
}

// Tickets returns the workspace whose tickets serve the site, and those tickets without their bodies.
func (s Site) Tickets(ctx context.Context) (wire.Workspace, []wire.Ticket, error) {
	return s.tickets(ctx, wire.OpTickets)
}

func (s Site) tickets(ctx context.Context, op wire.Op) (wire.Workspace, []wire.Ticket, error) {
	reply, err := s.call(ctx, wire.Call{Op: op})
	if err != nil {
		return wire.Workspace{}, nil, err
	}
	return reply.Workspaces[0], append([]wire.Ticket{}, reply.Tickets...), nil
}

// Ticket returns one ticket, whole, and its workspace.
func (s Site) Ticket(ctx context.Context, id string) (wire.Workspace, wire.Ticket, error) {
	reply, err := s.call(ctx, wire.Call{Op: wire.OpTickets, Ticket: &wire.Ticket{ID: id}})
	if err != nil {
		return wire.Workspace{}, wire.Ticket{}, s.ticketElsewhere(ctx, id, err)
	}
	return reply.Workspaces[0], reply.Tickets[0], nil
}

// orchestrator returns the workspace's one Orchestrator. It starts one if there
// is none and resumes one that has exited, but never replaces one that is unverifiable.
// If it exists and could not be resumed, both it and the error are returned.
func (s Site) orchestrator(ctx context.Context, home wire.Workspace, provider string, env []string) (*wire.Session, error) {
	// The host returns the existing Orchestrator if there is one, so concurrent calls are safe.
	launch := Launch{Want: wire.Structured, Env: env}
	reply, err := s.client.startSession(ctx, s.Host, wire.Start{Role: wire.Orchestrator, Provider: provider, Cwd: home.Path, Title: "Orchestrator of " + home.DisplayName}, launch)
	if err != nil || reply.Session.Verdict != wire.Exited {
		return reply.Session, err
	}
	resumed, err := s.client.ResumeRun(ctx, *reply.Session, launch)
	if err != nil {
		return reply.Session, err
	}
	return resumed.Session, nil
}

// Intake is a launched Intake session, and the outcome of its handoff.
type Intake struct {
	Session      *wire.Session  `json:"session"`
	Delivery     *wire.Delivery `json:"delivery"`
	Orchestrator *wire.Session  `json:"orchestrator"`
	Handoff      Handoff        `json:"handoff"`
}

// Handoff says whether Intake and Orchestrator are registered as peers.
type Handoff struct {
	OK      bool   `json:"ok"`
	Warning string `json:"warning,omitempty"`
}

// Intake launches an Intake with the user's request, which is start's prompt. It does so also without an Orchestrator.
// If the session runs but did not get the request, both it and an error are returned.
func (s Site) Intake(ctx context.Context, start wire.Start, launch Launch) (*Intake, error) {
	start.Prompt = cmp.Or(start.Prompt, new(wire.Prompt))
	if err := (&wire.Call{Start: &start}).Check(); err != nil {
		return nil, err
	}
	home, _, err := s.Tickets(ctx)
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, orchestratorTimeout)
	defer cancel()
	// The Orchestrator needs the same variables, such as an API key, as the Intake.
	orchestrator, orchestratorErr := s.orchestrator(bounded, home, start.Provider, launch.Env)

	start.Role, start.Cwd, start.Handoff = wire.Intake, home.Path, &wire.Handoff{Workspace: home.DisplayName}
	start.Title, launch.Want = "Intake: "+plain.Brief(start.Prompt.Text, wire.MaxTitle/4), wire.Structured
	if orchestrator != nil {
		start.Handoff.Orchestrator = orchestrator.Name
	}
	reply, err := s.client.startSession(ctx, s.Host, start, launch)
	if err != nil {
		return nil, err
	}
	intake := &Intake{Session: reply.Session, Delivery: reply.Delivery, Orchestrator: orchestrator, Handoff: Handoff{OK: len(reply.Session.Peers) > 0}}
	if !intake.Handoff.OK {
		why := cmp.Or(reply.Warning, "it did not answer when Intake was launched")
		if orchestratorErr != nil {
			why = orchestratorErr.Error()
		}
		intake.Handoff.Warning = "Intake cannot report to an Orchestrator: " + why
	}
	return intake, undelivered(intake.Session, intake.Delivery)
}

// Started is a ticket that has been given Go.
type Started struct {
	Ticket   wire.Ticket     `json:"ticket"`
	Worktree *wire.Workspace `json:"worktree,omitempty"`
	Session  *wire.Session   `json:"session"`
	Delivery *wire.Delivery  `json:"delivery,omitempty"`
	Replayed bool            `json:"replayed,omitempty"`
}

// Go is a person's decision to have a ready ticket implemented: one session, in a new worktree, with the ticket as its prompt.
func (s Site) Go(ctx context.Context, id string, start wire.Start, launch Launch) (*Started, error) {
	home, ticket, err := s.Ticket(ctx, id)
	if err != nil {
		return nil, err
	}
	s.Folder = home.Path
	if launch.ID == "" {
		if launch.ID, err = s.goID(ctx, home, ticket); err != nil {
			return nil, err
		}
	}
	if ticket.Status != wire.TicketReady {
		before, err := s.client.Do(ctx, api.Target{Host: s.Host}, wire.Call{Op: wire.OpOutcome, ID: launch.ID})
		if err == nil && before.Replayed && ticket.Status == wire.TicketStarted && before.Session.Name == ticket.Session {
			return &Started{Ticket: ticket, Worktree: before.Session.Workspace, Session: before.Session, Delivery: before.Delivery, Replayed: true}, nil
		}
		return nil, wire.Errorf(wire.CodeForbidden, "%s is %s, and only a ready ticket can be given Go; to make it so, write `status: ready` in %s", ticket.ID, ticket.Status, ticket.Path)
	}
	start.Provider, start.Title = cmp.Or(start.Provider, ticket.Provider), plain.Brief(ticket.ID+" "+ticket.Title, wire.MaxTitle/4)
	start.Prompt = &wire.Prompt{Text: fmt.Sprintf("Implement ticket %s: %s\n\n%s\n", ticket.ID, ticket.Title, ticket.Body)}
	launch.Want = wire.Structured // A terminal would use up the Go, and take no prompt.
	branch := "ticket/" + slug(ticket.ID)
	if err := s.checkNoAgentOn(ctx, home, branch, launch.ID); err != nil {
		return nil, err
	}
	reply, made, err := s.startIn(ctx, wire.Worktree{Branch: branch, Reuse: true}, start, launch)
	if err != nil {
		return nil, err
	}
	started := &Started{Ticket: ticket, Worktree: &made.Workspace, Session: reply.Session, Delivery: reply.Delivery, Replayed: reply.Replayed}
	if err := undelivered(reply.Session, reply.Delivery); err != nil {
		return started, err
	}
	marked, err := s.call(ctx, wire.Call{Op: wire.OpStartTicket, Ticket: &wire.Ticket{ID: ticket.ID, Branch: branch, Session: reply.Session.Name}})
	if err == nil {
		started.Ticket = marked.Tickets[0]
	}
	return started, err
}

// checkNoAgentOn refuses to put a second agent into the worktree of a ticket's branch. The one that the command id started does not count.
func (s Site) checkNoAgentOn(ctx context.Context, home wire.Workspace, branch, id string) error {
	host, err := s.client.Connect(ctx, s.Host, api.Forever)
	if err != nil {
		return err
	}
	for _, session := range host.Sessions {
		in := session.Workspace
		if in == nil || in.Repo != home.Repo || in.Branch != branch || session.Provider == wire.ProviderTerminal || session.Verdict == wire.Exited {
			continue
		}
		if ours, err := s.client.Do(ctx, api.Target{Host: s.Host}, wire.Call{Op: wire.OpOutcome, ID: id}); err != nil || ours.Replayed {
			return err
		}
		name := plain.Quote(Label(&session))
		return wire.Errorf(wire.CodeSessionLive, "%s is still working on %s; open it with `orca-ctl attach %s`, or end it with `orca-ctl stop %s` first", session.Name, branch, name, name)
	}
	return nil
}

// goID is the same for two people who give Go at once, so that they get one session. A ticket
// that was started and has been made ready again, by an edit or by git, gets a new one.
func (s Site) goID(ctx context.Context, home wire.Workspace, ticket wire.Ticket) (string, error) {
	key := home.ID + ticket.ID + ticket.Body
	first, later := "go-"+digest(key)[:32], "go-"+digest(key + ticket.Updated.String())[:32]
	switch {
	case ticket.Status != wire.TicketReady:
		return first, nil
	case ticket.Session != "":
		return later, nil
	}
	before, err := s.client.Do(ctx, api.Target{Host: s.Host}, wire.Call{Op: wire.OpOutcome, ID: first})
	removed := wire.CodeOf(err) == wire.CodeConflict
	// If the ticket has not changed since that session began, this Go repeats one that was cut off before it marked the ticket.
	if removed || err == nil && before.Replayed && ticket.Updated.After(before.Session.Created) {
		return later, nil
	}
	return first, err
}

// slug makes an id fit for a branch's name.
func slug(id string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(id), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "-")
}
