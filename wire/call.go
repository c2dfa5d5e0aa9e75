package wire

import "time"

// Call opens a stream. Every stream carries one call.
type Call struct {
	Op Op `json:"op"`
	// Session is a session's full id.
	Session string `json:"session,omitempty"`
	// ID makes a command take effect at most once. The same id returns the
	// first outcome; with another payload it is a conflict.
	ID string `json:"id,omitempty"`
	// Caller is ignored when a repeated id's payload is compared.
	Caller Caller `json:"caller,omitzero"`

	Probe   *Probe     `json:"probe,omitempty"`
	Start   *Start     `json:"start,omitempty"`
	Launch  *Launch    `json:"launch,omitempty"`
	Read    *Read      `json:"read,omitempty"`
	Search  *Search    `json:"search,omitempty"`
	Attach  *Attach    `json:"attach,omitempty"`
	Prompt  *Prompt    `json:"prompt,omitempty"`
	Carry   *Carry     `json:"carry,omitempty"`
	Answer  *Answer    `json:"answer,omitempty"`
	Options *Options   `json:"options,omitempty"`
	Tab     *TabChange `json:"tab,omitempty"`
	Land    *Land      `json:"land,omitempty"`
	Query   *Query     `json:"query,omitempty"`
	Comment *Comment   `json:"comment,omitempty"`
	// Turns makes a diff that of these turns alone, in place of Base.
	Turns  *TurnRange `json:"turns,omitempty"`
	Review *Review    `json:"review,omitempty"`
	Rewind *Rewind    `json:"rewind,omitempty"`
	// Target is the id of an earlier prompt or comment.
	Target   string    `json:"target,omitempty"`
	Place    *Place    `json:"place,omitempty"`
	Keys     []byte    `json:"keys,omitempty"`
	Worktree *Worktree `json:"worktree,omitempty"`
	Ticket   *Ticket   `json:"ticket,omitempty"`
	// Base is the revision that a diff compares with. Empty means the default.
	Base string `json:"base,omitempty"`
	// SinceReview has a diff compare with the files as they were last marked as reviewed, if they ever were.
	SinceReview bool `json:"sinceReview,omitempty"`
	// Race and Entries are a race that is about to start.
	Race    *Race          `json:"race,omitempty"`
	Entries []PlannedEntry `json:"entries,omitempty"`
	// Wait has the host wait for a check that is running.
	Wait bool `json:"wait,omitempty"`
	// Summary lets a diff leave its patch out.
	Summary bool `json:"summary,omitempty"`
	// Trust is the fingerprint of a repository's set-up command, which its user allows.
	Trust string `json:"trust,omitempty"`
	// Position is a place among the prompts that wait, from 1.
	Position int `json:"position,omitempty"`
	// TryNow sends the call's prompt even to a provider that is rate limited or logged out, unless other
	// prompts wait. It is no part of the payload that a repeated id is compared by.
	TryNow bool `json:"tryNow,omitempty"`
	// Move comes with the steps of a move. With OpStart it takes a session over, and with OpResume back.
	Move *MoveStep `json:"move,omitempty"`
	// Port is a TCP port on the host's loopback address.
	Port uint16 `json:"port,omitempty"`
	// Force removes what would be refused: an unverifiable session, or a host's live ones.
	Force bool `json:"force,omitempty"`
}

// Caller says who makes a call.
type Caller struct {
	// Capabilities are those that the caller understands. None stands for those of version 1.
	Capabilities []Capability `json:"capabilities,omitempty"`
	// Device is the paired device that the call came from. The serving side sets it.
	Device string `json:"device,omitempty"`
}

