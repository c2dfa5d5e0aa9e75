package report

import (
	"context"
	"fmt"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/ledger"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Usage sums tokens and cost by day and provider. The warnings say what may be missing or misplaced.
func (r *Reporter) Usage(ctx context.Context, ask wire.Query) (usage *wire.HostUsage, warnings []string, err error) {
	records, err := r.records(ask)
	if err != nil {
		return nil, nil, err
	}
	usage = new(wire.HostUsage)
	present := map[string]bool{}
	for _, record := range records {
		present[record.Session.ID], usage.Limits = true, wire.MergeLimits(usage.Limits, record.Session.Limits)
	}
	warn := func(err error) {
		if err != nil {
			warnings = append(warnings, err.Error())
		}
	}

	records = slices.DeleteFunc(records, func(record *registry.Record) bool {
		return record.Session.Usage == nil || record.Session.Updated.Before(ask.Since)
	})
	books, failures := make([]*ledger.Ledger, len(records)), make([]error, len(records))
	r.each(records, func(i int, folder registry.Folder) { books[i], failures[i] = r.ledger(ctx, folder, records[i]) })
	days := tally{ask: ask, sums: map[dayKey]wire.Spent{}}
	for i, book := range books {
		if days.add(book.Provider, book.Entries); failures[i] != nil {
			warn(fmt.Errorf("the latest usage of %s is counted on its last day: %w", records[i].Session.Name, failures[i]))
		}
	}
	r.addRemoved(&days, present, warn)
	usage.Days = days.list()

	if len(ask.Sessions) == 0 {
		usage.Limits, err = ledger.Limits(r.Registry, usage.Limits)
		warn(err)
	}
	return usage, warnings, nil
}

// addRemoved adds the ledgers of the sessions that are not present.
func (r *Reporter) addRemoved(days *tally, present map[string]bool, warn func(error)) {
	folders, err := ledger.List(r.Registry)
	warn(err)
	removed := map[string]*ledger.Ledger{}
	for _, folder := range folders {
		if !present[folder.ID()] && covers(days.ask, folder.ID()) {
			removed[folder.ID()], err = r.ledgers.get(ledger.Path(folder), ledger.Load)
			warn(err)
		}
	}
	if len(days.ask.Sessions) == 0 {
		// The archive is read last, so that it has whatever was moved there meanwhile.
		archive, err := r.archives.get(ledger.ArchivePath(r.Registry), ledger.LoadArchive)
		warn(err)
		for provider, entries := range archive.Providers {
			days.add(provider, entries)
		}
		for id := range archive.Sessions {
			delete(removed, id)
		}
	}
	for _, book := range removed {
		days.add(book.Provider, book.Entries)
	}
}

type dayKey struct {
	start    int64
	provider string
}

// tally sums entries by the viewer's days.
type tally struct {
	ask  wire.Query
	sums map[dayKey]wire.Spent
}

func (t *tally) add(provider string, entries []ledger.Entry) {
	for _, entry := range entries {
		if entry.Spent == (wire.Spent{}) || entry.Time.Before(t.ask.Since) {
			continue
		}
		if next, _ := slices.BinarySearch(t.ask.Days, entry.Time.Unix()+1); next > 0 {
			key := dayKey{t.ask.Days[next-1], provider}
			t.sums[key] = t.sums[key].Plus(entry.Spent)
		}
	}
}

func (t *tally) list() (days []wire.DayUsage) {
	for key, spent := range t.sums {
		days = append(days, wire.DayUsage{Start: key.start, Provider: key.provider, Spent: spent})
	}
	return days
}
