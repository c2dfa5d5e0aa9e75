package registry

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/private"
	"orca-ctl.invalid/orca-ctl/wire"
)

// stagingTTL is how long what an unfinished move has sent is kept for its next attempt.
const stagingTTL = 7 * 24 * time.Hour

// Hop is a move that a session has behind it.
type Hop struct {
	wire.Move
	// Last is the number of its last event on the host that it left, and Usage its total by then.
	Last  uint64     `json:"last"`
	Usage wire.Usage `json:"usage,omitzero"`
	// Cwd was its folder there.
	Cwd string `json:"cwd"`
}

// EarlierIDs lists the ids that the session had on other hosts, oldest first.
func (r *Record) EarlierIDs() (ids []string) {
	for _, hop := range r.Hops {
		ids = append(ids, hop.From.ID)
	}
	return ids
}

// LastHop is the move that brought the session here, or the zero Hop.
func (r *Record) LastHop() (hop Hop) {
	if len(r.Hops) > 0 {
		hop = r.Hops[len(r.Hops)-1]
	}
	return hop
}

// Left reports whether the session is fenced here, for good or for a move under way.
func (r *Record) Left() bool { return r.Session.MovedTo != nil || r.Session.Leaving() }

// Arrival is the path of the folder in which a session that moves here is put together.
type Arrival string

// ArrivalID is the id that a session gets here. All attempts at one move agree on it.
func ArrivalID(registryID, session string, attempt int) string {
	return fmt.Sprintf("%.*x", idLength/2, sha256.Sum256(fmt.Append(nil, registryID, "/", session, "/", attempt)))
}

// Arrival returns the arrival of the session that is to have this id. The id may come from the wire.
func (r Registry) Arrival(id string) (Arrival, error) {
	if !validID(id) {
		return "", notFound(id)
	}
	return Arrival(filepath.Join(r.moves(), id)), nil
}

func (r Registry) moves() string { return filepath.Join(string(r), "moves") }

func (a Arrival) registry() Registry { return Registry(filepath.Dir(filepath.Dir(string(a)))) }

// Lock waits until no other step of this move is under way.
func (a Arrival) Lock() (*os.File, error) {
	if err := private.MkdirAll(a.registry().moves()); err != nil {
		return nil, StorageError(err)
	}
	return lockfile.Take(string(a) + ".lock")
}

// Files is where the files that the source sends are kept.
func (a Arrival) Files() string { return filepath.Join(string(a), "files") }

// Staged is the folder that becomes the session's.
func (a Arrival) Staged() Folder { return Folder(filepath.Join(string(a), filepath.Base(string(a)))) }

// Folder is the session's, once Create has been called.
func (a Arrival) Folder() Folder {
	return Folder(filepath.Join(a.registry().Sessions(), filepath.Base(string(a))))
}

// Clear deletes what has been staged.
func (a Arrival) Clear() error { return RemoveAll(string(a)) }

// decision is kept for ever, since a source may ask for it at any time.
type decision struct {
	Versioned
	Outcome wire.MoveOutcome `json:"outcome"`
}

// Outcome is what has been decided, if anything.
func (a Arrival) Outcome() (wire.MoveOutcome, error) {
	var decided decision
	err := Load(string(a)+".json", &decided)
	return decided.Outcome, err
}

// Decide writes the outcome down, unless there is one, and returns the one that holds.
func (a Arrival) Decide(outcome wire.MoveOutcome) (wire.MoveOutcome, error) {
	lock, err := a.registry().lock()
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if earlier, err := a.Outcome(); earlier != "" || err != nil {
		return earlier, err
	}
	if err := Store(string(a)+".json", &decision{Outcome: outcome}); err != nil {
		return "", err
	}
	return outcome, SyncDir(string(a.registry()))
}

// CheckArrival refuses a session whose name or conversation another has here. earlier lists the ids that it has had.
func (r Registry) CheckArrival(session wire.Session, earlier []string) error {
	records, err := r.Records()
	if err != nil {
		return err
	}
	return assignIdentity(&session, "", othersThan(records, append(earlier, session.ID)))
}

func othersThan(records []*Record, ids []string) []*Record {
	return slices.DeleteFunc(records, func(other *Record) bool { return slices.Contains(ids, other.Session.ID) })
}

// Create makes the staged folder a session with this record, and gives that a place among the tabs.
func (a Arrival) Create(record *Record) error {
	lock, err := a.registry().lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	records, err := a.registry().Records()
	if err != nil {
		return err
	}
	placed := wire.Session{Name: record.Session.Name, Conversation: record.Session.Conversation}
	if err := assignIdentity(&placed, "", othersThan(records, record.EarlierIDs())); err != nil {
		return err
	}
	record.ArrivalOrder = placed.Tab.Order
	folder := a.Folder()
	// A crash may have left the folder without its record.
	if err := errors.Join(RemoveAll(string(folder)), rename(string(a.Staged()), string(folder))); err != nil {
		return StorageError(err)
	}
	return folder.Write(record)
}

// SweepArrivals deletes what was staged for moves that have not been tried for a while.
func (r Registry) SweepArrivals(now time.Time) {
	entries, _ := os.ReadDir(r.moves())
	for _, entry := range entries {
		arrival, invalid := r.Arrival(entry.Name())
		if info, err := entry.Info(); invalid != nil || err != nil || now.Sub(info.ModTime()) < stagingTTL {
			continue
		}
		if lock, err := lockfile.Try(string(arrival) + ".lock"); err == nil {
			_ = arrival.Clear()
			lock.Close()
		}
	}
}

// MovedAway returns where a conversation went, if a session that has since been removed took it along.
func (r Registry) MovedAway(conversation string) *wire.Location {
	for _, gone := range r.tombstones() {
		if gone.Session.Conversation != conversation {
			continue
		}
		if move := gone.Session.Move; move != nil {
			return &move.To
		}
		if gone.Session.MovedTo != nil {
			return gone.Session.MovedTo
		}
	}
	return nil
}

// Departure is the path of the commands, prompts and state that a fenced session's holder has written out.
func (f Folder) Departure() string { return f.file("departure.jsonl") }

// Summaries lists the files of the session's folder that another host can use as they are.
func (f Folder) Summaries() []string { return []string{f.Changes(), f.Comments(), f.Reverts()} }

// describeMove gives an ended session that has moved, or is between two hosts, its verdict.
func describeMove(session *wire.Session) {
	switch {
	case session.MovedTo != nil:
		session.Evidence, session.Tab.Closed = "moved to "+session.MovedTo.Host, true
		session.Queue, session.Hold, session.News, session.LaterNews, session.Lost = nil, nil, nil, nil, false
	case session.Move != nil:
		session.Verdict, session.Evidence, session.Lost = wire.Unverifiable, session.Move.Evidence(), false
	}
}