// Reply answers a Call.
type Reply struct {
	Error *Error `json:"error,omitempty"`
	// Replayed says that the command had been admitted before.
	Replayed      bool           `json:"replayed,omitempty"`
	Session       *Session       `json:"session,omitempty"`
	Delivery      *Delivery      `json:"delivery,omitempty"`
	Proof         *Proof         `json:"proof,omitempty"`
	Providers     []ProviderInfo `json:"providers,omitempty"`
	Conversations []Conversation `json:"conversations,omitempty"`
	Workspaces    []Workspace    `json:"workspaces,omitempty"`
	Checks        []Check        `json:"checks,omitempty"`
	Lines         []string       `json:"lines,omitempty"`
	RepoFile      *RepoFile      `json:"repoFile,omitempty"`
	Offer         *Offer         `json:"offer,omitempty"`
	Want          *Want          `json:"want,omitempty"`
	Made          *Made          `json:"made,omitempty"`
	Diff          *Diff          `json:"diff,omitempty"`
	LandPlan      *LandPlan      `json:"landPlan,omitempty"`
	Landed        *Landed        `json:"landed,omitempty"`
	Standing      *Standing      `json:"standing,omitempty"`
	Commit        string         `json:"commit,omitempty"`
	Tickets       []Ticket       `json:"tickets,omitempty"`
	Comments      []Comment      `json:"comments,omitempty"`
	Turns         []Turn         `json:"turns,omitempty"`
	Recaps        []Recap        `json:"recaps,omitempty"`
	Usage         *HostUsage     `json:"usage,omitempty"`
	Rewound       *Rewound       `json:"rewound,omitempty"`
	// Warning says why a start's handoff failed.
	Warning string `json:"warning,omitempty"`
	// Warnings are for the user of a call that succeeded.
	Warnings []string `json:"warnings,omitempty"`
	// Move answers a step of a move.
	Move *MoveStep `json:"move,omitempty"`
	// Leftovers are the worktrees that can be removed, but have no checkout to work in.
	Leftovers []Workspace `json:"leftovers,omitempty"`
	// After is the cursor that a Read's events follow. A reader of a tail that is disconnected before the first event
	// can resume from it, and get the same events.
	After Cursor `json:"after,omitempty"`
	// Existing is the file or folder that an upload will land on, with its links resolved, if that is there already.
	Existing string `json:"existing,omitempty"`
}

// Delivery is the state of a prompt on its way to the provider.
type Delivery struct {
	ID       string `json:"id"`
	State    State  `json:"state"`
	Replayed bool   `json:"replayed"`
	Reason   string `json:"reason,omitempty"`
	// Cursor is the place just before the prompt: its turn lies after it.
	Cursor Cursor `json:"cursor,omitempty"`
}

// Prompt is what a person says to a provider.
type Prompt struct {
	Text   string  `json:"text"`
	Images []Image `json:"images,omitempty"`
	// Steer joins the running turn instead of waiting for its end.
	Steer bool `json:"steer,omitempty"`
	// HoldOnFailure keeps the prompt waiting if the turn before it does not complete.
	HoldOnFailure bool `json:"holdOnFailure,omitempty"`
}

// Image is a picture that travels with a prompt.
type Image struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// Answer decides a Request.
type Answer struct {
	// Request may be empty while exactly one is pending.
	Request string `json:"request,omitempty"`
	// State is StateApproved, StateDenied or StateAnswered.
	State  State  `json:"state"`
	Always bool   `json:"always,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Answers holds, for each question in order, the labels chosen or free text.
	Answers [][]string `json:"answers,omitempty"`
}

// TabChange edits the fields of a Tab that it sets.
type TabChange struct {
	Title  *string  `json:"title,omitempty"`
	Order  *float64 `json:"order,omitempty"`
	Closed *bool    `json:"closed,omitempty"`
	// Seen clears the session's News or LaterNews, if that has this id.
	Seen string `json:"seen,omitempty"`
	// Viewed advances the session's Viewed to the event with this number. Seen also advances it, to the event of the
	// news.
	Viewed uint64 `json:"viewed,omitempty"`
}

// Read selects events. With no field set it is the whole journal so far.
type Read struct {
	// After starts with the event after this cursor. A cursor of another session gives a gap, and then all events.
	After Cursor `json:"after,omitempty"`
	// Until ends with this cursor's event.
	Until Cursor `json:"until,omitempty"`
	// Tail keeps only the last events of the selection; of a terminal, the last lines.
	Tail *uint64 `json:"tail,omitempty"`
	// Follow goes on with new events, until the session has exited.
	Follow bool `json:"follow,omitempty"`
	// Paced says that the caller acknowledges the events' bytes with Controls,
	// so that a long replay leaves room on a slow link for keys and answers.
	Paced bool `json:"paced,omitempty"`
}

// Conversation is a transcript found in a provider's root.
type Conversation struct {
	ID       string    `json:"id"`
	Provider string    `json:"provider"`
	Cwd      string    `json:"cwd"`
	Summary  string    `json:"summary"`
	Updated  time.Time `json:"updated"`
	// Session names the session that has it, if one does.
	Session string `json:"session,omitempty"`
}
