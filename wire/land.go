package wire

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxMessage bounds a commit message, in bytes.
const MaxMessage = 64 << 10

// LandWay is where a session's work is landed.
type LandWay string

// The ways to land.
const (
	// LandMerge merges into the base branch on the host.
	LandMerge LandWay = "merge"
	// LandOrigin pushes the branch to the remote "origin".
	LandOrigin LandWay = "origin"
	// LandPR pushes the branch and opens a pull request.
	LandPR LandWay = "pr"
	// LandHere only commits on the host. The caller then fetches the commit.
	LandHere LandWay = "here"
)

// LandWays lists all the ways.
func LandWays() []LandWay { return []LandWay{LandMerge, LandOrigin, LandPR, LandHere} }

// Land says how to land a session's work.
type Land struct {
	Way LandWay `json:"way,omitempty"`
	// Into is the base branch. Empty means the one that the worktree was made from.
	Into string `json:"into,omitempty"`
	// Squash lands one commit, and leaves the session's own commits as they are.
	Squash bool `json:"squash,omitempty"`
	// Message is for the uncommitted changes, the squashed commit and the pull request.
	Message string `json:"message,omitempty"`
	// Proposed says that Message was not given with the command, and so is ignored when a repeated id's payload is compared.
	Proposed bool `json:"proposed,omitempty"`
	// Remove says that the caller will remove the worktree afterwards, so that a main checkout is refused at once.
	Remove bool `json:"remove,omitempty"`
	// Have, for LandHere, is the commit of the caller's branch. It is ignored when a repeated id's payload is compared.
	Have string `json:"have,omitempty"`
}

func (l *Land) check() error {
	switch {
	case l == nil:
	case l.Way != "" && !slices.Contains(LandWays(), l.Way):
		return Errorf(CodeUsage, "%q is no way to land; use merge, origin, pr or here", l.Way)
	case len(l.Message) > MaxMessage:
		return Errorf(CodeTooLarge, "the message is over the limit of %d KiB; shorten it", MaxMessage>>10)
	case !utf8.ValidString(l.Message) || strings.Contains(l.Message, "\x00"):
		return Errorf(CodeUsage, "the message is not UTF-8 text; save it as UTF-8")
	}
	return nil
}

// LandPlan is what a landing would take.
type LandPlan struct {
	// Branch is empty on a detached HEAD, and Base where no base branch is known.
	Branch string `json:"branch"`
	Base   string `json:"base"`
	// Uncommitted counts the files that would be committed, and Files names the first of them.
	Uncommitted int      `json:"uncommitted"`
	Files       []string `json:"files,omitempty"`
	// Commits counts those that the base lacks, and Messages has those of the newest, oldest first.
	Commits  int      `json:"commits"`
	Messages []string `json:"messages,omitempty"`
	// Removable says that the session is in a linked worktree.
	Removable bool `json:"removable"`
	// Obstacles has the refusal of each way that cannot be taken.
	Obstacles map[LandWay]*Error `json:"obstacles,omitempty"`
}

// Landed is the outcome of a landing.
type Landed struct {
	// Branch is the session's. It is empty on a detached HEAD.
	Branch string `json:"branch"`
	// Commit is what the destination has now: the base after a merge, and otherwise the branch.
	Commit string `json:"commit"`
	// URL is the pull request's.
	URL  string `json:"url,omitempty"`
	Base string `json:"base,omitempty"`
	// Already says that the base had all the work before, or that the pull request was open.
	Already bool `json:"already,omitempty"`
	// Worktree is the path of the session's worktree.
	Worktree string `json:"worktree"`
}
