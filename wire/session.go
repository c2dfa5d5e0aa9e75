package wire

import (
	"cmp"
	"time"
)

// Verdict is what is proved about a session's process.
type Verdict string

// The three verdicts. No timer turns Unverifiable into Exited.
const (
	Live         Verdict = "live"
	Unverifiable Verdict = "unverifiable"
	Exited       Verdict = "exited"
)

// Activity is what a session is doing, as far as its holder last knew.
type Activity string

// The activities.
const (
	Starting    Activity = "starting"
	Working     Activity = "working"
	NeedsInput  Activity = "needs_input"
	Idle        Activity = "idle"
	RateLimited Activity = "rate_limited"
	LoggedOut   Activity = "logged_out"
)

// Route is how a session runs: through its provider's protocol, or on a PTY.
type Route string

// The routes.
const (
	Structured Route = "structured"
	Terminal   Route = "terminal"
)

// ProviderTerminal is the provider of a session that runs a command or a shell.
const ProviderTerminal = "terminal"

// Session is a session as its host publishes it.
type Session struct {
	ID string `json:"id"`
	// Host is the controller's name for the host. A host leaves it empty.
	Host     string `json:"host"`
	Name     string `json:"name"`
	Provider string `json:"provider"`
	Route    Route  `json:"route"`
	// Reason says why the route is Terminal: a code, a colon and a sentence.
	Reason  string   `json:"reason"`
	Cwd     string   `json:"cwd"`
	Command []string `json:"command,omitempty"`
	// Workspace is the one that holds Cwd, if any does.
	Workspace *Workspace `json:"workspace,omitempty"`
	Role      Role       `json:"role,omitempty"`
	Peers     []Peer     `json:"peers,omitempty"`
	// Tickets, on an Orchestrator, are its workspace's ready ones.
	Tickets []Item `json:"tickets,omitempty"`
	// Owner names the manifest or program that started the session.
	Owner string `json:"owner,omitempty"`
	// Race is the one that the session is an entry of.
	Race *Race `json:"race,omitempty"`
	// Scope is "watch" or "answer" for a paired device that may do no more.
	Scope string `json:"scope,omitempty"`

	Verdict  Verdict  `json:"verdict"`
	Evidence string   `json:"evidence"`
	Activity Activity `json:"activity"`
	// InTurn says that a turn is under way or a prompt waits, whatever the activity.
	InTurn bool `json:"inTurn,omitempty"`
	// Background lists the provider's tasks that still run, whatever the activity.
	Background []Task `json:"background,omitempty"`
	// LastKnown is set by a controller that cannot ask the host now.
	LastKnown *LastKnown `json:"lastKnown,omitempty"`

	PID       int `json:"pid,omitempty"`
	HolderPID int `json:"holderPid,omitempty"`
	// Fence counts the session's runs, and so identifies the current one.
	Fence    uint64 `json:"fence"`
	ExitCode *int   `json:"exitCode,omitempty"`
	// Lost says that the run ended without being stopped and without its holder seeing it, as in a reboot.
	Lost bool `json:"lost,omitempty"`
	// Stopped says that a user ended the run.
	Stopped bool `json:"stopped,omitempty"`

	// Move is set on both hosts while it is open which of them has the session.
	Move *Move `json:"move,omitempty"`
	// MovedTo is the session that has taken this one's place, and MovedFrom the one whose place it has taken.
	MovedTo   *Location `json:"movedTo,omitempty"`
	MovedFrom *Location `json:"movedFrom,omitempty"`

	// Cursor is the journal's end when any other field last changed.
	Cursor  Cursor    `json:"cursor"`
	Pending []Pending `json:"pending"`
	// News is the latest thing, other than a request, that a person should be told of. It stays until it is marked as
	// seen.
	News *Item `json:"news,omitempty"`
	// LaterNews is what came after a failed turn, which stays the News until it is seen.
	LaterNews *Item `json:"laterNews,omitempty"`
	// Last is the provider's last line or tool call, as of the last change to another field.
	Last string `json:"last,omitempty"`
	// Queue lists the prompts that wait, and those whose delivery is Unknown.
	Queue []Queued `json:"queue,omitempty"`
	// Hold is set while the queue does not move.
	Hold *Hold `json:"hold,omitempty"`
	// OnLimit is empty for a terminal, and for a session whose holder lacks CapQueue.
	OnLimit OnLimit `json:"onLimit,omitempty"`

	Conversation string  `json:"conversation,omitempty"`
	Options      Options `json:"options,omitzero"`
	// Root is the provider's config folder, and with it the account.
	Root  string `json:"root,omitempty"`
	Usage *Usage `json:"usage,omitempty"`
	// Context is how full the model's context was after its last reply, if the provider says.
	Context *ContextUse `json:"context,omitempty"`
	// Changes counts what a diff of the session showed when its last turn ended.
	Changes *Changes `json:"changes,omitempty"`
	// Limits are the windows of the subscription, as the provider last reported them to this session.
	Limits []Limit `json:"limits,omitempty"`
	// Viewed is how far a person has read the session, if anyone has.
	Viewed *Viewed `json:"viewed,omitempty"`
	// Abandoned are the events that rewinds have taken out of the conversation. Rewinds counts those, undos included.
	Abandoned Spans `json:"abandoned,omitempty"`
	Rewinds   int   `json:"rewinds,omitempty"`
	// Env holds the names of the variables given at launch, never their values.
	Env []string `json:"env,omitempty"`

	Tab     Tab       `json:"tab"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

// ExitedError is the refusal of something that needs the session's process.
func (s *Session) ExitedError() error {
	if err := s.MovedError(); err != nil {
		return err
	}
	resume := Remedy{Action: ActionResume, Session: s.Name}
	if s.Provider == ProviderTerminal {
		return resume.Errorf(CodeSessionExited, "%s has exited, and its command can only run again from the start", s.Name)
	}
	return resume.Errorf(CodeSessionExited, "%s has exited", s.Name)
}

// ContextUse is in tokens.
type ContextUse struct {
	Used int64 `json:"used"`
	Size int64 `json:"size"`
}

// Changes counts files, and the lines added to and removed from them.
type Changes struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// Viewed is the last event that a person has had on screen, and that event's time.
type Viewed struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
}

// LastKnown is what a host last said of a session, and when.
type LastKnown struct {
	Verdict  Verdict   `json:"verdict"`
	Activity Activity  `json:"activity"`
	Time     time.Time `json:"time"`
}

// Pending is a Request that waits for a person, in brief.
type Pending struct {
	ID      string      `json:"id"`
	Kind    RequestKind `json:"kind"`
	Summary string      `json:"summary"`
	// Caution is the request's Caution, on one line.
	Caution string    `json:"caution,omitempty"`
	Time    time.Time `json:"time"`
	// Cursor is the place just before the request's event.
	Cursor Cursor `json:"cursor"`
}

// Queued is a prompt that the provider has not acknowledged, in brief.
type Queued struct {
	ID      string `json:"id"`
	State   State  `json:"state"`
	Summary string `json:"summary"`
	// HoldOnFailure is the prompt's own. Held says that such a failure has come.
	HoldOnFailure bool `json:"holdOnFailure,omitempty"`
	Held          bool `json:"held,omitempty"`
}

// Tab is a session's durable place among its host's sessions.
type Tab struct {
	Title string `json:"title"`
	// Order sorts tabs, lowest first.
	Order  float64 `json:"order"`
	Closed bool    `json:"closed"`
}

// Permissions is how much a provider may do without asking.
type Permissions string

// The permission modes.
const (
	PermitAsk   Permissions = "ask"
	PermitEdits Permissions = "edits"
	PermitPlan  Permissions = "plan"
	PermitFull  Permissions = "full"
)

// Options are a provider's settings. An empty field means the provider's
// default at a start, and no change later.
type Options struct {
	Model       string      `json:"model,omitempty"`
	Effort      string      `json:"effort,omitempty"`
	Permissions Permissions `json:"permissions,omitempty"`
}

// With returns the options with the fields that change sets replaced.
func (o Options) With(change Options) Options {
	return Options{
		Model:       cmp.Or(change.Model, o.Model),
		Effort:      cmp.Or(change.Effort, o.Effort),
		Permissions: cmp.Or(change.Permissions, o.Permissions),
	}
}

// Update is one message on an OpWatch stream: first a snapshot, then changes.
type Update struct {
	// Seq numbers the stream's updates from 1, without gaps.
	Seq uint64 `json:"seq"`
	// Snapshot says that Sessions replaces all that was known.
	Snapshot bool      `json:"snapshot,omitempty"`
	Sessions []Session `json:"sessions,omitempty"`
	Removed  []string  `json:"removed,omitempty"`
	// Synced is the Token of the newest Sync that this update answers.
	Synced uint64 `json:"synced,omitempty"`
}

// Sync asks a watched gateway to check every record and process again now.
type Sync struct {
	Token uint64 `json:"token"`
}

// AtWork reports whether the session has a turn, or one to come that is not held.
func (s *Session) AtWork() bool {
	return s.InTurn && (s.Hold == nil || s.Activity == Working || s.Activity == NeedsInput)
}
