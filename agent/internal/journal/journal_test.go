package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	session              = "0123456789abcdef"
	rounds, commandsEach = 12, 10
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill commits random batches, each through a new opening, and returns the path and the events' texts.
func fill(t *testing.T, random *rand.Rand) (path string, texts []string) {
	path = filepath.Join(t.TempDir(), "journal.db")
	for round := range rounds {
		must(t, Create(path))
		j, err := Open(path, session)
		must(t, err)
		batch := Batch{Commands: map[string]Command{}, State: round}
		for i := range commandsEach {
			batch.Commands[fmt.Sprint("command-", round*commandsEach+i)] = Command{Hash: "h"}
		}
		for range random.IntN(12) {
			text := fmt.Sprint(len(texts), strings.Repeat("é\n", random.IntN(1<<random.IntN(12))))
			texts, batch.Events = append(texts, text), append(batch.Events, wire.Event{Kind: wire.KindText, Text: text})
		}
		must(t, j.Commit(batch))
		j.Close()
	}
	return path, texts
}

// replay reads in pieces, and gives the numbers that a gap stood for. It fails
// the test for any other event that is not the one written under its number.
func replay(t *testing.T, j *Journal, texts []string, after, until uint64, size int) (missing []uint64) {
	t.Helper()
	for after < until {
		lines, last, err := j.Read(after, until, size)
		must(t, err)
		var event wire.Event
		for line := range bytes.Lines(lines) {
			event = wire.Event{}
			must(t, json.Unmarshal(line, &event))
			for after++; event.Kind == wire.KindGap; after++ {
				if missing = append(missing, after); after >= event.Seq {
					break
				}
			}
			if at, _ := ParseCursor(session, event.Cursor); event.Seq != after || at.Seq != after || event.Kind != wire.KindGap && event.Text != texts[after-1] {
				t.Fatalf("in place of event %d came %.200s", after, line)
			}
		}
		if last != after || last > until && event.Kind != wire.KindGap || len(lines) == 0 {
			t.Fatalf("read up to %d of %d, and was told %d", after, until, last)
		}
	}
	return missing
}

func TestAnyCursorGivesExactlyTheRest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	path, texts := fill(t, random)
	j, err := Open(path, session)
	must(t, err)
	defer j.Close()
	if j.Last() != uint64(len(texts)) {
		t.Fatalf("the last of %d events is %d", len(texts), j.Last())
	}
	for after := range j.Last() {
		whole := replay(t, j, texts, after, j.Last(), 1+random.IntN(9000))
		if part := replay(t, j, texts, after, after+random.Uint64N(j.Last()-after), math.MaxInt); whole != nil || part != nil {
			t.Fatalf("behind %d, %v and %v are missing", after, whole, part)
		}
	}
}

func TestTrimmingLevelsOffAndKeepsWhatIsAwaited(t *testing.T) {
	const limit = 256 << 10
	path := filepath.Join(t.TempDir(), "journal.db")
	must(t, Create(path))
	random, waiting := rand.New(rand.NewPCG(3, 0)), true
	var j *Journal
	reopen := func() {
		var err error
		j, err = Open(path, session)
		must(t, err)
		j.db.NoSync = true
		j.Limit(limit, func(event wire.Event) bool { return waiting && event.ID == "waits" })
	}
	reopen()
	defer func() { j.Close() }()
	texts := []string{"", "", "", "", ""}
	must(t, j.Commit(Batch{
		Events:   []wire.Event{{Kind: wire.KindRequest, ID: "answered"}, {Kind: wire.KindPrompt, ID: "waits"}, {Kind: wire.KindDelivery, ID: "waits"}, {Kind: wire.KindText, ID: "waits"}, {Kind: wire.KindRequest, ID: "waits"}},
		Commands: map[string]Command{"waits": {Hash: "h"}},
		Prompts:  map[string]wire.Prompt{"waits": {Text: "kumquat"}},
	}))
	flood := func() (missing []uint64) {
		for range 300 {
			var batch Batch
			for range random.IntN(40) {
				text := strings.Repeat("x", random.IntN(1<<random.IntN(13)))
				texts, batch.Events = append(texts, text), append(batch.Events, wire.Event{Kind: wire.KindText, Text: text})
			}
			must(t, j.Commit(batch))
		}
		j.Close()
		reopen()
		missing = replay(t, j, texts, 0, j.Last(), 9000)
		rest, _, err := j.Read(missing[len(missing)-1], j.Last(), math.MaxInt)
		must(t, err)
		if info, err := os.Stat(path); err != nil || info.Size() > 2*limit || len(rest) < limit*3/4 || len(rest) > limit {
			t.Fatalf("%d bytes of events are left, in %d on disk", len(rest), info.Size())
		}
		return missing
	}
	if missing := flood(); !slices.Equal(missing[:3], []uint64{1, 4, 6}) {
		t.Errorf("the first events to go are %v", missing[:3])
	}
	waiting = false
	if missing := flood(); missing[len(missing)-1] != uint64(len(missing)) {
		t.Errorf("events that nobody awaits any more have stayed: %v", missing[:6])
	}
	if gap, _, _ := j.Read(0, 1, 1); !bytes.Contains(gap, []byte("journal_mb")) {
		t.Errorf("the gap does not name the setting: %s", gap)
	}
	prompt, err := j.Prompt("waits")
	if _, used, _ := j.Command("waits"); !used || prompt.Text != "kumquat" {
		t.Errorf("the id is used: %v; the prompt: %+v, %v", used, prompt, err)
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"", "7", session + ".7", session + ".7.9", session + ".07", session + ".7.0", session + ".18446744073709551616", "fedcba9876543210.7"} {
		f.Add(seed, uint64(3), uint64(len(seed)))
	}
	f.Fuzz(func(t *testing.T, text string, seq, offset uint64) {
		if at, valid := ParseCursor(session, wire.Cursor(text)); valid && at.Cursor(session) != wire.Cursor(text) || !valid && at != (Position{}) {
			t.Errorf("%q was read as %+v", text, at)
		}
		want := Position{Seq: seq, Offset: offset}
		if at, valid := ParseCursor(session, want.Cursor(session)); !valid || at != want {
			t.Errorf("%+v came back as %+v", want, at)
		}
	})
}
