package wire

import (
	"strings"
	"time"
	"unicode/utf8"
)

// maxSearch bounds the text of a search, in bytes.
const maxSearch = 1 << 10

// Search selects lines of what a host's sessions have said and done, in any letter case.
type Search struct {
	Text string `json:"text"`
	// Regexp says that Text is a regular expression in RE2 syntax.
	Regexp bool `json:"regexp,omitempty"`
	// Since leaves out what is older. A terminal's output has no times, and is left out only if its session ended before.
	Since time.Time `json:"since,omitzero"`
	// Sessions holds the ids of the only sessions to search. Empty means all.
	Sessions []string `json:"sessions,omitempty"`
}

func (s *Search) check() error {
	switch {
	case s == nil:
		return nil
	case s.Text == "":
		return Errorf(CodeUsage, "the text to search for is empty; give some")
	case len(s.Text) > maxSearch:
		return Errorf(CodeTooLarge, "the text to search for has %d bytes; use at most %d", len(s.Text), maxSearch)
	case !utf8.ValidString(s.Text):
		return Errorf(CodeUsage, "the text to search for is not UTF-8; check the terminal's encoding")
	case strings.ContainsAny(s.Text, "\r\n"):
		return Errorf(CodeUsage, "a search finds text within a line; give one line of it")
	}
	return nil
}

// Match is a line that a Search found.
type Match struct {
	// Host is the controller's name for the host. A host leaves it empty.
	Host string `json:"host"`
	// Session and Name are the session's id and name.
	Session string `json:"session"`
	Name    string `json:"name"`
	// Seq, Cursor, Time and Kind are those of the event in which the line ends.
	Seq    uint64    `json:"seq"`
	Cursor Cursor    `json:"cursor"`
	Time   time.Time `json:"time"`
	Kind   Kind      `json:"kind"`
	// Terminal marks a line of a terminal's output. Its Time is that of the last event before it, such as the run's start.
	Terminal bool `json:"terminal,omitempty"`
	// Text is the line or, of a long one, the part around the match.
	Text string `json:"text"`
}

// Unsearched is a session that was not searched, or only in part.
type Unsearched struct {
	Session string `json:"session"`
	Name    string `json:"name"`
	Reason  string `json:"reason"`
}

// Found is one frame of a search's results. Its reader acknowledges the frames' bytes with Controls.
type Found struct {
	Matches    []Match      `json:"matches,omitempty"`
	Unsearched []Unsearched `json:"unsearched,omitempty"`
}
