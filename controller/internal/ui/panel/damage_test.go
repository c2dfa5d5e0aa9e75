package panel

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/statefile"
	"orca-ctl.invalid/orca-ctl/internal/corrupt"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestStateOfVersion1GivesTheDraftsThatDamageLeaves(t *testing.T) {
	intact, _ := os.ReadFile("testdata/v1/panel.json")
	dir := t.TempDir()
	path := filepath.Join(dir, "panel.json")
	open := func(content []byte) (*store, error) {
		corrupt.Write(t, path, content)
		return openStore(dir)
	}
	s, err := open(intact)
	if again, _ := json.Marshal(s.now); err != nil || string(intact) != `{"version":1,"state":`+string(again)+"}" {
		t.Fatalf("it was read as %s, %v", again, err)
	}

	first := intact[:bytes.LastIndex(intact, []byte(`"a0bae552fbbc38b1"`))+1]
	for how, content := range corrupt.Bytes(intact, rand.New(rand.NewPCG(1, 0))) {
		s, err := open(content)
		if len(content) < len(intact) && !errors.Is(err, statefile.ErrDamaged) || bytes.HasPrefix(content, first) && s.now.Drafts["1b91e1a5f25edeea"].Text != "see [paste 1]" {
			t.Errorf("%s gave %+v, %v", how, s.now, err)
		}
	}

	later := []byte(`{"version":2,"state":[]}`)
	for kept, content := range map[string][]byte{path + ".damaged": first, path: later} {
		s, _ := open(content)
		s.change(func(*state) {})
		err := s.flush()
		if now, _ := os.ReadFile(kept); !bytes.Equal(now, content) || (wire.CodeOf(err) == wire.CodeNewerFormat) != (kept == path) {
			t.Errorf("%s holds %s after a change that gave %v", kept, now, err)
		}
	}
}
