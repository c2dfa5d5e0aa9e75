package ops

import (
	"context"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// neighboursTimeout bounds the wait for the sessions of a host that has just answered.
const neighboursTimeout = 5 * time.Second

// Rewound is the result of a rewind. Scripts depend on its JSON fields.
type Rewound struct {
	Session *wire.Session `json:"session"`
	// Rewind is nil if the id took effect before, and another rewind has followed.
	Rewind *wire.Rewound `json:"rewind,omitempty"`
	// Neighbours names the other live sessions whose files it changed too.
	Neighbours []string `json:"neighbours,omitempty"`
	Replayed   bool     `json:"replayed,omitempty"`
}

// Rewind takes a session's files and conversation back to the end of a turn, or undoes the last rewind.
func (c *Client) Rewind(ctx context.Context, command Command, rewind wire.Rewind) (*Rewound, error) {
	reply, err := c.Do(ctx, command.Session, wire.Call{Op: wire.OpRewind, ID: command.ID, Rewind: &rewind})
	if err != nil {
		return nil, err
	}
	result := &Rewound{Session: reply.Session, Rewind: reply.Rewound, Replayed: reply.Replayed}
	if reply.Rewound != nil && reply.Rewound.Files {
		result.Neighbours = c.Neighbours(ctx, *reply.Session)
	}
	return result, nil
}

// CurrentTurns leaves out the turns that rewinds have abandoned.
func CurrentTurns(turns []wire.Turn) []wire.Turn {
	return slices.DeleteFunc(slices.Clone(turns), func(turn wire.Turn) bool { return turn.Abandoned })
}

// Caveats lists, as sentences, what the user must know besides that it was done.
func (r *Rewound) Caveats() (caveats []string) {
	if r.Rewind != nil {
		caveats = append(caveats, r.Rewind.Caveats...)
	}
	if len(r.Neighbours) > 0 {
		caveats = append(caveats, NeighboursWarning(r.Neighbours))
	}
	return caveats
}

// NeighboursWarning says that a rewind changes the files of these sessions too.
func NeighboursWarning(names []string) string {
	return plain.Line("Also live in this folder, and not told that its files change: " + strings.Join(names, ", ") + ".")
}

// Neighbours names the other live sessions that work on a session's files, as far as its host has listed them.
func (c *Client) Neighbours(ctx context.Context, session wire.Session) (names []string) {
	hosts, _ := c.Survey(ctx, []string{session.Host}, neighboursTimeout, nil)
	for _, host := range hosts {
		for _, other := range host.Sessions {
			if other.ID != session.ID && other.Verdict == wire.Live && sharesFiles(session, other) {
				names = append(names, other.Name)
			}
		}
	}
	return names
}

// sharesFiles reports whether other runs in the session's worktree, or else in or below its folder.
func sharesFiles(session, other wire.Session) bool {
	if own := session.Workspace; own != nil && own.Kind == wire.WorkspaceGit {
		return other.Workspace != nil && other.Workspace.Path == own.Path
	}
	rest, inside := strings.CutPrefix(other.Cwd, session.Cwd)
	return inside && (rest == "" || rest[0] == '/' || rest[0] == '\\')
}
