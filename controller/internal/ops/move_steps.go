package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/remedy"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// mover is one session's move. It keeps nothing that the two hosts could not tell another controller.
type mover struct {
	Move
	client *Client
	// carrying is held during the first pass of a workspace, so that two do not make the same repository.
	carrying *sync.Mutex

	source  wire.Session
	move    wire.Move
	carried *Carried
	// mayBeFenced is set from when the source is asked to stop until it knows the outcome.
	mayBeFenced bool

	result *Moved
	err    error
}

func (m *mover) progress(step string) { m.client.progress(m.source.Name, step) }

func (m *mover) target() api.Target { return api.Target{Host: m.Host} }

// prepare checks all that can be checked, and sends what it can while the session runs.
func (m *mover) prepare(ctx context.Context) error {
	m.progress("checking " + m.Host)
	if err := m.check(ctx); err != nil || m.result != nil {
		return err
	}
	m.carrying.Lock()
	defer m.carrying.Unlock()
	carried, err := m.client.Carry(ctx, Carry{From: api.Of(m.source), Host: m.Host, Dir: m.move.Dir, Move: true})
	if err != nil {
		return err
	}
	m.carried = carried
	if err := carried.SetUp(ctx); err != nil {
		return err
	}
	m.progress("sending its history")
	err = m.sendSession(ctx, carried)
	crash.At(crash.MoveChecked)
	return err
}

// check asks both hosts about the move. It takes up one that was left unfinished, and sets the result if no more is to be done.
func (m *mover) check(ctx context.Context) error {
	if move := m.source.Move; move != nil && !m.source.Leaving() {
		source, err := m.client.Find(ctx, move.From.ID)
		if err != nil {
			return fmt.Errorf("%s is arriving from %s, which must answer: %w", Label(&m.source), move.From.Host, err)
		}
		m.source = source
	}
	m.move = wire.Move{To: wire.Location{Host: m.Host}, Command: m.ID, Dir: m.Cwd}
	offered, err := m.client.withLaunch(ctx, api.Of(m.source), wire.Call{Op: wire.OpMoveOffer, Move: &wire.MoveStep{Move: m.move}}, Launch{})
	if err != nil {
		return err
	}
	m.source, m.move.From = *offered.Session, offered.Move.From
	m.move.From.Host = m.source.Host
	if m.source.Leaving() {
		m.move = *m.source.Move
	} else if to := m.source.MovedTo; to != nil {
		m.move.To = *to
	}
	if offered.Replayed && m.source.Move == nil && m.source.MovedTo == nil {
		return m.confirm(ctx)
	}
	ask := wire.Call{Op: wire.OpMoveCheck, Move: &wire.MoveStep{Move: m.move, Offer: offered.Move.Offer}}
	checked, unfit := m.client.withLaunch(ctx, m.target(), ask, Launch{Env: m.Env})
	switch {
	case m.source.Leaving():
		return m.takeUp(ctx, checked.Move, unfit)
	case unfit != nil:
		return cmp.Or(m.missingEnv(), fmt.Errorf("%s cannot take %s: %w", m.Host, m.source.Name, unfit))
	case m.source.MovedTo != nil && checked.Move.Outcome == wire.MoveArrived:
		arrived, err := m.client.Show(ctx, api.Target{Host: m.Host, Session: m.move.To.ID})
		if err == nil {
			m.result = &Moved{Session: &arrived, From: &m.source, Replayed: true}
		}
		return err
	case m.source.MovedTo != nil:
		return m.source.MovedError()
	case checked.Move.To.ID == "" && m.source.MovedFrom != nil:
		return m.confirm(ctx)
	case checked.Move.To.ID == "":
		return wire.Errorf(wire.CodeUsage, "%s is on %s already, or on a machine that shares its state folder; name another host", m.source.Name, m.Host)
	case !m.client.Config.Structured:
		return wire.Errorf(wire.CodeUnsupported, "config.toml says structured = false, and only a chat can be moved")
	case m.source.Verdict == wire.Live && m.source.HolderPID == 0 && !m.Now:
		return wire.Errorf(wire.CodeHolderLost, "the holder of %s was killed, so the end of its turn cannot be awaited; add --now", m.source.Name)
	}
	m.move.To.ID, m.move.To.Registry = checked.Move.To.ID, checked.Move.To.Registry
	return m.missingEnv()
}

