package journal

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func emptyJournal(t *testing.T, session string) *Journal {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal.db")
	must(t, Create(path))
	j, err := Open(path, session)
	must(t, err)
	t.Cleanup(j.Close)
	return j
}

func readAll(t *testing.T, j *Journal) (all []byte) {
	t.Helper()
	for after := uint64(0); after < j.Last(); {
		lines, last, err := j.Read(after, j.Last(), 1000)
		must(t, err)
		all, after = append(all, lines...), last
	}
	return all
}

func TestTrimmedJournalReadsTheSameOnAnotherHost(t *testing.T) {
	source, target := emptyJournal(t, "old"), emptyJournal(t, "new")
	source.Limit(5000, func(event wire.Event) bool { return event.ID == "waits" })
	var first Batch
	first.State = map[string]wire.Cursor{"cursor": "old.3"}
	first.Events = []wire.Event{{Kind: wire.KindText}, {Kind: wire.KindText}, {Kind: wire.KindPrompt, ID: "waits"}}
	first.PutCommand("waits", Command{Hash: "h", Delivery: &wire.Delivery{Cursor: "old.2"}})
	first.PutPrompt("waits", wire.Prompt{Text: `about "cursor":"old.1"`})
	must(t, source.Commit(first))
	for range 100 {
		must(t, source.Commit(Batch{Events: []wire.Event{{Kind: wire.KindText, Text: "filler"}}}))
	}
	events := readAll(t, source)
	must(t, target.Extend(events))
	if got, want := string(readAll(t, target)), strings.ReplaceAll(string(events), `"old.`, `"new.`); got != want || strings.Count(got, `"kind":"gap"`) != 2 {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	var rest bytes.Buffer
	var state map[string]wire.Cursor
	must(t, source.Export(&rest))
	batch, err := target.Import(&rest, "old", &state)
	must(t, err)
	if state["cursor"] != "new.3" || batch.Commands["waits"].Delivery.Cursor != "new.2" || batch.Prompts["waits"].Text != first.Prompts["waits"].Text {
		t.Errorf("imported %v and %+v", state, batch)
	}
}

func FuzzExtend(f *testing.F) {
	f.Add([]byte(`{"seq":1,"cursor":"old.1","kind":"text"}` + "\n" + `{"seq":7,"cursor":"old.7","kind":"gap"}` + "\n"))
	f.Add([]byte(`{"seq":1,"cursor":"old\"1","kind":"text"}` + "\n"))
	f.Add([]byte(`{"seq":0,"cursor":""}`))
	f.Fuzz(func(t *testing.T, lines []byte) {
		j := emptyJournal(t, "new")
		if err := j.Extend(lines); err != nil && j.Last() > 0 {
			t.Fatalf("refused with %v, and has %d events", err, j.Last())
		}
		for line := range bytes.Lines(readAll(t, j)) {
			if _, _, valid := splitEvent(line); !valid {
				t.Fatalf("it holds %q", line)
			}
		}
	})
}
