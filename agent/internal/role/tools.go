package role

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/ticket"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	toolList   = "list_tickets"
	toolRead   = "read_ticket"
	toolWrite  = "write_ticket"
	toolReport = "report_ready"
	toolAdvise = "advise_routing"
)

// Messenger is how a session's tools reach holders.
type Messenger interface {
	// Session gives the session that the tools belong to, as it now stands.
	Session() (wire.Session, error)
	// Send gives a peer a message at most once for an id, and journals it on both sides.
	Send(to wire.Peer, id, text string) (replayed bool, err error)
}

// arguments has the parameters of every tool.
type arguments struct {
	Ticket   string `json:"ticket"`
	Title    string `json:"title"`
	Body     string `json:"body"`
	Summary  string `json:"summary"`
	Advice   string `json:"advice"`
	Provider string `json:"provider"`
}

// toolContext is what a tool works with.
type toolContext struct {
	messenger Messenger
	session   wire.Session
	tickets   ticket.Folder
}

type parameter struct {
	name, description string
	optional          bool
}

type tool struct {
	name, description string
	// role is the only role that has the tool, or empty if both do.
	role       wire.Role
	parameters []parameter
	run        func(toolContext, arguments) (string, error)
}

func tools(role wire.Role) (own []tool) {
	id := parameter{name: "ticket", description: "The ticket's id, such as T-1."}
	for _, t := range []tool{
		{name: toolList, description: "List the workspace's tickets.", run: list},
		{name: toolRead, description: "Read one ticket.", parameters: []parameter{id}, run: read},
		{name: toolWrite, role: wire.Intake, description: "Write a ticket as a draft.", run: write, parameters: []parameter{
			{name: "title", description: "One line."},
			{name: "body", description: "Markdown: what is wanted, why, and how to tell that it is done."},
			{name: "ticket", description: "The id of a ticket to rewrite. Leave it out for a new one.", optional: true},
		}},
		{name: toolReport, role: wire.Intake, description: "Mark a ticket as ready for routing, and report it to the Orchestrator. This starts no work.", run: report, parameters: []parameter{
			id, {name: "summary", description: "What the Orchestrator should know, in a few sentences.", optional: true},
		}},
		{name: toolAdvise, role: wire.Orchestrator, description: "Record how a ready ticket should be routed, for the person who decides. This starts no work.", run: advise, parameters: []parameter{
			id, {name: "advice", description: "One or two sentences."},
			{name: "provider", description: "The coding agent best suited: claude or codex.", optional: true},
		}},
	} {
		if t.role == "" || t.role == role {
			own = append(own, t)
		}
	}
	return own
}

func list(d toolContext, _ arguments) (string, error) {
	tickets, err := d.tickets.List()
	text := fmt.Sprintf("%d ticket(s).\n", len(tickets))
	var lines []string
	for _, t := range tickets {
		lines = append(lines, fmt.Sprintf("%s [%s] %s", t.ID, t.Status, t.Title))
	}
	return text + strings.Join(lines, "\n"), err
}

func read(d toolContext, a arguments) (string, error) {
	t, err := d.tickets.Get(a.Ticket)
	return fmt.Sprintf("%s is %s.\n\n%s", t.ID, t.Status, t.Body), err
}

func write(d toolContext, a arguments) (string, error) {
	if strings.TrimSpace(a.Title) == "" {
		return "", wire.Errorf(wire.CodeUsage, "the title is empty")
	}
	t, err := d.tickets.Write(a.Ticket, a.Title, a.Body)
	return fmt.Sprintf("Wrote the draft %s to %s.", t.ID, t.Path), err
}

func advise(d toolContext, a arguments) (string, error) {
	if strings.TrimSpace(a.Advice) == "" {
		return "", wire.Errorf(wire.CodeUsage, "the advice is empty")
	}
	t, err := d.tickets.Advise(a.Ticket, a.Advice, a.Provider)
	return fmt.Sprintf("The advice is on %s, which waits in the inbox for a person's Go.", t.ID), err
}

// report marks the ticket ready first, so that it shows as such whatever becomes of the message.
func report(d toolContext, a arguments) (string, error) {
	t, err := d.tickets.MarkReady(a.Ticket)
	if err != nil {
		return "", err
	}
	if len(d.session.Peers) == 0 {
		return "", fmt.Errorf("%s is marked ready, but no Orchestrator is registered as this session's peer, so none was told. Tell the user", t.ID)
	}
	to := d.session.Peers[0]
	// The same ticket with the same content is one report, however often the model calls.
	sum := sha256.Sum256([]byte(t.ID + "\n" + t.Body))
	replayed, err := d.messenger.Send(to, fmt.Sprintf("report-%s-%x", d.session.ID, sum[:6]), reportText(wire.Peer{ID: d.session.ID, Name: d.session.Name}, t, a.Summary))
	switch {
	case replayed:
		return fmt.Sprintf("%s is ready, and had been reported to %s already.", t.ID, to.Name), nil
	case wire.CodeOf(err) == wire.CodeForbidden:
		return "", fmt.Errorf("%s is marked ready, but the report was refused (%w). Tell the user", t.ID, err)
	case err != nil:
		return "", fmt.Errorf("%s is marked ready, but the Orchestrator %s is down and has not confirmed the report (%w). Tell the user", t.ID, to.Name, err)
	}
	return fmt.Sprintf("%s is ready, and was reported to %s. Do not start on it.", t.ID, to.Name), nil
}
