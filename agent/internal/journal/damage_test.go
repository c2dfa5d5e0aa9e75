package journal

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/internal/corrupt"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestDamageCostsOnlyTheEventsThatItTouches(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	path, texts := fill(t, random)
	intact, err := os.ReadFile(path)
	must(t, err)
	j, err := Open(path, session)
	must(t, err)
	all, end, err := j.Read(0, j.Last(), math.MaxInt)
	must(t, err)
	j.Close()
	lines := slices.Collect(bytes.Lines(all))

	refused, gapped := 0, 0
	for how, content := range corrupt.Pages(intact, random, 500) {
		damaged := fmt.Sprint(path, random.Uint64())
		must(t, os.WriteFile(damaged, content, 0o600))
		j, err := Open(damaged, session)
		if err == nil {
			err = j.Holds(Position{Seq: end}.Cursor(session))
		}
		if err == nil {
			err = wantCommands(t, j, how)
		}
		if err != nil {
			if refused++; wire.CodeOf(err) != wire.CodeJournalDamaged || wire.CodeOf(j.Commit(Batch{State: 0})) != wire.CodeJournalDamaged {
				t.Fatalf("%s: %v", how, err)
			}
		}
		missing := replay(t, j, texts, 0, j.Last(), 4000)
		if j.Last() < end && !slices.Contains(missing, j.Last()) {
			t.Errorf("%s: it ends at %d of %d without a gap", how, j.Last(), end)
		}
		for i, line := range lines {
			seq := uint64(i + 1)
			if (seq > j.Last() || slices.Contains(missing, seq)) && bytes.Contains(content, boltfile.Seal(seqKey(seq), slices.Clone(line))) {
				t.Errorf("%s: event %d is intact, and was not given", how, seq)
			}
		}
		if err == nil && len(missing) > 0 {
			gapped++
		}
		j.Close()
		if now, _ := os.ReadFile(damaged); !bytes.Equal(now, content) {
			t.Errorf("%s: reading changed the file", how)
		}
		must(t, os.Remove(damaged))
	}
	if refused < 100 || gapped < 50 {
		t.Errorf("only %d files were refused, and %d others had gaps", refused, gapped)
	}
}

// wantCommands fails the test if the journal has forgotten a command or its state, and does not say so.
func wantCommands(t *testing.T, j *Journal, how string) error {
	t.Helper()
	for i := range rounds * commandsEach {
		if command, _, err := j.Command(fmt.Sprint("command-", i)); err != nil {
			return err
		} else if command.Hash != "h" {
			t.Fatalf("%s: command %d could take effect again", how, i)
		}
	}
	var state int
	err := j.State(&state)
	if err == nil && state != rounds-1 {
		t.Fatalf("%s: the state is %d", how, state)
	}
	return err
}

func TestJournalEmptiedWhileOpenFailsAndDoesNotHang(t *testing.T) {
	path, texts := fill(t, rand.New(rand.NewPCG(4, 0)))
	j, err := Open(path, session)
	must(t, err)
	must(t, os.Truncate(path, 0))
	if missing := replay(t, j, texts, 0, j.Last(), 4000); len(missing) != len(texts) {
		t.Errorf("%d of %d events are missing", len(missing), len(texts))
	}
	if err := j.Commit(Batch{State: 0}); wire.CodeOf(err) != wire.CodeJournalDamaged {
		t.Errorf("the commit gave %v", err)
	}
}

func FuzzSearchFindsAnEventInAnyNoise(f *testing.F) {
	f.Add([]byte(`{"seq":7,"cut`), []byte(`{"seq":`))
	f.Add([]byte("{\"seq\":\n"), []byte{})
	path := filepath.Join(f.TempDir(), "journal.db")
	value := boltfile.Seal(seqKey(7), []byte(`{"seq":7,"kind":"text"}`+"\n"))
	f.Fuzz(func(t *testing.T, before, firstAfter []byte) {
		must(t, os.WriteFile(path, slices.Concat(before, value, firstAfter), 0o600))
		if found := scanEvents(path); !slices.ContainsFunc(found, func(p location) bool { return p.seq == 7 }) {
			t.Errorf("found %+v", found)
		}
	})
}
