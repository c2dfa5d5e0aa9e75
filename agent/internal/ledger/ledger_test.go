package ledger

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// history is a journal and its record. The events up to trimmed are no longer kept.
type history struct {
	events  []wire.Event
	trimmed uint64
	total   wire.Usage
}

func (h *history) add(event wire.Event) {
	event.Seq = uint64(len(h.events) + 1)
	if h.events = append(h.events, event); event.Usage != nil {
		h.total = h.total.Plus(*event.Usage)
	}
}

func (h *history) turn(at time.Time, end wire.State, cost float64) {
	h.add(wire.Event{Time: at, Kind: wire.KindTurn, State: wire.StateStarted})
	h.add(wire.Event{Time: at, Kind: wire.KindText, Text: `"kind":"turn"`})
	h.add(wire.Event{Time: at, Kind: wire.KindUsage, Usage: &wire.Usage{InputTokens: 10, OutputTokens: 1, CostUSD: cost}})
	h.add(wire.Event{Time: at, Kind: wire.KindTurn, State: end})
}

func (h *history) record() *registry.Record {
	return &registry.Record{LedgerDue: uint64(len(h.events)), Session: wire.Session{Provider: "claude", Usage: new(h.total), Updated: time.Now()}}
}

func (h *history) read(after, until uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		events := h.events[max(after, h.trimmed):until]
		if after < h.trimmed {
			events = append([]wire.Event{{Seq: h.trimmed, Kind: wire.KindGap, Time: h.events[h.trimmed].Time}}, events...)
		}
		for _, event := range events {
			if line, err := wire.Marshal(event); !yield(append(line, '\n'), err) {
				return
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t *testing.T, reg registry.Registry) registry.Folder {
	t.Helper()
	must(reg.Open())
	return must(reg.Create(&registry.Record{Claim: registry.Claim{ID: t.TempDir()}}, "chat"))
}

// Any earlier ledger may be the one on disk, after a crash or a race of two writers.
func TestEveryTurnCountsOnceFromWhicheverLedgerSurvived(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h history
		ended := map[wire.State]int{}
		survivors := []*Ledger{{}}
		for turns := range rapid.IntRange(1, 20).Draw(t, "turns") {
			end := rapid.SampledFrom([]wire.State{wire.StateCompleted, wire.StateFailed, wire.StateInterrupted}).Draw(t, "end")
			h.turn(time.Now(), end, 1)
			ended[end]++
			l := must(survivors[rapid.IntRange(0, len(survivors)-1).Draw(t, "survivor")].Update(h.record(), h.read))
			survivors = append(survivors, l)
			sum := l.After(0, time.Time{})
			if sum.Completed != ended[wire.StateCompleted] || sum.Failed != ended[wire.StateFailed] || sum.Interrupted != ended[wire.StateInterrupted] ||
				*sum.Spent.CostUSD != float64(turns+1) || sum.Missing {
				t.Fatalf("after %v the ledger has %+v", ended, sum)
			}
		}
	})
}

func TestUsageOfEventsThatCannotBeReadIsKept(t *testing.T) {
	var h history
	for range 5 {
		h.turn(time.Now(), wire.StateCompleted, 1)
	}
	h.trimmed = 9
	if sum := must(new(Ledger).Update(h.record(), h.read)).After(0, time.Time{}); sum.Completed != 3 || *sum.Spent.CostUSD != 5 || !sum.Missing {
		t.Errorf("a trimmed journal gives %+v", sum)
	}
	l, err := new(Ledger).Update(h.record(), func(_, _ uint64) iter.Seq2[[]byte, error] {
		return func(yield func([]byte, error) bool) { yield(nil, errors.New("frozen")) }
	})
	if sum := l.After(0, time.Time{}); err == nil || sum.Spent.InputTokens != 50 || !sum.Missing {
		t.Errorf("a journal that cannot be read gives %+v, %v", sum, err)
	}
}

func TestUnknownCostIsNotZero(t *testing.T) {
	var h history
	h.turn(time.Now(), wire.StateCompleted, 2)
	h.turn(time.Now(), wire.StateCompleted, 0)
	l := must(new(Ledger).Update(h.record(), h.read))
	if both := l.After(0, time.Time{}).Spent; *both.CostUSD != 2 || !both.CostUnknown {
		t.Errorf("both turns spent %+v", both)
	}
	if last := l.After(4, time.Time{}).Spent; last.CostUSD != nil || !last.CostUnknown {
		t.Errorf("the last turn spent %+v", last)
	}
}

func TestLongLedgerIsBoundedAndExactFromTheLastLook(t *testing.T) {
	var h history
	h.turn(time.Now().Add(-retention-time.Hour), wire.StateCompleted, 1)
	const turns = 3000
	for i := range turns {
		h.turn(time.Now().Add(time.Duration(i-turns)*time.Second), wire.StateCompleted, 1)
	}
	record := h.record()
	record.Session.Viewed = &wire.Viewed{Seq: 4 + 4*100}
	l := must(new(Ledger).Update(record, h.read))
	if all, unread := l.After(0, time.Time{}), l.After(record.Session.Viewed.Seq, time.Time{}); len(l.Entries) > exactEntries+6 || all.Completed != turns || unread.Completed != turns-100 {
		t.Errorf("%d entries have %d turns, %d of them unread", len(l.Entries), all.Completed, unread.Completed)
	}
}

func TestArchiveTakesEachRemovedLedgerOnce(t *testing.T) {
	reg := registry.Registry(t.TempDir())
	kept, removed := newFolder(t, reg), newFolder(t, reg)
	var h history
	h.turn(time.Now(), wire.StateCompleted, 1)
	l := must(new(Ledger).Update(h.record(), h.read))
	check(t, errors.Join(l.Save(kept), l.Save(removed), removed.Remove("rm")))
	later := time.Now().Add(archiveAfter + time.Hour)
	// The second time it is as if a crash had kept the file from being deleted.
	for range 2 {
		check(t, errors.Join(l.Save(removed), Tidy(reg, later)))
		later = later.Add(2 * leftoverAge)
		entries := must(LoadArchive(ArchivePath(reg))).Providers["claude"]
		if left := must(List(reg)); len(entries) != 1 || *entries[0].Spent.CostUSD != 1 || len(left) != 1 || left[0] != kept {
			t.Fatalf("the archive has %+v, and %v are left", entries, left)
		}
	}
}

func TestFirstFormatOpensAndANewerOneIsLeftAlone(t *testing.T) {
	folder := newFolder(t, registry.Registry(t.TempDir()))
	check(t, os.Mkdir(filepath.Dir(Path(folder)), 0o700))
	first := []byte(`{"version":1,"provider":"claude","through":4,"total":{"inputTokens":10,"outputTokens":1},"entries":[` +
		`{"seq":4,"time":"2025-03-14T08:00:00Z","completed":1,"spent":{"inputTokens":10,"cachedTokens":0,"outputTokens":1,"costUsd":2}}]}`)
	check(t, os.WriteFile(Path(folder), first, 0o600))
	if sum := must(Load(Path(folder))).After(0, time.Time{}); sum.Completed != 1 || *sum.Spent.CostUSD != 2 {
		t.Errorf("version 1 reads as %+v", sum)
	}
	newer := []byte(`{"version":2}`)
	check(t, os.WriteFile(Path(folder), newer, 0o600))
	if err := (&Ledger{Through: 9}).Save(folder); wire.CodeOf(err) != wire.CodeNewerFormat || !bytes.Equal(must(os.ReadFile(Path(folder))), newer) {
		t.Errorf("saving over a newer file gives %v", err)
	}
}
