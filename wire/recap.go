package wire

import "time"

// Recap is what has happened in a session since some moment, and what waits in it now.
type Recap struct {
	ID string `json:"id"`
	// Host is the controller's name for the host. A host leaves it empty.
	Host     string   `json:"host"`
	Name     string   `json:"name"`
	Title    string   `json:"title,omitempty"`
	Provider string   `json:"provider"`
	Verdict  Verdict  `json:"verdict"`
	Activity Activity `json:"activity"`
	// MovedTo is the host on which it goes on. The counts are those of its time here.
	MovedTo string `json:"movedTo,omitempty"`
	// Ending is the evidence for a run that was lost, or that exited with a failure.
	Ending string `json:"ending,omitempty"`
	// Since is where the counts begin, and Updated when the session last changed.
	Since   time.Time `json:"since"`
	Updated time.Time `json:"updated"`
	// Through is the number of the last event that is covered. TabChange.Viewed takes it.
	Through uint64 `json:"through"`

	// Completed, Failed and Interrupted count turns.
	Completed   int `json:"completed"`
	Failed      int `json:"failed"`
	Interrupted int `json:"interrupted"`
	// Files counts the files that changed, and Commits the commits that were made, up to the end of the last turn.
	Files   int `json:"files"`
	Commits int `json:"commits"`
	Spent
	// Incomplete says why the counts may be too low.
	Incomplete string `json:"incomplete,omitempty"`

	// Waiting lists the requests, and all else that a person has to see to.
	Waiting []Item `json:"waiting,omitempty"`
	// Queued counts the prompts that wait, and those whose delivery is unknown.
	Queued int   `json:"queued,omitempty"`
	Hold   *Hold `json:"hold,omitempty"`
	// Last is the provider's last line or tool call.
	Last string `json:"last,omitempty"`
}
