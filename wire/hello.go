package wire

// Version is the protocol's version. It changes only if peers could no longer
// understand each other; additions are capabilities.
const Version = 1

// Marker is what a gateway prints before its first frame. All that comes
// before it is noise from the host's start-up files.
const Marker = "\n\x00orca-agent\x00\n"

// Capability names a group of operations that a peer serves, or that a Caller understands.
type Capability string

const (
	// CapSessions allows listing, starting, reading and ending sessions.
	CapSessions Capability = "sessions"
	// CapChat allows structured sessions: probing a provider, prompting and answering.
	// A Caller without it is shown each of them as a terminal that it can only read.
	CapChat Capability = "chat"
	// CapTerminal allows attaching to, typing into and reading the screen of a terminal.
	CapTerminal Capability = "terminal"
	// CapHost allows the operations beyond sessions: workspaces, files, ports and maintenance.
	CapHost Capability = "host"
	// CapWork allows worktrees, diffs and tickets.
	CapWork Capability = "work"
	// CapLand allows landing a session's work, and telling the host what has been fetched from it.
	CapLand Capability = "land"
	// CapRace allows planning, comparing and clearing a race, Start.Race and Worktree.Commit.
	CapRace Capability = "race"
	// CapTicketEdit allows making a ticket, and marking one as done.
	CapTicketEdit Capability = "ticket.edit"
	// CapCarry allows carrying a workspace to or from a host.
	CapCarry Capability = "carry"
	// CapSearch allows searching all that a host's sessions have said and done.
	CapSearch Capability = "search"
	// CapResumeCwd lets a resume name another folder for its session.
	CapResumeCwd Capability = "resume.cwd"
	// CapViewed lets a tab's change say how far a person has read.
	CapViewed Capability = "tab.viewed"
	// CapReports allows a recap of the sessions, and the sums of their usage.
	CapReports Capability = "reports"
	// CapReview allows review comments, reverting a change, the mark of what has been reviewed, and Call.Review.
	CapReview Capability = "review"
	// CapTasks allows stopping one background task.
	CapTasks Capability = "tasks"
	// CapProviders allows asking which providers a host has, and what each can do.
	CapProviders Capability = "providers"
	// CapQueue allows holding, releasing and editing a queue, retrying a turn, Prompt.HoldOnFailure and Start.OnLimit.
	// A prompt from a Caller without it counts as Call.TryNow, since that caller could not see a hold.
	CapQueue Capability = "queue"
)

// Capabilities lists all that this version has.
func Capabilities() []Capability {
	return []Capability{CapSessions, CapChat, CapTerminal, CapHost, CapProviders, CapWork, CapLand, CapRace, CapReports, CapTicketEdit, CapSearch, CapCarry, CapResumeCwd, CapMove, CapViewed, CapTasks, CapTurns, CapReview, CapRewind, CapQueue}
}

// Hello is the first frame of a gateway's link and of a holder's connection.
// Neither waits for an answer, so greeting costs no round trip.
type Hello struct {
	Version      int          `json:"version"`
	Build        string       `json:"build,omitempty"`
	Capabilities []Capability `json:"capabilities"`
	// Registry identifies a gateway's state folder. A session missing from the
	// same registry was removed; one missing from another proves nothing.
	Registry string `json:"registry,omitempty"`
	// Warning is shown to the user before a session is started here.
	Warning string `json:"warning,omitempty"`
	// Error says why the peer cannot serve.
	Error *Error `json:"error,omitempty"`
}
