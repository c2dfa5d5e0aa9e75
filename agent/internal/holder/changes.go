package holder

import (
	"context"
	"log"
	"sync/atomic"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/changes"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// lastCountTimeout is how long the end of a run waits for the count of its last turn's changes.
const lastCountTimeout = time.Second

// changeCounter counts a run's changes after each turn, away from the loop. A nil one counts nothing.
type changeCounter struct {
	// turns holds the newest turn that is still to be counted.
	turns     chan countRequest
	abandoned atomic.Bool
	done      chan struct{}
}

type countRequest struct {
	changes.Turn
	// unchanged says that the workspace is as it was at the request before.
	unchanged bool
}

// startChangeCounter gives the counter for a chat with this environment, if that runs in a git worktree.
func (h *holder) startChangeCounter(env []string) *changeCounter {
	if changes.Worktree(&h.record.Session) == "" {
		return nil
	}
	c := &changeCounter{turns: make(chan countRequest, 1), done: make(chan struct{})}
	go func() {
		defer close(c.done)
		var last changes.Turn
		for turn := range c.turns {
			if !c.abandoned.Load() && (!turn.unchanged || !changes.Repeat(h.folder, last, turn.Turn)) {
				h.countChanges(turn.Turn, env)
			}
			last = turn.Turn
		}
	}()
	return c
}

func (h *holder) countChanges(turn changes.Turn, env []string) {
	cmd := spawn.Command(context.Background(), h.agent, changes.Args(h.folder, turn)...)
	cmd.Env = env
	if err := proc.RunWithin(cmd, changes.Timeout+killTimeout, killTimeout); err != nil {
		log.Print("count the turn's changes: ", err)
	}
	if snapshot, err := changes.Load(h.folder.Changes()); err == nil && snapshot.Turn.Seq >= turn.Seq {
		h.post(func() {
			if h.state.Changes, h.state.dirty = snapshot.Total, true; snapshot.Failure != "" {
				h.state.Changes = nil
			}
		})
	}
}

// request asks for a count, in place of one that has not begun. Only the loop calls it, and not after the process has ended.
func (c *changeCounter) request(turn countRequest) {
	if c == nil {
		return
	}
	select {
	case skipped := <-c.turns:
		turn.unchanged = turn.unchanged && skipped.unchanged
	default:
	}
	c.turns <- turn
}

// abandon keeps the end of the run from waiting for a count.
func (c *changeCounter) abandon() {
	if c != nil {
		c.abandoned.Store(true)
	}
}

// finish lets the last count end. One that takes too long is ended with the run's family.
func (c *changeCounter) finish() {
	if c == nil {
		return
	}
	if close(c.turns); c.abandoned.Load() {
		return
	}
	select {
	case <-c.done:
	case <-time.After(lastCountTimeout):
		c.abandoned.Store(true)
	}
}