// missingEnv refuses to resume a session without the variables that it was started with.
func (m *mover) missingEnv() error {
	resumes := m.source.Verdict != wire.Exited || m.source.Lost
	if m.source.Move != nil {
		resumes = m.source.Move.Resume
	}
	if missing := environ.Missing(m.Env, m.source.Env); resumes && len(missing) > 0 {
		return remedy.Spell(wire.Remedy{Action: wire.ActionGiveEnv, Args: missing}.Errorf(wire.CodeEnvMissing,
			"%s was started with %s, and values are never stored or copied", m.source.Name, strings.Join(missing, ", ")), m.Host)
	}
	return nil
}

// leave has the source end the session's turn, fence it and stop it.
func (m *mover) leave(ctx context.Context) error {
	if now, err := m.client.Find(ctx, m.source.ID); err == nil {
		m.announceWait(now)
	}
	m.mayBeFenced = true
	left, err := m.client.Do(ctx, api.Of(m.source), wire.Call{Op: wire.OpMoveOut, Move: &wire.MoveStep{Move: m.move, Now: m.Now}})
	if err == nil {
		m.source = *left.Session
	}
	crash.At(crash.MoveLeft)
	return err
}

func (m *mover) announceWait(s wire.Session) {
	if len(s.Background) > 0 {
		m.client.warn("the background tasks of %s end with the move: %d", s.Name, len(s.Background))
	}
	switch {
	case m.Now || s.Activity != wire.Working && s.Activity != wire.NeedsInput:
		m.progress("stopping it")
	case len(s.Pending) > 0:
		m.client.warn("%s moves when its turn ends, and that waits for an answer to %s: %s", s.Name, s.Pending[0].ID, s.Pending[0].Summary)
		fallthrough
	default:
		m.progress("waiting for the end of its turn")
	}
}

// sendRest makes the last passes of the workspace and of the session, side by side.
func (m *mover) sendRest(ctx context.Context) error {
	m.progress("sending the rest")
	var passes errgroup.Group
	earlier := m.carried
	passes.Go(func() error { return m.sendSession(ctx, earlier) })
	passes.Go(func() (err error) {
		m.carried, err = earlier.Again(ctx)
		return err
	})
	err := passes.Wait()
	crash.At(crash.MoveSent)
	return err
}

// sendSession makes one pass of the session's own files, from the source through this process to the target.
// Its checkpoints build on the workspace as carried.
func (m *mover) sendSession(ctx context.Context, carried *Carried) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	target, ready, err := m.client.OpenNowWithReply(ctx, m.target(), wire.Call{Op: wire.OpMoveReceive, Place: &wire.Place{Path: carried.Folder}, Move: &wire.MoveStep{Move: m.move}})
	if err != nil || ready.Move.Staged == nil {
		return err
	}
	ready.Move.Staged.Commit = carried.Commit
	// With a Place, a call to `local` gets this process's environment, in which git is found.
	source, err := m.client.OpenNow(ctx, api.Of(m.source), wire.Call{Op: wire.OpMoveSend, Place: new(wire.Place), Move: &wire.MoveStep{Move: m.move, Staged: ready.Move.Staged}})
	if err != nil {
		return err
	}
	_, _, err = m.client.relay(ctx, source, target, m.Host)
	return err
}

// arrive has the target take the session over.
func (m *mover) arrive(ctx context.Context) error {
	m.progress("resuming it on " + m.Host)
	start := wire.Call{Op: wire.OpStart, Start: &wire.Start{Provider: m.source.Provider, Cwd: m.carried.Folder}, Move: &wire.MoveStep{Move: m.move}}
	arrived, err := m.client.afterSetup(m.carried.Path).withLaunch(ctx, m.target(), start, Launch{ID: "move-" + m.move.To.ID, Want: wire.Structured, Env: m.Env})
	if err == nil && (arrived.Session.ID != m.move.To.ID || arrived.Session.Move != nil) {
		err = errors.New("the host's answer does not say that the session has arrived")
	}
	if err != nil {
		return err
	}
	crash.At(crash.MoveAnswered)
	m.conclude(ctx, *arrived.Session)
	return nil
}
