// Package report answers what has happened on a host, and what it has used, from the records, the
// ledgers and the snapshots of changes. So it usually starts no holder, reads no journal and runs no git.
// It does those only for what is behind: after a crash or a full disk, and for a holder too old to keep them.
package report

import (
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/changes"
	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/ledger"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxParallel bounds the sessions that one report works on together.
	maxParallel = 8
	// roomTimeout is how long the ledger of a removed session waits for room on a full disk.
	roomTimeout = 2 * time.Second
)

// Reporter makes the reports of one gateway. Its methods are safe for concurrent use.
type Reporter struct {
	Registry registry.Registry
	// Journal reads a session's events. A gateway sets it to ThroughHolder.
	Journal func(context.Context, registry.Folder) ledger.Source

	ledgers   cache[ledger.Ledger]
	archives  cache[ledger.Archive]
	snapshots cache[changes.Snapshot]
}

// FindGit gives the host's git, in a folder.
type FindGit func(dir string) (git.Git, error)

// records gives those of the sessions that a report is about.
func (r *Reporter) records(ask wire.Query) ([]*registry.Record, error) {
	records, err := r.Registry.Records()
	return slices.DeleteFunc(records, func(record *registry.Record) bool { return !covers(ask, record.Session.ID) }), err
}

func covers(ask wire.Query, session string) bool {
	return len(ask.Sessions) == 0 || slices.Contains(ask.Sessions, session)
}

// each works on every record, several at once.
func (r *Reporter) each(records []*registry.Record, work func(i int, folder registry.Folder)) {
	var workers sync.WaitGroup
	for first := range min(maxParallel, len(records)) {
		workers.Go(func() {
			for i := first; i < len(records); i += maxParallel {
				folder, _ := r.Registry.Folder(records[i].Session.ID)
				work(i, folder)
			}
		})
	}
	workers.Wait()
}

// ledger gives a session's ledger, up to date. With an error, its turns may be too few.
func (r *Reporter) ledger(ctx context.Context, folder registry.Folder, record *registry.Record) (*ledger.Ledger, error) {
	if ledger.Due(record) == 0 {
		return new(ledger.Ledger), nil
	}
	// One that cannot be read is worked out again.
	stored, _ := r.ledgers.get(ledger.Path(folder), ledger.Load)
	current, err := stored.Update(record, r.Journal(ctx, folder))
	if err == nil && current != stored {
		_ = current.Save(folder) // On a full disk the report is true all the same.
	}
	return current, err
}

// BeforeRemoval completes the ledger of an ended session, while its journal is still there.
// The function that it returns is for afterwards, when a full disk has room again.
func (r *Reporter) BeforeRemoval(ctx context.Context, folder registry.Folder) (after func()) {
	record, err := folder.Read()
	if err != nil || ledger.Due(record) == 0 || folder.Judge(record).Verdict == wire.Live {
		return func() {}
	}
	current, _ := r.ledger(ctx, folder, record)
	return func() {
		if _, err := folder.Read(); wire.CodeOf(err) != wire.CodeSessionNotFound {
			return
		}
		// The journal's room is free only once its holder has left.
		for giveUp := time.Now().Add(roomTimeout); wire.CodeOf(registry.StorageError(current.Save(folder))) == wire.CodeDiskFull && time.Now().Before(giveUp); {
			time.Sleep(roomTimeout / 20)
		}
		_ = ledger.SaveLimits(r.Registry, record.Session.Limits)
		r.snapshots.forget(folder.Changes())
	}
}

// ThroughHolder reads journals as any client does, so that holders of every version serve it.
func ThroughHolder(agent string) func(context.Context, registry.Folder) ledger.Source {
	return func(ctx context.Context, folder registry.Folder) ledger.Source {
		return func(after, until uint64) iter.Seq2[[]byte, error] {
			return func(yield func([]byte, error) bool) {
				cursor := func(seq uint64) wire.Cursor { return journal.Position{Seq: seq}.Cursor(folder.ID()) }
				call := wire.Call{Op: wire.OpRead, Session: folder.ID(), Read: &wire.Read{After: cursor(after), Until: cursor(until)}}
				if err := readEvents(ctx, agent, folder, call, func(lines []byte) bool { return yield(lines, nil) }); err != nil {
					yield(nil, fmt.Errorf("read its journal: %w", err))
				}
			}
		}
	}
}

func readEvents(ctx context.Context, agent string, folder registry.Folder, call wire.Call, take func(lines []byte) bool) error {
	conn, err := holder.Reach(ctx, agent, folder, call)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := conn.Send(wire.TypeCall, call); err != nil {
		return err
	}
	if err := conn.Receive(wire.TypeReply, new(wire.Reply)); err != nil {
		return err
	}
	for {
		frame, err := conn.Read()
		switch {
		case err != nil:
			return err
		case frame.Type != wire.TypeEvents:
			return frame.Decode(wire.TypeReply, new(wire.Reply))
		case !take(frame.Payload):
			return nil
		}
	}
}

// cache keeps files decoded until they are replaced. What it gives is shared, and must not be changed.
type cache[T any] struct{ files sync.Map }

type cached[T any] struct {
	info  os.FileInfo
	value *T
}

func (c *cache[T]) get(path string, load func(string) (*T, error)) (*T, error) {
	info, err := os.Stat(path)
	if err != nil {
		c.forget(path)
		return load(path)
	}
	if found, ok := c.files.Load(path); ok {
		if known := found.(cached[T]); os.SameFile(known.info, info) && known.info.Size() == info.Size() && known.info.ModTime().Equal(info.ModTime()) {
			return known.value, nil
		}
	}
	value, err := load(path)
	if err == nil {
		c.files.Store(path, cached[T]{info, value})
	}
	return value, err
}

func (c *cache[T]) forget(path string) { c.files.Delete(path) }
