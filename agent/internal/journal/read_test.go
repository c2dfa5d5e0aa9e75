package journal

import (
	"path/filepath"
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

// BenchmarkRead is a holder's share of a replay or a search.
func BenchmarkRead(b *testing.B) {
	const count = 20_000
	path := filepath.Join(b.TempDir(), "journal.db")
	if err := Create(path); err != nil {
		b.Fatal(err)
	}
	j, err := Open(path, session)
	if err != nil {
		b.Fatal(err)
	}
	defer j.Close()
	if err := j.Commit(Batch{Events: slices.Repeat([]wire.Event{{Kind: wire.KindText, ID: "b1-a1b2c3", Text: "some words "}}, count)}); err != nil {
		b.Fatal(err)
	}
	var buffer []byte
	b.ReportAllocs()
	for b.Loop() {
		for at := uint64(0); at < count; {
			if buffer, at, err = j.ReadInto(buffer, at, count, 64<<10); err != nil {
				b.Fatal(err)
			}
		}
	}
}
