// Package ledger keeps how each session's turns ended and what they used, in files that outlast the session.
//
//	ledger/ID.json         one session's entries
//	ledger/archive.json    those of sessions that were removed a while ago, by provider
//	ledger/limits.json     the last report of each subscription's windows
//
// A session's ledger is a digest of its journal up to one event, and is replaced whole. So whoever finds
// it behind the session's record may bring it up to date, and a crash, a full disk or two writers at
// once can only leave it behind. Nothing is counted twice. It holds no text of a conversation.
package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// retention is how long an entry is kept.
	retention = wire.UsageDays * 24 * time.Hour
	// exactEntries of a session's newest entries stay apart. Older ones are summed for each period.
	exactEntries = 1000
	// period divides the offset of every time zone, so no sum spans two of a viewer's days.
	period = 15 * time.Minute
	// kindWithin is how far into an event's line its kind ends, at most.
	kindWithin = 192
)

// Ledger is one session's. It is not changed once it has been made.
type Ledger struct {
	registry.Versioned
	Provider string `json:"provider"`
	// Through is the number of the last event that is counted.
	Through uint64 `json:"through"`
	// Total is the usage of all its entries, also those that have expired.
	Total   wire.Usage `json:"total"`
	Entries []Entry    `json:"entries"`
}

// Entry is the end of a turn, a report of usage, or a sum of those. Seq and Time are its last event's.
type Entry struct {
	Seq         uint64     `json:"seq,omitempty"`
	Time        time.Time  `json:"time"`
	Completed   int        `json:"completed,omitempty"`
	Failed      int        `json:"failed,omitempty"`
	Interrupted int        `json:"interrupted,omitempty"`
	Spent       wire.Spent `json:"spent,omitzero"`
	// Missing says that it stands for events that the journal no longer had. Their usage is known, and their turns are not.
	Missing bool `json:"missing,omitempty"`
}

// Plus adds a later entry.
func (e Entry) Plus(later Entry) Entry {
	later.Completed += e.Completed
	later.Failed += e.Failed
	later.Interrupted += e.Interrupted
	later.Spent, later.Missing = e.Spent.Plus(later.Spent), e.Missing || later.Missing
	return later
}

// Turns counts the turns that ended, in any way.
func (e Entry) Turns() int { return e.Completed + e.Failed + e.Interrupted }

// Path is where a session's ledger is.
func Path(folder registry.Folder) string {
	return filepath.Join(folder.Registry().Ledgers(), folder.ID()+".json")
}

// Load reads a ledger. One that is missing is empty.
func Load(path string) (*Ledger, error) {
	l := new(Ledger)
	if err := registry.Load(path, l); err != nil {
		return new(Ledger), err
	}
	return l, nil
}

// Save stores a session's ledger, unless it is empty or the one on disk is further on.
func (l *Ledger) Save(folder registry.Folder) error {
	stored, err := Load(Path(folder))
	if err != nil && wire.CodeOf(err) != wire.CodeJournalDamaged || l.Through <= stored.Through {
		return err
	}
	if err := makeFolder(folder.Registry()); err != nil {
		return err
	}
	return registry.Store(Path(folder), new(*l))
}

