package report

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/changes"
	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/ledger"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Recap sums up each session in which something has happened, or waits.
func (r *Reporter) Recap(ctx context.Context, ask wire.Query, findGit FindGit) ([]wire.Recap, error) {
	records, err := r.records(ask)
	recaps := make([]wire.Recap, len(records))
	r.each(records, func(i int, folder registry.Folder) {
		if recap, changed := r.recap(ctx, ask.Since, folder, records[i], findGit); changed || ask.Unchanged {
			recaps[i] = recap
		}
	})
	recaps = slices.DeleteFunc(recaps, func(recap wire.Recap) bool { return recap.ID == "" })
	return append(recaps, r.unreadable(ask, records)...), err
}

// unreadable names the sessions whose records cannot be read, so that they do not pass for quiet ones.
func (r *Reporter) unreadable(ask wire.Query, read []*registry.Record) (recaps []wire.Recap) {
	known := map[string]bool{}
	for _, record := range read {
		known[record.Session.ID] = true
	}
	folders, _ := r.Registry.Folders()
	for _, folder := range folders {
		if id := folder.ID(); !known[id] && covers(ask, id) {
			if _, err := folder.Read(); err != nil && wire.CodeOf(err) != wire.CodeSessionNotFound {
				recaps = append(recaps, wire.Recap{ID: id, Name: id, Verdict: wire.Unverifiable, Activity: wire.Idle, Incomplete: err.Error()})
			}
		}
	}
	return recaps
}

func (r *Reporter) recap(ctx context.Context, since time.Time, folder registry.Folder, record *registry.Record, findGit FindGit) (recap wire.Recap, changed bool) {
	session := folder.Judge(record)
	end, _ := journal.ParseCursor(session.ID, session.Cursor)
	recap = describe(&session)
	recap.Through, recap.Last = max(end.Seq, record.LedgerDue), cmp.Or(session.Last, record.LastSaid)

	// A last look is a place in the journal, which no clock can blur.
	var viewed uint64
	if recap.Since = since; since.IsZero() && session.Viewed != nil {
		viewed, recap.Since = session.Viewed.Seq, session.Viewed.Time
	}
	if recap.Since.Before(session.Created) {
		recap.Since = session.Created
	}
	recap.Waiting = waiting(&session, viewed, since)
	waits := len(recap.Waiting) > 0 || recap.Queued > 0 || recap.Hold != nil
	if recap.Through <= viewed || session.Updated.Before(since) {
		return recap, waits
	}

	book, err := r.ledger(ctx, folder, record)
	sum := book.After(viewed, since)
	recap.Completed, recap.Failed, recap.Interrupted, recap.Spent = sum.Completed, sum.Failed, sum.Interrupted, sum.Spent
	if sum.Missing && err == nil {
		err = errors.New("its journal no longer has its earliest turns")
	}
	if sum.Turns() > 0 {
		var gitErr error
		recap.Files, recap.Commits, gitErr = r.changesSince(ctx, recap.Since, folder, record, book.LastTurn(), findGit)
		err = errors.Join(err, gitErr)
	}
	if err != nil {
		recap.Incomplete = err.Error()
	}
	return recap, waits || sum != ledger.Entry{} || session.InTurn || recap.Ending != ""
}

// describe fills in what a session's present state says.
func describe(session *wire.Session) wire.Recap {
	recap := wire.Recap{
		ID: session.ID, Name: session.Name, Title: session.Tab.Title, Provider: session.Provider, Verdict: session.Verdict, Activity: session.Activity,
		Updated: session.Updated, Queued: len(session.Queue), Hold: session.Hold,
	}
	if session.MovedTo != nil {
		recap.MovedTo = session.MovedTo.Host
		return recap
	}
	failed := session.ExitCode == nil || *session.ExitCode != 0
	if session.Verdict == wire.Exited && !session.Stopped && (session.Lost || failed) {
		recap.Ending = session.Evidence
	}
	return recap
}

// waiting lists a session's items, but for news that the counts tell, or that came before the event viewed or the moment since.
func waiting(session *wire.Session, viewed uint64, since time.Time) []wire.Item {
	return slices.DeleteFunc(session.Items(), func(item wire.Item) bool {
		switch item.Kind {
		case wire.ItemFinished, wire.ItemBackground:
			// A provider's own interface journals no turns, so its news is all there is.
			return session.Route == wire.Structured || item.Time.Before(since)
		case wire.ItemFailed, wire.ItemRateLimited, wire.ItemLoggedOut:
			before, _ := journal.ParseCursor(session.ID, item.Cursor)
			holds := session.Hold != nil && session.Hold.Item != nil && session.Hold.Item.ID == item.ID
			return !holds && (before.Seq < viewed || item.Time.Before(since))
		}
		return false
	})
}

// changesSince counts the files and commits of a session's worktree. It runs git only if no snapshot was taken after the last turn.
func (r *Reporter) changesSince(ctx context.Context, since time.Time, folder registry.Folder, record *registry.Record, last ledger.Entry, findGit FindGit) (files, commits int, err error) {
	worktree := changes.Worktree(&record.Session)
	if worktree == "" {
		return 0, 0, nil
	}
	snapshot, err := r.snapshots.get(folder.Changes(), changes.Load)
	if err != nil {
		return 0, 0, err
	}
	if snapshot.Turn.Seq < last.Seq {
		in, err := findGit(worktree)
		if err == nil {
			snapshot, err = snapshot.Next(ctx, in, record, changes.Turn{Seq: last.Seq, Time: last.Time})
		}
		if err != nil {
			return 0, 0, err
		}
		_ = registry.Store(folder.Changes(), snapshot)
	}
	if snapshot.Failure != "" {
		err = errors.New("its files and commits could not be counted: " + snapshot.Failure)
	}
	files, commits = snapshot.After(since)
	return files, commits, err
}
