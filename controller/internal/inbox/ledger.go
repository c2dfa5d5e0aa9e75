package inbox

import (
	"maps"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/statefile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Fresh remembers which items have been seen.
type Fresh map[string]bool

// Pick gives the items that are new, unless they are only the last known.
func (f Fresh) Pick(items []Item) (fresh []Item) {
	if len(f) > len(items)+maxRemembered {
		seen := maps.Clone(f)
		clear(f)
		for _, item := range items {
			f[item.Key()] = seen[item.Key()]
		}
	}
	for _, item := range items {
		if item.Verdict != wire.Unverifiable && !f[item.Key()] {
			f[item.Key()], fresh = true, append(fresh, item)
		}
	}
	return fresh
}

// Ledger is a file that records which items have been notified. A Ledger is for one goroutine, but many may share a file.
type Ledger struct {
	file statefile.File[map[string]time.Time]
	seen Fresh
}

// NewLedger returns the ledger at path.
func NewLedger(path string) *Ledger {
	return &Ledger{file: statefile.File[map[string]time.Time]{Path: path, Version: 1}, seen: Fresh{}}
}

// Claim records the items that deserve a notification and have had none, and returns them. If the file cannot be
// changed, it returns the error with those that this Ledger has not returned before.
func (l *Ledger) Claim(items []Item) ([]Item, error) {
	items = slices.DeleteFunc(l.seen.Pick(items), func(item Item) bool { return time.Since(item.Time) > maxNoticeAge })
	if len(items) == 0 {
		return nil, nil
	}
	err := l.file.Change(func(told *map[string]time.Time) {
		if *told == nil {
			*told = map[string]time.Time{}
		}
		maps.DeleteFunc(*told, func(_ string, when time.Time) bool { return time.Since(when) > 2*maxNoticeAge })
		items = slices.DeleteFunc(items, func(item Item) bool { return !(*told)[item.Key()].IsZero() })
		for _, item := range items {
			(*told)[item.Key()] = time.Now()
		}
		if excess := len(*told) - maxRemembered; excess > 0 {
			oldest := slices.SortedFunc(maps.Keys(*told), func(a, b string) int { return (*told)[a].Compare((*told)[b]) })
			for _, key := range oldest[:excess] {
				delete(*told, key)
			}
		}
	})
	return items, err
}

// Release undoes the claim of items whose notification is known not to have been sent.
func (l *Ledger) Release(items []Item) error {
	return l.file.Change(func(told *map[string]time.Time) {
		for _, item := range items {
			delete(*told, item.Key())
			delete(l.seen, item.Key())
		}
	})
}
