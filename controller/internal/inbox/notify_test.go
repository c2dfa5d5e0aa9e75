package inbox

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestSignalsAreOffByDefaultHarmlessAndSentOnce(t *testing.T) {
	t.Setenv("TMUX", "")
	item := Item{Host: "gpu1", Session: "s", Name: "fix", Verdict: wire.Live, Item: wire.Item{ID: "r1", Kind: "approval", Summary: "a\a\x1b\\b", Time: time.Now()}}
	stale, unproved := item, item
	stale.ID, stale.Time = "r2", time.Now().Add(-2*maxNoticeAge)
	unproved.ID, unproved.Verdict = "r3", wire.Unverifiable
	for settings, wanted := range map[string]string{
		"":                       "",
		"bell = true":            "\a",
		"osc = 9":                "\x1b]9;orca-ctl: gpu1/fix, approval: a␇␛\\b\x1b\\",
		"bell = true\nosc = 777": "\a\x1b]777;notify;orca-ctl;gpu1/fix, approval: a␇␛\\b\x1b\\",
	} {
		state := t.TempDir()
		paths := config.Paths{File: filepath.Join(state, "config.toml"), State: state}
		if err := os.WriteFile(paths.File, []byte("[notify]\n"+settings), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := config.Load(paths)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for range 2 {
			n := NewNotifier(c, func(sequences string) { got += sequences }, func(err error) { t.Error(err) })
			n.Tell([]Item{item, stale, unproved})
			n.Tell([]Item{item})
		}
		if got != wanted {
			t.Errorf("%q gives %q", settings, got)
		}
	}
}