// makeFolder does not bring back a state folder that has been deleted.
func makeFolder(reg registry.Registry) error {
	if err := os.Mkdir(reg.Ledgers(), 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Due is the number of the last event that a session's ledger must have.
func Due(record *registry.Record) uint64 {
	if record.Session.Provider == wire.ProviderTerminal {
		return 0
	}
	end, _ := journal.ParseCursor(record.Session.ID, record.Session.Cursor)
	return cmp.Or(record.LedgerDue, end.Seq)
}

// Source gives a journal's events behind after, up to until, as chunks of JSON lines.
type Source func(after, until uint64) iter.Seq2[[]byte, error]

// Update gives the ledger as of a record, and reads only the events that l lacks. If they
// cannot be read, the error comes with a ledger in which the record's total stands for them.
func (l *Ledger) Update(record *registry.Record, read Source) (*Ledger, error) {
	due := Due(record)
	if hop := record.LastHop(); l.Through < hop.Last {
		// What it used before it moved here is in the other host's ledger.
		l = &Ledger{Provider: record.Session.Provider, Through: hop.Last, Total: hop.Usage}
	}
	if due <= l.Through {
		return l, nil
	}
	next := &Ledger{Provider: record.Session.Provider, Through: due, Total: l.Total, Entries: slices.Clone(l.Entries)}
	missing, err := next.count(l.Through, read)
	if err != nil {
		missing = Entry{Seq: due, Time: record.Session.Updated, Missing: true}
	}
	if missing.Missing {
		next.addMissing(missing, record.Session.Usage)
	}
	var viewed uint64
	if record.Session.Viewed != nil {
		viewed = record.Session.Viewed.Seq
	}
	next.Entries = compact(next.Entries, exactEntries, viewed)
	return next, err
}

// count adds the events behind after. If the journal lacks some, it gives the place of the last of those.
func (l *Ledger) count(after uint64, read Source) (missing Entry, err error) {
	for lines, err := range read(after, l.Through) {
		if err != nil {
			return missing, err
		}
		for line := range bytes.Lines(lines) {
			// Events are numbered without gaps, so only those that count need decoding.
			after++
			var event wire.Event
			if !countable(line) || json.Unmarshal(line, &event) != nil {
				continue
			}
			if event.Seq > after {
				missing = Entry{Seq: min(event.Seq, l.Through), Time: event.Time, Missing: true}
			}
			after = event.Seq
			l.add(event)
		}
	}
	if after < l.Through {
		return missing, errors.New("the journal ends before the session's record does")
	}
	return missing, nil
}

var countableKinds = [][]byte{[]byte(`"kind":"turn"`), []byte(`"kind":"usage"`), []byte(`"kind":"gap"`)}

func countable(line []byte) bool {
	head := line[:min(len(line), kindWithin)]
	return slices.ContainsFunc(countableKinds, func(kind []byte) bool { return bytes.Contains(head, kind) })
}

func (l *Ledger) add(event wire.Event) {
	entry := Entry{Seq: event.Seq, Time: event.Time}
	switch {
	case event.Kind == wire.KindUsage && event.Usage != nil:
		entry.Spent, l.Total = spent(*event.Usage), l.Total.Plus(*event.Usage)
	case event.Kind != wire.KindTurn:
		return
	case event.State == wire.StateCompleted:
		entry.Completed = 1
	case event.State == wire.StateFailed:
		entry.Failed = 1
	case event.State == wire.StateInterrupted:
		entry.Interrupted = 1
	default:
		return
	}
	l.Entries = append(l.Entries, entry)
}

// addMissing enters what a session's total has beyond the ledger's.
func (l *Ledger) addMissing(entry Entry, total *wire.Usage) {
	if total != nil && total.InputTokens+total.OutputTokens > l.Total.InputTokens+l.Total.OutputTokens {
		entry.Spent = spent(wire.Usage{
			InputTokens: total.InputTokens - l.Total.InputTokens, CachedTokens: total.CachedTokens - l.Total.CachedTokens,
			OutputTokens: total.OutputTokens - l.Total.OutputTokens, CostUSD: total.CostUSD - l.Total.CostUSD,
		})
		l.Total = *total
	}
	l.Entries = append(l.Entries, entry)
	sort.SliceStable(l.Entries, func(a, b int) bool { return l.Entries[a].Seq < l.Entries[b].Seq })
}

// spent tells a cost that was not reported, which a Usage has as zero, from one that was.
func spent(u wire.Usage) wire.Spent {
	s := wire.Spent{InputTokens: u.InputTokens, CachedTokens: u.CachedTokens, OutputTokens: u.OutputTokens, CostUnknown: u.CostUSD <= 0}
	if !s.CostUnknown {
		s.CostUSD = &u.CostUSD
	}
	return s
}

// compact drops the entries that have expired, and sums all but the newest exact ones for each period.
// No sum spans the event viewed, so that a recap from there stays exact.
func compact(entries []Entry, exact int, viewed uint64) []Entry {
	oldest := time.Now().Add(-retention)
	kept := make([]Entry, 0, min(len(entries), 2*exactEntries))
	for i, entry := range entries {
		last := len(kept) - 1
		switch {
		case entry.Time.Before(oldest):
		case i < len(entries)-exact && last >= 0 && kept[last].Time.Truncate(period).Equal(entry.Time.Truncate(period)) && kept[last].Seq > viewed == (entry.Seq > viewed):
			kept[last] = kept[last].Plus(entry)
		default:
			kept = append(kept, entry)
		}
	}
	return kept
}

// After sums the entries behind an event that are not older than a moment.
func (l *Ledger) After(seq uint64, moment time.Time) (sum Entry) {
	for _, entry := range l.Entries {
		if entry.Seq > seq && !entry.Time.Before(moment) {
			sum = sum.Plus(entry)
		}
	}
	return sum
}

// LastTurn is the entry of the last turn that ended, or the zero Entry.
func (l *Ledger) LastTurn() Entry {
	for _, entry := range slices.Backward(l.Entries) {
		if entry.Turns() > 0 {
			return entry
		}
	}
	return Entry{}
}
