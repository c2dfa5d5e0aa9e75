package wire

import (
	"fmt"
	"time"
)

// Role is the part that a session plays in a workspace with tickets. A session with one has the ticket tools, and no
// permission to edit code.
type Role string

// The roles.
const (
	// Intake clarifies a request with the user, and writes the ticket.
	Intake Role = "intake"
	// Orchestrator advises on how ready tickets should be routed. A workspace has one.
	Orchestrator Role = "orchestrator"
)

// Handoff is all that an Intake is told besides the user's request. Its first prompt shows it.
type Handoff struct {
	// Orchestrator is that session's name, or empty if there is none.
	Orchestrator string `json:"orchestrator,omitempty"`
	Workspace    string `json:"workspace"`
}

// Peer is a session that another may exchange messages with.
type Peer struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// TicketStatus is how far a ticket has come.
type TicketStatus string

// The statuses. Only a person's Go leads from ready to started.
const (
	TicketDraft   TicketStatus = "draft"
	TicketReady   TicketStatus = "ready"
	TicketStarted TicketStatus = "started"
	TicketDone    TicketStatus = "done"
)

// Ticket is a Markdown file in a workspace's ticket folder.
type Ticket struct {
	// ID is the file's name without its extension.
	ID     string       `json:"id"`
	Path   string       `json:"path"`
	Title  string       `json:"title"`
	Status TicketStatus `json:"status"`
	// Advice and Provider are the Orchestrator's routing.
	Advice   string `json:"advice,omitempty"`
	Provider string `json:"provider,omitempty"`
	// Branch and Session are where it is being implemented.
	Branch  string    `json:"branch,omitempty"`
	Session string    `json:"session,omitempty"`
	Updated time.Time `json:"updated"`
	// Body is the Markdown below the header. Lists leave it out.
	Body     string    `json:"body,omitempty"`
	Mistakes []Mistake `json:"mistakes,omitempty"`
}

// Mistake is something wrong in a file that a person edits.
type Mistake struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (m Mistake) String() string { return fmt.Sprintf("%s:%d: %s", m.Path, m.Line, m.Message) }
