package wire

import "fmt"

// CapMove allows moving a session to or from a host.
const CapMove Capability = "move"

// The steps of a move, in order. Between OpMoveOut and OpMoveEnd, an OpStart with a Move has the target take the
// session over. Each can be repeated.
const (
	OpMoveOffer   Op = "move_offer"   // source: Session, Launch, Move → Session; Move with From and Offer
	OpMoveCheck   Op = "move_check"   // target: Launch, Move with Offer → Move with To, and an Outcome if there is one
	OpMoveReceive Op = "move_receive" // target: Move, the Place of its folder → Move with Staged; the caller then sends what OpMoveSend gives
	OpMoveSend    Op = "move_send"    // source: Session, Move with Staged → a Reply, then Events and Entries
	OpMoveOut     Op = "move_out"     // source's holder: Session, Move, Now → Session, fenced and stopped
	OpMoveSettle  Op = "move_settle"  // target: Move → Move with its Outcome, which is MoveRefused unless it has arrived
	OpMoveEnd     Op = "move_end"     // source's holder: Session, Move with the target's To and Outcome → Session
)

// Location is a session at one end of a move.
type Location struct {
	// Host is what the controller that began the move calls the host.
	Host string `json:"host"`
	ID   string `json:"id"`
	// Registry is the host's Hello.Registry, which tells it from another machine with that name.
	Registry string `json:"registry,omitempty"`
}

// Move is a session's way from one host to another, where it has a new id.
type Move struct {
	From Location `json:"from,omitzero"`
	To   Location `json:"to,omitzero"`
	// Command is the id that the user gave the move, if any.
	Command string `json:"command,omitempty"`
	// Dir is the folder that the user asked for on the target, if any.
	Dir string `json:"dir,omitempty"`
	// Resume says that the session is to run on the target. The source sets it, unless the session had been ended.
	Resume bool `json:"resume,omitempty"`
}

// MoveOutcome is the target's decision on a move. It is on the target's disk, and never changes.
type MoveOutcome string

// The outcomes of a move.
const (
	MoveArrived MoveOutcome = "arrived"
	// MoveRefused proves that the target does not run the session, and never will under this move.
	MoveRefused MoveOutcome = "refused"
)

// MoveStep is the payload of a step of a move, and of its reply.
type MoveStep struct {
	Move
	// Now interrupts the running turn.
	Now     bool        `json:"now,omitempty"`
	Offer   *MoveOffer  `json:"offer,omitempty"`
	Staged  *Staged     `json:"staged,omitempty"`
	Outcome MoveOutcome `json:"outcome,omitempty"`
}

// MoveOffer is what a target checks before a session is touched.
type MoveOffer struct {
	Name         string   `json:"name"`
	Provider     string   `json:"provider"`
	Conversation string   `json:"conversation,omitempty"`
	Options      Options  `json:"options,omitzero"`
	Env          []string `json:"env,omitempty"`
	// Version is that of the source's provider, if it is known.
	Version string `json:"version,omitempty"`
	// Needs is the oldest other version that is known to read the conversation, if not all do.
	Needs string `json:"needs,omitempty"`
	// Earlier lists the ids that the session had on other hosts.
	Earlier []string `json:"earlier,omitempty"`
	// Attempt counts the session's moves that were refused.
	Attempt int `json:"attempt,omitempty"`
	// Bytes is the size of its journal and conversation.
	Bytes int64 `json:"bytes"`
}

// Staged is what a target has received of a session so far.
type Staged struct {
	// Events is the number of its last event.
	Events uint64       `json:"events,omitempty"`
	Files  []StagedFile `json:"files,omitempty"`
	// Checkpoint is the id of its last checkpoint, and Commit one that its repository has.
	Checkpoint string `json:"checkpoint,omitempty"`
	Commit     string `json:"commit,omitempty"`
}

// StagedFile lets a source send only what has been appended to a file.
type StagedFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Sum is the SHA-256 of its content, in hexadecimal.
	Sum string `json:"sum"`
}

// Leaving reports whether the session is fenced for a move whose outcome its host does not know.
func (s *Session) Leaving() bool { return s.Move != nil && s.Move.From.ID == s.ID }

// MovedError is the refusal of a command for a session that has moved, or is between two hosts. It is nil for any other.
func (s *Session) MovedError() error {
	switch {
	case s.MovedTo != nil:
		return Errorf(CodeSessionMoved, "%s has moved to %s; use %[2]s/%[1]s", s.Name, s.MovedTo.Host)
	case s.Move != nil:
		return Remedy{Action: ActionFinishMove, Session: s.Name, Args: []string{s.Move.To.Host}}.Errorf(CodeUnverifiable, "%s is unverifiable: %s", s.Name, s.Move.Evidence())
	}
	return nil
}

// Evidence says why a session is unverifiable during this move.
func (m *Move) Evidence() string {
	return fmt.Sprintf("it is being moved from %s to %s, and %[2]s must answer whether it has arrived", m.From.Host, m.To.Host)
}

func (m *MoveStep) check() error {
	if m == nil {
		return nil
	}
	if len(m.From.Host) > MaxTitle || len(m.To.Host) > MaxTitle || len(m.Command) > MaxID {
		return Errorf(CodeTooLarge, "a host's name has at most %d bytes, and a command id %d", MaxTitle, MaxID)
	}
	if m.Offer == nil {
		return nil
	}
	return (&Start{Name: m.Offer.Name, Options: m.Offer.Options}).check()
}

func hasMove(c *Call) bool { return c.Move != nil }

func repliesMove(_ *Call, r *Reply) bool { return r.Move != nil }
