package terminal

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/corrupt"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestHistoryOfVersion1GivesWhatDamageLeaves(t *testing.T) {
	const output, segment = "one\r\ntwo\r\n", "0000000000000000.out"
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	read := func() (text string, end uint64, screen []string, err error) {
		term, err := Open(dir)
		if err != nil {
			return "", 0, nil, err
		}
		defer term.Close()
		buffer := make([]byte, 100)
		n, _ := term.ReadAt(buffer, 0)
		_, end = term.Span()
		return string(buffer[:n]), end, term.Screen(), nil
	}
	if text, end, screen, err := read(); text != output || end != uint64(len(output)) || !slices.Contains(screen, "two") {
		t.Fatalf("got %q up to %d, the screen %q, and %v", text, end, screen, err)
	}
	for _, name := range []string{segment, recordFile, screenFile} {
		path := filepath.Join(dir, name)
		intact, _ := os.ReadFile(path)
		for how, content := range corrupt.Bytes(intact, rand.New(rand.NewPCG(1, 0))) {
			corrupt.Write(t, path, content)
			want := output
			if name == segment {
				want = string(content)
			}
			// An end that stays is what tells a reader of the gap.
			text, end, _, err := read()
			if wire.CodeOf(err) != wire.CodeNewerFormat && (text != want || end < uint64(len(output))) {
				t.Errorf("%s, %s: got %q up to %d, and %v", name, how, text, end, err)
			}
			if now, _ := os.ReadFile(path); !bytes.Equal(now, content) {
				t.Errorf("%s, %s: reading changed the file", name, how)
			}
		}
		corrupt.Write(t, path, intact)
	}
	corrupt.Write(t, filepath.Join(dir, recordFile), []byte(`{"version":2,"size":"other"}`))
	if _, _, _, err := read(); wire.CodeOf(err) != wire.CodeNewerFormat || !strings.Contains(err.Error(), dir) {
		t.Errorf("a later version gave %v", err)
	}
}
