package holder

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestJournalOfVersion1IsReadWhole(t *testing.T) {
	succeed := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	strictly := func(text []byte, into any) {
		t.Helper()
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		succeed(decoder.Decode(into))
	}
	dir := t.TempDir()
	succeed(os.CopyFS(dir, os.DirFS("testdata/v1")))
	j, err := journal.Open(filepath.Join(dir, "journal.db"), "1b91e1a5f25edeea")
	succeed(err)
	defer j.Close()

	lines, last, err := j.Read(0, j.Last(), math.MaxInt)
	succeed(err)
	for line := range bytes.Lines(lines) {
		strictly(line, new(wire.Event))
	}
	var stored json.RawMessage
	var s state
	succeed(j.State(&stored))
	strictly(stored, &s)
	if last != 14 || !bytes.Contains(lines, []byte("Déjà vu.")) || !s.Exit.Stopped || s.Prompts[0].State != wire.StateUnknown || !s.Prompts[0].Left {
		t.Errorf("%d events, and the state %+v", last, s)
	}
	prompt, err := j.Prompt("lost")
	succeed(err)
	// A command that is repeated after an upgrade must not be taken for another.
	command, _, err := j.Command("lost")
	if prompt.Text != "mute" || command.Hash != registry.Hash(wire.Call{Op: wire.OpPrompt, Prompt: &prompt}) {
		t.Errorf("the prompt is %+v, and its command %+v, %v", prompt, command, err)
	}
}
